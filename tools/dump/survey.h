// One pass over a cache's pages, which gives every byte of the limit one use.
// Each page is accounted for whole, so the sum is exact even beside writers.
#ifndef SLABCACHE_TOOLS_DUMP_SURVEY_H_
#define SLABCACHE_TOOLS_DUMP_SURVEY_H_

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/inspection/inspector.h"
#include "engine/metrics/figures.h"
#include "tools/common/counts.h"
#include "tools/dump/histograms.h"
#include "tools/dump/key_census.h"

namespace slabcache::tools::dump {

using inspection::ClassId;
using inspection::Inspector;
using inspection::kNoClass;
using inspection::PageId;
using metrics::Figure;
using metrics::kFigures;

enum Use {
  kPayload,      // Keys and values that are alive.
  kHeaders,      // The rest of those items, and leases.
  kSlack,        // The unused ends of their chunks, and of pages.
  kFreeChunks,   // In pages that have a class.
  kExpired,      // The whole chunks of expired and flushed items.
  kIndex,        // Pages of buckets.
  kBookkeeping,  // All that comes before the first page.
  kUnusedPages,
  kUseCount,
};

inline constexpr std::array<std::string_view, kUseCount> kUseNames = {
    "payload", "headers", "chunk_slack", "free_chunks",
    "expired", "index",   "bookkeeping", "unused_pages"};

// Of one class, or of all.
struct Usage : metrics::Figures {
  std::array<uint64_t, kUseCount> memory = {};

  Usage& operator+=(const Usage& other);
  bool operator==(const Usage&) const = default;

  // The share of the chunks that is used.
  double fill() const;
  // The share of the live items' memory that is slack.
  double waste() const;
};

struct ClassUsage : Usage {
  ClassId id = kNoClass;
  uint32_t chunk_size = 0;
  uint32_t chunks_per_page = 0;
};

struct PageUsage {
  PageId page;
  Use use;  // kPayload for any page of items.
  ClassId id = kNoClass;
  uint32_t used_chunks = 0;
};

struct Survey {
  struct Scope {
    std::optional<ClassId> only_class = {};
    bool list_pages = false;  // The one part that grows with the cache.
    bool count_keys = false;
  };

  static absl::StatusOr<Survey> Take(const Inspector& inspector, Scope scope);

  inspection::Settings settings;
  inspection::Condition condition;
  bool has_counters = false;
  uint64_t misses = 0;
  uint64_t eviction_age_ms = 0;  // 0 if it is not known.
  Usage total;
  std::vector<ClassUsage> classes;  // Those with any figure that is not zero.
  std::vector<PageUsage> pages;
  SizeHistogram sizes;  // Of the items that total.items counts.
  TtlHistogram ttls;
  KeyUsage keys;
};

// kPayload for a page of items.
Use UseOf(inspection::PageKind kind);

}  // namespace slabcache::tools::dump

#endif  // SLABCACHE_TOOLS_DUMP_SURVEY_H_
