// A kill inside each change that takes more than one store; see injection.h.
#include <sys/syscall.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <functional>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "lru/use_queues.h"
#include "tests/sharing/handmade_file.h"
#include "tests/stress/injection.h"
#include "tests/stress/scale.h"
#include "tests/stress/tracee.h"
#include "tests/support/manual_clock.h"
#include "tests/support/printers.h"
#include "tests/support/values.h"

namespace slabcache::testing {
namespace {

struct Write {
  std::string key;                   // Empty for a flush.
  std::optional<std::string> value;  // Empty for a delete.
  // The item has its key as a tag, and is deleted by invalidating that.
  bool tagged = false;
  size_t appended = 0;  // If not 0, only that end of the value is written.
  // If set, it is the call that stores the value.
  std::function<void(Cache&, const Write&)> call;

  void ApplyTo(Cache& cache) const {
    if (call) {
      call(cache, *this);
    } else if (key.empty()) {
      cache.FlushAll();
    } else if (appended != 0) {
      cache.Append(key,
                   std::string_view(*value).substr(value->size() - appended));
    } else if (tagged) {
      value ? cache.Set(key, *value, {.tags = {key}}) : cache.Invalidate(key);
    } else if (value) {
      cache.Set(key, *value);
    } else {
      cache.Delete(key);
    }
  }
};

struct Script {
  // Sets the keys from `first` up to `end`.
  Script& Set(int first, int end, size_t size) {
    for (int i = first; i < end; ++i) {
      const std::string key = "key" + std::to_string(1000 + i);
      writes.push_back({key, MakeValue(key, writes.size(), size)});
    }
    return *this;
  }
  Script& Delete(int first, int end, int stride = 1) {
    for (int i = first; i < end; i += stride) {
      writes.push_back({"key" + std::to_string(1000 + i)});
    }
    return *this;
  }
  // These four build on the last write.
  Script& Append(size_t size) {
    Write write = writes.back();
    write.value->append(size, '+');
    write.appended = size;
    writes.push_back(write);
    return *this;
  }
  Script& Invalidate() {
    writes.push_back({.key = writes.back().key, .tagged = true});
    return *this;
  }
  Script& Tagged(size_t key_size) {
    writes.back().key.resize(key_size, 'k');
    writes.back().tagged = true;
    return *this;
  }
  Script& By(decltype(Write::call) call) {
    writes.back().call = std::move(call);
    return *this;
  }
  // Adds 1 to a counter that starts at 99,999,998.
  Script& Count(const char* result) {
    writes.push_back({"counter", result});
    return By([](Cache& cache, const Write& write) {
      Must(cache.Increment(write.key, 1, {99'999'998}).status());
    });
  }
  Script& Flush() {
    writes.emplace_back();
    return *this;
  }
  // The victim's write is the first from here on that moves the statistic in
  // that direction. Without this, it is the last.
  Script& Until(const char* name, int direction = 1) {
    statistic = name;
    sign = direction;
    watched_from = writes.size();
    return *this;
  }

