#include "engine/storage/snapshot.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "engine/operations/listing.h"
#include "engine/operations/transaction.h"
#include "engine/status_macros.h"
#include "engine/storage/cache_file.h"
#include "engine/storage/image.h"
#include "engine/storage/seal.h"
#include "engine/storage/stored_cache.h"

namespace slabcache::internal {
namespace {

// Space is allocated as it is filled, so a snapshot takes only what it holds.
constexpr uint64_t kReserveAhead = 4 * kMiB;

// An index can be this dense, overflow included, until it has room to grow.
constexpr uint64_t kDensestKeysPerBucket = 8;

absl::Status Outgrown() {
  return absl::ResourceExhaustedError("the items do not fit in the snapshot");
}

absl::Status Interrupted(slabcache_status status) {
  return status == SLABCACHE_BAD_FILE
             ? absl::DataLossError(slabcache_message(status))
             : absl::UnavailableError(slabcache_message(status));
}

// A snapshot that has no name yet, and that no one else can reach.
struct Unnamed {
  Unnamed(File file, Mapping mapping, const Plan& plan, Participant& builder)
      : file(std::move(file)), image(std::move(mapping), plan, builder) {}

  File file;
  Image image;
};

// Packs items into an empty image, each in the class that it had.
class Packer {
 public:
  explicit Packer(Unnamed& target)
      : file_(target.file), core_(target.image.core), session_(core_, 0) {
    core_.slabs.Reset(session_);
  }

  absl::Status Add(const Listed& listed) {
    ChunkList& free = session_.free(listed.id);
    const uint32_t chunks = core_.items.ChunksIn(listed.draft, listed.id);
    while (free.count < chunks) {
      SLABCACHE_RETURN_IF_ERROR(ReserveNextPage());
      if (session_.Refill(listed.id, chunks - free.count, Growth::kAllowed) ==
          0) {
        return Outgrown();
      }
    }
    core_.items.Write(session_, listed.draft, listed.item.cas, listed.id, free);
    ++items_;
    return absl::OkStatus();
  }

  bool LeavesRoomForIndex() const {
    const uint64_t buckets = items_ / kDensestKeysPerBucket;
    return core_.slabs.free_pages() >=
           2 + buckets / core_.index.buckets_per_page();
  }

 private:
  absl::Status ReserveNextPage() {
    const uint64_t needed = std::min(uint64_t{core_.slabs.untouched() + 1} *
                                         core_.settings.geometry.page_size,
                                     core_.settings.size());
    if (needed <= reserved_) return absl::OkStatus();
    const uint64_t end =
        std::min(needed + kReserveAhead, core_.settings.size());
    SLABCACHE_RETURN_IF_ERROR(file_.Reserve(reserved_, end - reserved_));
    reserved_ = end;
    return absl::OkStatus();
  }

