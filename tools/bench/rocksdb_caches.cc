// RocksDB's caches map a key to an object that the caller allocates. Here that
// is one block, holding the deadline and the value.
#include <mimalloc.h>
#include <rocksdb/advanced_cache.h>
#include <rocksdb/cache.h>
#include <sys/mman.h>
#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <memory>
#include <utility>

#include "tools/bench/peers.h"
#include "tools/bench/system.h"

namespace slabcache::tools {
namespace {

// The key, where the cache itself does not keep it, and then the value follow.
struct Block {
  int64_t deadline_ms;
  uint32_t key_size;
  uint32_t value_size;

  char* bytes() { return reinterpret_cast<char*>(this + 1); }
  std::string_view key() { return {bytes(), key_size}; }
  char* value() { return bytes() + key_size; }
};

// LRUCache keeps and compares keys of any size, and Insert() replaces.
struct LruKey {
  static constexpr bool kInsertReplaces = true;

  explicit LruKey(std::string_view key) : text(key) {}
  rocksdb::Slice ForCache() const { return text; }
  std::string_view ForBlock() const { return ""; }

  std::string_view text;
};

// HyperClockCache takes keys of exactly 16 bytes, so the block holds the real
// one. Its Insert() keeps the old value of a key that is present.
struct HyperClockKey {
  static constexpr bool kInsertReplaces = false;

  explicit HyperClockKey(std::string_view key)
      : text(key), hash(XXH3_128bits(key.data(), key.size())) {}
  rocksdb::Slice ForCache() const {
    return {reinterpret_cast<const char*>(&hash), sizeof hash};
  }
  std::string_view ForBlock() const { return text; }

  std::string_view text;
  XXH128_hash_t hash;
};

template <typename Key>
class RocksDbCache final : public Contestant {
 public:
  explicit RocksDbCache(std::shared_ptr<rocksdb::Cache> cache)
      : cache_(std::move(cache)) {}

  slabcache_status Get(std::string_view text, std::span<char> buffer,
                       slabcache_item& item) override {
    const Key key(text);
    rocksdb::Cache::Handle* handle = cache_->Lookup(key.ForCache());
    if (handle == nullptr) return SLABCACHE_NOT_FOUND;
    auto* block = static_cast<Block*>(cache_->Value(handle));
    if (block->key() != key.ForBlock() || block->deadline_ms <= CoarseNowMs()) {
      cache_->Release(handle, /*erase_if_last_ref=*/true);
      return SLABCACHE_NOT_FOUND;
    }
    item.size = block->value_size;
    const bool fits = item.size <= buffer.size();
    if (fits) std::memcpy(buffer.data(), block->value(), item.size);
    cache_->Release(handle);
    return fits ? SLABCACHE_OK : SLABCACHE_BUFFER_TOO_SMALL;
  }

  slabcache_status Set(std::string_view text, std::string_view value,
                       int64_t ttl_ms) override {
    const Key key(text);
    if (!Key::kInsertReplaces) cache_->Erase(key.ForCache());
    return Insert(key, value, ttl_ms);
  }

  slabcache_status SetAfterMiss(std::string_view text, std::string_view value,
                                int64_t ttl_ms) override {
    return Insert(Key(text), value, ttl_ms);
  }

 private:
  slabcache_status Insert(const Key& key, std::string_view value,
                          int64_t ttl_ms) {
    const std::string_view kept = key.ForBlock();
    auto* block = new (mi_malloc(sizeof(Block) + kept.size() + value.size()))
        Block{CoarseNowMs() + ttl_ms, static_cast<uint32_t>(kept.size()),
              static_cast<uint32_t>(value.size())};
    std::memcpy(block->bytes(), kept.data(), kept.size());
    std::memcpy(block->value(), value.data(), value.size());
    const rocksdb::Status status =
        cache_->Insert(key.ForCache(), block, &helper_, mi_usable_size(block));
    return status.ok() ? SLABCACHE_OK : SLABCACHE_NO_MEMORY;
  }

  const rocksdb::Cache::CacheItemHelper helper_{
      rocksdb::CacheEntryRole::kMisc,
      [](void* block, rocksdb::MemoryAllocator*) { mi_free(block); }};
  const std::shared_ptr<rocksdb::Cache> cache_;
};

size_t BlockCharge(const Sizing& sizing) {
  return mi_good_size(sizeof(Block) + sizing.mean_key_size + sizing.value_size);
}

// The fixed table is cut to fit an estimate of the charge, rounded up to a
// power of two, and counts against the memory. Sparse tables are faster, so
// where all keys fit, this asks for the largest that still leaves room for
// them.
size_t EstimatedCharge(const Sizing& sizing) {
  constexpr size_t kSlotSize = 64;
  constexpr double kLoadFactor = 0.7;
  const uint64_t blocks = sizing.keys * BlockCharge(sizing) * 5 / 4;
  const uint64_t spare =
      sizing.memory_bytes - std::min(blocks, sizing.memory_bytes);
  const uint64_t slots =
      std::bit_floor(std::min(spare / kSlotSize, 16 * sizing.keys + 1024));
  if (kLoadFactor * slots < sizing.keys) return BlockCharge(sizing);
  return std::ceil((1.0 * sizing.memory_bytes / slots + 1 - kSlotSize) /
                   kLoadFactor);
}

std::unique_ptr<Contestant> OpenFixedHyperClock(const Sizing& sizing) {
  const rocksdb::HyperClockCacheOptions options(
      sizing.memory_bytes, EstimatedCharge(sizing), kShardBits);
  return std::make_unique<RocksDbCache<HyperClockKey>>(
      options.MakeSharedCache());
}

std::unique_ptr<Contestant> OpenAutoHyperClock(const Sizing& sizing) {
  rocksdb::HyperClockCacheOptions options(sizing.memory_bytes);
  options.num_shard_bits = kShardBits;
  options.min_avg_entry_charge = BlockCharge(sizing);
  // It maps its tables itself, and has no option for huge pages.
  std::shared_ptr<rocksdb::Cache> cache;
  AdviseNewMappings(MADV_HUGEPAGE, [&] { cache = options.MakeSharedCache(); });
  return std::make_unique<RocksDbCache<HyperClockKey>>(std::move(cache));
}

std::unique_ptr<Contestant> OpenLru(const Sizing& sizing) {
  rocksdb::LRUCacheOptions options;
  options.capacity = sizing.memory_bytes;
  options.num_shard_bits = kShardBits;
  options.use_adaptive_mutex = true;
  return std::make_unique<RocksDbCache<LruKey>>(options.MakeSharedCache());
}

}  // namespace

std::vector<Entrant> RocksDbCaches() {
  return {{"hyperclock-fixed", OpenFixedHyperClock},
          {"hyperclock-auto", OpenAutoHyperClock},
          {"rocksdb-lru", OpenLru, /*is_lru=*/true}};
}

}  // namespace slabcache::tools
