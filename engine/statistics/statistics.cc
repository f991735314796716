#include "engine/statistics/statistics.h"

#include <unistd.h>

#include <utility>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "engine/error.h"
#include "engine/layout/tally.h"
#include "engine/operations/listing.h"
#include "engine/operations/transaction.h"

namespace slabcache::internal {
namespace {

using Rows = std::vector<std::pair<std::string_view, uint64_t>>;

void Append(std::string& text, std::string_view prefix, const Rows& rows) {
  for (const auto& [name, value] : rows) {
    absl::StrAppend(&text, prefix, name, " ", value, "\n");
  }
}

slabcache_status TakeTally(Core& core, Tally& tally) {
  return Transact(core, Scope::kExclusive, core.clock.Now(), [&](Session&) {
    tally = AddUp(core);
    return Attempt(SLABCACHE_OK);
  });
}

uint64_t IndexBytes(const Core& core, const Tally& tally) {
  const uint64_t pages = tally.classes[core.classes().line_class()].pages +
                         tally.classes[core.classes().page_class()].pages;
  return pages * core.settings.geometry.page_size;
}

Rows General(const Core& core, const Tally& tally) {
  const Counts<Event>& events = tally.events;
  const Counts<ClassEvent>& total = tally.total.events;
  return {
      {"pid", getpid()},
      {"uptime", core.clock.Now() / 1000},
      {"time", UnixMilliseconds() / 1000},
      {"pointer_size", 8 * sizeof(void*)},
      {"cmd_get", tally.total.get_hits + tally.get_misses},
      {"cmd_set", events[Event::kSetCommand]},
      {"cmd_flush", events[Event::kFlushCommand]},
      {"cmd_touch", total[ClassEvent::kTouchHit] + events[Event::kTouchMiss]},
      {"get_hits", tally.total.get_hits},
      {"get_misses", tally.get_misses},
      {"get_expired", events[Event::kGetExpired]},
      {"get_flushed", events[Event::kGetFlushed]},
      {"delete_misses", events[Event::kDeleteMiss]},
      {"delete_hits", total[ClassEvent::kDeleteHit]},
      {"incr_misses", events[Event::kIncrementMiss]},
      {"incr_hits", total[ClassEvent::kIncrementHit]},
      {"decr_misses", events[Event::kDecrementMiss]},
      {"decr_hits", total[ClassEvent::kDecrementHit]},
      {"cas_misses", events[Event::kCasMiss]},
      {"cas_hits", total[ClassEvent::kCasHit]},
      {"cas_badval", total[ClassEvent::kCasMismatch]},
      {"touch_hits", total[ClassEvent::kTouchHit]},
      {"touch_misses", events[Event::kTouchMiss]},
      {"store_too_large", events[Event::kTooLarge]},
      {"store_no_memory", total[ClassEvent::kOutOfMemory]},
      {"limit_maxbytes", core.settings.memory_limit},
      {"hash_buckets", tally.buckets},
      {"hash_bytes", IndexBytes(core, tally)},
      {"slab_reassign_rescues", events[Event::kChunkMoved]},
      {"slabs_moved", events[Event::kPageMoved]},
      {"slab_global_page_pool", tally.free_pages},
      {"bytes", tally.total.bytes},
      {"curr_items", tally.total.items},
      {"total_items", total[ClassEvent::kStore]},
      {"evictions", total[ClassEvent::kEviction]},
      {"reclaimed", total[ClassEvent::kReclaim]},
      {"recoveries", tally.recoveries},
  };
}

void WriteItems(const Core& core, const Tally& tally, std::string& text) {
  for (ClassId id = 1; id <= core.classes().count(); ++id) {
    const ClassTally& sum = tally.classes[id];
    if (sum.items == 0) continue;
    Append(text, absl::StrCat("items:", id, ":"),
           {{"number", sum.items},
            {"mem_requested", sum.bytes},
            {"evicted", sum.events[ClassEvent::kEviction]},
            {"evicted_nonzero", sum.events[ClassEvent::kEvictionWithTtl]},
            {"outofmemory", sum.events[ClassEvent::kOutOfMemory]},
            {"reclaimed", sum.events[ClassEvent::kReclaim]}});
  }
}

void WriteSlabs(const Core& core, const Tally& tally, std::string& text) {
  uint64_t active = 0;
  for (ClassId id = 1; id <= core.classes().count(); ++id) {
    const ClassTally& sum = tally.classes[id];
    if (sum.pages == 0) continue;
    ++active;
    const SizeClasses::Class& size = core.classes()[id];
    const uint64_t chunks = sum.pages * size.chunks_per_page;
    Append(text, absl::StrCat(id, ":"),
           {{"chunk_size", size.chunk_size},
            {"chunks_per_page", size.chunks_per_page},
            {"total_pages", sum.pages},
            {"total_chunks", chunks},
            {"used_chunks", sum.used_chunks},
            {"free_chunks", chunks - sum.used_chunks},
            {"get_hits", sum.get_hits},
            {"cmd_set", sum.events[ClassEvent::kStore]},
            {"delete_hits", sum.events[ClassEvent::kDeleteHit]},
            {"incr_hits", sum.events[ClassEvent::kIncrementHit]},
            {"decr_hits", sum.events[ClassEvent::kDecrementHit]},
            {"cas_hits", sum.events[ClassEvent::kCasHit]},
            {"cas_badval", sum.events[ClassEvent::kCasMismatch]},
            {"touch_hits", sum.events[ClassEvent::kTouchHit]}});
  }
  Append(text, "",
         {{"active_slabs", active},
          {"total_malloced",
           tally.total.pages * core.settings.geometry.page_size}});
}

// Counted on request, so that writes pay nothing for it.
slabcache_status WriteSizes(Core& core, std::string& text) {
  constexpr uint64_t kStep = 32;
  absl::btree_map<uint64_t, uint64_t> counts;
  const slabcache_status status =
      Listing(core, "", Listing::Contents::kKeys)
          .ForEach([&counts](const Listed& listed) {
            ++counts[RoundUp(listed.footprint, kStep)];
          });
  for (const auto& [size, count] : counts) {
    absl::StrAppend(&text, size, " ", count, "\n");
  }
  return status;
}

void WriteSettings(const Core& core, std::string& text) {
  const Settings& settings = core.settings;
  absl::StrAppend(&text, "maxbytes ", settings.memory_limit, "\nevictions ",
                  core.policy.evicts() ? "on" : "off", "\neviction_policy ",
                  EvictionName(settings.eviction), "\ngrowth_factor ",
                  settings.growth_factor, "\ncas_enabled yes\n");
  Append(text, "",
         {{"chunk_size", core.classes()[1].chunk_size},
          {"item_size_max", settings.max_value_size},
          {"slab_chunk_max", core.classes().largest()},
          {"page_size", settings.geometry.page_size}});
}

slabcache_status Unknown(std::string_view name, std::string_view expected) {
  constexpr size_t kLongestShown = 64;
  return Fail(SLABCACHE_INVALID_ARGUMENT,
              absl::StrCat("'", absl::CHexEscape(name.substr(0, kLongestShown)),
                           "' is not ", expected));
}

}  // namespace

slabcache_status WriteStatistics(Core& core, std::string_view group,
                                 std::string& text) {
  if (group == "sizes") return WriteSizes(core, text);
  if (group == "settings") {
    WriteSettings(core, text);
    return SLABCACHE_OK;
  }
  if (!group.empty() && group != "items" && group != "slabs") {
    return Unknown(group, "items, slabs, sizes or settings");
  }
  Tally tally;
  const slabcache_status status = TakeTally(core, tally);
  if (status != SLABCACHE_OK) return status;
  if (group == "items") {
    WriteItems(core, tally, text);
  } else if (group == "slabs") {
    WriteSlabs(core, tally, text);
  } else {
    Append(text, "", General(core, tally));
  }
  return SLABCACHE_OK;
}

slabcache_status GetStatistic(Core& core, std::string_view name,
                              uint64_t& value) {
  Tally tally;
  const slabcache_status status = TakeTally(core, tally);
  if (status != SLABCACHE_OK) return status;
  for (const auto& row : General(core, tally)) {
    if (row.first != name) continue;
    value = row.second;
    return SLABCACHE_OK;
  }
  return Unknown(name, "the name of a general statistic");
}

slabcache_status ResetStatistics(Core& core) {
  return Transact(core, Scope::kExclusive, core.clock.Now(), [&](Session&) {
    ResetTally(core);
    return Attempt(SLABCACHE_OK);
  });
}

}  // namespace slabcache::internal
