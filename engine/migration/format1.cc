#include "engine/migration/format1.h"

#include <algorithm>
#include <bit>
#include <cstddef>

#include "platform/bits.h"
#include "platform/clock.h"
#include "xxhash.h"

namespace slabcache::internal::format1 {
namespace {

// Frozen. Later formats must change Translate(), and not this.
struct OldHeader {
  char magic[8];
  uint32_t format_version;
  uint32_t state;
  uint64_t memory_limit, max_value_size;
  double growth_factor;
  uint64_t hash_seed;
  uint32_t min_chunk_size, eviction, class_count;
  uint32_t page_size, page_count, first_page;
  uint64_t settings_checksum;
  uint64_t boot, pid_namespace, clock_source;
  int64_t clock_offset;
  uint32_t runtime_version, sealed_end;
  uint64_t seal, runtime_seal;
  uint64_t anchor_time;
  int64_t anchor_unix_ms;
  uint64_t recoveries;
  alignas(64) uint64_t flushed_below;
  uint64_t flush_at;
  alignas(64) uint64_t cas_ceiling;
};

static_assert(offsetof(OldHeader, state) == offsetof(Header, state) &&
              offsetof(OldHeader, boot) == offsetof(Header, boot) &&
              offsetof(OldHeader, sealed_end) == offsetof(Header, sealed_end) &&
              offsetof(OldHeader, recoveries) == offsetof(Header, recoveries) &&
              offsetof(OldHeader, flushed_below) ==
                  offsetof(Header, flushed_below) &&
              offsetof(OldHeader, flush_at) == offsetof(Header, flush_at) &&
              offsetof(OldHeader, cas_ceiling) ==
                  offsetof(Header, cas_ceiling));

constexpr size_t kSettingsStart = offsetof(OldHeader, memory_limit);
constexpr size_t kSettingsEnd = offsetof(OldHeader, settings_checksum);
constexpr uint32_t kNoEviction = 2;
constexpr uint64_t kCallersClock = 1;

// Each table starts at the next multiple of 64.
RegionTable RegionsOf(const OldHeader& old, uint32_t largest_chunk) {
  RegionTable regions;
  regions.page_records = {
      RoundUp(sizeof old + 4 * uint64_t{old.class_count}, 64),
      8 * uint64_t{old.page_count}};
  regions.journal = {
      RoundUp(regions.page_records.end(), 64),
      old.eviction == kNoEviction ? 8 + uint64_t{largest_chunk} : 0};
  const uint64_t runtime = RoundUp(regions.journal.end(), 64);
  regions.runtime = {runtime,
                     uint64_t{old.first_page} * old.page_size - runtime};
  return regions;
}

// Format 1 does not say what was asked for, but a default is known by its
// value.
Sizing SizingOf(const OldHeader& old) {
  const uint64_t usual_page_size =
      std::clamp(std::bit_floor(old.memory_limit / 1024), 8 * kKiB, kMiB);
  const uint64_t usual_value_size = std::min(kMiB, old.memory_limit / 2);
  return {uint64_t{old.page_count} * old.page_size,
          old.max_value_size != usual_value_size ? old.max_value_size : 0,
          old.page_size != usual_page_size ? old.page_size : 0, old.page_count};
}

}  // namespace

std::optional<Header> Translate(const Header& bytes,
                                std::span<const uint32_t> chunk_sizes,
                                uint64_t boot) {
  const auto old = std::bit_cast<OldHeader>(bytes);
  const uint64_t settings_hash =
      XXH3_64bits(reinterpret_cast<const char*>(&old) + kSettingsStart,
                  kSettingsEnd - kSettingsStart);
  if (chunk_sizes.empty() ||
      XXH3_64bits_withSeed(chunk_sizes.data(), chunk_sizes.size_bytes(),
                           settings_hash) != old.settings_checksum) {
    return std::nullopt;
  }
  Header header = NewHeader();
  header.state = static_cast<FileState>(old.state);
  header.limits = {old.memory_limit, old.max_value_size};
  header.settings = {
      .growth_factor = old.growth_factor,
      .hash_seed = old.hash_seed,
      .min_chunk_size = old.min_chunk_size,
      .eviction = static_cast<Eviction>(old.eviction),
      .class_count = static_cast<uint16_t>(old.class_count),
      .geometry = {old.page_size, old.page_count, old.first_page}};
  header.sizing = SizingOf(old);
  header.regions = RegionsOf(old, chunk_sizes.back());
  header.boot = old.boot;
  header.sealed_end = old.sealed_end;
  header.anchor_time = old.anchor_time;
  header.anchor_unix_ms = old.anchor_unix_ms;
  header.recoveries = old.recoveries;
  header.flushed_below = old.flushed_below;
  header.flush_at = old.flush_at;
  header.cas_ceiling = old.cas_ceiling;

  // Format 1 read the boot clock of a time namespace, not the host's. If that
  // was another namespace than this one, only the wall clock is left to go by.
  header.clock_offset = old.clock_offset;
  if (old.clock_source == kCallersClock) {
    header.clock_source = kCallersClock;
  } else if (old.clock_source == boot + TimeNamespace()) {
    header.clock_source = boot;
    header.clock_offset =
        static_cast<int64_t>(static_cast<uint64_t>(old.clock_offset) +
                             BootClockOffsetNanoseconds() / 1'000'000);
  }
  return header;
}

bool IsSnapshot(const Header& bytes) {
  return std::bit_cast<OldHeader>(bytes).runtime_version == 0;
}

bool IsSealed(const char* base, const Geometry& geometry,
              const RegionTable& regions) {
  const auto& old = *reinterpret_cast<const OldHeader*>(base);
  const PageId end = Load(old.sealed_end);
  if (end < geometry.first_page || end > geometry.page_count) return false;
  constexpr size_t kTablesStart = offsetof(OldHeader, anchor_time);
  const uint64_t tables = XXH3_64bits(
      base + kTablesStart, RoundUp(regions.journal.end(), 64) - kTablesStart);
  return XXH3_64bits_withSeed(
             base + uint64_t{geometry.first_page} * geometry.page_size,
             uint64_t{end - geometry.first_page} * geometry.page_size,
             tables) == old.seal;
}

}  // namespace slabcache::internal::format1
