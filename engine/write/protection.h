#ifndef SLABCACHE_ENGINE_WRITE_PROTECTION_H_
#define SLABCACHE_ENGINE_WRITE_PROTECTION_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "lru/victims.h"
#include "slab/arena.h"
#include "slabcache/slabcache.h"

namespace slabcache::internal {

// What a write must not evict to make its own room: the item that it is
// updating, and the records of that item's old and new tags.
class Protection {
 public:
  // It leaves the array uninitialised, since most writes never use it.
  Protection() {}  // NOLINT(modernize-use-equals-default)

  ProtectedItems items() const { return {heads_, count_}; }
  uint32_t chunks() const { return chunks_; }

  void Clear() { count_ = chunks_ = 0; }
  void Add(Chunk head, uint32_t chunks) {
    if (head == kNoChunk || IsProtected(head, items())) return;
    heads_[count_++] = head;
    chunks_ += chunks;
  }
  void NoteMove(Chunk from, Chunk to) {
    std::ranges::replace(std::span(heads_, count_), from, to);
  }

 private:
  uint32_t count_ = 0;
  uint32_t chunks_ = 0;
  Chunk heads_[1 + 2 * SLABCACHE_MAX_TAGS];
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_WRITE_PROTECTION_H_
