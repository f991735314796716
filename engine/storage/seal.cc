#include "engine/storage/seal.h"

#include <algorithm>
#include <cstddef>

#include "xxhash.h"

namespace slabcache::internal {
namespace {

constexpr uint64_t kMostSealedBytes = 64 * kMiB;

uint64_t HashRange(const Core& core, uint64_t begin, uint64_t end,
                   uint64_t seed) {
  return XXH3_64bits_withSeed(core.base() + begin, end - begin, seed);
}

uint64_t StoredChecksum(const Core& core, PageId end) {
  const Geometry& geometry = core.settings.geometry;
  const uint64_t tables =
      HashRange(core, offsetof(Header, anchor_time), core.runtime_offset, 0);
  return HashRange(core, uint64_t{geometry.first_page} * geometry.page_size,
                   uint64_t{end} * geometry.page_size, tables);
}

// The marks are large, so only those of the sealed pages count. A wrong one of
// the rest can spoil the choice of a victim, but nothing else.
uint64_t RuntimeChecksum(const Core& core) {
  const PageId end =
      std::min(core.header->sealed_end, core.settings.geometry.page_count);
  const auto* marks_end = reinterpret_cast<char*>(core.marks.OfPage(end));
  return HashRange(core, core.runtime_offset, marks_end - core.base(),
                   kRuntimeVersion);
}

}  // namespace

void SealStored(const Core& core) {
  const Geometry& geometry = core.settings.geometry;
  core.header->sealed_end = std::min<PageId>(
      core.slabs.untouched(),
      geometry.first_page + kMostSealedBytes / geometry.page_size);
  core.header->seal = StoredChecksum(core, core.header->sealed_end);
}

void SealRuntime(const Core& core) {
  core.header->runtime_seal = RuntimeChecksum(core);
}

absl::Status CheckStoredSeal(const Core& core) {
  const Geometry& geometry = core.settings.geometry;
  const PageId end = core.header->sealed_end;
  if (end >= geometry.first_page && end <= geometry.page_count &&
      StoredChecksum(core, end) == core.header->seal) {
    return absl::OkStatus();
  }
  return absl::DataLossError(
      "the cache file is damaged: it has changed since it was closed");
}

bool IsRuntimeSealed(const Core& core) {
  return core.header->runtime_version == kRuntimeVersion &&
         RuntimeChecksum(core) == core.header->runtime_seal;
}

}  // namespace slabcache::internal
