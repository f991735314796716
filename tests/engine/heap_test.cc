// Heap allocation that fails, at each step of each call in turn. This program
// replaces operator new, and its link wraps the library's mi_malloc().
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <new>
#include <string>

#include "tests/engine/test_cache.h"

namespace slabcache::testing {
namespace {

// The number of the allocation that fails, or negative for none.
int64_t first_failure = -1;
bool failure_lasts = true;  // Whether all later ones fail too.
int64_t allocations = 0;
int64_t blocks = 0;  // From operator new, and not yet deleted.

bool ShouldFail() {
  if (first_failure < 0) return false;
  const int64_t number = allocations++;
  return failure_lasts ? number >= first_failure : number == first_failure;
}

}  // namespace
}  // namespace slabcache::testing

void* operator new(size_t size) {
  if (slabcache::testing::ShouldFail()) throw std::bad_alloc();
  ++slabcache::testing::blocks;
  return std::malloc(size);
}
[[gnu::noinline]] void operator delete(void* block) noexcept {
  if (block != nullptr) --slabcache::testing::blocks;
  std::free(block);
}
void operator delete(void* block, size_t) noexcept { operator delete(block); }

extern "C" void* __real_mi_malloc(size_t size);
extern "C" void* __wrap_mi_malloc(size_t size) {
  return slabcache::testing::ShouldFail() ? nullptr : __real_mi_malloc(size);
}

namespace slabcache::testing {
namespace {

// Calls `call` with ever more allocations allowed, until it has enough. Each
// failure must say so and leak nothing; `verify` then looks for losses.
void Sweep(const std::function<slabcache_status()>& call,
           const std::function<void()>& verify) {
  for (int64_t round = 0;; ++round) {
    const int64_t allowed = round / 2;
    failure_lasts = round % 2 == 0;
    CAPTURE(allowed);
    CAPTURE(failure_lasts);
    const int64_t blocks_before = blocks;
    allocations = 0;
    first_failure = allowed;
    const slabcache_status status = call();
    first_failure = -1;
    failure_lasts = true;
    const int64_t leaked = blocks - blocks_before;
    if (status == SLABCACHE_OK) {
      CHECK(allowed > 0);
      return;
    }
    REQUIRE(status == SLABCACHE_NO_MEMORY);
    REQUIRE(Status(status).message() == "the process is out of heap memory");
    REQUIRE(leaked == 0);
    verify();
  }
}

TEST_CASE("opening reports a full heap") {
  const TestCache first("-m 1");  // Makes what lasts as long as the process.
  slabcache_t* cache = nullptr;
  Sweep([&] { return slabcache_open(nullptr, "-m 1 -f 1.5 -M", &cache); },
        [&] { REQUIRE(cache == nullptr); });
  CHECK(Cache(cache).Set("key", "value"));
}

TEST_CASE("a call that meets a full heap loses nothing") {
  TestCache owner("-m 4");
  slabcache_t* cache = owner.handle();
  constexpr uint64_t kKeys = 200;
  for (uint64_t i = 0; i < kKeys; ++i) REQUIRE(owner.Put(Key('k', i), 20));
  const std::string number = "7" + std::string(50'000, ' ');
  REQUIRE(owner.Set("n", number));
  auto sweep = [&](const std::function<slabcache_status()>& call) {
    Sweep(call, [&] {
      REQUIRE(owner.Check() == SLABCACHE_OK);
      REQUIRE(owner.CountHeld('k', kKeys) == kKeys);
      REQUIRE((owner.Value("n") == number));
    });
  };
  void* value = nullptr;
  char* text = nullptr;
  uint64_t result = 0;

  SUBCASE("get") {
    sweep([&] {
      return slabcache_get_allocated(cache, "n", 1, &value, nullptr);
    });
  }
  SUBCASE("prepend") {
    sweep([&] { return slabcache_prepend(cache, "n", 1, "x", 1); });
    CHECK((owner.Value("n") == "x" + number));
  }
  SUBCASE("load, whose lease must not be left") {
    const slabcache_loader load = [](void*, const void**, slabcache_item*) {
      return SLABCACHE_OK;
    };
    sweep([&] {
      return slabcache_get_or_load(cache, "new", 3, 1000, load, nullptr, &value,
                                   nullptr);
    });
    CHECK(owner.Value("new").empty());
  }
  SUBCASE("statistics") {
    for (const char* group : {"", "items", "slabs", "sizes", "settings"}) {
      sweep([&] { return slabcache_stats(cache, group, &text); });
      slabcache_free(text);
    }
    sweep([&] { return slabcache_stat(cache, "curr_items", &result); });
    CHECK(result == kKeys + 1);
  }
  SUBCASE("check") {
    sweep([&] { return slabcache_check(cache); });
  }
  slabcache_free(value);
}

TEST_CASE("a listing goes on from where the heap ran out") {
  TestCache cache("-m 4");
  for (uint64_t i = 0; i < 2000; ++i) REQUIRE(cache.Put(Key('k', i, 200), 0));
  slabcache_keys_t* keys = nullptr;
  Sweep([&] { return slabcache_keys_open(cache.handle(), "", 0, &keys); },
        [&] { REQUIRE(keys == nullptr); });
  std::map<std::string, int> seen;
  int failures = 0;
  for (bool starved = true;; starved = !starved) {
    slabcache_entry entry;
    allocations = 0;
    first_failure = starved ? 2 : -1;
    const slabcache_status status = slabcache_keys_next(keys, &entry);
    first_failure = -1;
    if (status == SLABCACHE_NOT_FOUND) break;
    if (status == SLABCACHE_OK) ++seen[{entry.key, entry.key_size}];
    if (status == SLABCACHE_NO_MEMORY) ++failures;
  }
  slabcache_keys_close(keys);
  CHECK(failures > 0);
  CHECK((seen == cache.Listed()));
}

TEST_CASE("appends need no heap") {
  TestCache cache("-m 16");
  const std::string more(7000, 'v');
  REQUIRE(cache.Set("log", ""));
  uint64_t failures = 0;
  allocations = first_failure = 0;
  for (int i = 0; i < 250; ++i) {
    failures += slabcache_append(cache.handle(), "log", 3, more.data(),
                                 more.size()) != SLABCACHE_OK;
  }
  first_failure = -1;
  CHECK(failures == 0);
  CHECK(allocations == 0);
}

TEST_CASE("gets, sets, eviction and page moves need no heap") {
  for (const std::string& mode : kEvictingModes) {
    const TestCache cache(mode + " -m 1");
    std::string value(30'000, 'v');
    uint64_t failures = 0;
    allocations = first_failure = 0;
    for (uint64_t i = 0; i < 50'000; ++i) {
      const size_t size = i < 45'000 ? 10 : i % value.size();
      failures += slabcache_set(cache.handle(), &i, sizeof i, value.data(),
                                size, 0, 0) != SLABCACHE_OK;
      failures += slabcache_get(cache.handle(), &i, sizeof i, value.data(),
                                size, nullptr) != SLABCACHE_OK;
    }
    first_failure = -1;
    CHECK(failures == 0);
    CHECK(allocations == 0);
  }
}

}  // namespace
}  // namespace slabcache::testing
