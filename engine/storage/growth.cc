#include "engine/storage/growth.h"

#include <algorithm>
#include <cstring>
#include <memory>
#include <optional>
#include <utility>

#include "engine/operations/transaction.h"
#include "engine/status_macros.h"
#include "engine/storage/plan.h"
#include "engine/storage/space.h"
#include "engine/storage/stored_cache.h"
#include "platform/system_error.h"
#include "sync/racy.h"

namespace slabcache::internal {
namespace {

// Maps and reserves what the larger plan adds. Nothing uses it yet.
absl::StatusOr<std::unique_ptr<Image>> Extend(const Image& image,
                                              const Plan& present,
                                              const Plan& larger) {
  const Core& core = image.core;
  const File& file = core.participant.file();
  if (file.is_open())
    SLABCACHE_RETURN_IF_ERROR(file.Resize(larger.file_size()));
  SLABCACHE_ASSIGN_OR_RETURN(
      Mapping mapping, file.is_open() ? image.MapLonger(larger)
                                      : Mapping::Private(larger.mapped_size()));
  auto next = std::make_unique<Image>(std::move(mapping), larger,
                                      core.participant, core.clock.source());
  const PageId first = FirstPageAfter(present);
  const PageId end_page = larger.sizing.end_page;
  const uint64_t page_size = present.settings.geometry.page_size;
  const uint64_t start = larger.regions.page_records.offset;
  SLABCACHE_RETURN_IF_ERROR(
      Reserve(file, *next,
              {{{first * page_size, (end_page - first) * page_size},
                {start, next->core.MarksOfPages(0, end_page).end() - start}}}));
  if (core.tap.has_listeners())
    SLABCACHE_RETURN_IF_ERROR(ReserveEventRing(next->core));
  MarkGaps(core, present, next->core);
  // After a power loss, the header on disk must not name what is not there.
  const Region& records = larger.regions.page_records;
  if (!SyncRange(next->core.At(records), records.size))
    return SystemError("write the file to disk");
  // Writers must not wait for the page faults of filling the tables.
  const uint64_t tables = larger.regions.runtime.offset;
  const uint64_t end = next->core.MarksOfPages(0, core.slabs.untouched()).end();
  std::memset(next->core.At({tables}), 0, end - tables);
  return next;
}

// Requires that the writers of both views are stopped.
absl::Status MoveTables(const WritersStopped& stopped, Image& from, Image& to,
                        const Plan& larger) {
  Core& core = from.core;
  Core& next = to.core;
  const RacyReads racy;
  auto copy = [&](const Region& source, const Region& destination) {
    std::memcpy(next.At(destination), core.At(source), source.size);
  };
  // Readers carry on during the largest part.
  copy(core.MarksOfPages(0, core.slabs.untouched()), next.MarksOfPages(0, 0));
  copy(core.regions.page_records, next.regions.page_records);
  core.index.SetBroken(true);
  RuntimeLayout::CopyAllButMarks(core.At(core.regions.runtime), core.settings,
                                 next.At(next.regions.runtime), next.settings,
                                 next.classes());
  if (next.tap.has_listeners()) next.tap.ring().CopyEventsOf(core.tap.ring());
  next.index.SetBroken(false);
  next.thread_rows.FreeAll();
  next.slabs.SetEnd(stopped, larger.sizing.end_page);
  if (core.participant.is_private()) to.mapping.TakeContentsOf(from.mapping);
  absl::Status status = WritePlan(stopped, next, larger);
  status.ok() ? core.index.Retire() : core.index.SetBroken(false);
  return status;
}

}  // namespace

void MarkGaps(const Core& source, const Plan& plan, Core& target) {
  const Geometry& geometry = plan.settings.geometry;
  const PageId end =
      std::min(FirstPageAfter(plan), target.settings.geometry.page_count);
  for (PageId page = geometry.first_page; page < end; ++page) {
    if (page >= geometry.page_count || source.slabs.IsGap(page)) {
      target.slabs.MarkGap(page);
    }
  }
}

absl::Status MoveToLargerPlan(Connection& connection, const Plan& present,
                              const Plan& larger) {
  SLABCACHE_ASSIGN_OR_RETURN(std::unique_ptr<Image> image,
                             Extend(connection.image(), present, larger));
  Core& core = connection.core();
  Core& next = image->core;
  {
    // Private memory moves, which a fork must not find half done.
    std::optional<ProcessLock> process_lock;
    if (core.participant.is_private()) process_lock.emplace();
    const AllSlotsLock next_slots(next.writer_slots);
    next.expiry.SetAll(next_slots, kNever);
    SLABCACHE_RETURN_IF_ERROR(
        StopWritersAndRun(core, [&](ExclusiveSession& session) {
          return MoveTables(session, connection.image(), *image, larger);
        }));
    if (!process_lock) process_lock.emplace();
    image = connection.Switch(*process_lock, std::move(image));
  }
  const Region old = present.regions.runtime;
  const uint64_t kept = core.runtime_layout.kept_size;
  Release(core.participant.file(), connection.image(),
          {{{old.offset + kept, old.size - kept}, present.event_ring()}});
  Retirable::Retire(std::move(image));
  return absl::OkStatus();
}

}  // namespace slabcache::internal
