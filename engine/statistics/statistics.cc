#include "engine/statistics/statistics.h"

#include <algorithm>
#include <atomic>

#include "engine/layout/item_state.h"
#include "engine/layout/tally.h"
#include "engine/recovery/scan.h"
#include "platform/clock.h"
#include "platform/process.h"
#include "slabcache/options.h"
#include "sync/racy.h"

namespace slabcache::internal {
namespace {

// A delayed flush that has come due is carried out by the next writer. Until
// then the counters still hold the items that it has dropped.
Tally TallyAt(const Core& core, Time now) {
  // Asked first, or a flush that ends in between would leave stale counts.
  const bool is_flushed = core.IsFlushDue(now);
  Tally tally = AddUp(core);
  if (is_flushed) {
    for (ClassTally& sum : tally.classes) sum.items = sum.bytes = 0;
    tally.total.items = tally.total.bytes = 0;
  }
  return tally;
}

uint64_t IndexBytes(const Core& core, const Tally& tally) {
  const uint64_t pages = tally.classes[core.classes().overflow_class()].pages +
                         tally.classes[core.classes().index_page_class()].pages;
  return pages * core.settings.geometry.page_size;
}

slabcache_class_statistics DescribeClass(const SizeClasses::Class& size_class,
                                         const ClassTally& sum) {
  const uint64_t chunks = sum.pages * size_class.chunks_per_page;
  return {
      .size = sizeof(slabcache_class_statistics),
      .chunk_size = size_class.chunk_size,
      .chunks_per_page = size_class.chunks_per_page,
      .total_pages = sum.pages,
      .total_chunks = chunks,
      .used_chunks = sum.used_chunks,
      .free_chunks = chunks - sum.used_chunks,
      .get_hits = sum.get_hits,
      .cmd_set = sum.counters[ClassCounter::kStore],
      .delete_hits = sum.counters[ClassCounter::kDeleteHit],
      .incr_hits = sum.counters[ClassCounter::kIncrementHit],
      .decr_hits = sum.counters[ClassCounter::kDecrementHit],
      .cas_hits = sum.counters[ClassCounter::kCasHit],
      .cas_badval = sum.counters[ClassCounter::kCasMismatch],
      .touch_hits = sum.counters[ClassCounter::kTouchHit],
      .number = sum.items,
      .mem_requested = sum.bytes,
      .evicted = sum.counters[ClassCounter::kEviction],
      .evicted_nonzero = sum.counters[ClassCounter::kEvictionWithTtl],
      .outofmemory = sum.counters[ClassCounter::kOutOfMemory],
      .reclaimed = sum.counters[ClassCounter::kReclaim],
  };
}

}  // namespace

slabcache_statistics GeneralStatistics(const Core& core) {
  const Time now = core.clock.Now();
  const Tally tally = TallyAt(core, now);
  const Counts<Counter>& counters = tally.counters;
  const Counts<ClassCounter>& total = tally.total.counters;
  return {
      .size = sizeof(slabcache_statistics),
      .pid = static_cast<uint64_t>(ProcessId()),
      .uptime = now / 1000,
      .time = static_cast<uint64_t>(UnixMilliseconds() / 1000),
      .pointer_size = 8 * sizeof(void*),
      .cmd_get = tally.total.get_hits + tally.get_misses,
      .cmd_set = counters[Counter::kSetCommand],
      .cmd_flush = counters[Counter::kFlushCommand],
      .cmd_touch =
          total[ClassCounter::kTouchHit] + counters[Counter::kTouchMiss],
      .get_hits = tally.total.get_hits,
      .get_misses = tally.get_misses,
      .get_expired = counters[Counter::kGetExpired],
      .get_flushed = counters[Counter::kGetFlushed],
      .delete_misses = counters[Counter::kDeleteMiss],
      .delete_hits = total[ClassCounter::kDeleteHit],
      .incr_misses = counters[Counter::kIncrementMiss],
      .incr_hits = total[ClassCounter::kIncrementHit],
      .decr_misses = counters[Counter::kDecrementMiss],
      .decr_hits = total[ClassCounter::kDecrementHit],
      .cas_misses = counters[Counter::kCasMiss],
      .cas_hits = total[ClassCounter::kCasHit],
      .cas_badval = total[ClassCounter::kCasMismatch],
      .touch_hits = total[ClassCounter::kTouchHit],
      .touch_misses = counters[Counter::kTouchMiss],
      .store_too_large = counters[Counter::kTooLarge],
      .store_no_memory = total[ClassCounter::kOutOfMemory],
      .limit_maxbytes = core.memory_limit(),
      .hash_buckets = tally.buckets,
      .hash_bytes = IndexBytes(core, tally),
      .slab_reassign_rescues = counters[Counter::kChunkMoved],
      .slabs_moved = counters[Counter::kPageMoved],
      .slab_global_page_pool = tally.free_pages,
      .bytes = tally.total.bytes,
      .curr_items = tally.total.items,
      .total_items = total[ClassCounter::kStore],
      .evictions = total[ClassCounter::kEviction],
      .reclaimed = total[ClassCounter::kReclaim],
      .recoveries = tally.recoveries,
      .eviction_age_ms = tally.eviction_age_ms,
      .gat_hits = counters[Counter::kGetAndTouchHit],
      .gat_misses = counters[Counter::kGetAndTouchMiss],
  };
}

std::vector<slabcache_class_statistics> ClassStatistics(const Core& core) {
  const Tally tally = TallyAt(core, core.clock.Now());
  std::vector<slabcache_class_statistics> classes;
  for (ClassId id = 1; id <= core.classes().count(); ++id) {
    classes.push_back(DescribeClass(core.classes()[id], tally.classes[id]));
  }
  return classes;
}

slabcache_settings CacheSettings(const Core& core) {
  const Settings& settings = core.settings;
  return {
      .size = sizeof(slabcache_settings),
      .memory_limit = core.memory_limit(),
      .growth_factor = settings.growth_factor,
      .min_chunk_size = settings.min_chunk_size,
      .page_size = settings.geometry.page_size,
      .max_value_size = core.max_value_size(),
      .eviction = ToCEviction(settings.eviction),
      .class_count = core.classes().count(),
      .smallest_chunk_size = core.classes()[1].chunk_size,
      .largest_chunk_size = core.classes().largest(),
  };
}

metrics::Metrics CollectMetrics(const Core& core) {
  const Tally tally = TallyAt(core, core.clock.Now());
  auto describe = [](const ClassTally& sum) {
    return metrics::Figures{
        .items = sum.items,
        .bytes = sum.bytes,
        .hits = sum.get_hits,
        .stores = sum.counters[ClassCounter::kStore],
        .evictions = sum.counters[ClassCounter::kEviction],
        .reclaimed = sum.counters[ClassCounter::kReclaim],
        .refusals = sum.counters[ClassCounter::kOutOfMemory]};
  };
  metrics::Metrics all = {.file = core.participant.path(),
                          .condition = "live",
                          .eviction = EvictionName(core.settings.eviction),
                          .memory_limit = core.memory_limit(),
                          .misses = tally.get_misses,
                          .eviction_age_ms = tally.eviction_age_ms,
                          .total = describe(tally.total)};
  for (ClassId id = 1; id <= core.classes().count(); ++id) {
    const SizeClasses::Class& size_class = core.classes()[id];
    const ClassTally& sum = tally.classes[id];
    metrics::Figures figures = describe(sum);
    figures.pages = sum.pages;
    figures.used_chunks = sum.used_chunks;
    figures.free_chunks =
        sum.pages * size_class.chunks_per_page - sum.used_chunks;
    if (figures == metrics::Figures{}) continue;
    all.classes.push_back({id, size_class.chunk_size, figures});
    all.total.pages += figures.pages;
    all.total.used_chunks += figures.used_chunks;
    all.total.free_chunks += figures.free_chunks;
  }
  return all;
}

absl::btree_map<uint64_t, uint64_t> CountItemSizes(const Core& core) {
  constexpr uint64_t kStep = 32;
  absl::btree_map<uint64_t, uint64_t> counts;
  const Time now = core.clock.Now();
  if (core.IsFlushDue(now)) return counts;
  const RacyReads racy;
  ScanChunks(core, [&](Chunk chunk, const Item& item, ClassId id) {
    if (!IsLive(item.kind()) || IsReclaimable(core, item, now)) {
      return;
    }
    // If a writer is reusing the chunk or its page, the size may be any bytes.
    // So the item is checked after the size is read. Freeing changes both words
    // of its header, which may have been read on either side of that.
    const uint64_t size = item.footprint();
    std::atomic_thread_fence(std::memory_order_acquire);
    if (FindItemFault(core, item, id) == nullptr &&
        core.items.At(chunk) == item) {
      ++counts[RoundUp(size, kStep)];
    }
  });
  return counts;
}

}  // namespace slabcache::internal
