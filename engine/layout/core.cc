#include "engine/layout/core.h"

namespace slabcache::internal {

Core::Core(char* base, Header* header, const Plan& plan,
           Participant& participant, const ClockSource& clock_source)
    : Core(base, header, plan,
           SizeClasses(plan.settings.geometry.page_size, plan.chunk_sizes),
           participant, clock_source) {}

Core::Core(char* base, Header* header, const Plan& plan,
           const SizeClasses& classes, Participant& participant,
           const ClockSource& clock_source)
    : base_(base),
      header_(header),
      runtime_(RuntimeLayout::Locate(base + plan.regions.runtime.offset,
                                     plan.settings, classes)),
      read_counters_(runtime_.read_counters, classes),
      settings(plan.settings),
      regions(plan.regions),
      event_ring(plan.event_ring()),
      runtime_layout(settings, classes),
      participant(participant),
      slabs(base, settings.geometry,
            reinterpret_cast<PageRecord*>(At(regions.page_records)), classes,
            runtime_.slabs),
      items(slabs, settings,
            Policy::ChunkPrefix(PolicyKind(settings.eviction))),
      journal(regions.journal.size != 0 ? At(regions.journal) : nullptr,
              runtime_.journal_lock),
      item_sum(
          header, runtime_.item_sum_lock,
          settings.eviction == Eviction::kNone && participant.is_on_disk()),
      index(runtime_.index, slabs, items),
      clock(runtime_.latest_time, header, clock_source),
      expiry(runtime_.expiry, settings),
      tag_hints(runtime_.tag_hints, settings),
      thread_rows(runtime_.row_owners, ThreadRowCount(settings), participant),
      policy(PolicyKind(settings.eviction), runtime_.policy, slabs,
             thread_rows),
      recovery_log(runtime_.recovery_log, index),
      writer_slots(runtime_.writer_slots, WriterSlotCount(settings), classes,
                   participant, recovery_log),
      eviction_ages(runtime_.eviction_ages),
      tap(runtime_.tap, {At(event_ring), event_ring.size}, settings.hash_seed,
          clock, participant) {}

std::vector<Region> Core::RegionsOfPages(PageId first, PageId end) const {
  const uint64_t page_size = settings.geometry.page_size;
  std::vector<Region> runs;
  for (PageId page = first; page < end; ++page) {
    if (slabs.IsGap(page)) continue;
    if (runs.empty() || runs.back().end() != page * page_size) {
      runs.push_back({page * page_size, 0});
    }
    runs.back().size += page_size;
  }
  return runs;
}

uint32_t Core::CountPages(PageId first, PageId end) const {
  uint32_t count = 0;
  for (PageId page = first; page < end; ++page)
    count += slabs.IsGap(page) ? 0 : 1;
  return count;
}

Region Core::MarksOfPages(PageId first, PageId end) const {
  const uint64_t per_page = policy.mark_bytes_per_page();
  return {
      regions.runtime.offset + runtime_layout.marks_offset + first * per_page,
      (end - first) * per_page};
}

}  // namespace slabcache::internal
