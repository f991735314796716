#ifndef SLABCACHE_LRU_VICTIMS_H_
#define SLABCACHE_LRU_VICTIMS_H_

#include <cstddef>
#include <cstdint>
#include <span>

#include "slab/arena.h"

namespace slabcache::internal {

// Chunks that a policy proposes to evict. Any of them may be gone by the time
// the caller acts.
class Victims {
 public:
  static constexpr size_t kMost = 32;

  // `protected_item` is never proposed. It may be kNoChunk.
  Victims(size_t wanted, Chunk protected_item)
      : wanted_(wanted < kMost ? wanted : kMost),
        protected_item_(protected_item) {}

  bool is_full() const { return count_ == wanted_; }
  Chunk protected_item() const { return protected_item_; }
  std::span<const Chunk> chunks() const { return {chunks_, count_}; }
  // Whether the policy came upon any item, even one that it kept.
  bool met_items() const { return met_items_; }

  // Both require a chunk other than the protected one, and Add() room for it.
  void Add(Chunk chunk) {
    chunks_[count_++] = chunk;
    met_items_ = true;
  }
  void NoteKept() { met_items_ = true; }

 private:
  size_t wanted_;
  size_t count_ = 0;
  Chunk protected_item_;
  bool met_items_ = false;
  Chunk chunks_[kMost];
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_LRU_VICTIMS_H_
