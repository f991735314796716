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
      settings(plan.settings),
      regions(plan.regions),
      runtime_layout(settings, classes),
      participant(participant),
      slabs(base, settings.geometry,
            reinterpret_cast<PageRecord*>(At(regions.page_records)), classes,
            runtime_.slabs),
      items(slabs, settings,
            Policy::ChunkPrefix(PolicyKind(settings.eviction))),
      journal(regions.journal.size != 0 ? At(regions.journal) : nullptr,
              runtime_.journal_lock),
      index(runtime_.index, slabs, items),
      clock(runtime_.latest_time, header, clock_source),
      expiry(runtime_.expiry, settings),
      policy(PolicyKind(settings.eviction), runtime_.policy, slabs),
      recovery_log(runtime_.recovery_log, index),
      writer_slots(runtime_.writer_slots, WriterSlotCount(settings), classes,
                   participant, recovery_log),
      read_counters(runtime_.read_counters, WriterSlotCount(settings), classes,
                    participant) {}

}  // namespace slabcache::internal
