// The cost of each operation, in each mode, through C and through C++.
#include <array>
#include <cstdlib>
#include <functional>
#include <memory>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "tools/bench/driver.h"
#include "tools/bench/report.h"
#include "tools/bench/require.h"
#include "tools/bench/suites.h"
#include "tools/bench/timing.h"
#include "tools/bench/workload.h"

namespace slabcache::tools {
namespace {

constexpr size_t kKeys = 8192;
constexpr size_t kKeySize = 20;
constexpr size_t kValueSize = 100;
constexpr size_t kSuffixSize = 8;
constexpr size_t kBatchSize = Driver::kBatchSize;
const Attributes kAttributes = {.ttl = Duration(kTtlMs)};
const Attributes kTagged = {.ttl = Duration(kTtlMs), .tags = {"tag"}};
const Attributes kStale = {.ttl = Duration(kTtlMs), .stale = Duration(kTtlMs)};
constexpr std::array kModes = {Eviction::kSegmented, Eviction::kLru,
                               Eviction::kNone};

// A cache, and what one pass of an operation works on.
struct Stage {
  explicit Stage(Eviction mode)
      : store({.eviction = mode}), evicts(mode != Eviction::kNone) {
    for (size_t i = 0; i < kKeys; ++i) {
      keys[i] = {&key_bytes[i * kKeySize], kKeySize};
    }
    TakeNewKeys();
  }

  void TakeNewKeys() {
    for (size_t i = 0; i < kKeys; ++i) {
      WriteKey(next_number++, kKeySize, &key_bytes[i * kKeySize]);
    }
  }
  void StoreKeys(std::string_view bytes) {
    for (std::string_view key : keys) RequireOk(store.Set(key, bytes, kTtlMs));
  }
  const char* key(size_t i) const { return keys[i].data(); }
  slabcache_status when_full() const {
    return evicts ? SLABCACHE_OK : SLABCACHE_NO_MEMORY;
  }

