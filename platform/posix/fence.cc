#include "platform/fence.h"

namespace slabcache::internal {

void HeavyFence() { FullFence(); }

}  // namespace slabcache::internal
