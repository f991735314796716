#include "engine/storage/resize.h"

#include <algorithm>
#include <chrono>
#include <optional>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "engine/memory/shrink.h"
#include "engine/operations/transaction.h"
#include "engine/status_macros.h"
#include "engine/storage/growth.h"
#include "engine/storage/plan.h"
#include "engine/storage/space.h"
#include "engine/storage/stored_cache.h"
#include "platform/clock.h"

namespace slabcache::internal {
namespace {

// A step of shrinking starts on no further page after this long.
constexpr int64_t kStepMicroseconds = 500;

uint64_t CostOfPage(const Core& core) {
  return core.settings.geometry.page_size + core.policy.mark_bytes_per_page();
}

// The memory that the cache takes if its usable pages end there.
uint64_t MemoryWithEnd(const Core& core, const Plan& plan, PageId end) {
  const uint64_t saved =
      CostOfPage(core) *
      core.CountPages(end, core.settings.geometry.page_count);
  return plan.sizing.capacity - std::min(saved, plan.sizing.capacity);
}

// Where the usable pages must end, for the cache to be within the limit.
PageId EndWithin(const Core& core, const Plan& plan, uint64_t limit) {
  const Geometry& geometry = core.settings.geometry;
  PageId end = geometry.page_count;
  for (uint64_t saved = 0;
       plan.sizing.capacity > limit + saved && end > geometry.first_page;) {
    if (!core.slabs.IsGap(--end)) saved += CostOfPage(core);
  }
  return end;
}

absl::Status ItemsDoNotFit(uint64_t limit) {
  return absl::ResourceExhaustedError(
      absl::StrCat("the items would not fit in ", limit,
                   " bytes (-m), and -M forbids eviction"));
}

class Resizer {
 public:
  // `held` is null unless the caller has the open lock.
  Resizer(Connection& connection, const Participant::OpenLock* held)
      : connection_(connection),
        file_(connection.participant().file()),
        held_(held) {}

  absl::Status Run(uint64_t limit) {
    limit_ = limit;
    for (;;) {
      const int64_t start = MonotonicMicroseconds();
      SLABCACHE_ASSIGN_OR_RETURN(const bool is_done, Step());
      if (is_done) return absl::OkStatus();
      // A waiting writer sleeps for at most half as long as it has waited.
      if (held_ == nullptr) {
        Sleep(std::chrono::microseconds((MonotonicMicroseconds() - start) / 2));
      }
    }
  }

  // The limit that the cache had at first, or 0 if that was never learnt.
  uint64_t first_limit() const { return first_limit_; }

 private:
  Core& core() { return connection_.core(); }

  // Returns whether the limit has been reached.
  absl::StatusOr<bool> Step() {
    std::optional<Participant::OpenLock> taken;
    if (held_ == nullptr) {
      SLABCACHE_ASSIGN_OR_RETURN(
          taken, Participant::OpenLock::Take(connection_.participant()));
    }
    open_lock_ = taken ? &*taken : held_;
    SLABCACHE_RETURN_IF_ERROR(ReadPlan());
    SLABCACHE_RETURN_IF_ERROR(TrimFile());
    if (limit_ > plan_.limits.memory_limit) {
      if (std::optional<Plan> larger = EnlargedPlan(plan_, limit_)) {
        SLABCACHE_RETURN_IF_ERROR(Enlarge(*std::move(larger)));
        return true;
      }
    }
    const PageId end = EndWithin(core(), plan_, limit_);
    if (end < plan_.sizing.end_page) return ShrinkTowards(end);
    SLABCACHE_RETURN_IF_ERROR(TakePagesBack(end));
    return true;
  }

  absl::Status ReadPlan() {
    if (connection_.participant().is_closing()) return absl::CancelledError();
    SLABCACHE_RETURN_IF_ERROR(connection_.FollowGrowth());
    SLABCACHE_ASSIGN_OR_RETURN(StoredCache stored, ReadMappedCache(core()));
    plan_ = std::move(stored.plan);
    // A snapshot may hold more than its limit.
    if (first_limit_ == 0) {
      first_limit_ = std::max(plan_.limits.memory_limit, MemoryInUse());
    }
    return absl::OkStatus();
  }

  uint64_t MemoryInUse() {
    return MemoryWithEnd(core(), plan_, plan_.sizing.end_page);
  }

  absl::Status WithWritersStopped(
      absl::FunctionRef<absl::Status(ExclusiveSession&)> body) {
    return StopWritersAndRun(core(), core().clock.Now(), *open_lock_, body);
  }

  absl::Status Commit(ExclusiveSession& session, PageId end, uint64_t limit) {
    Plan plan = plan_;
    plan.sizing.end_page = end;
    SetLimits(plan, limit,
              core().CountPages(plan.settings.geometry.first_page, end));
    absl::Status status = WritePlan(session, core(), plan);
    if (status.ok()) plan_ = std::move(plan);
    core().slabs.SetEnd(session, plan_.sizing.end_page);
    if (limit == limit_) core().policy.PlanToShrink(session, 0);
    return status;
  }

