// The stored format, which every later release must open: this header, the
// table of chunk sizes, the page records (slab/slabs.h), the journal, and the
// items (engine/items/item.h). All else in a cache can be rebuilt from them,
// and is free to change along with kRuntimeVersion. See docs/file-format.md.
#ifndef SLABCACHE_ENGINE_FORMAT_HEADER_H_
#define SLABCACHE_ENGINE_FORMAT_HEADER_H_

#include <array>
#include <cstddef>
#include <cstdint>

#include "platform/atomic.h"
#include "slab/slabs.h"
#include "slabcache/options.h"

namespace slabcache::internal {

inline constexpr std::array<char, 8> kMagic = {'\x89', 'S', 'L',  'A',
                                               'B',    'C', '\r', '\n'};
inline constexpr uint32_t kFormatVersion = 1;

// Names the layout and meaning of everything that is not stored. Processes
// share a live cache only if they agree on it.
inline constexpr uint32_t kRuntimeVersion = 1;

// Milliseconds on the cache's own clock, which starts when it is created.
using Time = uint64_t;
inline constexpr int kTimeBits = 44;  // 557 years.
inline constexpr Time kNever = (Time{1} << kTimeBits) - 1;

// Far apart, so that damage does not turn one into another.
enum class FileState : uint32_t {
  kCreating = 0x54414552,
  kOpen = 0x4e45504f,  // Or was, when its last user died.
  kClosed = 0x54554853,
};

// Fixed when the cache is created.
struct Settings {
  uint64_t memory_limit;
  uint64_t max_value_size;
  double growth_factor;
  uint64_t hash_seed;
  uint32_t min_chunk_size;
  Eviction eviction;
  uint32_t class_count;
  Geometry geometry;

  uint64_t size() const {
    return uint64_t{geometry.page_count} * geometry.page_size;
  }
};

// Where the cache was last opened. The identities are only ever compared.
struct Host {
  uint64_t boot;
  uint64_t pid_namespace;
  uint64_t clock_source;
};

struct Header {
  std::array<char, 8> magic;
  uint32_t format_version;
  FileState state;
  Settings settings;
  uint64_t settings_checksum;  // Covers the table of chunk sizes too.

  Host host;
  int64_t clock_offset;  // Cache time, less the reading of host.clock_source.
  uint32_t runtime_version;

  // Checksums that hold while the file is closed; see engine/storage/seal.h.
  PageId sealed_end;
  uint64_t seal;
  uint64_t runtime_seal;

  // One moment on both clocks, to carry the cache's time across a reboot.
  Time anchor_time;
  int64_t anchor_unix_ms;
  uint64_t recoveries;

  // Every read checks these two, so they have a cache line to themselves.
  alignas(kCacheLine) uint64_t flushed_below;  // Lower CAS tokens are flushed.
  Time flush_at;                               // Or kNever.

  alignas(kCacheLine) uint64_t cas_ceiling;  // Above every token ever issued.
};

// Lets a full -M cache overwrite an item in place, yet survive a kill halfway.
// The new item is written after this record first. Other modes have no journal.
struct Journal {
  Chunk target;  // Once set, the image must be copied there.
  uint32_t size;
};

static_assert(sizeof(Settings) == 56 && offsetof(Header, host) == 80 &&
              offsetof(Header, anchor_time) == 136 && sizeof(Header) == 320);

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_FORMAT_HEADER_H_