  Slabcache store;
  const bool evicts;
  Cache& cache = store.cache();
  slabcache_t* const handle = cache.handle();
  uint64_t next_number = 0;
  std::array<char, kKeys * kKeySize> key_bytes;
  std::array<std::string_view, kKeys> keys;
  std::array<uint64_t, kKeys> tokens;
  const std::string value = std::string(kValueSize, 'v');
  std::array<std::array<char, 128>, kBatchSize> buffers;
  slabcache_item item;
};

// Each of these runs, untimed, before every pass.

void Present(Stage& stage) { stage.StoreKeys(stage.value); }

void Tagged(Stage& stage) {
  for (std::string_view key : stage.keys)
    RequireOk(stage.cache.Set(key, stage.value, kTagged).code());
}

// Each item has its key as a tag.
void TaggedApart(Stage& stage) {
  for (std::string_view key : stage.keys)
    RequireOk(
        stage.cache.Set(key, stage.value, {.tags = {std::string(key)}}).code());
}

void Counters(Stage& stage) { stage.StoreKeys("1000"); }

// Among as many other keys, so that a miss has something to look through.
void Absent(Stage& stage) {
  for (std::string_view key : stage.keys) stage.cache.Delete(key);
  if (stage.next_number > kKeys) return;
  Present(stage);
  stage.TakeNewKeys();
}

void WithTokens(Stage& stage) {
  Present(stage);
  for (size_t i = 0; i < kKeys; ++i) {
    RequireOk(stage.store.Get(stage.keys[i], stage.buffers[0], stage.item));
    stage.tokens[i] = stage.item.cas;
  }
}

void AbsentFromFullCache(Stage& stage) {
  constexpr uint64_t kMoreThanFit = 64 * kMiB / kValueSize;
  for (; stage.next_number < kMoreThanFit; stage.TakeNewKeys()) {
    for (std::string_view key : stage.keys) {
      stage.store.Set(key, stage.value, kTtlMs);
    }
  }
  stage.TakeNewKeys();
}

// Returns how many operations it stands for.
using Pass = std::function<size_t(Stage&)>;

slabcache_status CodeOf(slabcache_status code) { return code; }
slabcache_status CodeOf(const Status& status) { return status.code(); }
template <typename T>
slabcache_status CodeOf(const Result<T>& result) {
  return result.status().code();
}

// Makes `call` on every `stride`th key, and requires `expected` of it. A cache
// that evicts is never out of memory.
template <typename Call>
Pass Each(Call call, slabcache_status expected = SLABCACHE_OK,
          size_t stride = 1) {
  return [=](Stage& stage) {
    const slabcache_status wanted =
        expected == SLABCACHE_NO_MEMORY ? stage.when_full() : expected;
    for (size_t i = 0; i < kKeys; i += stride) {
      Require(CodeOf(call(stage, i)) == wanted,
              "an operation had the wrong outcome");
    }
    return kKeys;
  };
}

template <typename Call>
Pass Once(Call call) {
  return [=](Stage& stage) {
    RequireOk(CodeOf(call(stage)));
    return 1;
  };
}

template <auto kStore>
slabcache_status StoreInC(Stage& s, size_t i) {
  return kStore(s.handle, s.key(i), kKeySize, s.value.data(), kValueSize, 0,
                kTtlMs);
}

template <auto kStore>
Status StoreInCpp(Stage& s, size_t i) {
  return (s.cache.*kStore)(s.keys[i], s.value, kAttributes);
}

slabcache_status GetAllocatedInC(Stage& s, size_t i) {
  void* value = nullptr;
  const slabcache_status status =
      slabcache_get_allocated(s.handle, s.key(i), kKeySize, &value, &s.item);
  slabcache_free(value);
  return status;
}

slabcache_status GetManyInC(Stage& s, size_t first) {
  std::array<slabcache_lookup, kBatchSize> lookups;
  for (size_t i = 0; i < kBatchSize; ++i) {
    lookups[i] = {s.key(first + i), kKeySize, s.buffers[i].data(),
                  s.buffers[i].size()};
  }
  RequireOk(slabcache_get_many(s.handle, lookups.data(), kBatchSize));
  return lookups.back().status;
}

Status GetManyInCpp(Stage& s, size_t first) {
  std::array<Lookup, kBatchSize> lookups;
  for (size_t i = 0; i < kBatchSize; ++i)
    lookups[i] = {s.keys[first + i], s.buffers[i]};
  RequireOk(s.cache.GetManyInto(lookups).code());
  return lookups.back().value().status();
}

// The context is the place for the pointer, which the caller must free.
void* Allocate(void* context, size_t size, const slabcache_item*) {
  void*& value = *static_cast<void**>(context);
  return value = std::realloc(value, size);
}

slabcache_status GetManyAllocatedInC(Stage& s, size_t first) {
  std::array<slabcache_lookup, kBatchSize> lookups;
  std::array<void*, kBatchSize> values = {};
  for (size_t i = 0; i < kBatchSize; ++i)
    lookups[i] = {s.key(first + i), kKeySize, &values[i]};
  RequireOk(
      slabcache_get_many_into(s.handle, lookups.data(), kBatchSize, Allocate));
  for (void* value : values) std::free(value);
  return lookups.back().status;
}

slabcache_status GetAndTouchAllocatedInC(Stage& s, size_t i) {
  void* value = nullptr;
  const slabcache_status status = slabcache_get_and_touch_into(
      s.handle, s.key(i), kKeySize, kTtlMs, Allocate, &value, &s.item);
  std::free(value);
  return status;
}

slabcache_status GetRangeAllocatedInC(Stage& s, size_t i) {
  void* value = nullptr;
  const slabcache_status status =
      slabcache_get_into(s.handle, s.key(i), kKeySize, 10, 50, Allocate, &value,
                         &s.tokens[i], &s.item);
  std::free(value);
  return status;
}

slabcache_status SetManyInC(Stage& s, size_t first) {
  std::array<slabcache_assignment, kBatchSize> batch;
  for (size_t i = 0; i < kBatchSize; ++i)
    batch[i] = {s.key(first + i), kKeySize, s.value.data(), kValueSize, kTtlMs};
  return slabcache_set_many(s.handle, batch.data(), kBatchSize);
}

Status SetManyInCpp(Stage& s, size_t first) {
  std::array<Assignment, kBatchSize> batch;
  for (size_t i = 0; i < kBatchSize; ++i)
    batch[i] = {s.keys[first + i], s.value, kAttributes.ttl};
  return s.cache.SetMany(batch);
}

// In two parts, and with that many tags.
template <size_t kTags>
slabcache_status StorePartsInC(Stage& s, size_t i) {
  const slabcache_bytes half = {s.value.data(), kValueSize / 2};
  const slabcache_bytes parts[] = {half, half}, tag = {"tag", 3};
  const slabcache_write write = {sizeof write, parts, 2, &tag, kTags, kTtlMs};
  return slabcache_store(s.handle, s.key(i), kKeySize, &write);
}

Status StorePartsInCpp(Stage& s, size_t i) {
  const Bytes half = {s.value.data(), kValueSize / 2};
  return s.cache.SetParts(s.keys[i], {half, half}, kAttributes);
}

template <int64_t kStaleMs>
slabcache_status GetOrLoadInC(Stage& s, size_t i) {
  const slabcache_loader load = [](void* stage, const void** value,
                                   slabcache_item* item) {
    *value = static_cast<Stage*>(stage)->value.data();
    *item = {.size = kValueSize, .ttl_ms = kTtlMs};
    return SLABCACHE_OK;
  };
  void* value = nullptr;
  const slabcache_load_options options = {sizeof options, kTtlMs, kTtlMs,
                                          kStaleMs};
  const slabcache_status status = slabcache_get_or_load_with_options(
      s.handle, s.key(i), kKeySize, &options, load, &s, &value, &s.item);
  slabcache_free(value);
  return status;
}

slabcache_status UpdateInC(Stage& s, size_t i) {
  RequireOk(slabcache_get(s.handle, s.key(i), kKeySize, &s.buffers[0],
                          kValueSize, &s.item));
  return slabcache_cas(s.handle, s.key(i), kKeySize, &s.buffers[0], s.item.size,
                       s.item.flags, SLABCACHE_KEEP_TTL, s.item.cas);
}

size_t ListInC(Stage& s) {
  slabcache_keys_t* keys = nullptr;
  RequireOk(slabcache_keys_open(s.handle, nullptr, 0, &keys));
  size_t count = 0;
  slabcache_entry entry;
  while (slabcache_keys_next(keys, &entry) == SLABCACHE_OK) ++count;
  slabcache_keys_close(keys);
  Require(count == kKeys, "a listing lost keys");
  return count;
}

size_t ListInCpp(Stage& s) {
  size_t count = 0;
  s.cache.ForEachKey("", [&](const KeyInfo&) { ++count; });
  Require(count == kKeys, "a listing lost keys");
  return count;
}

slabcache_status StatsInC(Stage& s) {
  char* text = nullptr;
  const slabcache_status status = slabcache_stats(s.handle, nullptr, &text);
  slabcache_free(text);
  return status;
}

struct Operation {
  std::string name;
  void (*prepare)(Stage&);
  Pass in_c;
  Pass in_cpp;
};

template <typename InC, typename InCpp>
Operation PerKey(std::string name, void (*prepare)(Stage&), InC in_c,
                 InCpp in_cpp, slabcache_status expected = SLABCACHE_OK) {
  return {std::move(name), prepare, Each(in_c, expected),
          Each(in_cpp, expected)};
}

// A call on the stage `s`, for its `i`th key.
#define CALL(...) [](Stage& s, size_t i) { return __VA_ARGS__; }

std::vector<Operation> Operations() {
  const auto get = CALL(slabcache_get(s.handle, s.key(i), kKeySize,
                                      &s.buffers[0], kValueSize, &s.item));
  const auto get_into = CALL(s.cache.GetInto(s.keys[i], s.buffers[0]));
  const auto get_or_load =
      CALL(s.cache.GetOrLoad(s.keys[i], [&] { return s.value; }, kAttributes));
  const auto set_in_c = CALL(StoreInC<slabcache_set>(s, i));
  const auto set_in_cpp = CALL(StoreInCpp<&Cache::Set>(s, i));
  const auto add_in_c = CALL(StoreInC<slabcache_add>(s, i));
  const auto add_in_cpp = CALL(StoreInCpp<&Cache::Add>(s, i));
  return {
      PerKey("get", Present, get, get_into),
      PerKey("get-miss", Absent, get, get_into, SLABCACHE_NOT_FOUND),
      PerKey("get-allocated", Present, GetAllocatedInC,
             CALL(s.cache.Get(s.keys[i]))),
      {"get-many", Present, Each(GetManyInC, SLABCACHE_OK, kBatchSize),
       Each(GetManyInCpp, SLABCACHE_OK, kBatchSize)},
      {"get-many-allocated", Present,
       Each(GetManyAllocatedInC, SLABCACHE_OK, kBatchSize),
       Each(CALL(s.cache.GetMany({&s.keys[i], kBatchSize})), SLABCACHE_OK,
            kBatchSize)},
      PerKey("get-and-touch", Present,
             CALL(slabcache_get_and_touch(s.handle, s.key(i), kKeySize, kTtlMs,
                                          &s.buffers[0], kValueSize, &s.item)),
             CALL(s.cache.GetAndTouchInto(s.keys[i], kAttributes.ttl,
                                          s.buffers[0]))),
      PerKey("get-and-touch-allocated", Present, GetAndTouchAllocatedInC,
             CALL(s.cache.GetAndTouch(s.keys[i], kAttributes.ttl))),
      PerKey("get-or-load-hit", Present, GetOrLoadInC<0>, get_or_load),
      PerKey("get-or-load-miss", Absent, GetOrLoadInC<0>, get_or_load),
      PerKey("get-or-load-stale-period", Absent, GetOrLoadInC<kTtlMs>,
             CALL(s.cache.GetOrLoad(
                 s.keys[i], [&] { return s.value; }, kStale))),
      PerKey(
          "get-range", Present,
          CALL(slabcache_get_range(s.handle, s.key(i), kKeySize, 10,
                                   &s.buffers[0], 50, &s.tokens[i], &s.item)),
          CALL(s.cache.GetRangeInto(s.keys[i], 10, {s.buffers[0].data(), 50}))),
      PerKey("get-range-allocated", Present, GetRangeAllocatedInC,
             CALL(s.cache.GetRange(s.keys[i], 10, 50))),
      PerKey("get-tagged", Tagged, get, get_into),
      PerKey("set-tagged", Tagged, StorePartsInC<1>,
             CALL(s.cache.Set(s.keys[i], s.value, kTagged))),
      PerKey("set-parts", Present, StorePartsInC<0>, StorePartsInCpp),
      {"set-many", Present, Each(SetManyInC, SLABCACHE_OK, kBatchSize),
       Each(SetManyInCpp, SLABCACHE_OK, kBatchSize)},
      PerKey("set-new", Absent, set_in_c, set_in_cpp),
      PerKey("set-overwrite", Present, set_in_c, set_in_cpp),
      PerKey("set-when-full", AbsentFromFullCache, set_in_c, set_in_cpp,
             SLABCACHE_NO_MEMORY),
      PerKey("add", Absent, add_in_c, add_in_cpp),
      PerKey("add-refused", Present, add_in_c, add_in_cpp,
             SLABCACHE_NOT_STORED),
      PerKey("replace", Present, CALL(StoreInC<slabcache_replace>(s, i)),
             CALL(StoreInCpp<&Cache::Replace>(s, i))),
      PerKey("cas", WithTokens,
             CALL(slabcache_cas(s.handle, s.key(i), kKeySize, s.value.data(),
                                kValueSize, 0, kTtlMs, s.tokens[i])),
             CALL(s.cache.CompareAndSwap(s.keys[i], s.value, s.tokens[i],
                                         kAttributes))),
      PerKey("update", Present, UpdateInC,
             CALL(s.cache.Update(s.keys[i],
                                 [](const std::string& old) {
                                   return std::string_view(old);
                                 }))),
      PerKey("append", Present,
             CALL(slabcache_append(s.handle, s.key(i), kKeySize, s.value.data(),
                                   kSuffixSize)),
             CALL(s.cache.Append(s.keys[i], {s.value.data(), kSuffixSize}))),
      PerKey("prepend", Present,
             CALL(slabcache_prepend(s.handle, s.key(i), kKeySize,
                                    s.value.data(), kSuffixSize)),
             CALL(s.cache.Prepend(s.keys[i], {s.value.data(), kSuffixSize}))),
      PerKey("incr", Counters,
             CALL(slabcache_incr(s.handle, s.key(i), kKeySize, 1, &s.item.cas)),
             CALL(s.cache.Increment(s.keys[i]))),
      PerKey("incr-new", Absent,
             CALL(slabcache_incr_from(s.handle, s.key(i), kKeySize, 1, 0, 0,
                                      kTtlMs, &s.item.cas)),
             CALL(s.cache.Increment(s.keys[i], 1, {.ttl = kAttributes.ttl}))),
      PerKey("invalidate", TaggedApart,
             CALL(slabcache_invalidate(s.handle, s.key(i), kKeySize)),
             CALL(s.cache.Invalidate(s.keys[i]))),
      PerKey("touch", Present,
             CALL(slabcache_touch(s.handle, s.key(i), kKeySize, kTtlMs)),
             CALL(s.cache.Touch(s.keys[i], kAttributes.ttl))),
      PerKey("delete", Present,
             CALL(slabcache_delete(s.handle, s.key(i), kKeySize)),
             CALL(s.cache.Delete(s.keys[i]))),
      {"iterate", Present, ListInC, ListInCpp},
      {"flush", Present,
       Once([](Stage& s) { return slabcache_flush_all(s.handle, 0); }),
       Once([](Stage& s) { return s.cache.FlushAll(); })},
      {"stats", Present, Once(StatsInC),
       Once([](Stage& s) { return s.cache.Stats(); })},
  };
}

#undef CALL

double Nanoseconds(const Operation& operation, const Pass& pass, Stage& stage,
                   double seconds) {
  double timed = 0;
  size_t count = 0;
  const Stopwatch whole;
  do {
    operation.prepare(stage);
    const Stopwatch stopwatch;
    count += pass(stage);
    timed += stopwatch.seconds();
  } while (whole.seconds() < seconds);
  return 1e9 * timed / count;
}

Row Measure(const Operation& operation, const Settings& settings) {
  constexpr double kShareOfRun = 0.1;
  Row row = {operation.name};
  for (const Eviction mode : kModes) {
    const auto stage = std::make_unique<Stage>(mode);
    Nanoseconds(operation, operation.in_c, *stage, 0);  // Touches the memory.
    Samples in_c, in_cpp;
    const double seconds = kShareOfRun * settings.seconds;
    for (int round = 0; round < settings.repetitions; ++round) {
      in_c.Add(Nanoseconds(operation, operation.in_c, *stage, seconds));
      in_cpp.Add(Nanoseconds(operation, operation.in_cpp, *stage, seconds));
    }
    row.insert(row.end(), {in_c.ToString(), in_cpp.ToString()});
  }
  return row;
}

}  // namespace

void RunOperations(const Settings& settings) {
  std::vector<Row> rows = {{"Operation"}};
  for (const Eviction mode : kModes) {
    for (const char* language : {"C", "C++"}) {
      rows[0].push_back(absl::StrCat(EvictionName(mode), ", ", language));
    }
  }
  for (const Operation& operation : Operations()) {
    if (!settings.workloads.Includes(operation.name)) continue;
    rows.push_back(Measure(operation, settings));
  }
  if (rows.size() == 1) return;
  PrintHeading("Every operation");
  PrintParagraph(absl::StrFormat(
      "Nanoseconds per key (per call for flush and stats) on one thread, in "
      "each eviction mode, over %d keys of %d B with %d B values. A set on a "
      "full cache evicts, or in mode `none` is refused.",
      kKeys, kKeySize, kValueSize));
  PrintTable(rows);
}

}  // namespace slabcache::tools