  // These give back what the plan does not use, such as what a resize that
  // failed or was killed had reserved.
  absl::Status TrimFile() {
    if (!file_.is_open()) return absl::OkStatus();
    SLABCACHE_ASSIGN_OR_RETURN(const File::Facts facts, file_.Examine());
    return facts.size > plan_.file_size() ? file_.Resize(plan_.file_size())
                                          : absl::OkStatus();
  }
  void ReleasePagesUpTo(PageId end) {
    Release(file_, connection_.image(),
            SpaceOfPages(core(), plan_.sizing.end_page, end));
  }
  void ReleaseUnusablePages() {
    ReleasePagesUpTo(plan_.settings.geometry.page_count);
  }

  // Fails early, so that a hopeless resize does not fill the disk meanwhile.
  absl::Status CheckFreeSpace() {
    const uint64_t surely_reserved = MemoryInUse() + CostOfPage(core());
    return file_.is_open() && limit_ > surely_reserved
               ? file_.CheckFreeSpace(limit_ - surely_reserved)
               : absl::OkStatus();
  }

  absl::Status ReserveUpTo(PageId end) {
    SLABCACHE_RETURN_IF_ERROR(CheckFreeSpace());
    return Reserve(file_, connection_.image(),
                   SpaceOfPages(core(), plan_.sizing.end_page, end));
  }

  absl::StatusOr<bool> ShrinkTowards(PageId end) {
    const PageId first = plan_.settings.geometry.first_page;
    const uint32_t pages = core().CountPages(first, end);
    if (pages < kFewestPages) {
      return RefuseLimitBelow(MemoryWithEnd(core(), plan_, first) +
                                  kFewestPages * CostOfPage(core()),
                              limit_);
    }
    const PageId before = plan_.sizing.end_page;
    SLABCACHE_RETURN_IF_ERROR(
        WithWritersStopped([&](ExclusiveSession& session) {
          stop_at_us_ = MonotonicMicroseconds() + kStepMicroseconds;
          GatherRoom(session);
          core().policy.PlanToShrink(session, pages);
          if (ShouldRemoveItems(pages)) return RemoveItems(session, pages);
          return MergeOnePage(session) ? absl::OkStatus()
                                       : WithdrawPages(session, end);
        }));
    const bool is_done = plan_.sizing.end_page == end;
    // The last step also frees the huge pages that earlier ones only divided.
    ReleasePagesUpTo(is_done ? plan_.settings.geometry.page_count : before);
    return is_done;
  }

  bool HasTime() const { return MonotonicMicroseconds() < stop_at_us_; }

  // Items go before any is moved, since a move would make a cold one seem new.
  // With -M, this also spares writers a shrinking that could not succeed. It
  // ends even if writers fill each hole again.
  bool ShouldRemoveItems(uint32_t pages) {
    return PagesNeeded(core(), pages) > pages &&
           (!core().policy.evicts() || bytes_removed_ + limit_ < first_limit_);
  }

  absl::Status RemoveItems(ExclusiveSession& session, uint32_t pages) {
    const uint64_t before = ItemBytes(core());
    do {
      if (!RemoveLeastValuable(session)) return ItemsDoNotFit(limit_);
    } while (HasTime() && PagesNeeded(core(), pages) > pages);
    bytes_removed_ += before - ItemBytes(core());
    return absl::OkStatus();
  }

  absl::Status WithdrawPages(ExclusiveSession& session, PageId end) {
    const Slabs& slabs = core().slabs;
    bool fits = true;
    do {
      fits = WithdrawLastPage(session);
    } while (fits && slabs.end() > end && HasTime());
    const uint64_t limit =
        std::max(limit_, MemoryWithEnd(core(), plan_, slabs.end()));
    SLABCACHE_RETURN_IF_ERROR(Commit(session, slabs.end(), limit));
    return fits ? absl::OkStatus() : ItemsDoNotFit(limit_);
  }

  absl::Status TakePagesBack(PageId end) {
    const absl::Cleanup release = [this] { ReleaseUnusablePages(); };
    if (end > plan_.sizing.end_page) {
      SLABCACHE_RETURN_IF_ERROR(ReserveUpTo(end));
    } else if (limit_ == plan_.limits.memory_limit) {
      return absl::OkStatus();
    }
    return WithWritersStopped([&](ExclusiveSession& session) {
      return Commit(session, end, limit_);
    });
  }

  absl::Status Enlarge(Plan larger) {
    absl::Status status = ReserveUpTo(plan_.settings.geometry.page_count);
    if (status.ok()) {
      status = MoveToLargerPlan(connection_, *open_lock_, plan_,
                                std::move(larger), limit_);
    }
    if (!status.ok()) {
      TrimFile().IgnoreError();
      ReleaseUnusablePages();
    }
    return status;
  }

  Connection& connection_;
  const File& file_;  // Not open if the cache is private.
  const Participant::OpenLock* const held_;
  uint64_t limit_ = 0;
  uint64_t first_limit_ = 0;
  uint64_t bytes_removed_ = 0;

  // Of the present step.
  const Participant::OpenLock* open_lock_ = nullptr;
  Plan plan_;
  int64_t stop_at_us_ = 0;
};

}  // namespace

absl::Status Resize(Connection& connection, uint64_t limit,
                    const Participant::OpenLock* open_lock) {
  SLABCACHE_RETURN_IF_ERROR(CheckLimit(limit));
  const NoCancellation no_cancellation;
  Resizer resizer(connection, open_lock);
  absl::Status status = resizer.Run(limit);
  if (!status.ok() && resizer.first_limit() > limit) {
    resizer.Run(resizer.first_limit()).IgnoreError();
  }
  return status;
}

}  // namespace slabcache::internal
