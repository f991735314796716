#ifndef SLABCACHE_TOOLS_BENCH_CONTESTANT_H_
#define SLABCACHE_TOOLS_BENCH_CONTESTANT_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "slabcache/cache.h"
#include "slabcache/slabcache.h"

namespace slabcache::tools {

// Every item has a TTL, so every hit pays for a clock. None runs out.
inline constexpr int64_t kTtlMs = 3'600'000;

// A cache in a race. All are called through this interface by one loop, so the
// harness costs each the same. Any number of threads may call at once.
class Contestant {
 public:
  virtual ~Contestant() = default;

  // Compares the whole key, checks the TTL, copies the value out and fills
  // item.size.
  virtual slabcache_status Get(std::string_view key, std::span<char> buffer,
                               slabcache_item& item) = 0;
  // Replaces any older value.
  virtual slabcache_status Set(std::string_view key, std::string_view value,
                               int64_t ttl_ms) = 0;
  // Set(), for a key that has just missed. Some caches then have less to do.
  virtual slabcache_status SetAfterMiss(std::string_view key,
                                        std::string_view value,
                                        int64_t ttl_ms) {
    return Set(key, value, ttl_ms);
  }
};

// All get the same memory. The rest are hints, which only peers may use.
struct Sizing {
  uint64_t memory_bytes;
  uint64_t keys;
  size_t mean_key_size;
  size_t value_size;
};

struct Entrant {
  std::string name;
  std::function<std::unique_ptr<Contestant>(const Sizing&)> open;
  bool is_lru = false;
};

// slabcache, through its C API.
class Slabcache final : public Contestant {
 public:
  // An empty path means private memory.
  explicit Slabcache(const Options& options, const std::string& path = "");

  slabcache_status Get(std::string_view key, std::span<char> buffer,
                       slabcache_item& item) override;
  slabcache_status Set(std::string_view key, std::string_view value,
                       int64_t ttl_ms) override;

  Cache& cache() { return cache_; }
  uint64_t Stat(const std::string& name) const;

 private:
  Cache cache_;
};

// Fails the run unless the cache keeps whole values apart by key, replaces them
// and expires them, so that nobody wins by leaving work out.
void RequireFairPlay(const Entrant& entrant);

}  // namespace slabcache::tools

#endif  // SLABCACHE_TOOLS_BENCH_CONTESTANT_H_
