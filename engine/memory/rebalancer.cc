#include "engine/memory/rebalancer.h"

#include <algorithm>

#include "engine/memory/eviction.h"
#include "engine/write/entry.h"
#include "sync/racy.h"

namespace slabcache::internal {
namespace {

enum class Phase {
  kIdle,        // No page is draining.
  kMoving,      // Items are leaving the page.
  kCollecting,  // What is left is free chunks that writer slots have kept.
};

// Passing a free chunk costs about this much less than moving an item.
constexpr int64_t kSkipsPerMove = 8;

// Holds the rebalancer's lock, under which no other thread starts a drain.
class RebalanceStep {
 public:
  RebalanceStep(Session& session, const Lock&)
      : session_(session),
        core_(session.core()),
        position_(core_.rebalancer().position),
        page_(core_.slabs.draining()),
        id_(core_.slabs.ClassOfPage(page_)) {}

  Progress Run(ClassId requester, Urgency urgency, uint64_t bytes) {
    const uint32_t enough =
        urgency == Urgency::kNeededNow ? 0 : core_.headroom();
    if (core_.index.available_pages() > enough) return Progress::kAdvanced;
    if (phase() != Phase::kIdle && id_ == requester) {
      // The class that is being drained now needs room itself, so it should use
      // that page's chunks.
      if (urgency == Urgency::kNeededNow) core_.slabs.EndDrain(session_);
      return Progress::kAdvanced;
    }
    if (phase() == Phase::kIdle && !Begin(requester))
      return Progress::kNothingToDo;

    bool can_finish = true;
    if (phase() == Phase::kMoving) can_finish = MoveItems(bytes);
    if (phase() == Phase::kCollecting) {
      session_.ReturnFromIdleSlots(id_);
      can_finish = false;
    }
    if (phase() == Phase::kIdle) {
      session_.Count(Counter::kPageMoved);
      return Progress::kAdvanced;
    }
    if (can_finish) return Progress::kUnderWay;
    core_.slabs.EndDrain(session_);
    return Progress::kStalled;
  }

 private:
  Phase phase() const {
    if (!core_.classes().HoldsItems(id_) || core_.slabs.draining() != page_) {
      return Phase::kIdle;
    }
    return position_ < CutChunks() ? Phase::kMoving : Phase::kCollecting;
  }

  uint32_t CutChunks() const { return core_.slabs.CutChunks(page_, id_); }

  bool Begin(ClassId requester) {
    for (id_ = 1; id_ <= core_.classes().count(); ++id_) {
      if (id_ == requester || !core_.slabs.HasSurplus(id_)) continue;
      if (!core_.slabs.BeginDrain(session_, id_)) continue;
      page_ = core_.slabs.draining();
      position_ = 0;
      if (page_ != kNoPage) return true;
    }
    return false;
  }

  // False if the class has no free chunk left to move an item to.
  bool MoveItems(uint64_t bytes) {
    const SizeClasses::Class& size = core_.classes()[id_];
    auto moves = static_cast<int64_t>(bytes / size.chunk_size + 1);
    int64_t skips = kSkipsPerMove * moves;
    bool has_room = true;
    // Some of the slot's own free chunks may be in the page.
    session_.ReturnAll(id_);
    while (phase() == Phase::kMoving && has_room && moves > 0 && skips > 0) {
      if (HeadOf(core_, core_.slabs.ChunkAt(page_, id_, position_)) ==
          kNoChunk) {
        ++position_;
        --skips;
        continue;
      }
      has_room = session_.free(id_).count > 0 ||
                 session_.Refill(id_, size.batch, Growth::kForbidden) > 0;
      const uint32_t passed =
          MoveChunks(session_, page_, id_, position_,
                     std::min<int64_t>(moves, CutChunks() - position_));
      position_ += passed;
      moves -= passed;
    }
    session_.ReturnAll(id_);
    return has_room;
  }

  Session& session_;
  Core& core_;
  uint32_t& position_;
  PageId page_;
  ClassId id_;
};

}  // namespace

Chunk HeadOf(const Core& core, Chunk chunk) {
  const RacyReads racy;
  const Item item = core.items.At(chunk);
  if (item.kind() == Kind::kFree) return kNoChunk;
  if (item.kind() != Kind::kPiece) return chunk;
  return core.slabs.InBounds(item.head()) ? item.head() : kNoChunk;
}

uint32_t MoveChunks(Session& session, PageId page, ClassId id, uint32_t first,
                    uint32_t most) {
  Core& core = session.core();
  core.policy.PrepareToMove(session);
  const uint32_t count =
      std::min<size_t>({most, session.free(id).count, kMostInBatch});
  Chunk chunks[kMostInBatch];
  Chunk heads[kMostInBatch];
  size_t used = 0;
  for (uint32_t position = first; position < first + count; ++position) {
    chunks[used] = core.slabs.ChunkAt(page, id, position);
    heads[used] = HeadOf(core, chunks[used]);
    if (heads[used] != kNoChunk) ++used;
  }
  Probe probes[kMostInBatch];
  LocateAll(core, {heads, used}, probes);
  for (size_t i = 0; i < used; ++i) {
    Entry entry(session, probes[i]);
    // The head of a chain may have moved earlier in this batch.
    if (!entry.FindChunk(HeadOf(core, chunks[i])) || entry.class_id() != id)
      continue;
    if (entry.IsReclaimable()) {
      entry.Evict();
    } else {
      entry.Relocate(chunks[i]);
    }
  }
  return count;
}

Progress Rebalance(Session& session, ClassId requester, Urgency urgency,
                   uint64_t bytes) {
  Core& core = session.core();
  if (core.slabs.draining() == kNoPage && !core.slabs.AnySurplus()) {
    return Progress::kNothingToDo;
  }
  LockWord& word = core.rebalancer().lock;
  const Lock lock = urgency == Urgency::kNeededNow
                        ? Lock(session, word)
                        : Lock(session, word, std::try_to_lock);
  return lock.held()
             ? RebalanceStep(session, lock).Run(requester, urgency, bytes)
             : Progress::kStalled;
}

}  // namespace slabcache::internal
