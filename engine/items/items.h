// Reads and writes the items in a cache's chunks.
#ifndef SLABCACHE_ENGINE_ITEMS_ITEMS_H_
#define SLABCACHE_ENGINE_ITEMS_ITEMS_H_

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "engine/format/header.h"
#include "engine/items/fitter.h"
#include "engine/items/item.h"
#include "platform/prefetch.h"
#include "slab/slabs.h"
#include "sync/lock.h"
#include "sync/racy.h"
#include "xxhash.h"

namespace slabcache::internal {

class Items : public Fitter {
 public:
  Items(Slabs& slabs, const Settings& settings, uint32_t prefix)
      : Fitter(slabs.classes(), prefix),
        arena_(slabs.arena()),
        slabs_(slabs),
        most_value_bytes_(settings.size()) {
    XXH3_generateSecret_fromSeed(secret_, settings.hash_seed);
  }

  // Requires slabs.InBounds(chunk).
  const char* Start(Chunk chunk) const {
    return arena_.Address(chunk) + prefix_;
  }
  char* Start(Chunk chunk) { return arena_.Address(chunk) + prefix_; }
  Item At(Chunk chunk) const { return Item(Start(chunk)); }
  MutableItem At(Chunk chunk) { return MutableItem(Start(chunk)); }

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

  // Writes and commits the draft in chunks from `free`. Returns the first.
  Chunk Write(Locker& locker, const Draft& draft, uint64_t cas, ClassId id,
              ChunkList& free) {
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
    if (value_size > most_value_bytes_) return false;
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

  void WriteChain(Locker& locker, const Draft& draft, uint64_t cas, Chunk head,
                  ChunkList& free);
  bool CopyChain(Item head, uint64_t size, char* buffer) const;

  Arena arena_;
  Slabs& slabs_;
  uint64_t most_value_bytes_;  // An item may be older than the present -I.
  // The seed, already mixed into the hash's constants.
  unsigned char secret_[XXH3_SECRET_DEFAULT_SIZE];
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_ITEMS_ITEMS_H_
