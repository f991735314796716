// Frees a page for a class that needs one, by draining a page of another: each
// item in it moves to a spare chunk of its own class. If the class has no spare
// chunks, its policy's victims provide them, so the items that go are the same
// ones whichever page is drained. The work is done in steps, inside calls.
#ifndef SLABCACHE_ENGINE_MEMORY_REBALANCER_H_
#define SLABCACHE_ENGINE_MEMORY_REBALANCER_H_

#include <cstdint>

#include "engine/write/session.h"
#include "slab/size_classes.h"

namespace slabcache::internal {

// Which classes may be made to give. A class with a surplus always comes first.
enum class Donors {
  kSurplus,  // Nothing is evicted.
  kOlder,    // Those that keep unused items clearly longer than the needy one.
  kAny,
};

enum class Progress { kAdvanced, kStalled, kNoDonor };

// Evicts up to `bytes` of items, and moves up to as many. kOlder is for work
// ahead of need, and does not wait for another thread's step.
Progress MovePage(Session& session, ClassId needy, Donors donors,
                  uint64_t bytes);

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_MEMORY_REBALANCER_H_
