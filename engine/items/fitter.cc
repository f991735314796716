#include "engine/items/fitter.h"

#include <algorithm>

#include "engine/items/extension.h"
#include "slabcache/slabcache.h"

namespace slabcache::internal {
namespace {

uint64_t DivideUp(uint64_t total, uint64_t share) {
  return (total + share - 1) / share;
}

}  // namespace

uint32_t Fitter::ChunksIn(const Draft& draft, ClassId id) const {
  if (FitsIn(draft, id)) return 1;
  return DivideUp(ChainBytes(Item::Lead(draft), draft.size()), RoomIn(id));
}

uint64_t Fitter::LargestValueIn(uint32_t pages) const {
  const ClassId largest = classes_.count();
  const uint64_t chunks = uint64_t{pages} * classes_[largest].chunks_per_page;
  constexpr size_t kLongestLead =
      Item::kHeaderSize + kStoredLongKeySize + sizeof(uint32_t);
  const uint64_t overhead = ChainBytes(
      kLongestLead, Extension::kMostBeforeKey + SLABCACHE_MAX_KEY_SIZE);
  return std::max(chunks * RoomIn(largest), overhead + 1) - overhead;
}

Fit Fitter::ChainFor(size_t lead, uint64_t value_size) const {
  const uint64_t bytes = ChainBytes(lead, value_size);
  const uint64_t fewest = DivideUp(bytes, RoomIn(classes_.count()));
  const ClassId id =
      classes_.For(prefix_ + Item::kHeaderSize + DivideUp(bytes, fewest));
  return {id, static_cast<uint32_t>(DivideUp(bytes, RoomIn(id)))};
}

}  // namespace slabcache::internal
