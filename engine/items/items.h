// Places items in a cache's chunks. A value too large for one is split evenly
// over the fewest chunks of a single class, so it wastes no more than any
// other.
#ifndef SLABCACHE_ENGINE_ITEMS_ITEMS_H_
#define SLABCACHE_ENGINE_ITEMS_ITEMS_H_

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "engine/format/header.h"
#include "engine/items/item.h"
#include "platform/prefetch.h"
#include "slab/slabs.h"
#include "sync/lock.h"
#include "sync/racy.h"
#include "xxhash.h"

namespace slabcache::internal {

// The chunks that an item takes.
struct Fit {
  ClassId id = kNoClass;
  uint32_t chunks = 0;
};

class Items {
 public:
  Items(const Slabs& slabs, const Settings& settings, uint32_t prefix)
      : arena_(slabs.arena()),
        slabs_(slabs),
        prefix_(prefix),
        max_value_size_(settings.max_value_size) {
    XXH3_generateSecret_fromSeed(secret_, settings.hash_seed);
  }

  uint32_t prefix() const { return prefix_; }

  // Requires slabs.InBounds(chunk).
  char* Start(Chunk chunk) const { return arena_.Address(chunk) + prefix_; }
  Item At(Chunk chunk) const { return Item(Start(chunk)); }

  uint64_t Hash(std::string_view key) const {
    return XXH3_64bits_withSecret(key.data(), key.size(), secret_,
                                  sizeof secret_);
  }
  // The hash of whatever key the chunk seems to hold.
  uint64_t HashAt(Chunk chunk) const {
    const RacyReads racy;
    return Hash(At(chunk).key());
  }
  // A short key may still straddle two cache lines.
  void PrefetchKey(Chunk chunk) const {
    Prefetch(Start(chunk));
    Prefetch(Start(chunk) + Item::kHeaderSize + 24);
  }

  // Starts on a whole chunk, before the header has come to say what is in it.
  void PrefetchItem(Chunk chunk, size_t chunk_size) const {
    const char* start = arena_.Address(chunk);
    Prefetch(start);
    Prefetch(start + kCacheLine);
    Prefetch(start + 2 * kCacheLine);
    if (chunk_size > kSmallItem) [[unlikely]] {
      PrefetchRest<Prefetch>(start, 3 * kCacheLine, chunk_size);
    }
  }
  // Nothing past the item, since a neighbour may be in use on another core.
  void PrefetchItemForWrite(Chunk chunk, size_t footprint) const {
    const char* start = arena_.Address(chunk);
    const size_t size = prefix_ + footprint;
    PrefetchForWrite(start);
    PrefetchForWrite(start + size / 2);
    PrefetchForWrite(start + size - 1);
    if (size > kSmallItem) [[unlikely]] {
      PrefetchRest<PrefetchForWrite>(start, kCacheLine, size);
    }
  }

  bool FitsIn(const Draft& draft, ClassId id) const {
    return prefix_ + Item::Footprint(draft) <= slabs_.classes()[id].chunk_size;
  }
  Fit FitFor(const Draft& draft) const {
    return FitFor(Item::Lead(draft), draft.value.size());
  }
  // `lead` is Item::Lead().
  Fit FitFor(size_t lead, uint64_t value_size) const {
    const uint64_t size = prefix_ + lead + value_size;
    if (size > slabs_.classes().largest()) [[unlikely]] {
      return ChainFor(lead, value_size);
    }
    return {slabs_.classes().For(size), 1};
  }
  // The chunks that the draft takes in a class of the caller's choosing.
  uint32_t ChunksIn(const Draft& draft, ClassId id) const;
  // The largest value that `pages` pages can hold, with any key.
  uint64_t LargestValueIn(uint32_t pages) const;

  // Writes and commits the draft in chunks from `free`. Returns the first.
  Chunk Write(Locker& locker, const Draft& draft, uint64_t cas, ClassId id,
              ChunkList& free) const {
    const Chunk chunk = slabs_.Pop(locker, free, id);
    if (FitsIn(draft, id)) [[likely]] {
      PrefetchItemForWrite(free.head, Item::Footprint(draft));
      Item::Write(Start(chunk), draft, cas);
    } else {
      WriteChain(locker, draft, cas, chunk, free);
    }
    return chunk;
  }

  // Calls visit(Chunk, Item) on each piece of a chained item, which it may
  // free. False if the chain is not whole, as a racing reader may find.
  template <typename Visit>
  bool ForEachPiece(const Item& head, uint64_t value_size, Visit visit) const {
    uint64_t done = Load(head.chain().size);
    if (value_size > max_value_size_) return false;
    for (Chunk chunk = Load(head.chain().next); done < value_size;) {
      if (chunk == kNoChunk || !arena_.InBounds(chunk)) return false;
      const Item piece = At(chunk);
      done += piece.part().size();
      const bool plausible =
          done == value_size ||
          (done < value_size && piece.part().size() >= kSmallestInnerPiece);
      if (piece.kind() != Kind::kPiece || !plausible) return false;
      Prefetch(Start(arena_.InBounds(piece.next()) ? piece.next() : 0));
      visit(chunk, piece);
      chunk = piece.next();
    }
    return done == value_size;
  }

  // Copies `size` bytes, which is what item.value_size() returned. False as
  // ForEachPiece() is.
  bool CopyValue(const Item& item, uint64_t size, char* buffer) const {
    if (item.chained()) [[unlikely]] {
      return CopyChain(item, size, buffer);
    }
    CopyBytes(buffer, item.value().data(), size);
    return true;
  }

 private:
  // Three prefetches cover most of an item of this size.
  static constexpr size_t kSmallItem = 4 * kCacheLine;

  // Bounds the walk of a damaged chain. Real ones are at least twice as large.
  static constexpr size_t kSmallestInnerPiece = 448;

  uint64_t RoomIn(uint32_t chunk_size) const {
    return chunk_size - prefix_ - Item::kHeaderSize;
  }
  // All that a chain holds after its chunks' headers.
  static uint64_t ChainBytes(size_t lead, uint64_t value_size) {
    return Item::ChainOffset(lead) + sizeof(Chain) - Item::kHeaderSize +
           value_size;
  }

  Fit ChainFor(size_t lead, uint64_t value_size) const;
  void WriteChain(Locker& locker, const Draft& draft, uint64_t cas, Chunk head,
                  ChunkList& free) const;
  bool CopyChain(Item head, uint64_t size, char* buffer) const;

  Arena arena_;
  const Slabs& slabs_;
  size_t prefix_;
  uint64_t max_value_size_;
  // The seed, already mixed into the hash's constants.
  unsigned char secret_[XXH3_SECRET_DEFAULT_SIZE];
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_ITEMS_ITEMS_H_
