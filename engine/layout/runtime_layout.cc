#include "engine/layout/runtime_layout.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <string_view>
#include <type_traits>
#include <vector>

#include "platform/bits.h"
#include "platform/variant.h"
#include "xxhash.h"

namespace slabcache::internal {
namespace {

// The signature follows the name, type size and length of every region by
// itself. Raise this for a change that it cannot see: to the order or meaning
// of fields, or to what lies in the pages. tests/sharing/signature_test.cc
// fails if the bytes of a cache change while its signature does not.
constexpr uint64_t kRevision = 4;

// Two empty regions that mark places.
constexpr std::string_view kEndOfKept = "end of what is kept after a move";
constexpr std::string_view kStartOfMarks = "start of the marks";

// Calls region(name, pointer, count) for each region, in the order of their
// addresses. Each starts on a cache line of its own.
template <typename Visit>
void ForEachRegion(RuntimeRegions& at, const Settings& settings,
                   const SizeClasses& size_classes, Visit region) {
  const size_t pages = settings.geometry.page_count;
  const size_t classes = size_classes.table_size();
  const size_t slots = WriterSlotCount(settings);
  const size_t rows = ThreadRowCount(settings);
  const size_t counters = rows * ReadCounters::RowSize(size_classes);
  const size_t if_segmented = settings.eviction == Eviction::kSegmented;
  const size_t if_lru = settings.eviction == Eviction::kLru;
  const size_t if_evicting = if_segmented + if_lru;
  char* nothing = nullptr;

  region("index state", at.index.state, 1);
  region("latest time", at.latest_time, 1);
  region("recovery log", at.recovery_log, 1);
  region("stopper", at.writer_slots.stopper, 1);
  region("writer slots", at.writer_slots.slots, slots);
  region("tap", at.tap, 1);
  region("index directory", at.index.directory, pages);
  region("page classes", at.slabs.page_classes, pages);

  region(kEndOfKept, nothing, 0);
  region("index resize lock", at.index.resize_lock, 1);
  region("draining page", at.slabs.draining, 1);
  region("usable pages", at.slabs.usable, 1);
  region("page pool", at.slabs.pool, 1);
  region("classes", at.slabs.classes, classes);
  region("pages", at.slabs.pages, pages);
  region("page links", at.slabs.links, pages);

  region("journal lock", at.journal_lock, 1);
  region("item sum lock", at.item_sum_lock, 1);
  region("rebalancer", at.rebalancer, 1);
  region("chunk caches", at.writer_slots.chunk_caches, slots * classes);

  region("row owners", at.row_owners, rows);
  region("owned counters", at.read_counters.owned_rows, counters);
  region("shared counters", at.read_counters.shared_rows, counters);
  region("baseline", at.baseline, 1);
  region("class baselines", at.class_baselines, classes);
  region("eviction ages", at.eviction_ages, 1);

  region("expiry hints", at.expiry.of_page, pages);
  region("earliest expiry", at.expiry.earliest, 1);
  region("expiry sweep", at.expiry.sweep, 1);
  region("tags of pages", at.tag_hints.of_page, pages);
  region("tag hints", at.tag_hints.state, 1);

  Segmented::Regions& segmented = at.policy.segmented;
  region("allocation clock", at.policy.clock, 1);
  region("comparison", at.policy.comparison, 1);
  region("active classes", at.policy.active_classes, 1);
  region("tuning", segmented.tuning.state, if_segmented);
  region("class tuning", segmented.tuning.classes, if_segmented * classes);
  segmented.tuning.row_count = slots;
  region("ghost counters", segmented.tuning.rows,
         if_segmented * slots * Tuning::RowSize(size_classes));
  region("clock hands", segmented.hands, if_segmented * classes);
  region("hand visits", segmented.pages, if_segmented * pages);
  region("hand queues", segmented.links, if_segmented * pages);
  region("lru lists", at.policy.lru.lists, if_lru * classes);
  region("lru open queue", at.policy.lru.queues.state, if_lru);
  region("lru queues", at.policy.lru.queues.queues,
         if_lru * rows * UseQueues::kQueuesPerRow);
  region("lru pages capped", at.policy.lru.pages_capped, if_lru);
  // Last, so that those of unused pages can be left out.
  region(kStartOfMarks, nothing, 0);
  region("marks", at.policy.marks,
         if_evicting * pages * Marks::BytesPerPage(size_classes));
}

template <typename T>
uint64_t SizeOfRegion(size_t count) {
  static_assert(std::is_trivially_copyable_v<T> && alignof(T) <= kCacheLine);
  return RoundUp(count * sizeof(T), kCacheLine);
}

// A power of two: `per_processor` for each processor, but at most one for every
// `bytes_each` of the cache. A large cache has more, for hosts that run more
// threads than they have processors.
uint32_t CountForThreads(const Settings& settings, uint64_t per_processor,
                         uint64_t bytes_each) {
  auto one_in = [&](uint64_t bytes) {
    return std::bit_floor(settings.size() / bytes);
  };
  const uint64_t for_memory = std::clamp<uint64_t>(one_in(4 * kMiB), 4, 64);
  const uint64_t for_processors =
      std::min<uint64_t>({std::bit_ceil(per_processor * settings.processors),
                          one_in(bytes_each), 256});
  return std::max(for_memory, for_processors);
}

}  // namespace

RuntimeLayout::RuntimeLayout(const Settings& settings,
                             const SizeClasses& classes)
    : signature(kRevision + kVariant.signature) {
  RuntimeRegions regions;
  ForEachRegion(regions, settings, classes,
                [this]<typename T>(std::string_view name, T*&, size_t count) {
                  if (name == kEndOfKept) kept_size = size;
                  if (name == kStartOfMarks) marks_offset = size;
                  size += SizeOfRegion<T>(count);
                  const uint64_t numbers[] = {signature, sizeof(T), count};
                  signature = XXH3_64bits_withSeed(
                      name.data(), name.size(),
                      XXH3_64bits(numbers, sizeof numbers));
                });
  signature |= 1;
}

RuntimeLayout::RuntimeLayout(const Plan& plan)
    : RuntimeLayout(plan.settings, SizeClasses(plan.settings.geometry.page_size,
                                               plan.chunk_sizes)) {}

RuntimeRegions RuntimeLayout::Locate(char* start, const Settings& settings,
                                     const SizeClasses& classes) {
  RuntimeRegions regions;
  ForEachRegion(regions, settings, classes,
                [&start]<typename T>(std::string_view, T*& at, size_t count) {
                  at = reinterpret_cast<T*>(start);
                  start += SizeOfRegion<T>(count);
                });
  return regions;
}

void RuntimeLayout::CopyAllButMarks(const char* from, const Settings& smaller,
                                    char* to, const Settings& larger,
                                    const SizeClasses& classes) {
  RuntimeRegions regions;
  std::vector<char*> destinations;
  ForEachRegion(regions, larger, classes,
                [&]<typename T>(std::string_view, T*&, size_t count) {
                  destinations.push_back(to);
                  to += SizeOfRegion<T>(count);
                });
  auto next = destinations.begin();
  bool is_at_marks = false;
  ForEachRegion(regions, smaller, classes,
                [&]<typename T>(std::string_view name, T*&, size_t count) {
                  is_at_marks |= name == kStartOfMarks;
                  if (!is_at_marks)
                    std::memcpy(*next++, from, count * sizeof(T));
                  from += SizeOfRegion<T>(count);
                });
}

uint32_t WriterSlotCount(const Settings& settings) {
  return CountForThreads(settings, /*per_processor=*/1, 512 * kKiB);
}

uint32_t ThreadRowCount(const Settings& settings) {
  return CountForThreads(settings, /*per_processor=*/2, 128 * kKiB);
}

Policy::Kind PolicyKind(Eviction eviction) {
  if (eviction == Eviction::kSegmented) return Policy::Kind::kSegmented;
  return eviction == Eviction::kLru ? Policy::Kind::kLru : Policy::Kind::kNone;
}

}  // namespace slabcache::internal
