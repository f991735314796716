#ifndef SLABCACHE_LRU_VICTIMS_H_
#define SLABCACHE_LRU_VICTIMS_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "slab/arena.h"

namespace slabcache::internal {

// The first chunks of the few items that a write needs, and so must not evict.
using ProtectedItems = std::span<const Chunk>;

inline bool IsProtected(Chunk chunk, ProtectedItems items) {
  return !items.empty() && std::ranges::find(items, chunk) != items.end();
}

// Chunks that a policy proposes to evict. Any of them may be gone by the time
// the caller acts.
class Victims {
 public:
  static constexpr size_t kMostWanted = 32;
  static constexpr size_t kMost = 256;

  // `search_length` is the policy's, for the caller to keep between its
  // searches of one class.
  Victims(size_t wanted, ProtectedItems protected_items,
          uint32_t& search_length)
      : wanted_(std::min(wanted, kMostWanted)),
        protected_items_(protected_items),
        search_length_(search_length) {}

  size_t wanted() const { return wanted_; }
  uint32_t& search_length() { return search_length_; }
  // For a search of at most kMost chunks, which must not stop short.
  void AcceptAll() { wanted_ = kMost; }

  bool is_full() const { return count_ == wanted_; }
  bool MayAdd(Chunk chunk) const {
    return !IsProtected(chunk, protected_items_);
  }
  std::span<const Chunk> chunks() const { return {chunks_, count_}; }
  // Whether the policy came upon any item, even one that it kept.
  bool met_items() const { return met_items_; }

  // Both require a chunk that is not protected, and Add() room for it.
  void Add(Chunk chunk) {
    chunks_[count_++] = chunk;
    met_items_ = true;
  }
  void NoteKept() { met_items_ = true; }

 private:
  size_t wanted_;
  size_t count_ = 0;
  ProtectedItems protected_items_;
  uint32_t& search_length_;
  bool met_items_ = false;
  Chunk chunks_[kMost];
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_LRU_VICTIMS_H_
