#include "engine/memory/room.h"

#include <algorithm>
#include <utility>

#include "engine/memory/eviction.h"
#include "engine/memory/expiry.h"
#include "engine/memory/index_size.h"
#include "engine/memory/rebalancer.h"

namespace slabcache::internal {
namespace {

// Free chunks that wait in a writer slot hold nothing, so a small class takes
// few.
constexpr uint32_t kChunksPerBatchMember = 128;

constexpr uint32_t kBucketsPerUpkeep = 32;

constexpr uint64_t kUrgentDrainBytes = 32 * kKiB;

// With eviction on, one call sweeps for expired items only so far.
constexpr int kMostSweepSteps = 256;

// Fruitless rounds, before stopping the other writers; and after that, before
// concluding that the bookkeeping is damaged.
constexpr int kSharedStalls = 4;
constexpr int kExclusiveStalls = 256;

uint32_t BatchFor(const Core& core, ClassId id) {
  return std::clamp(core.slabs.chunks_out(id) / kChunksPerBatchMember, 1U,
                    core.classes()[id].batch);
}

void DoUpkeep(Session& session, ClassId id, uint32_t chunks) {
  Core& core = session.core();
  const uint64_t bytes = uint64_t{chunks} * core.classes()[id].chunk_size;
  if (core.policy.Allocated(bytes) && core.policy.is_segmented()) {
    core.policy.segmented().OnTick(
        core.read_counters.regrets(Segment::kProbation),
        core.read_counters.regrets(Segment::kMain));
  }
  PayForSweep(core, chunks);

  // The next page must be empty before the last is used up, and not much
  // sooner, so that the work is spread evenly over the calls.
  const uint64_t drain_bytes = bytes + bytes / 3;
  if (!ResizeIndex(session, kBucketsPerUpkeep)) {
    MovePage(session, core.classes().page_class(), Donors::kOlder, drain_bytes);
    return;
  }
  // Comparing the classes takes a while, so it is done once for each page's
  // worth of allocation.
  Demand& demand = core.demands[id];
  const uint32_t page_size = core.settings.geometry.page_size;
  const uint64_t before = FetchAdd(demand.allocated_bytes, bytes);
  if (before % page_size + bytes >= page_size &&
      core.slabs.usable_pages() <= 1) {
    Store(demand.hungry,
          core.slabs.AnySurplus() ||
              core.policy.Donor(id, Urgency::kPatient) != kNoClass);
  }
  if (Load(demand.hungry) && core.slabs.usable_pages() == 0 &&
      MovePage(session, id, Donors::kOlder, drain_bytes) ==
          Progress::kNoDonor) {
    Store(demand.hungry, false);
  }
}

// One call's search for the chunks of one class.
class Search {
 public:
  Search(Session& session, Fit fit)
      : session_(session), core_(session.core()), fit_(fit) {}

  Room Run() {
    const ChunkList& free = session_.free(fit_.id);
    for (int stalls = 0; free.count < fit_.chunks;) {
      const uint32_t before = free.count;
      const Progress progress = Advance();
      if (free.count > before) {
        Report(free.count - before);
        stalls = 0;
      }
      if (progress == Progress::kAdvanced) continue;
      if (progress == Progress::kStalled && ++stalls < stall_limit()) continue;
      if (!session_.exclusive()) {
        return IsWorthStopping() ? Room::kNeedsExclusive : Room::kExhausted;
      }
      session_.Require(progress != Progress::kStalled);
      if (!FreeIndexPage()) return Room::kExhausted;
    }
    return Room::kMade;
  }

 private:
  int stall_limit() const {
    return session_.exclusive() ? kExclusiveStalls : kSharedStalls;
  }

  Progress Advance() {
    const ClassId id = fit_.id;
    const uint32_t batch = BatchFor(core_, id);
    // The class that gave the page up would often be the first to want it.
    const bool leave_page =
        core_.slabs.usable_pages() == 1 && Load(core_.page_move->promised) &&
        !Load(core_.demands[id].hungry) && core_.classes().HoldsItems(id) &&
        !core_.slabs.AnySurplus();
    const bool had_spare = core_.slabs.spare_chunks(id) > 0;
    if (session_.Refill(id, batch,
                        leave_page ? Slabs::Growth::kForbidden
                                   : Slabs::Growth::kAllowed) > 0) {
      if (!had_spare) Store(core_.page_move->promised, false);
      return Progress::kAdvanced;
    }
    const Progress packing =
        leave_page
            ? Progress::kNoDonor
            : MovePage(session_, id, Donors::kSurplus, kUrgentDrainBytes);
    if (packing == Progress::kAdvanced) return packing;
    if ((!core_.policy.evicts() || sweep_steps_++ < kMostSweepSteps) &&
        SweepExpired(session_, id)) {
      return Progress::kAdvanced;
    }
    if (!core_.policy.evicts()) return packing;

    if (core_.classes().HoldsItems(id) &&
        Evict(session_, id, batch, Urgency::kForced) > 0) {
      return Progress::kAdvanced;
    }
    Store(core_.demands[id].hungry, true);
    return MovePage(session_, id, Donors::kAny, kUrgentDrainBytes);
  }

  void Report(uint32_t chunks) {
    if (!core_.classes().HoldsItems(fit_.id)) return;
    uint32_t& unreported = session_.chunk_cache(fit_.id).unreported_chunks;
    unreported += chunks;
    if (unreported < core_.classes()[fit_.id].batch || set_back_) return;
    const uint32_t gathered = session_.free(fit_.id).count;
    DoUpkeep(session_, fit_.id, std::exchange(unreported, 0));
    set_back_ = session_.free(fit_.id).count < gathered;
  }

  // Lets a full -M cache refuse write after write without stopping anyone.
  bool IsWorthStopping() const {
    if (core_.policy.evicts() || core_.slabs.AnySurplus() ||
        core_.slabs.draining() != kNoPage || core_.slabs.usable_pages() > 0 ||
        IsIndexOversized(core_)) {
      return true;
    }
    for (uint32_t number = 0; number < core_.writer_slots.count(); ++number) {
      if (Load(core_.writer_slots[number].has_free_chunks)) return true;
    }
    return false;
  }

  bool FreeIndexPage() {
    if (!IsIndexOversized(core_)) return false;
    const uint32_t pages = core_.index.pages();
    ResizeIndex(session_, core_.index.buckets_per_page());
    session_.ReturnAll(core_.classes().line_class());
    core_.index.ReleaseSparePages(session_);
    return core_.index.pages() < pages;
  }

  Session& session_;
  Core& core_;
  const Fit fit_;
  int sweep_steps_ = 0;
  // Upkeep that drains a page of this class takes back the chunks gathered so
  // far, and would do so again for ever if that page cannot be emptied.
  bool set_back_ = false;
};

}  // namespace

Room MakeRoom(Session& session, Fit fit) {
  Core& core = session.core();
  if (!session.exclusive() && HasIndexPageToRelease(core)) {
    return Room::kNeedsExclusive;
  }
  const Room room = Search(session, fit).Run();
  if (room != Room::kMade) session.ReturnAll(fit.id);
  return room;
}

void GatherRoom(Session& session) {
  Core& core = session.core();
  core.index.ReleaseSparePages(session);
  core.slabs.EndDrain(session);
  session.ReturnEverything();
}

}  // namespace slabcache::internal
