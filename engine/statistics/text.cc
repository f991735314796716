#include "engine/statistics/text.h"

#include <cstddef>
#include <iterator>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "engine/error.h"
#include "engine/statistics/statistics.h"
#include "slabcache/options.h"

namespace slabcache::internal {
namespace {

template <typename Struct>
struct Row {
  const char* name;
  uint64_t Struct::* field;
};

// A row is named after its field, so the text and the structs cannot disagree.
#define GENERAL_ROW(field) {#field, &slabcache_statistics::field}
#define CLASS_ROW(field) {#field, &slabcache_class_statistics::field}

constexpr Row<slabcache_statistics> kGeneralRows[] = {
    GENERAL_ROW(pid),
    GENERAL_ROW(uptime),
    GENERAL_ROW(time),
    GENERAL_ROW(pointer_size),
    GENERAL_ROW(cmd_get),
    GENERAL_ROW(cmd_set),
    GENERAL_ROW(cmd_flush),
    GENERAL_ROW(cmd_touch),
    GENERAL_ROW(get_hits),
    GENERAL_ROW(get_misses),
    GENERAL_ROW(get_expired),
    GENERAL_ROW(get_flushed),
    GENERAL_ROW(delete_misses),
    GENERAL_ROW(delete_hits),
    GENERAL_ROW(incr_misses),
    GENERAL_ROW(incr_hits),
    GENERAL_ROW(decr_misses),
    GENERAL_ROW(decr_hits),
    GENERAL_ROW(cas_misses),
    GENERAL_ROW(cas_hits),
    GENERAL_ROW(cas_badval),
    GENERAL_ROW(touch_hits),
    GENERAL_ROW(touch_misses),
    GENERAL_ROW(store_too_large),
    GENERAL_ROW(store_no_memory),
    GENERAL_ROW(limit_maxbytes),
    GENERAL_ROW(hash_buckets),
    GENERAL_ROW(hash_bytes),
    GENERAL_ROW(slab_reassign_rescues),
    GENERAL_ROW(slabs_moved),
    GENERAL_ROW(slab_global_page_pool),
    GENERAL_ROW(bytes),
    GENERAL_ROW(curr_items),
    GENERAL_ROW(total_items),
    GENERAL_ROW(evictions),
    GENERAL_ROW(reclaimed),
    GENERAL_ROW(recoveries),
    GENERAL_ROW(eviction_age_ms),
    GENERAL_ROW(gat_hits),
    GENERAL_ROW(gat_misses),
};

constexpr Row<slabcache_class_statistics> kSlabRows[] = {
    CLASS_ROW(chunk_size),   CLASS_ROW(chunks_per_page), CLASS_ROW(total_pages),
    CLASS_ROW(total_chunks), CLASS_ROW(used_chunks),     CLASS_ROW(free_chunks),
    CLASS_ROW(get_hits),     CLASS_ROW(cmd_set),         CLASS_ROW(delete_hits),
    CLASS_ROW(incr_hits),    CLASS_ROW(decr_hits),       CLASS_ROW(cas_hits),
    CLASS_ROW(cas_badval),   CLASS_ROW(touch_hits),
};

constexpr Row<slabcache_class_statistics> kItemRows[] = {
    CLASS_ROW(number),          CLASS_ROW(mem_requested), CLASS_ROW(evicted),
    CLASS_ROW(evicted_nonzero), CLASS_ROW(outofmemory),   CLASS_ROW(reclaimed),
};

#undef GENERAL_ROW
#undef CLASS_ROW

// Every field but `size` has a row.
static_assert(sizeof(slabcache_statistics) / sizeof(uint64_t) ==
              1 + std::size(kGeneralRows));
static_assert(sizeof(slabcache_class_statistics) / sizeof(uint64_t) ==
              1 + std::size(kSlabRows) + std::size(kItemRows));

void AppendLine(std::string& text, const absl::AlphaNum& name,
                const absl::AlphaNum& value) {
  absl::StrAppend(&text, name, " ", value, "\n");
}

template <typename Struct, size_t kCount>
void AppendRows(std::string& text, std::string_view prefix,
                const Row<Struct> (&rows)[kCount], const Struct& statistics) {
  for (const auto& [name, field] : rows) {
    text += prefix;
    AppendLine(text, name, statistics.*field);
  }
}

void WriteItems(const Core& core, std::string& text) {
  ClassId id = 0;
  for (const slabcache_class_statistics& statistics : ClassStatistics(core)) {
    ++id;
    if (statistics.number == 0) continue;
    AppendRows(text, absl::StrCat("items:", id, ":"), kItemRows, statistics);
  }
}

void WriteSlabs(const Core& core, std::string& text) {
  ClassId id = 0;
  uint64_t active_classes = 0;
  uint64_t pages = 0;
  for (const slabcache_class_statistics& statistics : ClassStatistics(core)) {
    ++id;
    if (statistics.total_pages == 0) continue;
    ++active_classes;
    pages += statistics.total_pages;
    AppendRows(text, absl::StrCat(id, ":"), kSlabRows, statistics);
  }
  AppendLine(text, "active_slabs", active_classes);
  AppendLine(text, "total_malloced", pages * CacheSettings(core).page_size);
}

void WriteSizes(const Core& core, std::string& text) {
  for (const auto& [size, count] : CountItemSizes(core)) {
    AppendLine(text, size, count);
  }
}

// The struct's fields are named after the options, and these after memcached's.
void WriteSettings(const Core& core, std::string& text) {
  const slabcache_settings settings = CacheSettings(core);
  const Eviction eviction = FromCEviction(settings.eviction);
  AppendLine(text, "maxbytes", settings.memory_limit);
  AppendLine(text, "evictions", eviction == Eviction::kNone ? "off" : "on");
  AppendLine(text, "eviction_policy", EvictionName(eviction));
  AppendLine(text, "growth_factor", settings.growth_factor);
  AppendLine(text, "cas_enabled", "yes");
  AppendLine(text, "chunk_size", settings.smallest_chunk_size);
  AppendLine(text, "item_size_max", settings.max_value_size);
  AppendLine(text, "slab_chunk_max", settings.largest_chunk_size);
  AppendLine(text, "page_size", settings.page_size);
}

slabcache_status Unknown(std::string_view name, std::string_view expected) {
  constexpr size_t kLongestShown = 64;
  return Fail(SLABCACHE_INVALID_ARGUMENT,
              absl::StrCat("'", absl::CHexEscape(name.substr(0, kLongestShown)),
                           "' is not ", expected));
}

}  // namespace

slabcache_status WriteStatistics(const Core& core, std::string_view group,
                                 std::string& text) {
  if (group.empty()) {
    AppendRows(text, "", kGeneralRows, GeneralStatistics(core));
  } else if (group == "items") {
    WriteItems(core, text);
  } else if (group == "slabs") {
    WriteSlabs(core, text);
  } else if (group == "sizes") {
    WriteSizes(core, text);
  } else if (group == "settings") {
    WriteSettings(core, text);
  } else {
    return Unknown(group, "items, slabs, sizes or settings");
  }
  return SLABCACHE_OK;
}

slabcache_status GetStatistic(const Core& core, std::string_view name,
                              uint64_t& value) {
  for (const Row<slabcache_statistics>& row : kGeneralRows) {
    if (name != row.name) continue;
    value = GeneralStatistics(core).*row.field;
    return SLABCACHE_OK;
  }
  return Unknown(name, "the name of a general statistic");
}

}  // namespace slabcache::internal
