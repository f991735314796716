#include "engine/storage/seal.h"

#include <algorithm>
#include <cstddef>

#include "engine/migration/format1.h"
#include "platform/process.h"
#include "xxhash.h"

namespace slabcache::internal {
namespace {

// In memory, a file that holds more than this is closed without checksums.
constexpr uint64_t kMostSealedInMemory = kMiB;

uint64_t Hash(const Core& core, const Region& region, uint64_t seed) {
  return XXH3_64bits_withSeed(core.At(region), region.size, seed);
}

uint64_t HashOfHeader(const Core& core) {
  constexpr size_t kStart = offsetof(Header, anchor_time);
  return Hash(core, {kStart, sizeof(Header) - kStart},
              core.header().clock_offset);
}

uint64_t StoredChecksum(const Core& core, PageId end) {
  uint64_t sum = Hash(core, core.regions.page_records, HashOfHeader(core));
  sum = Hash(core, core.regions.journal, sum);
  for (const Region& region :
       core.RegionsOfPages(core.settings.geometry.first_page, end)) {
    sum = Hash(core, region, sum);
  }
  return sum;
}

// The marks come last, and those of pages that were never used are left out.
Region UsedRuntime(const Core& core, PageId end) {
  const uint64_t start = core.regions.runtime.offset;
  const PageId pages = std::min(end, core.settings.geometry.page_count);
  return {start, core.MarksOfPages(0, pages).end() - start};
}

uint64_t RuntimeChecksum(const Core& core) {
  return Hash(core, UsedRuntime(core, core.header().sealed_end),
              core.runtime_layout.signature);
}

// A copy has another id, and whatever writes to a file changes its time.
uint64_t IdleSeal(const Core& core, const File& file) {
  const absl::StatusOr<File::Facts> facts = file.Examine();
  const uint64_t parts[] = {
      file.id().device, file.id().inode,
      facts.ok() ? static_cast<uint64_t>(facts->modified_ns) : RandomNumber()};
  return XXH3_64bits_withSeed(parts, sizeof parts, HashOfHeader(core));
}

bool IsSealed(const Core& core) {
  const Geometry& geometry = core.settings.geometry;
  const PageId end = core.header().sealed_end;
  return end >= geometry.first_page && end <= geometry.page_count &&
         StoredChecksum(core, end) == core.header().seal;
}

}  // namespace

void SealStored(Core& core) {
  Header& header = core.header();
  header.sealed_end = core.slabs.untouched();
  header.seal = StoredChecksum(core, header.sealed_end);
}

FileState SealForClosing(Core& core) {
  const uint64_t used =
      uint64_t{core.slabs.untouched()} * core.settings.geometry.page_size;
  if (!core.participant.is_on_disk() && used > kMostSealedInMemory) {
    core.header().seal = IdleSeal(core, core.participant.file());
    return FileState::kIdle;
  }
  SealStored(core);
  core.header().runtime_seal = RuntimeChecksum(core);
  return FileState::kClosed;
}

absl::Status CheckStoredSeal(const Core& core, uint32_t format_version) {
  if (core.header().state == FileState::kIdle ||
      (format_version == format1::kVersion
           ? format1::IsSealed(core.At({}), core.settings.geometry,
                               core.regions)
           : IsSealed(core))) {
    return absl::OkStatus();
  }
  return absl::DataLossError(
      "the cache file is damaged: it has changed since it was closed");
}

bool IsRuntimeSealed(const Core& core, const File& file) {
  const Header& header = core.header();
  if (header.runtime_signature != core.runtime_layout.signature) return false;
  return header.state == FileState::kIdle
             ? IdleSeal(core, file) == header.seal
             : RuntimeChecksum(core) == header.runtime_seal;
}

}  // namespace slabcache::internal
