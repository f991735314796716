// The index as it grows, shrinks and overflows, and listing meanwhile.
#include <cstdint>
#include <cstring>
#include <random>
#include <string>
#include <vector>

#include "engine/api/handles.h"
#include "engine/index/bucket.h"
#include "tests/engine/test_cache.h"
#include "xxhash.h"

namespace slabcache::testing {
namespace {

// Keys of 32 bytes that the cache hashes alike. XXH3 multiplies their first two
// words, each masked by its secret and the seed, and here the first masks to 0.
std::vector<std::string> CollidingKeys(const Cache& cache, uint64_t count) {
  const internal::Core& core = internal::FindHandle(cache.handle())->core();
  const uint64_t mask = XXH_readLE64(XXH3_kSecret) + core.settings.hash_seed;
  std::vector<std::string> keys(count, std::string(32, 'k'));
  for (uint64_t i = 0; i < count; ++i) {
    std::memcpy(keys[i].data(), &mask, sizeof mask);
    std::memcpy(keys[i].data() + sizeof mask, &i, sizeof i);
    REQUIRE(core.items.Hash(keys[i]) == core.items.Hash(keys[0]));
  }
  return keys;
}

TEST_CASE("keys with the same hash are kept apart") {
  for (const std::string& mode : kModes) {
    CAPTURE(mode);
    TestCache cache(mode + " -m 4");
    const std::vector<std::string> keys = CollidingKeys(cache, 600);
    for (const std::string& key : keys) {
      REQUIRE_FALSE(cache.Holds(key));
      REQUIRE(cache.Put(key, 40));
    }
    // Other keys make their bucket split.
    for (uint64_t i = 0; i < 10'000; ++i) REQUIRE(cache.Put(Key('o', i), 0));
    CHECK(cache.Listed(keys[0].substr(0, 8)).size() == keys.size());
    for (size_t i = 0; i < keys.size(); i += 2) REQUIRE(cache.Delete(keys[i]));
    for (size_t i = 0; i < keys.size(); ++i) {
      REQUIRE(cache.Holds(keys[i]) == (i % 2 == 1));
    }
  }
}

TEST_CASE("keys with the same hash can fill a cache") {
  for (const std::string& mode : kModes) {
    CAPTURE(mode);
    TestCache cache(mode + " -m 1");
    const std::vector<std::string> keys = CollidingKeys(cache, 1500);
    uint64_t stored = 0;
    for (const std::string& key : keys) stored += cache.Put(key, 1000) ? 1 : 0;
    CHECK((stored == keys.size()) == (mode != "-M"));
    uint64_t held = 0;
    for (const std::string& key : keys) held += cache.Holds(key) ? 1 : 0;
    CHECK(held > 700);
    CHECK(held == stored - cache.Count("evictions"));
  }
}

TEST_CASE("a listing shows each steady key once while the index resizes") {
  TestCache cache("-m 16 -M");
  constexpr uint64_t kSteady = 2000;
  constexpr uint64_t kPassing = Scaled(80'000);
  for (uint64_t i = 0; i < kSteady; ++i) REQUIRE(cache.Put(Key('s', i), 20));
  const auto steady = cache.Listed();

  auto list_during = [&cache](const std::function<void(uint64_t)>& write) {
    std::map<std::string, int> seen;
    REQUIRE(cache.ForEachKey("s", [&](const KeyInfo& info) {
      const uint64_t first = seen.size() * (kPassing / kSteady);
      ++seen[std::string(info.key)];
      for (uint64_t i = 0; i < kPassing / kSteady; ++i) write(first + i);
    }));
    return seen;
  };
  CHECK(
      (steady == list_during([&](uint64_t i) { cache.Put(Key('p', i), 0); })));
  const uint64_t buckets = cache.Count("hash_buckets");
  CHECK(buckets > kPassing / 12);

  // The index shrinks only as memory is allocated.
  REQUIRE(*cache.DeletePrefix("p") == kPassing);
  CHECK((steady == list_during([&](uint64_t i) {
           if (i % 64 == 0) cache.Put(Key('l', i), 7000);
         })));
  CHECK(cache.Count("hash_buckets") < buckets / 2);
}

TEST_CASE("a listing describes live items, and is not a use") {
  TestCache cache("-m 1");
  REQUIRE(cache.Set("a:forever", "1", {.flags = UINT32_MAX}));
  REQUIRE(cache.Put("a:timed", 50'000, 3s));
  REQUIRE(cache.Put("a:expired", 1, 1s));
  REQUIRE(cache.BeginLoad("a:leased", 1min));
  REQUIRE(cache.Put("a", 1));
  cache.Advance(1s);
  std::map<std::string, KeyInfo> seen;
  REQUIRE(cache.ForEachKey(
      "a:", [&](const KeyInfo& info) { seen[std::string(info.key)] = info; }));
  CHECK(seen.size() == 2);
  CHECK(cache.Count("cmd_get") == 1);  // BeginLoad()'s.
  CHECK(seen["a:forever"].ttl == kForever);
  CHECK(seen["a:forever"].flags == UINT32_MAX);
  CHECK(seen["a:forever"].slab_class == 1);
  CHECK(seen["a:timed"].ttl == 2s);
  CHECK(seen["a:timed"].size == 50'000);
  CHECK(cache.Listed(std::string(1000, 'a')).empty());
}

TEST_CASE("the portable bucket searches agree with the vector ones") {
  using internal::Bucket;
  std::mt19937 random(1);
  // Few values, so that most searches match, with every sign bit among them.
  constexpr uint8_t kBytes[] = {0, 1, 2, 0x7f, 0x80, 0xff};
  constexpr uint32_t kChunks[] = {0,          1,          0x200,     0x3ff,
                                  0x7fffffff, 0x80000000, 0xffffffff};
  for (int round = 0; round < 2000; ++round) {
    Bucket bucket;
    bucket.version = kChunks[random() % std::size(kChunks)];
    for (int slot = 0; slot < Bucket::kSlots; ++slot) {
      bucket.hash_bytes[slot] = kBytes[random() % std::size(kBytes)];
      bucket.chunks[slot] = kChunks[random() % std::size(kChunks)];
    }
    for (const uint8_t byte : kBytes) {
      REQUIRE(internal::SlotsWithByte(bucket, byte) ==
              internal::portable::SlotsWithByte(bucket, byte));
    }
    for (const uint32_t chunk : kChunks) {
      const uint32_t fingerprint = chunk >> internal::kGhostBits;
      REQUIRE(internal::SlotsWithFingerprint(bucket, fingerprint) ==
              internal::portable::SlotsWithFingerprint(bucket, fingerprint));
    }
  }
}

}  // namespace
}  // namespace slabcache::testing
