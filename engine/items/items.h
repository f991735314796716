// Reads and writes the items in a cache's chunks.
#ifndef SLABCACHE_ENGINE_ITEMS_ITEMS_H_
#define SLABCACHE_ENGINE_ITEMS_ITEMS_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>
#include <utility>

#include "engine/format/header.h"
#include "engine/items/fitter.h"
#include "engine/items/item.h"
#include "platform/inline.h"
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
        first_item_(arena_.Address(0) + prefix),
        slabs_(slabs),
        most_value_bytes_(settings.size()) {
    XXH3_generateSecret_fromSeed(secret_, settings.hash_seed);
  }

  // Requires slabs.InBounds(chunk).
  const char* Start(Chunk chunk) const {
    return first_item_ + size_t{chunk} * kChunkAlignment;
  }
  char* Start(Chunk chunk) {
    return const_cast<char*>(std::as_const(*this).Start(chunk));
  }
  Item At(Chunk chunk) const { return Item(Start(chunk)); }
  MutableItem At(Chunk chunk) { return MutableItem(Start(chunk)); }

  SLABCACHE_INLINE uint64_t Hash(std::string_view key) const {
    return XXH3_64bits_withSecret(key.data(), key.size(), secret_,
                                  sizeof secret_);
  }
  uint64_t HashOfKey(const Item& item) const {
    if (item.key().size() != kStoredLongKeySize) [[likely]] {
      return Hash(item.key());
    }
    uint64_t hash = 0;
    std::memcpy(&hash, item.key().data() + kLongKeyStart, sizeof hash);
    return hash;
  }
  // The hash of whatever key the chunk seems to hold.
  uint64_t HashAt(Chunk chunk) const {
    const RacyReads racy;
    return HashOfKey(At(chunk));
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
  SLABCACHE_INLINE Chunk Write(Locker& locker, const Draft& draft, uint64_t cas,
                               ClassId id, ChunkList& free) {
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
      if (piece.kind() != Kind::kPiece ||
          (done < value_size && piece.part().size() < kSmallestInnerPiece)) {
        return false;
      }
      Prefetch(Start(arena_.InBounds(piece.next()) ? piece.next() : 0));
      visit(chunk, piece);
      chunk = piece.next();
    }
    return true;
  }

  // Calls visit(std::string_view) on a range of the value, part by part. False
  // as ForEachPiece() is.
  template <typename Visit>
  bool ForEachPart(const Item& item, uint64_t offset, uint64_t size,
                   Visit visit) const {
    // Each size is checked where it is used, since a writer may be changing it.
    auto take = [&](std::string_view part, uint64_t start) {
      if (offset - start >= part.size()) return;
      part = part.substr(offset - start, size);
      visit(part);
      offset += part.size();
      size -= part.size();
    };
    take(item.first_part(), 0);
    if (size == 0 || !item.chained() ||
        std::max(offset, size) > most_value_bytes_)
      return size == 0;
    const Place place = Seek(item, offset, [](const Place&) {});
    uint64_t start = place.offset;
    for (Chunk chunk = place.chunk;
         chunk != kNoChunk && arena_.InBounds(chunk);) {
      const Item piece = At(chunk);
      if (piece.kind() != Kind::kPiece) return false;
      chunk = piece.next();
      Prefetch(Start(arena_.InBounds(chunk) ? chunk : 0));
      take(piece.part(), start);
      if (size == 0) return true;
      if (piece.part().size() < kSmallestInnerPiece) return false;
      start += piece.part().size();
    }
    return false;
  }
  bool CopyRange(const Item& item, uint64_t offset, uint64_t size,
                 char* buffer) const;

  uint32_t CountChunks(const Item& item) const {
    return item.chained() ? 1 + LastPiece(item).number : 1;
  }

  // How many more chunks of its class the item needs, to grow by `size` bytes
  // where it is. Empty if it cannot.
  std::optional<uint32_t> ChunksToAppend(const Item& item, ClassId id,
                                         uint64_t size) const {
    const uint64_t room = RoomIn(id);
    if (!item.chained()) {
      const bool fits = item.footprint() + size <= Item::kHeaderSize + room;
      return fits ? std::optional(0) : std::nullopt;
    }
    const Place last = LastPiece(item);
    // Pieces can be skipped only if all but the last are full.
    if (last.chunk == kNoChunk ||
        last.offset != item.chain().size + (last.number - 1) * room) {
      return std::nullopt;
    }
    return (item.value_size() - last.offset + size - 1) / room;
  }
  // Its last store commits the longer value.
  void Append(Locker& locker, Chunk head, std::string_view more, uint64_t cas,
              ChunkList& free);

  // For recovery: rewrites the runtime state of a whole chain's pieces, whose
  // heads have been cleared. False if another head has claimed one of them.
  bool ClaimPieces(Chunk head);

 private:
  // Three prefetches cover most of an item of this size.
  static constexpr size_t kSmallItem = 4 * kCacheLine;

  // Bounds the walk of a damaged chain. Real ones are at least twice as large.
  static constexpr size_t kSmallestInnerPiece = 448;

  void WriteChain(Locker& locker, Draft draft, uint64_t cas, Chunk head,
                  ChunkList& free);

  // Pieces are numbered from 1. Each can skip ahead by the lowest bit of its
  // number, so any of them is found in a few dozen steps.
  struct Place {
    Chunk chunk = kNoChunk;
    uint32_t number = 0;
    uint64_t offset = 0;  // In the value.
  };
  class ChainBuilder;

  // The piece that holds that byte, which must lie past the head's part. It has
  // no chunk if the chain is not whole. Calls visit(Place) on the way.
  template <typename Visit>
  Place Seek(const Item& head, uint64_t offset, Visit visit) const {
    Place place = {Load(head.chain().next), 1, Load(head.chain().size)};
    while (place.chunk != kNoChunk && arena_.InBounds(place.chunk) &&
           place.offset <= offset) {
      const Item piece = At(place.chunk);
      const uint64_t size = piece.part().size();
      if (piece.kind() != Kind::kPiece) break;
      visit(place);
      if (offset < place.offset + size) return place;
      if (size < kSmallestInnerPiece) break;
      uint32_t step = place.number & -place.number;
      if (piece.skip() == kNoChunk || offset < place.offset + step * size)
        step = 1;
      place = {step == 1 ? piece.next() : piece.skip(), place.number + step,
               place.offset + step * size};
    }
    return {};
  }
  Place LastPiece(Item head) const;

  Arena arena_;
  char* first_item_;  // Where an item would start in chunk 0.
  Slabs& slabs_;
  uint64_t most_value_bytes_;  // An item may be older than the present -I.
  // The seed, already mixed into the hash's constants.
  unsigned char secret_[XXH3_SECRET_DEFAULT_SIZE];
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_ITEMS_ITEMS_H_
