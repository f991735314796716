// The cache that a careful engineer writes in an afternoon, tuned: one
// allocation per entry, one hash per call, eight-byte table slots, an intrusive
// list, and overwrites in place. absl::Mutex beat std::mutex here, and the
// adaptive pthread mutex.
#include <mimalloc.h>

#include <array>
#include <cstring>
#include <memory>
#include <new>

#include "absl/container/flat_hash_set.h"
#include "absl/hash/hash.h"
#include "absl/synchronization/mutex.h"
#include "tools/bench/peers.h"

namespace slabcache::tools {
namespace {

struct HashedKey {
  std::string_view text;
  size_t hash;
};

struct Link {
  Link* newer = this;
  Link* older = this;

  void Unlink() const {
    newer->older = older;
    older->newer = newer;
  }
  void LinkAsNewest(Link& list) {
    newer = &list;
    older = list.older;
    older->newer = list.older = this;
  }
};

// The key and then the value follow it.
struct Entry : Link {
  size_t hash;
  int64_t deadline_ms;
  uint32_t key_size;
  uint32_t value_size;

  char* bytes() { return reinterpret_cast<char*>(this + 1); }
  std::string_view key() { return {bytes(), key_size}; }
  char* value() { return bytes() + key_size; }
};

struct EntryHash {
  using is_transparent = void;
  size_t operator()(Entry* entry) const { return entry->hash; }
  size_t operator()(const HashedKey& key) const { return key.hash; }
};

struct EntryEqual {
  using is_transparent = void;
  bool operator()(Entry* left, Entry* right) const { return left == right; }
  bool operator()(Entry* entry, const HashedKey& key) const {
    return entry->key() == key.text;
  }
};

class alignas(64) Shard {
 public:
  ~Shard() {
    for (Entry* entry : table_) mi_free(entry);
  }

  slabcache_status Get(const HashedKey& key, std::span<char> buffer,
                       slabcache_item& item) {
    const int64_t now_ms = CoarseNowMs();
    const absl::MutexLock lock(mutex_);
    const auto found = table_.find(key);
    if (found == table_.end()) return SLABCACHE_NOT_FOUND;
    Entry* entry = *found;
    if (entry->deadline_ms <= now_ms) return SLABCACHE_NOT_FOUND;
    item.size = entry->value_size;
    if (item.size > buffer.size()) return SLABCACHE_BUFFER_TOO_SMALL;
    std::memcpy(buffer.data(), entry->value(), item.size);
    entry->Unlink();
    entry->LinkAsNewest(list_);
    return SLABCACHE_OK;
  }

  void Set(const HashedKey& key, std::string_view value, int64_t ttl_ms,
           uint64_t limit_bytes) {
    const int64_t deadline_ms = CoarseNowMs() + ttl_ms;
    const absl::MutexLock lock(mutex_);
    Entry* entry = *table_.lazy_emplace(
        key, [&](const auto& construct) { construct(Allocate(key, value)); });
    if (entry->value_size != value.size()) {
      Remove(entry);
      entry = *table_.insert(Allocate(key, value)).first;
    }
    std::memcpy(entry->value(), value.data(), value.size());
    entry->deadline_ms = deadline_ms;
    entry->Unlink();
    entry->LinkAsNewest(list_);
    const uint64_t table_bytes = table_.capacity() * (sizeof(void*) + 1);
    while (entry_bytes_ + table_bytes > limit_bytes && !table_.empty()) {
      Remove(static_cast<Entry*>(list_.newer));
    }
  }

 private:
  Entry* Allocate(const HashedKey& key, std::string_view value) {
    void* memory = mi_malloc(sizeof(Entry) + key.text.size() + value.size());
    auto* entry = new (memory) Entry;
    entry->hash = key.hash;
    entry->key_size = key.text.size();
    entry->value_size = value.size();
    std::memcpy(entry->bytes(), key.text.data(), key.text.size());
    entry_bytes_ += mi_usable_size(entry);
    return entry;
  }

  void Remove(Entry* entry) {
    entry->Unlink();
    table_.erase(entry);
    entry_bytes_ -= mi_usable_size(entry);
    mi_free(entry);
  }

  absl::Mutex mutex_;
  absl::flat_hash_set<Entry*, EntryHash, EntryEqual> table_;
  Link list_;  // A ring: list_.older is the newest, list_.newer the oldest.
  uint64_t entry_bytes_ = 0;
};

class ShardedLruCache final : public Contestant {
 public:
  explicit ShardedLruCache(uint64_t memory_bytes)
      : shard_bytes_(memory_bytes >> kShardBits) {}

  slabcache_status Get(std::string_view key, std::span<char> buffer,
                       slabcache_item& item) override {
    const HashedKey hashed{key, absl::HashOf(key)};
    return ShardOf(hashed).Get(hashed, buffer, item);
  }

  slabcache_status Set(std::string_view key, std::string_view value,
                       int64_t ttl_ms) override {
    const HashedKey hashed{key, absl::HashOf(key)};
    ShardOf(hashed).Set(hashed, value, ttl_ms, shard_bytes_);
    return SLABCACHE_OK;
  }

 private:
  // The table uses the hash's lowest bits and its highest.
  Shard& ShardOf(const HashedKey& key) {
    return shards_[(key.hash >> 32) % shards_.size()];
  }

  const uint64_t shard_bytes_;
  std::array<Shard, 1 << kShardBits> shards_;
};

}  // namespace

Entrant ShardedLru() {
  return {.name = "abseil-lru",
          .open =
              [](const Sizing& sizing) {
                return std::make_unique<ShardedLruCache>(sizing.memory_bytes);
              },
          .is_lru = true};
}

}  // namespace slabcache::tools
