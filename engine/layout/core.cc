#include "engine/layout/core.h"

#include <algorithm>
#include <bit>

namespace slabcache::internal {
namespace {

// More writer slots let more threads write at once, and cost about 10 KiB each.
uint32_t WriterSlotCount(const Settings& settings) {
  return std::clamp<uint64_t>(std::bit_floor(settings.size() / (4 * kMiB)), 4,
                              64);
}

Policy::Kind PolicyKind(Eviction eviction) {
  if (eviction == Eviction::kSegmented) return Policy::Kind::kSegmented;
  return eviction == Eviction::kLru ? Policy::Kind::kExact
                                    : Policy::Kind::kNone;
}

Journal* TakeJournal(Carver& carver, Eviction eviction, uint32_t image_size) {
  if (eviction != Eviction::kNone) return nullptr;
  return carver.Take<Journal>(1 + image_size / sizeof(Journal));
}

}  // namespace

Core::Core(char* base, const Settings& settings,
           std::span<const uint32_t> chunk_sizes, Backing backing,
           const ClockSource& clock_source)
    : settings(settings),
      carver(base),
      header(carver.Take<Header>()),
      stored_chunk_sizes(carver.Take<uint32_t>(chunk_sizes.size())),
      page_records(carver.Take<PageRecord>(settings.geometry.page_count)),
      journal(TakeJournal(carver, settings.eviction, chunk_sizes.back())),
      runtime_offset(carver.size()),
      slabs(carver, settings.geometry, page_records, chunk_sizes),
      items(slabs, settings,
            Policy::ChunkPrefix(PolicyKind(settings.eviction))),
      index(carver, slabs, items),
      clock(carver, header, clock_source),
      read_counters(carver, WriterSlotCount(settings), classes()),
      writer_slots(carver, WriterSlotCount(settings), classes(), index,
                   backing == Backing::kFile),
      expiry(carver, settings.geometry),
      journal_lock(carver.Take<LockWord>()),
      page_move(carver.Take<PageMove>()),
      demands(carver.Take<Demand>(classes().table_size())),
      policy(carver, slabs, marks, PolicyKind(settings.eviction)),
      marks_offset(carver.size()),
      marks(carver, slabs, policy.evicts()) {}

}  // namespace slabcache::internal
