#include "tools/dump/check.h"

#include <string_view>

#include "absl/strings/str_cat.h"
#include "engine/recovery/check.h"
#include "engine/recovery/recovery.h"
#include "engine/status_macros.h"
#include "tools/dump/chunk_reader.h"
#include "tools/dump/live_index.h"

namespace slabcache::tools::dump {
namespace {

constexpr char kStored[] = "the header, each page's record, and each item";
constexpr char kRuntime[] = "the index, free lists, eviction order and counts";

// Items join and leave the index under their bucket's lock, so while that is
// free, a live item is in it.
absl::Status CheckIndexed(const Core& core, const ChunkView& view) {
  absl::Status status;
  const bool is_lost = Persists([&] {
    const uint64_t hash = core.items.Hash(view.item.key());
    bool is_missing = false;
    const absl::StatusOr<BucketReading> reading =
        ReadBucket(core, hash, Patience::kNone, [&](internal::Bucket& home) {
          is_missing =
              FindInBucket(core, home, hash, view.item.key()) != view.chunk &&
              RecordedClassOfChunk(core, view.chunk) == view.id &&
              core.items.At(view.chunk) == view.item;
        });
    status = reading.status();
    return reading.ok() && !reading->is_stuck && is_missing;
  });
  return is_lost ? ItemDamage(core, view, "a lookup of its key misses it")
                 : status;
}

absl::StatusOr<Checkup> CheckInUse(const Subject& subject) {
  ChunkReader reader(subject);
  absl::Status index =
      HasLiveIndex(subject) ? absl::OkStatus() : absl::UnavailableError("");
  reader.ForEach(
      [&](const ChunkView& view) {
        if (index.ok() && view.state == ChunkState::kLive &&
            view.item.has_key()) {
          index = CheckIndexed(subject.core(), view);
        }
      },
      [&] { return reader.damage().ok(); });
  SLABCACHE_RETURN_IF_ERROR(reader.damage());
  if (absl::IsDataLoss(index)) return index;

  Checkup checkup = {Condition::kLive,
                     {kStored},
                     {"free lists, eviction order and counts, which need locks",
                      "the checksum, which only a closed file has"}};
  if (index.ok()) {
    checkup.checked.push_back("that the index leads to each item");
  } else {
    checkup.skipped.push_back(
        "the index, which is being built or is another release's");
  }
  return checkup;
}

absl::StatusOr<Checkup> CheckCrashed(const Core& core) {
  SLABCACHE_RETURN_IF_ERROR(FindStoredFault(core));
  return Checkup{Condition::kCrashed,
                 {kStored},
                 {absl::StrCat(kRuntime, ", which the next open rebuilds"),
                  "the checksum, which only a closed file has"}};
}

// The checksums come last, since they cannot say where the damage is.
absl::StatusOr<Checkup> CheckClosed(const Subject& subject) {
  const Core& core = subject.core();
  SLABCACHE_RETURN_IF_ERROR(subject.has_runtime() ? FindFault(core)
                                                  : FindStoredFault(core));
  SLABCACHE_RETURN_IF_ERROR(subject.CheckSeal());
  Checkup checkup = {subject.condition(), {kStored, "the checksum"}};
  if (subject.has_runtime()) {
    checkup.checked.push_back(kRuntime);
  } else if (core.header().runtime_signature == core.runtime_layout.signature) {
    return absl::DataLossError(
        "the cache's bookkeeping is damaged; the next open will rebuild it "
        "from the items");
  } else {
    checkup.skipped.push_back(
        absl::StrCat(kRuntime, ", which the next open builds"));
  }
  const internal::Geometry& geometry = core.settings.geometry;
  for (PageId page = core.header().sealed_end; page < geometry.page_count;
       ++page) {
    if (core.slabs.RecordedClass(page) == internal::kNoClass) continue;
    checkup.skipped.push_back(absl::StrCat("the bytes of values from page ",
                                           page, " on, past the checksum"));
    break;
  }
  return checkup;
}

}  // namespace

absl::StatusOr<Checkup> Check(const Subject& subject) {
  if (subject.condition() != Condition::kLive) {
    absl::StatusOr<Checkup> checkup = subject.condition() == Condition::kCrashed
                                          ? CheckCrashed(subject.core())
                                          : CheckClosed(subject);
    // If someone opened it meanwhile, what was found means nothing.
    if (subject.IsUndisturbed()) return checkup;
  }
  return CheckInUse(subject);
}

}  // namespace slabcache::tools::dump
