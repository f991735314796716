// The engine's interface for tools that look inside a cache file.
//
// The file is mapped read-only and no lock is taken, so others may open, change
// and close it at any moment. Nothing in it is trusted. If it is truncated
// while it is being read, the kernel raises SIGBUS.
#ifndef SLABCACHE_ENGINE_INSPECTION_INSPECTOR_H_
#define SLABCACHE_ENGINE_INSPECTION_INSPECTOR_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "engine/metrics/figures.h"
#include "engine/recovery_reason.h"
#include "slabcache/options.h"
#include "slabcache/slabcache.h"

namespace slabcache::inspection {

// ---- The cache as a whole. ----

enum class Condition { kLive, kClosed, kSnapshot, kCrashed };

using PageId = uint32_t;
// Size classes are numbered from 1, smallest first.
using ClassId = uint32_t;
inline constexpr ClassId kNoClass = 0;

// Every chunk size is a multiple of the first, and at most the second.
inline constexpr uint32_t kChunkAlignment = 8;
inline constexpr uint32_t kMaxChunkSize = 64 * 1024;

struct SizeClass {
  uint32_t chunk_size = 0;
  uint32_t chunks_per_page = 0;
};

// As they were when the file was opened.
struct Settings {
  uint64_t memory_limit;
  double growth_factor;
  uint32_t min_chunk_size;
  uint64_t max_value_size;
  Eviction eviction;
  uint32_t page_size;
  uint32_t page_count;
  uint32_t usable_pages;  // Those that may hold items or the index.
  // What the eviction policy takes at the start of every chunk.
  uint32_t chunk_prefix;
  std::vector<SizeClass> classes;  // Indexed by ClassId.

  ClassId last_class() const { return classes.size() - 1; }
};

struct Counters {
  uint64_t misses;
  uint64_t eviction_age_ms;  // Or 0.
  // Indexed by ClassId, with only the figures that are counters. A race can
  // count an event under kNoClass.
  std::vector<metrics::Figures> classes;
};

struct Recovery {
  int64_t unix_ms;
  RecoveryReason reason;
  // For kInconsistent, the check that failed, as "file:line". It is read from
  // the cache, so it may hold any bytes.
  std::string place;
};

struct Recoveries {
  uint64_t count = 0;  // Since the cache was created.
  // The newest first. Only a few are kept, and only with the counters.
  std::vector<Recovery> latest;
};

// ---- Pages and chunks. ----

// As the cache's next user would find it.
enum class ChunkState {
  kFree,
  kLive,
  kExpired,
  kFlushed,
  kLease,
  kTag,
  kDamaged
};

// Where only the start of a key is given, it has at most this many bytes.
inline constexpr size_t kKeyStartSize = 240;

struct ChunkInfo {
  bool starts_item() const {
    return !is_continuation &&
           (state == ChunkState::kLive || state == ChunkState::kExpired);
  }

  ChunkState state = ChunkState::kFree;

  // The rest is known only if it is live or expired.

  // It holds a later part of a large item, and has that item's state.
  bool is_continuation = false;
  uint32_t used_bytes = 0;     // Of this chunk, with its prefix.
  uint32_t payload_bytes = 0;  // Those of them that are key or value.

  // Of the whole item, unless this is a continuation.
  uint64_t item_bytes = 0;  // With its header, as the statistics count it.
  int64_t ttl_ms = 0;       // If it is live. 0 is never.
  uint64_t cas = 0;
  // A view of the file, which a writer may change at any moment. So it may be
  // compared, but only CopyKey() gives bytes to show.
  std::string_view key_start;
};

enum class PageKind { kBookkeeping, kIndex, kUnused, kItems };

struct PageInfo {
  PageId page;
  PageKind kind;
  // These two are only for kItems. Any chunks past the span's end are free.
  ClassId id = kNoClass;
  std::span<const ChunkInfo> chunks = {};
};

// With neither, it admits every page.
struct PageFilter {
  std::optional<PageId> page = {};  // Must be below Settings::page_count.
  std::optional<ClassId> id = {};
};

// ---- Items. ----

// A copy of a live item.
struct Record {
  std::string key;
  slabcache_item item;
  ClassId id;
  uint32_t chunk_size;
  // Where it starts.
  PageId page;
  uint32_t position;
  std::optional<std::string> value;
};

struct SampledKey {
  std::string start;
  uint64_t bytes;  // The memory that it stands for.
};

enum class Values { kOmitted, kIncluded };

// ---- Checks and estimates. ----

struct CheckResult {
  Condition condition;
  std::vector<std::string> checked;
  std::vector<std::string> skipped;  // Each with its reason.
};

// Items of one size, which is their item_bytes plus the chunk prefix.
struct SizeCount {
  uint64_t size;
  uint64_t items;
};

// How many items a cache holds. When it first fills, each class's last page is
// half empty on average. Once it has evicted for a while, those are full too.
struct Capacity {
  uint64_t when_first_full;
  uint64_t after_turnover;
};

class ReadOnlyCache;

class Inspector {
 public:
  // Says why, if the file is no cache or its contents cannot be trusted.
  static absl::StatusOr<Inspector> Open(const std::string& path);

  Inspector(Inspector&&) noexcept;
  Inspector& operator=(Inspector&&) noexcept;
  ~Inspector();

  // When the file was opened. TTLs count from that moment too.
  Condition condition() const;
  const Settings& settings() const { return settings_; }

  // Empty for a snapshot, or a file that another build of the library wrote.
  std::optional<Counters> ReadCounters() const;
  Recoveries ReadRecoveries() const;
  // Empty unless a delayed flush is still to come.
  std::optional<uint64_t> MillisecondsUntilFlush() const;

  // Visits pages in order, each valid only during its visit. Beside writers, an
  // item that moves may be seen twice or not at all. On meeting damage it still
  // visits that page, and then fails.
  absl::Status ScanPages(const PageFilter& filter,
                         absl::FunctionRef<void(const PageInfo&)> visit) const;

  // The whole key of a chunk that starts an item, unless that has since gone.
  std::optional<std::string> CopyKey(const PageInfo& page,
                                     uint32_t position) const;
  // About `count` keys, spread evenly over the items' memory, or all of them if
  // there are no more. A large item may come several times.
  std::vector<SampledKey> SampleKeys(uint32_t count) const;

  // A cache that this build's users have open is read through its index, so a
  // key that is there throughout is found, once, however writers move it.
  // Listing stops early once `visit` returns false.
  absl::Status ListRecords(std::string_view prefix, Values values,
                           absl::FunctionRef<bool(const Record&)> visit) const;
  absl::StatusOr<Record> FindRecord(std::string_view key, Values values) const;

  // Verifies as much as the condition allows. Fails with the first fault,
  // naming its page or item if that can be known.
  absl::StatusOr<CheckResult> Check() const;

  // For items in the proportions of `mix`, which must have some.
  Capacity EstimateCapacity(std::span<const SizeCount> mix) const;
  // The same for a new cache that differs from this one in -f and -n. Empty if
  // no such cache can be created.
  std::optional<Capacity> EstimateCapacity(std::span<const SizeCount> mix,
                                           double growth_factor,
                                           uint32_t min_chunk_size) const;

 private:
  explicit Inspector(std::unique_ptr<const ReadOnlyCache> cache);

  std::unique_ptr<const ReadOnlyCache> cache_;
  Settings settings_;
};

}  // namespace slabcache::inspection

#endif  // SLABCACHE_ENGINE_INSPECTION_INSPECTOR_H_
