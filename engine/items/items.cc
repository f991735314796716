#include "engine/items/items.h"

#include <algorithm>

namespace slabcache::internal {

void Items::WriteChain(Locker& locker, const Draft& draft, uint64_t cas,
                       Chunk head, ChunkList& free) {
  const ClassId id = slabs_.ClassOf(head);
  const uint64_t room = RoomIn(id);
  std::string_view rest = draft.value;
  // Fills a chunk from `rest`, and returns the chunk that takes over.
  auto fill = [&](char* destination, size_t size) {
    CopyBytes(destination, rest.data(), size);
    rest.remove_prefix(size);
    return rest.empty() ? kNoChunk : slabs_.Pop(locker, free, id);
  };

  char* start = Start(head);
  std::memcpy(start + Item::kHeaderSize, draft.key.data(), draft.key.size());
  const size_t lead = Item::Lead(draft);
  auto* chain = reinterpret_cast<Chain*>(start + Item::ChainOffset(lead));
  const auto head_size = static_cast<uint32_t>(room - ChainBytes(lead, 0));
  Chunk chunk = fill(reinterpret_cast<char*>(chain + 1), head_size);
  *chain = {draft.value.size(), chunk, head_size};

  while (chunk != kNoChunk) {
    MutableItem piece = At(chunk);
    const size_t size = std::min(rest.size(), room);
    chunk = fill(piece.start() + Item::kHeaderSize, size);
    piece.SetLinks(head, chunk);
    piece.SetState(size << Item::kSizeShift |
                   static_cast<uint64_t>(Kind::kPiece));
  }
  Item::Commit(start, draft, cas, Item::kChained);
}

bool Items::CopyChain(Item head, uint64_t size, char* buffer) const {
  // Each size is checked where it is used, since a writer may be changing it.
  uint64_t done = Load(head.chain().size);
  if (done > size || done > kMaxChunkSize) return false;
  CopyBytes(buffer, reinterpret_cast<const char*>(&head.chain() + 1), done);
  const bool whole = ForEachPiece(head, size, [&](Chunk, const Item& piece) {
    const uint64_t part = std::min<uint64_t>(piece.part().size(), size - done);
    CopyBytes(buffer + done, piece.part().data(), part);
    done += part;
  });
  return whole && done == size;
}

}  // namespace slabcache::internal