  const File& file_;
  Core& core_;
  ExclusiveSession session_;
  uint64_t reserved_ = 0;
  uint64_t items_ = 0;
};

// With `paused`, the items are those of one moment, which are sure to fit.
absl::Status CopyItems(Core& source, ExclusiveSession* paused,
                       Unnamed& target) {
  Packer packer(target);
  Listing listing(source, "", Listing::Contents::kKeysAndValues, paused);
  const Listed* listed = nullptr;
  slabcache_status status = SLABCACHE_OK;
  while ((status = listing.Next(listed)) == SLABCACHE_OK) {
    SLABCACHE_RETURN_IF_ERROR(packer.Add(*listed));
  }
  if (status != SLABCACHE_NOT_FOUND) return Interrupted(status);
  return paused != nullptr || packer.LeavesRoomForIndex() ? absl::OkStatus()
                                                          : Outgrown();
}

absl::StatusOr<std::unique_ptr<Unnamed>> Build(Core& source,
                                               ExclusiveSession* paused,
                                               Participant& builder,
                                               const std::string& path) {
  Plan plan = {source.settings, {}, source.regions};
  for (ClassId id = 1; id <= source.classes().count(); ++id) {
    plan.chunk_sizes.push_back(source.classes()[id].chunk_size);
  }
  const Geometry& geometry = plan.settings.geometry;
  SLABCACHE_ASSIGN_OR_RETURN(File file, File::CreateUnnamed(path));
  SLABCACHE_RETURN_IF_ERROR(file.Resize(plan.file_size()));
  // The regions, before the items and after them.
  SLABCACHE_RETURN_IF_ERROR(
      file.Reserve(0, uint64_t{geometry.first_page} * geometry.page_size));
  SLABCACHE_RETURN_IF_ERROR(file.Reserve(
      plan.settings.size(), plan.file_size() - plan.settings.size()));
  SLABCACHE_ASSIGN_OR_RETURN(
      Mapping mapping,
      Mapping::OfFile(file, plan.file_size(), /*writable=*/true));
  auto snapshot = std::make_unique<Unnamed>(std::move(file), std::move(mapping),
                                            plan, builder);
  Header& header = snapshot->image.core.header() = HeaderFor(plan);
  WriteChunkSizes(snapshot->image.mapping.base(), plan);
  SLABCACHE_RETURN_IF_ERROR(CopyItems(source, paused, *snapshot));

  // Items that a flush overtook during the walk must not come back.
  header.flush_at = LoadAcquire(source.header().flush_at);
  header.flushed_below = Load(source.header().flushed_below);
  header.cas_ceiling = Load(source.header().cas_ceiling);
  return snapshot;
}

// Returns the file at the path, if any, with its open lock held so that nobody
// starts to use it before it is replaced.
absl::StatusOr<std::optional<LockedFile>> ClaimPath(const std::string& path,
                                                    uint64_t boot) {
  absl::StatusOr<LockedFile> locked = LockFile(path, {});
  if (absl::IsNotFound(locked.status())) return std::nullopt;
  SLABCACHE_RETURN_IF_ERROR(locked.status());
  SLABCACHE_ASSIGN_OR_RETURN(const bool alone, locked->IsAlone());
  if (!alone) {
    return absl::FailedPreconditionError(
        "it is a cache that is open, so a snapshot cannot replace it");
  }
  SLABCACHE_ASSIGN_OR_RETURN(const bool unfinished,
                             IsUnfinished(locked->file()));
  if (!unfinished) {
    SLABCACHE_RETURN_IF_ERROR(ReadStoredCache(locked->file(), boot).status());
  }
  return *std::move(locked);
}

absl::Status Install(const File& snapshot, const std::string& path,
                     uint64_t boot) {
  SLABCACHE_RETURN_IF_ERROR(snapshot.Sync());
  absl::Status status = snapshot.Publish(path, /*replace=*/false);
  if (!absl::IsAlreadyExists(status)) return status;
  SLABCACHE_ASSIGN_OR_RETURN(const std::optional<LockedFile> replaced,
                             ClaimPath(path, boot));
  return snapshot.Publish(path, /*replace=*/replaced.has_value());
}

}  // namespace

absl::Status WriteSnapshot(Core& core, const std::string& path) {
  const NoCancellation no_cancellation;
  SLABCACHE_ASSIGN_OR_RETURN(const uint64_t boot, ThisBoot());
  SLABCACHE_RETURN_IF_ERROR(ClaimPath(path, boot).status());
  SLABCACHE_RETURN_IF_ERROR(MakeFolders(path, /*shared=*/false));

  // Making or ending one takes the ProcessLock, which comes before any slot.
  Participant builder;
  absl::StatusOr<std::unique_ptr<Unnamed>> snapshot =
      Build(core, nullptr, builder, path);
  // Writers may have put more past the walk than the cache holds at once.
  if (snapshot.status() == Outgrown()) {
    const slabcache_status status = TransactExclusively(
        core, core.clock.Now(), [&](ExclusiveSession& session) -> Attempt {
          snapshot = Build(core, &session, builder, path);
          return SLABCACHE_OK;
        });
    if (status != SLABCACHE_OK) return Interrupted(status);
  }
  SLABCACHE_RETURN_IF_ERROR(snapshot.status());

  Core& copy = (*snapshot)->image.core;
  Header& header = copy.header();
  header.boot = boot;
  header.clock_source = core.clock.source().Identity(boot);
  header.clock_offset = core.header().clock_offset;
  AnchorTime(header, core.clock.Precise());
  // A closed handle's memory is all zeros.
  if (core.participant.is_closing()) return Interrupted(SLABCACHE_CLOSED);
  SealStored(copy);
  header.state = FileState::kClosed;
  return Install((*snapshot)->file, path, boot);
}

}  // namespace slabcache::internal
