// The stored format, which every later release must open: this header, the
// table of chunk sizes, the page records (slab/slabs.h), the journal, and the
// items (engine/items/item.h). All else in a cache is runtime state, which can
// be rebuilt from them. docs/file-format.md is the specification.
#ifndef SLABCACHE_ENGINE_FORMAT_HEADER_H_
#define SLABCACHE_ENGINE_FORMAT_HEADER_H_

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "platform/atomic.h"
#include "platform/bits.h"
#include "platform/mapping.h"
#include "slab/slabs.h"
#include "slabcache/options.h"

namespace slabcache::internal {

inline constexpr std::array<char, 8> kMagic = {'\x89', 'S', 'L',  'A',
                                               'B',    'C', '\r', '\n'};
inline constexpr uint32_t kFormatVersion = 2;

// Milliseconds on the cache's own clock, which starts when it is created.
using Time = uint64_t;
inline constexpr int kTimeBits = 44;  // 557 years.
inline constexpr Time kNever = (Time{1} << kTimeBits) - 1;

inline constexpr int kCasBits = 56;

// Far apart, so that damage does not turn one into another.
enum class FileState : uint32_t {
  kCreating = 0x54414552,
  kOpen = 0x4e45504f,  // Or was, when its last user died.
  kClosed = 0x54554853,
  kIdle = 0x454c4449,  // Closed in memory, with no checksum of its items.
};

// These and the Sizing change when the cache is resized.
struct Limits {
  uint64_t memory_limit;
  uint64_t max_value_size;
};

struct Sizing {
  uint64_t capacity;  // The memory that the cache takes with all of its pages.
  // As they were asked for, or 0 if they follow the memory limit.
  uint64_t chosen_max_value_size;
  uint32_t chosen_page_size;
  PageId end_page;  // This page and all later ones are beyond the limit.
};

struct Settings {
  double growth_factor;
  uint64_t hash_seed;
  uint32_t min_chunk_size;
  Eviction eviction;
  uint16_t class_count;
  uint16_t processors;  // Of the host that made it, or 0. Only a hint.
  Geometry geometry;

  // Of all the pages, whether or not they may hold items.
  uint64_t size() const {
    return uint64_t{geometry.page_count} * geometry.page_size;
  }
};

struct Region {
  uint64_t offset, size;

  uint64_t end() const { return offset + size; }
};

// Each lies before the first page of items or, except for the journal, after
// the last. So one can be moved, when the file or the runtime state grows,
// without moving any item.
struct RegionTable {
  Region page_records;
  Region journal;  // Empty unless eviction is off.
  Region runtime;
};

// Lets a full -M cache overwrite an item in place, yet survive a kill halfway.
// The new item is written after this record first.
struct JournalRecord {
  Chunk target;  // Once set, the new item must be copied there.
  uint32_t size;
};

// See engine/items/item_sum.h.
using ItemSums = std::array<uint64_t, 3>;

// The table of chunk sizes follows it.
struct Header {
  std::array<char, 8> magic;
  uint32_t format_version;
  FileState state;
  Limits limits;
  Settings settings;
  uint64_t plan_checksum;  // Of all that a Plan holds.

  // Of the last process that opened the file alone. The first three are only
  // ever compared.
  uint64_t boot;
  uint64_t runtime_signature;  // 0 if there is no runtime state.
  uint64_t clock_source;
  int64_t clock_offset;  // The cache's time, less the reading of that clock.

  // Optional parts of the format that the file uses, one bit each.
  uint32_t features;

  // Checksums that hold while the file is closed; see engine/storage/seal.h.
  PageId sealed_end;
  uint64_t seal;
  uint64_t runtime_seal;

  // One moment on both clocks, to carry the cache's time across a reboot.
  Time anchor_time;
  int64_t anchor_unix_ms;
  uint64_t recoveries;
  uint32_t chunk_shift;  // A Chunk is an offset shifted right by this much.
  uint32_t unused;
  Sizing sizing;

  // Every read checks these two, so nothing else on their line changes often.
  alignas(kCacheLine) uint64_t flushed_below;  // Lower CAS tokens are flushed.
  Time flush_at;                               // Or kNever.
  RegionTable regions;

  alignas(kCacheLine) uint64_t cas_ceiling;  // Above every token ever issued.
  ItemSums item_sums;
  std::array<uint64_t, 4> unused_at_end;
};

static_assert(offsetof(Header, sizing) == 168 && offsetof(Header, boot) == 80 &&
              offsetof(Header, anchor_time) == 136 &&
              offsetof(Header, regions) == 208 && sizeof(Header) == 320);

// A header that describes nothing yet.
inline Header NewHeader() {
  return {.magic = kMagic,
          .format_version = kFormatVersion,
          .state = FileState::kCreating,
          .chunk_shift = kChunkShift,
          .flush_at = kNever};
}

// A gap, and the ring of events, start on a boundary of any system's pages.
inline constexpr uint64_t kLargestSystemPage = 64 * kKiB;
// Room for an event that starts near the ring's end.
inline constexpr uint64_t kEventRingOverhang = kLargestSystemPage;

// All that says where things are in a cache.
struct Plan {
  Settings settings;
  std::vector<uint32_t> chunk_sizes;
  RegionTable regions;
  Limits limits;
  Sizing sizing;

  uint64_t file_size() const {
    return std::max({settings.size(), regions.page_records.end(),
                     regions.journal.end(), regions.runtime.end()});
  }
  // Runtime state past the file's end and the mapping's margin. Every user maps
  // it, but it has space only while someone listens. Its size is a power of
  // two, and the overhang.
  Region event_ring() const {
    return {
        RoundUp(file_size(), kLargestSystemPage) + Mapping::kMargin,
        std::clamp(std::bit_floor(settings.size() / 4), 512 * kKiB, 4 * kMiB) +
            kEventRingOverhang};
  }
  uint64_t mapped_size() const { return event_ring().end(); }
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_FORMAT_HEADER_H_
