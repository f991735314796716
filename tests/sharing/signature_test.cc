// Two builds share a cache if their runtime signatures agree. The signature
// cannot see a change to the order or meaning of fields, so this test looks for
// one in the bytes that a fixed workload leaves.
#include <xxhash.h>

#include <chrono>
#include <random>
#include <string>
#include <thread>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "engine/items/extension.h"
#include "engine/recovery/scan.h"
#include "engine/storage/seal.h"
#include "platform/thread.h"
#include "tests/sharing/cache_path.h"
#include "tests/support/manual_clock.h"
#include "tests/support/mapped_cache.h"
#include "tests/support/printers.h"

namespace slabcache::testing {
namespace {

using namespace std::chrono_literals;

struct Pin {
  uint64_t signature;
  uint64_t state_hash;
};

// In the order of kModes. A failure prints the new lines.
constexpr Pin kPins[] = {
    {0x012d404bce258931, 0x5a5aa931882cbaa1},  // segmented
    {0xd104168f692abd5b, 0x9946215f3cfb9e06},  // lru
    {0x6b1d17735ca74161, 0x3421945317181444},  // none
};

// The policy's state holds floats. Where the compiler may fuse a multiplication
// with an addition, their last bits depend on whether it does.
#if defined(__x86_64__) && !defined(__FMA__)
constexpr bool kAreFloatsExact = true;
#else
constexpr bool kAreFloatsExact = false;
#endif

// An empty cache, without the two things that differ between new ones: the hash
// seed, and tokens that start from the wall clock unless the ceiling is higher.
void CreateFixed(const CachePath& file, Eviction mode, Clock& clock) {
  file.Open({.memory_limit = 2 * kMiB, .growth_factor = 1.5, .eviction = mode},
            &clock);
  const auto image = MapCache(file.path());
  internal::Core& core = image->core;
  internal::Plan plan = ReadMappedCache(core)->plan;
  plan.settings.hash_seed = 0x5eed;
  core.header().settings = plan.settings;
  core.header().plan_checksum = HeaderFor(plan).plan_checksum;
  core.header().cas_ceiling = uint64_t{1} << 55;
  SealStored(core);
}

// The sizes shift, so that pages move. With -M many of the sets are refused.
void RunWorkload(Cache& cache, ManualClock& clock) {
  std::mt19937 random(1);
  auto key = [&random] { return absl::StrCat("key", random() % 20'000); };
  const uint64_t lease = cache.BeginLoad("loaded", 1h).value().lease;
  Must(cache.AbandonLoad("loaded", lease));
  Must(cache.BeginLoad("loading", 1h).status());
  for (const size_t scale : {100, 6000, 500}) {
    for (int i = 0; i < 15'000; ++i) {
      const std::string value(random() % scale, 'v');
      const Duration ttl = 1s * (random() % 4);
      (void)cache.Set(key(), value, {.ttl = ttl});
      (void)cache.Get(key());
      if (i % 5 == 0) (void)cache.Delete(key());
      if (i % 1000 == 0) clock.Advance(250ms);
    }
  }
}

// The runtime region, and the runtime state that lies in pages. The rest of
// those pages is left out, since it holds whatever was there before.
uint64_t HashRuntimeState(const internal::Core& core) {
  uint64_t hash = 0;
  auto add = [&hash](const void* bytes, size_t size) {
    hash = XXH3_64bits_withSeed(bytes, size, hash);
  };
  add(core.At(core.regions.runtime), core.runtime_layout.size);
  for (uint32_t number = 0; number < core.index.state().buckets(); ++number) {
    for (const internal::Bucket* bucket = &core.index.BucketAt(number);
         bucket != nullptr; bucket = core.index.Next(*bucket)) {
      add(bucket, sizeof *bucket);
    }
  }
  int loads = 0;
  auto add_item = [&](internal::Chunk chunk, const internal::Item& item, auto) {
    if (!item.has_key()) return;
    add(core.slabs.Address(chunk), core.items.prefix());
    internal::LoadState load = internal::Extension(item).load_state();
    if (load.loaders == 0) return;
    load.holder = 0;  // It is random.
    add(&load, sizeof load);
    ++loads;
  };
  ScanChunks(core, add_item);
  CHECK(loads == 1);
  return hash;
}

Pin Measure(Eviction mode) {
  CAPTURE(mode);
  const CachePath file;
  ManualClock clock;
  CreateFixed(file, mode, clock);
  {
    Cache cache = file.Open({}, &clock);
    const uint64_t first_buckets = *cache.Stat("hash_buckets");
    // A thread's history and its random token choose the rows that it counts
    // in.
    std::thread([&] {
      internal::this_thread.id = 1;
      RunWorkload(cache, clock);
    }).join();
    CHECK(*cache.Stat("hash_buckets") > first_buckets);
    CHECK(*cache.Stat("slabs_moved") > 0);
    CHECK(*cache.Stat("reclaimed") > 0);
    CHECK(*cache.Stat(mode == Eviction::kNone ? "store_no_memory"
                                              : "evictions") > 0);
  }
  const auto image = MapCache(file.path());
  return {image->core.header().runtime_signature,
          HashRuntimeState(image->core)};
}

TEST_CASE("the runtime state changes only with its signature" *
          doctest::skip(!kAreFloatsExact)) {
  std::string new_pins;
  bool has_new_signature = false;
  bool has_unsigned_change = false;
  for (size_t i = 0; i < std::size(kModes); ++i) {
    const Pin found = Measure(kModes[i]);
    absl::StrAppendFormat(&new_pins, "    {0x%016x, 0x%016x},  // %s\n",
                          found.signature, found.state_hash,
                          EvictionName(kModes[i]));
    if (found.signature != kPins[i].signature) {
      has_new_signature = true;
    } else if (found.state_hash != kPins[i].state_hash) {
      has_unsigned_change = true;
    }
  }
  if (has_unsigned_change) {
    FAIL(
        "The runtime state has changed but its signature has not, so builds "
        "that disagree could share a cache. Raise kRevision in "
        "engine/layout/runtime_layout.cc, run this again, and then update "
        "kPins. The values are now:\n"
        << new_pins);
  }
  if (has_new_signature) {
    FAIL("The signature has changed. Update kPins to:\n" << new_pins);
  }
}

}  // namespace
}  // namespace slabcache::testing
