// A writer's hold on a cache, for one call: one shard, or all of them.
#ifndef SLABCACHE_ENGINE_WRITER_SESSION_H_
#define SLABCACHE_ENGINE_WRITER_SESSION_H_

#include <cstdint>

#include "engine/core/core.h"
#include "engine/core/shards.h"
#include "engine/writer/attempt.h"
#include "slab/lock.h"
#include "slab/slabs.h"
#include "slabcache/slabcache.h"

namespace slabcache::internal {

enum class Scope { kShared, kExclusive };

// Thrown by Session::Abandon(), and caught only by Transact().
struct Abandoned {
  // Set if the operation had already taken effect, and must not run again.
  Attempt result;
};

class Session final : public Locker {
 public:
  Session(Core& core, Scope scope, Time now)
      : core_(core), exclusive_(scope == Scope::kExclusive), now_(now) {
    if (exclusive_) core.shards.LockAll();
    number_ = exclusive_ ? core.shards.preferred() : core.shards.LockAny();
    tag_ = number_ << 1 | 1;
    shard_ = &core.shards[number_];
    stocks_ = core.shards.StocksOf(number_);
  }
  ~Session() {
    if (exclusive_) {
      core_.shards.UnlockAll();
    } else {
      core_.shards.Unlock(number_);
    }
  }

  Core& core() const { return core_; }
  bool exclusive() const { return exclusive_; }
  Time now() const { return now_; }

  void CheckHolder(const LockWord& word) override;
  [[noreturn]] void Abandon() override;
  // Call just before the store that makes an operation take effect.
  void Settle(slabcache_status result) { result_ = result; }

  void Count(Event event) { ++shard_->events[event]; }
  void Count(ClassId id, ClassEvent event) { ++stocks_[id].events[event]; }

  uint64_t NextCas() {
    if (shard_->next_cas == shard_->cas_end) [[unlikely]] {
      constexpr uint64_t kBlock = 1024;
      shard_->next_cas = FetchAdd(core_.header->cas_ceiling, kBlock);
      shard_->cas_end = shard_->next_cas + kBlock;
    }
    return shard_->next_cas++;
  }

  // The class of a chunk that the index or a chain names.
  ClassId ItemClassOf(Chunk chunk) {
    const ClassId id = core_.slabs.ClassOf(chunk);
    Require(core_.classes().HoldsItems(id));
    return id;
  }

  // ---- The shard's free chunks. ----

  Stock& stock(ClassId id) const { return stocks_[id]; }
  ChunkList& free(ClassId id) const { return stocks_[id].free; }
  ChunkList& lines() const { return free(core_.classes().line_class()); }

  // Adds up to `count` from the class's pages, and returns how many.
  uint32_t Restock(ClassId id, uint32_t count, Slabs::Growth growth);
  // Frees a chunk whose kind is already kFree. It may pile up until Trim().
  void Release(Chunk chunk, ClassId id) {
    core_.slabs.Poison(chunk, id);
    if (core_.slabs.PageOf(chunk) == core_.slabs.draining()) [[unlikely]] {
      core_.slabs.Give(*this, chunk);
      return;
    }
    core_.slabs.Push(free(id), chunk);
    Store(shard_->has_free_chunks, true);
  }
  // Returns what the shard will not soon need to the class's pages.
  void Trim(ClassId id) {
    const uint32_t batch = core_.classes()[id].batch;
    if (free(id).count > 2 * batch) [[unlikely]] {
      core_.slabs.Give(*this, id, free(id).count - batch, free(id));
    }
  }
  void ReturnAll(ClassId id) {
    core_.slabs.Give(*this, id, free(id).count, free(id));
  }
  // ReturnAll() for every shard that is not in use at this moment.
  void ReturnFromIdleShards(ClassId id);
  // The same for every class. Requires exclusive().
  void ReturnEverything();

 private:
  Core& core_;
  const bool exclusive_;
  Attempt result_;
  uint32_t number_;
  const Time now_;
  Shard* shard_;
  Stock* stocks_;
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_WRITER_SESSION_H_
