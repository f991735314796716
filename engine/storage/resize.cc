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
#include "platform/variant.h"

namespace slabcache::internal {
namespace {

// A step of shrinking starts on no further page after this long.
constexpr int64_t kStepMicroseconds = 500;

// A cache that grows is laid out for at least this many times its capacity.
// Each move of the tables leaves a gap, so small steps must not each need one.
constexpr double kLeastGrowth = 1.5;

// Requires the resize lock, so that no one else changes the plan.
class Resizer {
 public:
  Resizer(Connection& connection, Plan plan, bool has_other_users)
      : connection_(connection),
        file_(connection.participant().file()),
        has_other_users_(has_other_users),
        plan_(std::move(plan)),
        budget_(plan_, CountPagesUpTo(plan_.settings.geometry.page_count)),
        pages_(CountPagesUpTo(plan_.sizing.end_page)),
        // A snapshot may hold more than its limit.
        first_limit_(
            std::max(plan_.limits.memory_limit, budget_.MemoryWith(pages_))) {}

  // If it fails, it raises the limit to what it was.
  absl::Status Run(uint64_t limit) {
    SLABCACHE_RETURN_IF_ERROR(TrimFile(core()));
    DropDeadListenersAndIdleRing(connection_.image());
    absl::Status status = MoveTo(limit);
    if (!status.ok() && limit < first_limit_)
      MoveTo(first_limit_).IgnoreError();
    return status;
  }

 private:
  Core& core() { return connection_.core(); }
  uint32_t CountPagesUpTo(PageId end) {
    return core().CountPages(plan_.settings.geometry.first_page, end);
  }

  absl::Status MoveTo(uint64_t limit) {
    limit_ = limit;
    const uint32_t wanted = budget_.PagesWithin(limit);
    if (wanted < pages_) return Shrink(wanted);
    if (limit > std::max(plan_.limits.memory_limit, plan_.sizing.capacity)) {
      const auto least =
          static_cast<uint64_t>(kLeastGrowth * plan_.sizing.capacity);
      if (std::optional<Plan> larger =
              EnlargedPlan(plan_, std::max(limit, least))) {
        const uint32_t added =
            larger->settings.geometry.page_count - FirstPageAfter(plan_);
        const uint32_t pages =
            Budget(*larger, wanted + added).PagesWithin(limit);
        // The larger tables may take all that there is to gain.
        if (pages > wanted) {
          larger->sizing.end_page = FirstPageAfter(plan_) + pages - wanted;
          SetLimits(*larger, limit, pages);
          return Enlarge(*larger);
        }
      }
    }
    return TakePagesBack(wanted - pages_);
  }

  // Makes the allocator's end the stored one, or on failure the reverse.
  absl::Status Commit(ExclusiveSession& session) {
    Slabs& slabs = core().slabs;
    Plan plan = plan_;
    plan.sizing.end_page = slabs.end();
    SetLimits(plan, std::max(limit_, budget_.MemoryWith(slabs.usable_pages())),
              slabs.usable_pages());
    absl::Status status = WritePlan(session, core(), plan);
    if (status.ok()) plan_ = std::move(plan);
    slabs.SetEnd(session, plan_.sizing.end_page);
    pages_ = slabs.usable_pages();
    if (plan_.limits.memory_limit == limit_) core().policy.PlanToShrink(0);
    return status;
  }

  // These give back what the plan does not use, such as what a resize that
  // failed or was killed had reserved.
  void ReleasePagesUpTo(PageId end) {
    Release(file_, connection_.image(),
            SpaceOfPages(core(), plan_.sizing.end_page, end));
  }
  void ReleaseUnusablePages() {
    // Without hole punching, this would read every page at each open and free
    // nothing.
    if (file_.is_open() && !kVariant.can_release_file_space) return;
    ReleasePagesUpTo(plan_.settings.geometry.page_count);
  }

  absl::Status ReserveUpTo(PageId end) {
    // A hopeless resize must not fill the disk before it fails.
    const uint64_t reserved = budget_.MemoryWith(pages_ + 1);
    if (file_.is_open() && limit_ > reserved) {
      SLABCACHE_RETURN_IF_ERROR(file_.CheckFreeSpace(limit_ - reserved));
    }
    return Reserve(file_, connection_.image(),
                   SpaceOfPages(core(), plan_.sizing.end_page, end));
  }

