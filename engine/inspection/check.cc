// Verifies as much of a cache as its condition allows.
#include "engine/recovery/check.h"

#include <string_view>

#include "absl/strings/str_cat.h"
#include "engine/inspection/chunk_reader.h"
#include "engine/inspection/inspector.h"
#include "engine/inspection/live_index.h"
#include "engine/recovery/recovery.h"
#include "engine/status_macros.h"

namespace slabcache::inspection {
namespace {

constexpr char kStored[] = "the header, each page's record, and each item";
constexpr char kRuntime[] = "the index, free lists, eviction order and counts";

// Items join and leave the index under their bucket's lock, so while that is
// free, a live item is in it.
absl::Status CheckIndexed(const Core& core, const ChunkView& view) {
  absl::Status status;
  const bool is_lost = IsPersistent([&] {
    const uint64_t hash = core.items.HashOfKey(view.item);
    bool is_missing = false;
    const absl::StatusOr<BucketReading> reading = ReadBucket(
        core, hash, WaitForWriter::kNo, [&](const internal::Bucket& home) {
          is_missing = !core.index.Find(
                           home, hash,
                           [&](Chunk chunk) { return chunk == view.chunk; }) &&
                       RecordedClassOfChunk(core, view.chunk) == view.id &&
                       core.items.At(view.chunk) == view.item;
        });
    status = reading.status();
    return reading.ok() && !reading->was_held && is_missing;
  });
  return is_lost ? ItemDamage(core, view.chunk, view.id,
                              "a lookup of its key misses it")
                 : status;
}

absl::StatusOr<CheckResult> CheckInUse(const ReadOnlyCache& cache) {
  ChunkReader reader(cache);
  absl::Status index =
      HasLiveIndex(cache) ? absl::OkStatus() : absl::UnavailableError("");
  reader.ForEach(
      [&](const ChunkView& view) {
        if (index.ok() && view.state == ChunkState::kLive &&
            view.item.has_key()) {
          index = CheckIndexed(cache.core(), view);
        }
      },
      [&] { return reader.damage().ok(); });
  SLABCACHE_RETURN_IF_ERROR(reader.damage());
  if (absl::IsDataLoss(index)) return cache.UnlessGrown(index);

  CheckResult result = {
      Condition::kLive,
      {kStored},
      {"free lists, eviction order and counts, which need locks",
       "the checksum, which only a closed file has"}};
  if (index.ok()) {
    result.checked.push_back("that the index leads to each item");
  } else {
    result.skipped.push_back(
        "the index, which is being built or is another release's");
  }
  return result;
}

absl::StatusOr<CheckResult> CheckCrashed(const Core& core) {
  SLABCACHE_RETURN_IF_ERROR(FindStoredFault(core));
  return CheckResult{Condition::kCrashed,
                     {kStored},
                     {absl::StrCat(kRuntime, ", which the next open rebuilds"),
                      "the checksum, which only a closed file has"}};
}

// The checksums come last, since they cannot say where the damage is.
absl::StatusOr<CheckResult> CheckClosed(const ReadOnlyCache& cache) {
  const Core& core = cache.core();
  SLABCACHE_RETURN_IF_ERROR(cache.has_runtime() ? FindFault(core)
                                                : FindStoredFault(core));
  SLABCACHE_RETURN_IF_ERROR(cache.CheckSeal());
  CheckResult result = {cache.condition(), {kStored}};
  if (cache.has_checksums()) {
    result.checked.push_back("the checksum");
  } else {
    result.skipped.push_back(
        "the checksum, which a file in memory does not get");
  }
  if (cache.has_runtime()) {
    result.checked.push_back(kRuntime);
  } else if (cache.has_damaged_runtime()) {
    return absl::DataLossError(
        "the cache's bookkeeping is damaged; the next open will rebuild it "
        "from the items");
  } else {
    result.skipped.push_back(
        absl::StrCat(kRuntime, ", which the next open builds"));
  }
  const internal::Geometry& geometry = core.settings.geometry;
  // That of format 1 covers only the first pages.
  for (PageId page = core.header().sealed_end;
       cache.has_checksums() && page < geometry.page_count; ++page) {
    if (core.slabs.RecordedClass(page) == kNoClass) continue;
    result.skipped.push_back(absl::StrCat("the bytes of values from page ",
                                          page, " on, past the checksum"));
    break;
  }
  return result;
}

}  // namespace

absl::StatusOr<CheckResult> Inspector::Check() const {
  const ReadOnlyCache& cache = *cache_;
  if (cache.condition() != Condition::kLive) {
    absl::StatusOr<CheckResult> result =
        cache.condition() == Condition::kCrashed ? CheckCrashed(cache.core())
                                                 : CheckClosed(cache);
    // If someone opened it meanwhile, what was found means nothing.
    if (cache.IsUndisturbed()) return result;
  }
  return CheckInUse(cache);
}

}  // namespace slabcache::inspection
