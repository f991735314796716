#include "engine/storage/seal.h"

#include <algorithm>
#include <cstddef>

#include "engine/migration/format1.h"
#include "xxhash.h"

namespace slabcache::internal {
namespace {

constexpr uint64_t kMostSealedBytes = 64 * kMiB;

uint64_t Hash(const Core& core, const Region& region, uint64_t seed) {
  return XXH3_64bits_withSeed(core.At(region), region.size, seed);
}

uint64_t StoredChecksum(const Core& core, PageId end) {
  const Geometry& geometry = core.settings.geometry;
  constexpr size_t kStart = offsetof(Header, anchor_time);
  const Region pages = {
      uint64_t{geometry.first_page} * geometry.page_size,
      uint64_t{end - geometry.first_page} * geometry.page_size};
  uint64_t sum = 0;
  for (const Region& region :
       {Region{kStart, sizeof(Header) - kStart}, core.regions.page_records,
        core.regions.journal, pages}) {
    sum = Hash(core, region, sum);
  }
  return sum;
}

// The marks are large and come last, so only those of the sealed pages count. A
// wrong one of the rest can spoil the choice of a victim, but nothing else.
uint64_t RuntimeChecksum(const Core& core) {
  const uint32_t pages = core.settings.geometry.page_count;
  const uint64_t unsealed = pages - std::min(core.header().sealed_end, pages);
  const uint64_t left_out = unsealed * core.policy.mark_bytes_per_page();
  return Hash(
      core, {core.regions.runtime.offset, core.runtime_layout.size - left_out},
      core.runtime_layout.signature);
}

bool IsSealed(const Core& core) {
  const Geometry& geometry = core.settings.geometry;
  const PageId end = core.header().sealed_end;
  return end >= geometry.first_page && end <= geometry.page_count &&
         StoredChecksum(core, end) == core.header().seal;
}

}  // namespace

void SealStored(Core& core) {
  const Geometry& geometry = core.settings.geometry;
  Header& header = core.header();
  header.sealed_end = std::min<PageId>(
      core.slabs.untouched(),
      geometry.first_page + kMostSealedBytes / geometry.page_size);
  header.seal = StoredChecksum(core, header.sealed_end);
}

void SealRuntime(Core& core) {
  core.header().runtime_seal = RuntimeChecksum(core);
}

absl::Status CheckStoredSeal(const Core& core, uint32_t format_version) {
  if (format_version == format1::kVersion
          ? format1::IsSealed(core.At({}), core.settings.geometry, core.regions)
          : IsSealed(core)) {
    return absl::OkStatus();
  }
  return absl::DataLossError(
      "the cache file is damaged: it has changed since it was closed");
}

bool IsRuntimeSealed(const Core& core) {
  return core.header().runtime_signature == core.runtime_layout.signature &&
         RuntimeChecksum(core) == core.header().runtime_seal;
}

}  // namespace slabcache::internal