  absl::Status Shrink(uint32_t pages) {
    if (pages < kFewestPages) {
      return RefuseLimitBelow(budget_.MemoryWith(kFewestPages), limit_);
    }
    auto step = [&](ExclusiveSession& session) {
      stop_at_us_ = MonotonicMicroseconds() + kStepMicroseconds;
      GatherRoom(session);
      core().policy.PlanToShrink(pages);
      if (ShouldRemoveItems(pages)) return RemoveItems(session, pages);
      return MergeOnePage(session) ? absl::OkStatus()
                                   : WithdrawPages(session, pages);
    };
    while (pages_ > pages) {
      const int64_t start = MonotonicMicroseconds();
      const PageId before = plan_.sizing.end_page;
      SLABCACHE_RETURN_IF_ERROR(StopWritersAndRun(core(), step));
      // Long enough for every waiting writer to wake, since one sleeps for at
      // most half as long as it has waited.
      const std::chrono::microseconds pause((MonotonicMicroseconds() - start) /
                                            2);
      ReleasePagesUpTo(before);
      if (has_other_users_) Sleep(pause);
    }
    // This also frees the huge pages that the steps only divided.
    ReleaseUnusablePages();
    return absl::OkStatus();
  }

  bool HasTime() const { return MonotonicMicroseconds() < stop_at_us_; }

  // It evicts before it moves anything, since a move makes a cold item look
  // new. It stops at the difference between the limits, or writers could keep
  // it going for ever. With -M, it finds out here if the items cannot fit.
  bool ShouldRemoveItems(uint32_t pages) {
    return PagesNeeded(core(), pages) > pages &&
           (!core().policy.evicts() || bytes_removed_ + limit_ < first_limit_);
  }

  absl::Status RemoveItems(ExclusiveSession& session, uint32_t pages) {
    const uint64_t before = ItemBytes(core());
    do {
      if (!RemoveLeastValuable(session)) return ItemsDoNotFit();
      // Evicting may have made the policy's clock tick.
      core().policy.PlanToShrink(pages);
    } while (HasTime() && PagesNeeded(core(), pages) > pages);
    bytes_removed_ += before - ItemBytes(core());
    return absl::OkStatus();
  }

  absl::Status WithdrawPages(ExclusiveSession& session, uint32_t pages) {
    bool fits = true;
    do {
      fits = WithdrawLastPage(session);
    } while (fits && core().slabs.usable_pages() > pages && HasTime());
    SLABCACHE_RETURN_IF_ERROR(Commit(session));
    return fits ? absl::OkStatus() : ItemsDoNotFit();
  }

  absl::Status ItemsDoNotFit() const {
    return absl::ResourceExhaustedError(absl::StrCat(
        "the items would not fit in ", limit_,
        " bytes (-m), where each size class takes pages of ",
        plan_.settings.geometry.page_size, " bytes, and -M forbids eviction"));
  }

  absl::Status TakePagesBack(uint32_t count) {
    const absl::Cleanup release = [this] { ReleaseUnusablePages(); };
    if (count == 0 && limit_ == plan_.limits.memory_limit)
      return absl::OkStatus();
    PageId end = plan_.sizing.end_page;
    for (; count > 0; ++end) count -= core().slabs.IsGap(end) ? 0 : 1;
    if (end > plan_.sizing.end_page)
      SLABCACHE_RETURN_IF_ERROR(ReserveUpTo(end));
    return StopWritersAndRun(core(), [&](ExclusiveSession& session) {
      core().slabs.SetEnd(session, end);
      return Commit(session);
    });
  }

  absl::Status Enlarge(const Plan& larger) {
    absl::Status status = ReserveUpTo(plan_.settings.geometry.page_count);
    if (status.ok()) status = MoveToLargerPlan(connection_, plan_, larger);
    if (!status.ok()) {
      TrimFile(core()).IgnoreError();
      ReleaseUnusablePages();
    }
    return status;
  }

  Connection& connection_;
  const File& file_;  // Not open if the cache is private.
  const bool has_other_users_;
  Plan plan_;
  const Budget budget_;
  uint32_t pages_;  // The usable ones.
  const uint64_t first_limit_;
  uint64_t limit_ = 0;
  uint64_t bytes_removed_ = 0;
  int64_t stop_at_us_ = 0;  // When the present step should end.
};

}  // namespace

absl::Status Resize(Connection& connection, uint64_t limit, Resizing how) {
  SLABCACHE_RETURN_IF_ERROR(CheckLimit(limit));
  const NoCancellation no_cancellation;
  SLABCACHE_ASSIGN_OR_RETURN(const auto lock, connection.TakeResizeLock());
  SLABCACHE_ASSIGN_OR_RETURN(StoredCache stored,
                             ReadMappedCache(connection.core()));
  if (how == Resizing::kOnlyUp)
    limit = std::max(limit, stored.plan.limits.memory_limit);
  return Resizer(connection, std::move(stored.plan), how != Resizing::kAlone)
      .Run(limit);
}

}  // namespace slabcache::internal
