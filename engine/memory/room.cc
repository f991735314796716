#include "engine/memory/room.h"

#include "engine/memory/eviction.h"
#include "engine/memory/expiry.h"
#include "engine/memory/index_size.h"
#include "engine/memory/rebalancer.h"
#include "engine/memory/unused_tags.h"
#include "engine/memory/upkeep.h"

namespace slabcache::internal {
namespace {

constexpr uint64_t kMovedBytesPerStep = 32 * kKiB;

// A step takes a few microseconds.
constexpr int kStepsBeforeHeadroom = 16;

// With eviction on, one call sweeps for expired items only so far.
constexpr int kMostSweepSteps = 256;

// Stalled steps since the last advance, before stopping the other writers; and
// after that, before concluding that the bookkeeping is damaged. A step that
// meets no item is short, and a search may take one for each of thousands of
// classes.
constexpr int kSharedStalls = 32;
constexpr int kExclusiveStalls = 1 << 20;

// One call's search for the chunks of one class.
class ChunkSearch {
 public:
  ChunkSearch(Session& session, Fit fit)
      : session_(session), core_(session.core()), fit_(fit) {}

  Room Run() {
    ExclusiveSession* const exclusive = session_.exclusive();
    const int most_stalls =
        exclusive != nullptr ? kExclusiveStalls : kSharedStalls;
    for (int stalls = 0; session_.free(fit_.id).count < fit_.chunks;) {
      const Progress progress = Advance();
      if (progress == Progress::kAdvanced) stalls = 0;
      if (progress == Progress::kStalled) ++stalls;
      if (progress != Progress::kNothingToDo && stalls < most_stalls) continue;
      if (exclusive == nullptr) {
        session_.CatchUpWithClock();
        return CouldExclusiveSessionHelp() ? Room::kNeedsExclusive
                                           : Room::kExhausted;
      }
      session_.Require(progress != Progress::kStalled);
      if (!FreeIndexPage(*exclusive) && !FreeUnusedTags(*exclusive))
        return Room::kExhausted;
    }
    return Room::kMade;
  }

 private:
  Progress Advance() {
    const ClassId requester = fit_.id;
    session_.CatchUpWithClock();
    if (Refill(MayUseHeadroom() ? Growth::kAllowed : Growth::kAboveHeadroom)) {
      return Progress::kAdvanced;
    }
    const Progress packing =
        ShouldPack() ? Rebalance(session_, requester, Urgency::kNeededNow,
                                 kMovedBytesPerStep)
                     : Progress::kStalled;
    if (packing == Progress::kAdvanced || packing == Progress::kUnderWay) {
      return packing;
    }
    if ((!core_.policy.evicts() || sweep_steps_++ < kMostSweepSteps) &&
        SweepExpired(session_, requester)) {
      return Progress::kAdvanced;
    }
    if (!core_.policy.evicts() || !MayHoldVictims()) return packing;
    if (session_.exclusive() == nullptr && IsTooLargeToShare()) {
      return Progress::kNothingToDo;
    }
    const ClassId id =
        core_.policy.ChooseClass(requester, session_.protection().items());
    return id != kNoClass ? Evict(session_, id, requester) : Progress::kStalled;
  }

  bool Refill(Growth growth) {
    const bool is_full = core_.index.available_pages() <= core_.headroom();
    return session_.Refill(fit_.id, session_.BatchFor(fit_.id, is_full),
                           growth) > 0;
  }

  // It may if the search is growing long, or if upkeep can replace the page
  // by packing alone.
  bool MayUseHeadroom() {
    return ++steps_ > kStepsBeforeHeadroom ||
           !core_.classes().HoldsItems(fit_.id) ||
           (core_.slabs.AnySurplus() &&
            core_.index.available_pages() == core_.headroom());
  }

  // Upkeep does the packing while there is headroom. And a class that is due to
  // give a victim does not wait for another thread's packing.
  bool ShouldPack() const {
    if (!core_.policy.evicts()) return true;
    if (core_.index.available_pages() > 0) return false;
    return !IsHeld(Load(core_.rebalancer().lock)) ||
           core_.policy.ChooseClass(fit_.id, session_.protection().items()) !=
               fit_.id;
  }

  // Writers that each evicted this much at once could empty the cache, and take
  // the items that the others are updating. So such writes take turns.
  bool IsTooLargeToShare() const {
    const uint64_t bytes =
        uint64_t{fit_.chunks} * core_.classes()[fit_.id].chunk_size;
    return fit_.chunks > 1 &&
           bytes * core_.writer_slots.count() > core_.slabs.usable_bytes() / 8;
  }

  // Whether any chunk is allocated beside the protected items' and those
  // gathered.
  bool MayHoldVictims() const {
    const uint32_t gathered =
        core_.classes().HoldsItems(fit_.id) ? session_.free(fit_.id).count : 0;
    return core_.slabs.allocated_item_chunks() >
           gathered + session_.protection().chunks();
  }

  // Lets a full -M cache refuse write after write without stopping anyone.
  bool CouldExclusiveSessionHelp() const {
    if (core_.policy.evicts() || core_.slabs.AnySurplus() ||
        core_.slabs.draining() != kNoPage ||
        IsSweepUnderWay(core_, session_.now()) ||
        core_.index.available_pages() > 0 || IsIndexOversized(core_) ||
        ShouldFreeUnusedTags(core_)) {
      return true;
    }
    for (uint32_t number = 0; number < core_.writer_slots.count(); ++number) {
      if (Load(core_.writer_slots[number].has_free_chunks)) return true;
    }
    return false;
  }

  Session& session_;
  Core& core_;
  const Fit fit_;
  int steps_ = 0;
  int sweep_steps_ = 0;
};

}  // namespace

Room MakeRoom(Session& session, Fit fit) {
  const Core& core = session.core();
  if (session.exclusive() == nullptr && HasIndexPageToRelease(core)) {
    return Room::kNeedsExclusive;
  }
  const uint32_t before = session.free(fit.id).count;
  const Room room = ChunkSearch(session, fit).Run();
  if (room != Room::kMade) {
    session.ReturnAll(fit.id);
  } else if (core.classes().HoldsItems(fit.id)) {
    DoUpkeep(session, fit.id, session.free(fit.id).count - before, fit.chunks);
  }
  return room;
}

void GatherRoom(ExclusiveSession& session) {
  Core& core = session.core();
  core.index.ReleaseSparePages(session, session);
  core.slabs.EndDrain(session);
  session.ReturnEverything();
}

}  // namespace slabcache::internal
