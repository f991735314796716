#include "tools/bench/trace.h"

#include <list>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/strings/numbers.h"
#include "tools/bench/require.h"
#include "tools/common/line_reader.h"

namespace slabcache::tools {
namespace {

using KeyNumbers = absl::flat_hash_map<std::string, uint32_t>;

// Returns whether the key is new.
bool AddRequest(std::string_view key, KeyNumbers& numbers, Trace& trace) {
  const auto [entry, is_new] = numbers.try_emplace(key, trace.keys);
  trace.requests.push_back(entry->second);
  trace.keys += is_new;
  return is_new;
}

void SimulateLru(const Trace& trace, uint64_t capacity,
                 absl::FunctionRef<uint64_t(uint32_t)> charge,
                 absl::FunctionRef<void(uint32_t)> on_miss) {
  std::list<uint32_t> recent;
  std::vector places(trace.keys, recent.end());
  uint64_t used = 0;
  for (const uint32_t key : trace.requests) {
    if (places[key] != recent.end()) {
      recent.splice(recent.begin(), recent, places[key]);
      continue;
    }
    on_miss(key);
    if (charge(key) > capacity) continue;
    places[key] = recent.insert(recent.begin(), key);
    for (used += charge(key); used > capacity; recent.pop_back()) {
      used -= charge(recent.back());
      places[recent.back()] = recent.end();
    }
  }
}

}  // namespace

uint64_t SizedTrace::TotalCharge() const {
  uint64_t total = 0;
  for (uint32_t key = 0; key < keys; ++key) total += Charge(key);
  return total;
}

Trace ReadTrace(const std::string& path) {
  Trace trace;
  KeyNumbers numbers;
  LineReader lines(path, SLABCACHE_MAX_MEMCACHED_KEY_SIZE);
  while (const std::optional<std::string_view> key = lines.NextTrimmed()) {
    AddRequest(*key, numbers, trace);
  }
  if (!lines.status().ok()) Fail(lines.status().message());
  return trace;
}

SizedTrace ReadSizedTrace(const std::string& path) {
  SizedTrace trace;
  KeyNumbers numbers;
  LineReader lines(path,
                   SLABCACHE_MAX_MEMCACHED_KEY_SIZE + sizeof ",4294967295");
  while (const std::optional<std::string_view> line = lines.NextTrimmed()) {
    const size_t comma = line->rfind(',');
    uint32_t size = 0;
    if (comma == line->npos ||
        !absl::SimpleAtoi(line->substr(comma + 1), &size)) {
      Fail(lines.Error("expected KEY,VALUE SIZE").message());
    }
    if (AddRequest(line->substr(0, comma), numbers, trace)) {
      trace.value_sizes.push_back(size);
    }
  }
  if (!lines.status().ok()) Fail(lines.status().message());
  return trace;
}

uint64_t LruMisses(const Trace& trace, uint64_t capacity) {
  uint64_t misses = 0;
  SimulateLru(
      trace, capacity, [](uint32_t) { return 1; }, [&](uint32_t) { ++misses; });
  return misses;
}

Misses ByteBoundedLruMisses(const SizedTrace& trace, uint64_t limit) {
  Misses misses;
  SimulateLru(
      trace, limit, [&](uint32_t key) { return trace.Charge(key); },
      [&](uint32_t key) { misses.Add(trace.value_sizes[key]); });
  return misses;
}

}  // namespace slabcache::tools
