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

// Relates the memory that a cache takes to the number of its usable pages.
class Budget {
 public:
  Budget() = default;
  Budget(const Core& core, const Plan& plan)
      : capacity_(plan.sizing.capacity),
        page_cost_(plan.settings.geometry.page_size +
                   core.policy.mark_bytes_per_page()),
        all_pages_(core.CountPages(plan.settings.geometry.first_page,
                                   plan.settings.geometry.page_count)) {}

  uint64_t MemoryWith(uint32_t pages) const {
    return std::max<int64_t>(capacity_ - (all_pages_ - pages) * page_cost_, 0);
  }
  uint32_t PagesWithin(uint64_t limit) const {
    const int64_t excess = std::max<int64_t>(capacity_ - limit, 0);
    return std::max<int64_t>(
        all_pages_ - (excess + page_cost_ - 1) / page_cost_, 0);
  }

 private:
  int64_t capacity_ = 0;
  int64_t page_cost_ = 0;
  int64_t all_pages_ = 0;
};

class Resizer {
 public:
  // `held` is null unless the caller has the open lock.
  Resizer(Connection& connection, const Participant::OpenLock* held,
          uint64_t limit)
      : connection_(connection),
        file_(connection.participant().file()),
        held_(held),
        limit_(limit) {}

  absl::Status Run() {
    for (;;) {
      const int64_t start = MonotonicMicroseconds();
      SLABCACHE_ASSIGN_OR_RETURN(const bool is_done, Step());
      if (is_done) return absl::OkStatus();
      // Long enough for every waiting writer to wake, since one sleeps for at
      // most half as long as it has waited.
      if (held_ == nullptr) {
        Sleep(std::chrono::microseconds((MonotonicMicroseconds() - start) / 2));
      }
    }
  }

  // After a failure, raises the limit to what it was.
  void Undo() {
    if (first_limit_ <= limit_) return;
    limit_ = first_limit_;
    is_undoing_ = true;
    Run().IgnoreError();
  }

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
    // Someone else may have raised it meanwhile.
    if (is_undoing_) limit_ = std::max(limit_, plan_.limits.memory_limit);
    if (limit_ > plan_.limits.memory_limit) {
      if (std::optional<Plan> larger = EnlargedPlan(plan_, limit_)) {
        SLABCACHE_RETURN_IF_ERROR(Enlarge(*std::move(larger)));
        return true;
      }
    }
    const uint32_t wanted = budget_.PagesWithin(limit_);
    if (wanted < pages_) return ShrinkTowards(wanted);
    SLABCACHE_RETURN_IF_ERROR(TakePagesBack(wanted - pages_));
    return true;
  }

  absl::Status ReadPlan() {
    if (connection_.participant().is_closing()) return absl::CancelledError();
    SLABCACHE_RETURN_IF_ERROR(connection_.FollowGrowth());
    SLABCACHE_ASSIGN_OR_RETURN(StoredCache stored, ReadMappedCache(core()));
    const Plan before = std::exchange(plan_, std::move(stored.plan));
    const PageId end = plan_.sizing.end_page;
    if (end == before.sizing.end_page &&
        plan_.sizing.capacity == before.sizing.capacity) {
      return absl::OkStatus();
    }
    budget_ = Budget(core(), plan_);
    pages_ = core().CountPages(plan_.settings.geometry.first_page, end);
    // A snapshot may hold more than its limit.
    if (first_limit_ == 0) {
      first_limit_ =
          std::max(plan_.limits.memory_limit, budget_.MemoryWith(pages_));
    }
    return absl::OkStatus();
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

  absl::Status ReserveUpTo(PageId end) {
    // A hopeless resize must not fill the disk before it fails.
    const uint64_t reserved = budget_.MemoryWith(pages_ + 1);
    if (file_.is_open() && limit_ > reserved) {
      SLABCACHE_RETURN_IF_ERROR(file_.CheckFreeSpace(limit_ - reserved));
    }
    return Reserve(file_, connection_.image(),
                   SpaceOfPages(core(), plan_.sizing.end_page, end));
  }

  absl::StatusOr<bool> ShrinkTowards(uint32_t pages) {
    if (pages < kFewestPages) {
      return RefuseLimitBelow(budget_.MemoryWith(kFewestPages), limit_);
    }
    const PageId before = plan_.sizing.end_page;
    SLABCACHE_RETURN_IF_ERROR(
        StopWritersAndRun(core(), *open_lock_, [&](ExclusiveSession& session) {
          stop_at_us_ = MonotonicMicroseconds() + kStepMicroseconds;
          GatherRoom(session);
          core().policy.PlanToShrink(pages);
          if (ShouldRemoveItems(pages)) return RemoveItems(session, pages);
          return MergeOnePage(session) ? absl::OkStatus()
                                       : WithdrawPages(session, pages);
        }));
    const bool is_done = pages_ == pages;
    // The last step also frees the huge pages that earlier ones only divided.
    ReleasePagesUpTo(is_done ? plan_.settings.geometry.page_count : before);
    return is_done;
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
    return absl::ResourceExhaustedError(
        absl::StrCat("the items would not fit in ", limit_,
                     " bytes (-m), and -M forbids eviction"));
  }

  absl::Status TakePagesBack(uint32_t count) {
    const absl::Cleanup release = [this] { ReleaseUnusablePages(); };
    if (count == 0 && limit_ == plan_.limits.memory_limit)
      return absl::OkStatus();
    PageId end = plan_.sizing.end_page;
    for (; count > 0; ++end) count -= core().slabs.IsGap(end) ? 0 : 1;
    if (end > plan_.sizing.end_page)
      SLABCACHE_RETURN_IF_ERROR(ReserveUpTo(end));
    return StopWritersAndRun(core(), *open_lock_,
                             [&](ExclusiveSession& session) {
                               core().slabs.SetEnd(session, end);
                               return Commit(session);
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
  uint64_t limit_;
  uint64_t first_limit_ = 0;
  bool is_undoing_ = false;
  uint64_t bytes_removed_ = 0;

  // As of the present step.
  const Participant::OpenLock* open_lock_ = nullptr;
  Plan plan_ = {};
  Budget budget_;
  uint32_t pages_ = 0;  // The usable ones.
  int64_t stop_at_us_ = 0;
};

}  // namespace

absl::Status Resize(Connection& connection, uint64_t limit,
                    const Participant::OpenLock* open_lock) {
  SLABCACHE_RETURN_IF_ERROR(CheckLimit(limit));
  const NoCancellation no_cancellation;
  Resizer resizer(connection, open_lock, limit);
  absl::Status status = resizer.Run();
  if (!status.ok()) resizer.Undo();
  return status;
}

}  // namespace slabcache::internal