  std::vector<Write> writes;
  const char* statistic = nullptr;
  int sign = 0;
  size_t watched_from = 0;
};

// Few classes keep the loops over them short.
Options Coarse(Eviction mode) {
  return {.memory_limit = kMiB, .growth_factor = 2, .eviction = mode};
}

Cache Replay(const CachePath& file, std::span<const Write> writes) {
  Cache cache = OpenFrozen(file);
  for (const Write& write : writes) write.ApplyTo(cache);
  return cache;
}

size_t FindVictim(const CachePath& file, const Script& script) {
  if (script.statistic == nullptr) return script.writes.size() - 1;
  Cache cache =
      Replay(file, std::span(script.writes).first(script.watched_from));
  for (size_t i = script.watched_from; i < script.writes.size(); ++i) {
    const uint64_t before = *cache.Stat(script.statistic);
    script.writes[i].ApplyTo(cache);
    const auto change =
        static_cast<int64_t>(*cache.Stat(script.statistic) - before);
    if (change * script.sign > 0) return i;
  }
  throw std::runtime_error(std::string("no write moves ") + script.statistic);
}

// Every run starts from one empty file, so with one hash seed, and one thread
// always takes the same path through it.
Experiment Writing(Eviction mode, const Script& script) {
  const CachePath file;
  OpenFrozen(file, Coarse(mode));
  Experiment experiment = {.start = file.Read()};
  std::vector<Write> writes = script.writes;
  writes.resize(FindVictim(file, script) + 1);
  auto contents_after = [&](size_t count) {
    file.Write(*experiment.start);
    return ContentsOf(Replay(file, std::span(writes).first(count)));
  };
  experiment.before = contents_after(writes.size() - 1);
  experiment.after = contents_after(writes.size());

  const Write& last = writes.back();
  Expect(experiment.before != experiment.after &&
             (!last.value || experiment.after[last.key] == last.value),
         "the victim's write takes effect");
  experiment.atomic = mode == Eviction::kNone || !last.value;
  if (!experiment.atomic) experiment.may_lose = last.key;
  experiment.victim = [writes](const CachePath& path) {
    Cache cache = Replay(path, std::span(writes).first(writes.size() - 1));
    Tracee::Checkpoint();
    writes.back().ApplyTo(cache);
    Tracee::Checkpoint();
  };
  return experiment;
}

Experiment Opening(const std::optional<std::string>& start,
                   const Contents& contents, const Options& options) {
  auto victim = [options](const CachePath& path) {
    Tracee::Checkpoint();
    const Cache cache = OpenFrozen(path, options);
    Tracee::Checkpoint();
  };
  // Parsing the options is long, and comes before the first lock on the file.
  return {.start = start,
          .options = options,
          .victim = victim,
          .alone = true,
          .first_system_call = SYS_fcntl,
          .before = contents,
          .after = contents};
}

Coverage Inject(const std::string& name, Eviction mode,
                const Experiment& experiment) {
  CAPTURE(name);
  CAPTURE(mode);
  Coverage coverage = InjectKills(experiment);
  CHECK(coverage.kills > 0);
  std::printf("%-22s %-9s %7lu instructions %5lu states %4lu killed for real\n",
              name.c_str(), EvictionName(mode), coverage.instructions,
              coverage.states, coverage.kills);
  return coverage;
}

// A short run takes one of them.
std::vector<Eviction> Modes(std::vector<Eviction> modes = {std::begin(kModes),
                                                           std::end(kModes)}) {
  static std::mt19937_64 random(Seed());
  if (IsLongRun()) return modes;
  return {modes[random() % modes.size()]};
}

void InjectInto(const std::string& name, const Script& script,
                const std::vector<Eviction>& modes = Modes()) {
  for (const Eviction mode : modes) Inject(name, mode, Writing(mode, script));
}

Script Few() { return Script().Set(0, 10, 40).Set(10, 11, 5000); }
Script Replacement() { return Few().Set(3, 4, 100); }
// The overwrite finds no free chunk, since the cache has refused to take more.
Script Journaled() { return Script().Set(0, 700, 1400).Set(5, 6, 1300); }

TEST_CASE("set, overwrite, replace, delete and flush") {
  InjectInto("set in a new page", Few().Set(11, 12, 300));
  InjectInto("overwrite", Few().Set(3, 4, 41));
  InjectInto("replace", Replacement());
  InjectInto("delete", Few().Delete(3, 4));
  InjectInto("flush", Few().Flush());
}

TEST_CASE("gets, which record their hits") {
  for (const Eviction mode : kModes) {
    Experiment experiment = Writing(mode, Few());
    experiment.before = experiment.after;
    experiment.atomic = true;
    experiment.victim = [mode](const CachePath& path) {
      const Script script = Few();
      const Cache cache = Replay(path, script.writes);
      char buffer[64];
      auto get = [&](int count) {
        for (int i = 0; i < count; ++i) {
          (void)cache.GetInto(script.writes[i % 10].key, buffer);
        }
      };
      // With lru, the use that overfills the thread's queue applies it. Any
      // number of the writes may be in the queue too.
      const int queued = mode == Eviction::kLru ? script.writes.size() : 0;
      get(internal::UseQueues::kQueueSize - queued - 2);
      Tracee::Checkpoint();
      get(IsLongRun() ? 140 : queued + 5);
      Tracee::Checkpoint();
    };
    Inject("get", mode, experiment);
  }
}

TEST_CASE("an overwrite in a full -M cache") {
  const Experiment experiment = Writing(Eviction::kNone, Journaled());
  REQUIRE(experiment.before.size() < 700);
  Inject("journaled overwrite", Eviction::kNone, experiment);
}

TEST_CASE("chained values") {
  InjectInto("replace a chain", Few().Set(10, 11, 9000));
  InjectInto("delete a chain", Few().Delete(10, 11));
}

TEST_CASE("appends, tags and long keys") {
  InjectInto("append in place", Few().Set(11, 12, 9000).Append(10).Append(10));
  InjectInto("append pieces", Few().Set(11, 12, 9000).Append(10).Append(5000));
  InjectInto("new tag, long key", Few().Set(11, 12, 40).Tagged(300));
  InjectInto("invalidate", Few().Set(11, 12, 40).Tagged(10).Invalidate());
}

TEST_CASE("counters, parts, batches and loads") {
  using namespace std::chrono_literals;
  InjectInto("start a counter", Few().Count("99999999"));
  InjectInto("count", Few().Count("99999999").Count("100000000"));
  InjectInto("set in parts",
             Few().Set(10, 11, 9000).By([](Cache& cache, const Write& write) {
               const std::string_view value = *write.value;
               cache.SetParts(write.key,
                              {value.substr(0, 5000), value.substr(5000)});
             }));
  InjectInto("set in a batch",
             Replacement().By([](Cache& cache, const Write& write) {
               cache.SetMany({{write.key, *write.value}});
             }));
  InjectInto("load",
             Few().Set(11, 12, 40).By([](Cache& cache, const Write& write) {
               Must(cache
                        .GetOrLoad(write.key, [&] { return *write.value; },
                                   {.ttl = 1h, .stale = 1h, .tags = {"tag"}})
                        .status());
             }));
}

TEST_CASE("a reload that is killed leaves the stale value or the new one") {
  using namespace std::chrono_literals;
  for (const Eviction mode : Modes()) {
    const CachePath file;
    auto load = [](Cache& cache, const char* value, const char* tag) {
      Must(cache
               .GetOrLoad("key", [=] { return value; },
                          {.ttl = 1min, .stale = 1h, .tags = {tag}})
               .status());
    };
    {
      ManualClock clock;
      Cache cache = Cache::OpenFile(file.path(), Coarse(mode), &clock).value();
      load(cache, "stale", "tag");
      clock.Advance(2min);
    }
    Experiment experiment = {
        .start = file.Read(), .after = {{"key", "new"}}, .atomic = true};
    experiment.victim = [&](const CachePath& path) {
      Cache cache = OpenFrozen(path);
      Tracee::Checkpoint();
      load(cache, "new", "other tag");
      Tracee::Checkpoint();
    };
    experiment.verify = [mode](const Cache& recovered) {
      slabcache_load_options options = {
          .size = sizeof options, .lease_ms = 1, .stale_ms = 3'600'000};
      void* value = nullptr;
      uint64_t lease = 0;
      slabcache_load_begin_with_options(recovered.handle(), "key", 3, &options,
                                        &value, nullptr, &lease);
      const std::string text =
          value != nullptr ? static_cast<char*>(value) : "";
      slabcache_free(value);
      Expect(text == "stale" || text == "new" ||
                 (text.empty() && mode != Eviction::kNone),
             "a whole value is served");
    };
    Inject("reload", mode, experiment);
  }
}

TEST_CASE("eviction and page moves") {
  const std::vector evicting = {Eviction::kSegmented, Eviction::kLru};
  InjectInto("evict", Script().Until("evictions").Set(0, 900, 1400),
             Modes(evicting));
  InjectInto("move by evicting",
             Script().Set(0, 900, 1400).Until("slabs_moved").Set(900, 999, 300),
             Modes(evicting));
  for (const auto& [name, count, size] :
       {std::tuple{"move by packing", 700, 1400}, {"move chains", 110, 9000}}) {
    InjectInto(name, Script()
                         .Set(0, count, size)
                         .Delete(0, count, 2)
                         .Until("slab_reassign_rescues")
                         .Set(1000, 3000, 300));
  }
}

TEST_CASE("the index splits and merges") {
  InjectInto("split", Script().Until("hash_buckets").Set(0, 1000, 16));
  InjectInto("merge", Script()
                          .Set(0, 1000, 16)
                          .Delete(0, 800)
                          .Until("hash_buckets", -1)
                          .Set(1000, 1200, 300));
}

TEST_CASE("a -M file on disk, which must outlast a reboot as well") {
  std::vector<std::pair<const char*, Script>> cases = {
      {"on disk: replace", Replacement()},
      {"on disk: delete", Few().Delete(3, 4)},
      {"on disk: flush", Few().Flush()},
      {"on disk: insert", Few().Set(11, 12, 300)},
      {"on disk: append", Few().Set(11, 12, 9000).Append(10).Append(5000)},
      {"on disk: invalidate", Few().Set(11, 12, 40).Tagged(10).Invalidate()},
      {"on disk: journal", Journaled()},
      {"on disk: move", Script()
                            .Set(0, 700, 1400)
                            .Delete(0, 700, 2)
                            .Until("slab_reassign_rescues")
                            .Set(1000, 3000, 300)}};
  if (!IsLongRun()) cases.resize(2);
  for (const auto& [name, script] : cases) {
    Experiment experiment = Writing(Eviction::kNone, script);
    experiment.reboots = true;
    Inject(name, Eviction::kNone, experiment);
  }

  const CachePath file;
  const CachePath snapshot;
  OpenFrozen(file, Coarse(Eviction::kNone));
  const Cache cache = Replay(file, Few().writes);
  Must(cache.Snapshot(snapshot.path()));
  Experiment opening = Opening(snapshot.Read(), ContentsOf(cache), {});
  opening.first_system_call = SYS_pwrite64;
  opening.reboots = true;
  Inject("on disk: first open", Eviction::kNone, opening);
}

// A few items in each of the last pages, with room for them in earlier ones.
Experiment Resizing(Eviction mode, uint64_t from, uint64_t to) {
  const CachePath file;
  Options options = Coarse(mode);
  options.memory_limit = from;
  OpenFrozen(file, options);
  const Script script =
      Script().Set(0, 20, 40).Set(20, 270, 3500).Delete(20, 262);
  const Contents contents = ContentsOf(Replay(file, script.writes));
  auto victim = [to](const CachePath& path) {
    Cache cache = OpenFrozen(path);
    Tracee::Checkpoint();
    Must(cache.Resize(to));
    Tracee::Checkpoint();
  };
  return {.start = file.Read(),
          .victim = victim,
          .reboots = mode == Eviction::kNone,
          .before = contents,
          .after = contents};
}

TEST_CASE("resizing, and opening with other settings") {
  for (const Eviction mode : Modes()) {
    Experiment growing = Resizing(mode, kMiB, kMiB + 64 * kKiB);
    growing.first_system_call = SYS_ftruncate;
    Inject("grow", mode, growing);
    Inject("shrink", mode, Resizing(mode, kMiB + 32 * kKiB, kMiB));
    if (!IsLongRun()) continue;

    Experiment copying =
        Opening(growing.start, growing.before, {.growth_factor = 3});
    copying.first_system_call = SYS_fchown;
    Inject("new settings", mode, copying);
  }
}

TEST_CASE("creating, reopening and closing") {
  for (const Eviction mode : Modes()) {
    Inject("create", mode, Opening(std::nullopt, {}, Coarse(mode)));

    const CachePath file;
    OpenFrozen(file, Coarse(mode));
    const Contents contents = ContentsOf(Replay(file, Few().writes));
    Experiment experiment = Opening(file.Read(), contents, Coarse(mode));
    if (IsLongRun()) Inject("reopen", mode, experiment);

    experiment.victim = [](const CachePath& path) {
      std::optional<Cache> cache = OpenFrozen(path);
      Tracee::Checkpoint();
      cache.reset();
      Tracee::Checkpoint();
    };
    Inject("close", mode, experiment);
  }
}

TEST_CASE("recovery, from a death just after a change was committed") {
  std::vector<std::pair<Eviction, Script>> cases;
  for (const Eviction mode : Modes()) cases.emplace_back(mode, Replacement());
  if (IsLongRun()) cases.emplace_back(Eviction::kNone, Journaled());
  for (const auto& [mode, script] : cases) {
    const Experiment first = Writing(mode, script);
    const std::string state = InjectKills(first).committed;
    Experiment experiment = Opening(state, first.after, Coarse(mode));
    Inject("recover on opening", mode, experiment);

    experiment.start = first.start;
    experiment.alone = false;
    experiment.first_system_call.reset();
    experiment.victim = [&state](const CachePath& path) {
      Cache cache = OpenFrozen(path);
      path.Patch(0, state);
      Tracee::Checkpoint();
      (void)cache.FlushAll(std::chrono::hours(1));
      Tracee::Checkpoint();
    };
    Inject("recover while open", mode, experiment);
  }
}

Experiment Migrating(Eviction mode, uint32_t first_page, bool crashed) {
  using namespace std::chrono_literals;
  handmade::File file(mode, {.version = 1, .first_page = first_page});
  // In place of the old runtime state, which must never pass for today's.
  for (size_t offset = 6 * kKiB; offset < first_page * handmade::kPageSize;
       offset += 1000) {
    file.Put(offset, "\xff");
  }
  const Contents contents =
      crashed ? file.AddUnfinishedChanges() : handmade::File::Expected();
  Experiment experiment =
      Opening(crashed ? file.Crashed() : file.Closed(0h), contents, {});
  experiment.verify = [](const Cache& cache) {
    Expect(cache.Get("plain")->cas == 201, "the token is kept");
    Expect(cache.Get("flagged")->flags == 0xdeadbeef, "the flags are kept");
    const Duration ttl = cache.Get("timed")->ttl;
    Expect(ttl > 2h && ttl <= 3h, "the deadline is kept");
  };
  return experiment;
}

TEST_CASE("migrating a file of format 1") {
  struct Case {
    const char* name;
    uint32_t first_page;  // With 1, the file must grow for the runtime state.
    bool crashed;
  };
  std::vector<Case> cases = {{"migrate crashed, grow", 1, true},
                             {"migrate crashed", 7, true},
                             {"migrate closed, grow", 1, false},
                             {"migrate closed", 7, false}};
  // Each takes seconds. The first writes the most.
  if (!IsLongRun()) cases.resize(1);
  for (const auto& [name, first_page, crashed] : cases) {
    for (const Eviction mode : Modes()) {
      Inject(name, mode, Migrating(mode, first_page, crashed));
    }
  }
}

TEST_CASE("a writer that is killed while it stops the others holds nobody up") {
  const CachePath file;
  Cache cache = OpenFrozen(file, Small());
  for (int changes = 1; changes <= 3; ++changes) {
    Tracee stopper([&cache] {
      Tracee::Checkpoint();
      Must(cache.FlushAll());
      Tracee::Checkpoint();
    });
    for (int seen = 0; seen < changes; ++seen) {
      const std::string before = file.Read();
      while (file.Read() == before) Expect(stopper.Step(), "it takes a lock");
    }
    stopper.Kill();
    CHECK(cache.Set("key", "value"));
    CHECK(cache.Check());
  }
}

}  // namespace
}  // namespace slabcache::testing
