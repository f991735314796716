#include "tests/engine/test_cache.h"

#include <unistd.h>

#include <cstdlib>
#include <latch>
#include <stdexcept>
#include <thread>
#include <vector>

namespace slabcache::testing {

std::string Key(char family, uint64_t number, size_t size) {
  std::string key(size, '0');
  for (; number != 0; number /= 10) key.at(--size) += number % 10;
  key[0] = family;
  return key;
}

void OnThreads(int count, const std::function<void(int)>& work) {
  std::latch ready(count);
  std::vector<std::jthread> threads;
  for (int number = 0; number < count; ++number) {
    threads.emplace_back([&, number] {
      ready.arrive_and_wait();
      work(number);
    });
  }
}

TestCache::TestCache(const std::string& options, Memory memory, Timing timing)
    : Cache(nullptr) {
  if (memory == Memory::kFile) {
    const char* folder = std::getenv("TEST_TMPDIR");
    path_ = std::string(folder != nullptr ? folder : "/tmp") + "/cache-XXXXXX";
    close(mkstemp(path_.data()));
  }
  const char* path = path_.empty() ? nullptr : path_.c_str();
  const slabcache_clock read = [](void* clock) -> int64_t {
    return static_cast<ManualClock*>(clock)->Now().count();
  };
  slabcache_t* handle = nullptr;
  const Status status(timing == Timing::kSystem
                          ? slabcache_open(path, options.c_str(), &handle)
                          : slabcache_open_with_clock(path, options.c_str(),
                                                      read, &clock_, &handle));
  if (!status) throw std::runtime_error(std::string(status.message()));
  Adopt(handle);
}

TestCache::~TestCache() {
  CHECK(Check() == SLABCACHE_OK);
  CHECK(Count("recoveries") == 0);
  Adopt(nullptr);
  if (!path_.empty()) unlink(path_.c_str());
}

std::string TestCache::Value(std::string_view key) const {
  Result<Item> item = Get(key);
  if (item.status() == SLABCACHE_NOT_FOUND) return std::string(kAbsent);
  return item->value;
}

bool TestCache::Holds(std::string_view key) const {
  const Result<Item> item = Get(key);
  if (item.status() == SLABCACHE_NOT_FOUND) return false;
  if (item->value != MakeValue(key, 0, item->value.size())) {
    FAIL_CHECK("a wrong value for ", key);
  }
  return true;
}

Status TestCache::Put(std::string_view key, size_t size, Duration ttl) {
  return Set(key, MakeValue(key, 0, size), {.ttl = ttl});
}

bool TestCache::Fetch(std::string_view key, size_t size) {
  if (Holds(key)) return true;
  if (const Status status = Put(key, size); !status) FAIL_CHECK(status);
  return false;
}

uint64_t TestCache::Fill(char family, size_t size, Duration ttl) {
  // Statistics cost more than a set, so they are read only now and then.
  const uint64_t stride = 1 + Setting("page_size") / (size + 64);
  const uint64_t evictions = Count("evictions");
  for (uint64_t stored = 0;; ++stored) {
    if (stored % stride == 0 && Count("evictions") > evictions) return stored;
    const Status status = Put(Key(family, stored), size, ttl);
    if (status) continue;
    CHECK(status == SLABCACHE_NO_MEMORY);
    return stored;
  }
}

uint64_t TestCache::CountHeld(char family, uint64_t count) const {
  uint64_t held = 0;
  for (uint64_t i = 0; i < count; ++i) held += Holds(Key(family, i)) ? 1 : 0;
  return held;
}

std::map<std::string, std::string> TestCache::Group(
    const std::string& group) const {
  std::map<std::string, std::string> values;
  for (const Statistic& row : *Stats(group)) values[row.name] = row.value;
  return values;
}

uint64_t TestCache::Setting(const std::string& name) const {
  return std::stoull(Group("settings").at(name));
}

std::map<std::string, int> TestCache::Listed(std::string_view prefix) const {
  std::map<std::string, int> keys;
  CHECK(ForEachKey(prefix, [&keys](const KeyInfo& info) {
          ++keys[std::string(info.key)];
        }) == SLABCACHE_OK);
  return keys;
}

}  // namespace slabcache::testing
