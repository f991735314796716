#include "engine/storage/space.h"

#include <algorithm>
#include <iterator>

#include "engine/status_macros.h"
#include "platform/fork.h"
#include "platform/variant.h"

namespace slabcache::internal {
namespace {

// Huge pages are quicker both to allocate and to use. The kernel makes one only
// where a page is allocated already.
void MakeHugePages(const File& file, const Mapping& mapping, Region region) {
  for (uint64_t offset = RoundUp(region.offset, kHugePage);
       offset + kHugePage <= region.end(); offset += kHugePage) {
    if (!file.Reserve(offset, 1).ok()) return;
  }
  mapping.MakeHugePages(region.offset, region.size);
}

uint64_t SizeInUse(const Core& core) {
  const Plan plan = {.settings = core.settings, .regions = core.regions};
  return core.tap.has_been_used() ? plan.mapped_size() : plan.file_size();
}

}  // namespace

std::vector<Region> SpaceOfTables(const Core& core) {
  const RegionTable& regions = core.regions;
  const Region marks = core.MarksOfPages(0, core.settings.geometry.first_page);
  return {{0, sizeof(Header) + core.classes().count() * sizeof(uint32_t)},
          regions.page_records,
          regions.journal,
          {regions.runtime.offset, marks.end() - regions.runtime.offset}};
}

std::vector<Region> SpaceOfPages(const Core& core, PageId first, PageId end) {
  std::vector<Region> regions = core.RegionsOfPages(first, end);
  regions.push_back(core.MarksOfPages(first, end));
  return regions;
}

absl::Status Reserve(const File& file, Image& image,
                     std::span<const Region> regions) {
  for (const Region& region : regions) {
    if (!file.is_open()) {
      const ProcessLock lock;
      image.mapping.PreferHugePages(region.offset, region.size, true);
      continue;
    }
    if (file.IsInMemory()) MakeHugePages(file, image.mapping, region);
    SLABCACHE_RETURN_IF_ERROR(file.Reserve(region.offset, region.size));
  }
  return absl::OkStatus();
}

void Release(const File& file, Image& image, std::span<const Region> regions) {
  for (const Region& region : regions) {
    if (region.size == 0) continue;
    if (file.is_open()) {
      file.Release(region.offset, region.size);
      continue;
    }
    {
      const ProcessLock lock;
      // Turn huge pages off first, or the kernel would refill the hole to make
      // one.
      image.mapping.PreferHugePages(region.offset, region.size, false);
    }
    DiscardMemory(image.core.At(region), region.size);
  }
}

absl::Status ReserveEventRing(const Core& core) {
  const File& file = core.participant.file();
  if (!file.is_open()) return absl::OkStatus();
  SLABCACHE_ASSIGN_OR_RETURN(const File::Facts facts, file.Examine());
  if (facts.size < core.event_ring.end())
    SLABCACHE_RETURN_IF_ERROR(file.Resize(core.event_ring.end()));
  return file.Reserve(core.event_ring.offset, core.event_ring.size);
}

void DropDeadListenersAndIdleRing(Image& image) {
  Core& core = image.core;
  core.tap.DropDeadListeners();
  if (core.tap.has_been_used() && !core.tap.has_listeners())
    Release(core.participant.file(), image, {&core.event_ring, 1});
}

absl::Status TrimFile(const Core& core) {
  const File& file = core.participant.file();
  if (!file.is_open()) return absl::OkStatus();
  SLABCACHE_ASSIGN_OR_RETURN(const File::Facts facts, file.Examine());
  const uint64_t size = SizeInUse(core);
  return facts.size > size ? file.Resize(size) : absl::OkStatus();
}

bool HasExcessSpace(const Core& core) {
  const absl::StatusOr<File::Facts> facts = core.participant.file().Examine();
  if (!facts.ok()) return false;
  if (!kVariant.can_release_file_space) {
    // Only the file's end can be given back, by cutting it off.
    return facts->size > SizeInUse(core);
  }
  // The file system has some bookkeeping of its own.
  return facts->allocated >
         core.memory_limit() / 256 * 257 +
             (core.tap.has_listeners() ? core.event_ring.size : 0);
}

void ReleaseExcessSpace(const Core& core) {
  const File& file = core.participant.file();
  std::vector<Region> needed = SpaceOfTables(core);
  std::ranges::copy(
      SpaceOfPages(core, core.settings.geometry.first_page, core.slabs.end()),
      std::back_inserter(needed));
  std::ranges::sort(needed, {}, &Region::offset);
  uint64_t end = 0;
  for (const Region& region : needed) {
    if (region.offset > end) file.Release(end, region.offset - end);
    end = std::max(end, region.end());
  }
}

void Preload(const Core& core) {
  const Geometry& geometry = core.settings.geometry;
  Preload(core.At(core.regions.page_records), core.regions.page_records.size);
  // The index's pages have no record, but a seal covers them.
  PageId end = geometry.page_count;
  while (end > std::max(geometry.first_page, core.header().sealed_end) &&
         core.slabs.RecordedClass(end - 1) == kNoClass) {
    --end;
  }
  for (const auto& regions :
       {SpaceOfTables(core), SpaceOfPages(core, geometry.first_page, end)}) {
    for (const Region& region : regions) Preload(core.At(region), region.size);
  }
}

}  // namespace slabcache::internal
