#include "engine/memory/upkeep.h"

#include <algorithm>
#include <utility>

#include "engine/memory/eviction.h"
#include "engine/memory/expiry.h"
#include "engine/memory/index_size.h"
#include "engine/memory/rebalancer.h"

namespace slabcache::internal {
namespace {

constexpr uint32_t kBucketsPerUpkeep = 32;

// To free a page takes up to a page of evictions and then a page of moves. At
// this rate both are done before the class has used up its last page.
constexpr uint64_t kWorkPerByteAllocated = 3;
// It takes about as long as evicting this many bytes.
constexpr uint64_t kWorkOfEmptySearch = 256;

void WorkTowardsFreePage(Session& session, ClassId requester, uint64_t bytes) {
  Core& core = session.core();
  const uint32_t headroom = core.headroom();
  // Headroom comes from the stalest class, even if that is the requester.
  if (core.index.available_pages() < headroom) requester = kNoClass;
  for (uint64_t done = 0;
       done < bytes && core.index.available_pages() <= headroom;) {
    if (Rebalance(session, requester, Urgency::kAheadOfNeed, bytes - done) !=
            Progress::kNothingToDo ||
        !core.policy.evicts()) {
      return;
    }
    const ClassId id =
        core.policy.ChooseClass(requester, session.protection().items());
    if (id == requester || id == kNoClass) return;
    const uint32_t before = core.slabs.allocated_chunks(id);
    if (!SweepExpired(session, kNoClass)) Evict(session, id, requester);
    // A search that frees nothing counts for little, so that the clock hand can
    // finish a lap before the headroom runs out.
    done += requester == kNoClass && core.slabs.allocated_chunks(id) == before
                ? kWorkOfEmptySearch
                : uint64_t{session.LargestBatch(id)} *
                      core.classes()[id].chunk_size;
  }
}

}  // namespace

void DoUpkeep(Session& session, ClassId id, uint32_t chunks, uint32_t needed) {
  Core& core = session.core();
  uint32_t& since_upkeep = session.chunk_cache(id).chunks_since_upkeep;
  since_upkeep += chunks;
  if (since_upkeep < core.classes()[id].batch) return;
  chunks = std::exchange(since_upkeep, 0);

  const SizeClasses::Class& size = core.classes()[id];
  const uint64_t bytes = uint64_t{chunks} * size.chunk_size;
  if (core.policy.evicts() && core.policy.NoteAllocation(session, bytes)) {
    // The next token goes to the write that the room is for.
    core.eviction_ages.Watch(session.NextCas() + 1, session.now());
  }
  PayForSweep(core, chunks);
  const bool index_needs_page = !ResizeIndex(session, kBucketsPerUpkeep);
  // A larger batch comes from the class's own victims, and to do all the work
  // for it in one call would make a long pause.
  const uint32_t paid_for = std::min(chunks, std::max(needed, 2 * size.batch));
  // The chunks that the write is about to use must not be given back meanwhile.
  ChunkList& free = session.free(id);
  const ChunkList gathered = free;
  Store(free.count, 0);
  WorkTowardsFreePage(session,
                      index_needs_page ? core.classes().index_page_class() : id,
                      kWorkPerByteAllocated * paid_for * size.chunk_size);
  session.ReturnAll(id);
  free.head = gathered.head;
  Store(free.count, gathered.count);
  // The index takes the freed page now, before another class can.
  if (index_needs_page) ResizeIndex(session, kBucketsPerUpkeep);
}

}  // namespace slabcache::internal
