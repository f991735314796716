#include "engine/inspection/read_only_cache.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "engine/migration/format1.h"
#include "engine/recovery/recovery.h"
#include "engine/status_macros.h"
#include "engine/storage/seal.h"
#include "engine/storage/space.h"

namespace slabcache::inspection {

using internal::File;
using internal::FileState;
using internal::Header;
using internal::Mapping;
using internal::StoredCache;

absl::StatusOr<std::unique_ptr<const ReadOnlyCache>> ReadOnlyCache::Open(
    const std::string& path) {
  SLABCACHE_ASSIGN_OR_RETURN(const uint64_t boot, internal::ThisBoot());
  SLABCACHE_ASSIGN_OR_RETURN(File file, File::Open(path, File::Mode::kRead));
  // It comes first, so that IsUndisturbed() vouches for all that follows.
  Header first_header = {};
  SLABCACHE_RETURN_IF_ERROR(
      file.Read(0, &first_header, sizeof first_header).status());
  SLABCACHE_ASSIGN_OR_RETURN(const StoredCache stored,
                             ReadStoredCache(file, boot));

  // The plan may put the runtime region past the file's end. A read that strays
  // there must meet the mapping's margin, and not raise SIGBUS.
  SLABCACHE_ASSIGN_OR_RETURN(const File::Facts facts, file.Examine());
  SLABCACHE_ASSIGN_OR_RETURN(
      Mapping mapping,
      Mapping::OfFile(file, std::min(stored.plan.file_size(), facts.size),
                      /*writable=*/false));
  std::unique_ptr<const ReadOnlyCache> cache(new ReadOnlyCache(
      std::move(file), first_header, stored, std::move(mapping), boot));

  // An opener records its boot no later than the state, so this order is safe.
  const Header& header = cache->core().header();
  if (stored.header.state == FileState::kOpen && header.boot != boot &&
      !MatchesItemSum(cache->core())) {
    return absl::DataLossError(
        "the cache is unsound: it was left open before a reboot or on another "
        "machine, so opening it here will empty it");
  }
  SLABCACHE_RETURN_IF_ERROR(CheckFlushState(header));
  return cache;
}

ReadOnlyCache::ReadOnlyCache(File file, const Header& first_header,
                             const StoredCache& stored, Mapping mapping,
                             uint64_t boot)
    : file_(std::move(file)),
      first_header_(first_header),
      plan_(stored.plan),
      format_version_(stored.format_version),
      image_(std::move(mapping), stored.plan, participant_),
      now_(EstimateTime(stored.header, {}, boot)),
      has_users_(internal::Participant::HasUsers(file_)),
      condition_(FindCondition()),
      runtime_(FindRuntime(stored)) {}

Condition ReadOnlyCache::FindCondition() const {
  if (!IsUndisturbed()) return Condition::kLive;
  if (!file_.IsInMemory()) Preload(core());
  if (first_header_.state == FileState::kOpen) return Condition::kCrashed;
  const bool is_snapshot = format_version_ == internal::format1::kVersion
                               ? internal::format1::IsSnapshot(first_header_)
                               : first_header_.runtime_signature == 0;
  return is_snapshot ? Condition::kSnapshot : Condition::kClosed;
}

// The stored signature is 0 if the format is older, or the region too small.
ReadOnlyCache::Runtime ReadOnlyCache::FindRuntime(
    const StoredCache& stored) const {
  if (stored.header.runtime_signature != core().runtime_layout.signature) {
    return Runtime::kAbsent;
  }
  // Someone who opens the file meanwhile breaks the checksum too.
  if (!IsAtRest() || IsRuntimeSealed(core(), file_) || !IsUndisturbed()) {
    return Runtime::kReadable;
  }
  // A copy of a file that was in memory is not damaged for being a copy.
  return has_checksums() ? Runtime::kDamaged : Runtime::kAbsent;
}

// Whoever came and went meanwhile has moved the header's clock and tokens.
bool ReadOnlyCache::IsUndisturbed() const {
  return !internal::Participant::HasUsersOrOpener(file_) &&
         std::memcmp(reinterpret_cast<const char*>(&first_header_),
                     core().At({}), sizeof first_header_) == 0;
}

uint32_t ReadOnlyCache::CountUsablePages() const {
  return core().CountPages(plan_.settings.geometry.first_page,
                           plan_.sizing.end_page);
}

absl::Status ReadOnlyCache::UnlessGrown(absl::Status damage) const {
  const uint32_t pages =
      internal::Load(core().header().settings.geometry.page_count);
  if (damage.ok() || pages == plan_.settings.geometry.page_count) return damage;
  return absl::UnavailableError(
      "the cache grew while it was being read; try again");
}

absl::Status ReadOnlyCache::CheckSeal() const {
  if (!IsAtRest()) return absl::OkStatus();
  const absl::Status status = CheckStoredSeal(core(), format_version_);
  return IsUndisturbed() ? status : absl::OkStatus();
}

}  // namespace slabcache::inspection
