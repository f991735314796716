#include "engine/items/items.h"

#include <algorithm>
#include <bit>
#include <span>

namespace slabcache::internal {
namespace {

// Hands out the bytes of a draft's value in order.
class Source {
 public:
  explicit Source(const Draft& draft)
      : part_(draft.value), more_(draft.more), left_(draft.size()) {}

  uint64_t left() const { return left_; }

  // Copies up to `size` bytes, and returns how many.
  size_t CopyTo(char* destination, size_t size) {
    size = std::min<uint64_t>(size, left_);
    left_ -= size;
    for (size_t done = 0; done < size;) {
      if (part_.empty()) {
        part_ = more_.front();
        more_ = more_.subspan(1);
      }
      const size_t count = std::min(part_.size(), size - done);
      CopyBytes(destination + done, part_.data(), count);
      part_.remove_prefix(count);
      done += count;
    }
    return size;
  }

 private:
  std::string_view part_;
  std::span<const std::string_view> more_;
  uint64_t left_;
};

}  // namespace

// Adds pieces to the end of a chain, and points earlier ones at them.
class Items::ChainBuilder {
 public:
  explicit ChainBuilder(Items& items) : items_(items) {}

  // A piece that is there already. Those that Seek() visits are enough.
  void Note(const Place& place) {
    count_ = place.number;
    latest_[std::countr_zero(count_)] = place.chunk;
  }
  void Add(Chunk chunk) {
    const int level = std::countr_zero(++count_);
    for (int lower = 1; lower < level; ++lower) {
      items_.At(latest_[lower]).SetSkip(chunk);
    }
    latest_[level] = chunk;
  }

  // Writes all that is left of the source. Returns the first piece, if any.
  Chunk Write(Locker& locker, Source& source, Chunk head, ChunkList& free) {
    const ClassId id = items_.slabs_.ClassOf(head);
    auto take = [&] {
      return source.left() == 0 ? kNoChunk
                                : items_.slabs_.Pop(locker, free, id);
    };
    const Chunk first = take();
    for (Chunk chunk = first; chunk != kNoChunk;) {
      MutableItem piece = items_.At(chunk);
      const size_t size =
          source.CopyTo(piece.start() + Item::kHeaderSize, items_.RoomIn(id));
      Add(chunk);
      chunk = take();
      piece.SetLinks(head, chunk);
      piece.SetState(size << Item::kSizeShift |
                     static_cast<uint64_t>(Kind::kPiece));
    }
    return first;
  }

 private:
  Items& items_;
  uint32_t count_ = 0;
  Chunk latest_[32];  // By the number of trailing zeros in the piece's number.
};

void Items::WriteChain(Locker& locker, Draft draft, uint64_t cas, Chunk head,
                       ChunkList& free) {
  char* start = Start(head);
  std::memcpy(start + Item::kHeaderSize, draft.key.data(), draft.key.size());
  const size_t lead = Item::Lead(draft);
  auto* chain = reinterpret_cast<Chain*>(start + Item::ChainOffset(lead));
  Source source(draft);
  const auto head_size = static_cast<uint32_t>(
      source.CopyTo(reinterpret_cast<char*>(chain + 1),
                    RoomIn(slabs_.ClassOf(head)) - ChainBytes(lead, 0)));
  *chain = {draft.size(), ChainBuilder(*this).Write(locker, source, head, free),
            head_size};
  Item::Commit(start, draft, cas, Item::kChained);
}

Items::Place Items::LastPiece(Item head) const {
  return Seek(head, head.value_size() - 1, [](const Place&) {});
}

// The new bytes lie past the value's end until its size takes them in.
void Items::Append(Locker& locker, Chunk head, std::string_view more,
                   uint64_t cas, ChunkList& free) {
  MutableItem item = At(head);
  const uint64_t size = item.value_size();
  Source source({.value = more});
  if (item.chained()) {
    ChainBuilder builder(*this);
    const Place last =
        Seek(item, size - 1, [&](const Place& place) { builder.Note(place); });
    MutableItem piece = At(last.chunk);
    const size_t used = size - last.offset;
    piece.SetSize(used + source.CopyTo(piece.start() + Item::kHeaderSize + used,
                                       RoomIn(slabs_.ClassOf(head)) - used));
    piece.SetLinks(head, builder.Write(locker, source, head, free));
  } else {
    source.CopyTo(item.start() + item.footprint(), more.size());
  }
  item.SetCas(cas);
  item.SetValueSize(size + more.size());
}

bool Items::ClaimPieces(Chunk head) {
  const Item item = At(head);
  ChainBuilder builder(*this);
  bool is_shared = false;
  bool are_full = true;
  ForEachPiece(item, item.value_size(), [&](Chunk chunk, const Item& seen) {
    is_shared |= seen.head() != kNoChunk;
    MutableItem piece = At(chunk);
    piece.SetLinks(head, piece.next());
    piece.SetSkip(kNoChunk);
    if (are_full) builder.Add(chunk);
    are_full &= piece.part().size() == RoomIn(slabs_.ClassOf(head));
  });
  return !is_shared;
}

bool Items::CopyRange(const Item& item, uint64_t offset, uint64_t size,
                      char* buffer) const {
  return ForEachPart(item, offset, size, [&buffer](std::string_view part) {
    CopyBytes(buffer, part.data(), part.size());
    buffer += part.size();
  });
}

}  // namespace slabcache::internal
