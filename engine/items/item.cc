#include "engine/items/item.h"

namespace slabcache::internal {

void Item::CopyTo(char* start) const {
  std::memcpy(start + kHeaderSize, start_ + kHeaderSize,
              extent() - kHeaderSize);
  auto* words = reinterpret_cast<uint64_t*>(start);
  Store(words[0], identity_);
  StoreRelease(words[1], state_);
}

}  // namespace slabcache::internal
