#include "engine/storage/snapshot.h"

#include <algorithm>
#include <memory>

#include "engine/operations/listing.h"
#include "engine/operations/transaction.h"
#include "engine/status_macros.h"
#include "engine/storage/image.h"
#include "engine/storage/seal.h"

namespace slabcache::internal {
namespace {

// Space is allocated as it is filled, so a snapshot takes only what it holds.
constexpr uint64_t kReserveAhead = 4 * kMiB;

// An index can be this dense, overflow included, until it has room to grow.
constexpr uint64_t kDensestKeysPerBucket = 8;

absl::Status Outgrown() {
  return absl::ResourceExhaustedError("the items do not fit in the snapshot");
}

absl::Status Damaged() {
  return absl::DataLossError("the cache is damaged beyond recovery");
}

// Packs items into an empty image, each in the class that it had.
class Packer {
 public:
  explicit Packer(Image& image)
      : image_(image), core_(image.core), session_(core_, Scope::kShared, 0) {
    core_.slabs.Reset();
  }

  absl::Status Add(const Listed& listed) {
    ChunkList& free = session_.free(listed.id);
    const uint32_t chunks = core_.items.ChunksIn(listed.draft, listed.id);
    while (free.count < chunks) {
      SLABCACHE_RETURN_IF_ERROR(ReserveNextPage());
      if (session_.Refill(listed.id, chunks - free.count,
                          Slabs::Growth::kAllowed) == 0) {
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
    SLABCACHE_RETURN_IF_ERROR(image_.file.Reserve(reserved_, end - reserved_));
    reserved_ = end;
    return absl::OkStatus();
  }

  Image& image_;
  Core& core_;
  Session session_;
  uint64_t reserved_ = 0;
  uint64_t items_ = 0;
};

// With `paused`, the items are those of one moment, which are sure to fit.
absl::Status CopyItems(Core& source, Session* paused, Image& target) {
  Packer packer(target);
  Listing listing(source, "", Listing::Contents::kKeysAndValues, paused);
  const Listed* listed = nullptr;
  slabcache_status status = SLABCACHE_OK;
  while ((status = listing.Next(listed)) == SLABCACHE_OK) {
    SLABCACHE_RETURN_IF_ERROR(packer.Add(*listed));
  }
  if (status != SLABCACHE_NOT_FOUND) return Damaged();
  return paused != nullptr || packer.LeavesRoomForIndex() ? absl::OkStatus()
                                                          : Outgrown();
}

absl::StatusOr<std::unique_ptr<Image>> Build(Core& source, Session* paused,
                                             const std::string& path) {
  Plan plan = {source.settings};
  for (ClassId id = 1; id <= source.classes().count(); ++id) {
    plan.chunk_sizes.push_back(source.classes()[id].chunk_size);
  }
  SLABCACHE_ASSIGN_OR_RETURN(CacheFile file, CacheFile::CreateUnnamed(path));
  SLABCACHE_RETURN_IF_ERROR(file.Resize(plan.settings.size()));
  SLABCACHE_RETURN_IF_ERROR(file.Reserve(0, source.bookkeeping_size()));
  SLABCACHE_ASSIGN_OR_RETURN(std::unique_ptr<Image> image,
                             MapImage(file, plan, {}, /*writable=*/true));
  Format(image->core, plan);
  image->core.writer_slots.ResetGates();
  SLABCACHE_RETURN_IF_ERROR(CopyItems(source, paused, *image));

  // Items that a flush overtook during the walk must not come back.
  Header& header = *image->core.header;
  header.flush_at = LoadAcquire(source.header->flush_at);
  header.flushed_below = Load(source.header->flushed_below);
  header.cas_ceiling = Load(source.header->cas_ceiling);
  return image;
}

// Returns the file at the path, if any, with its door held so that nobody
// starts to use it before it is replaced.
absl::StatusOr<CacheFile> ClaimPath(const std::string& path) {
  absl::StatusOr<CacheFile> file = CacheFile::Enter(path, {});
  if (absl::IsNotFound(file.status())) return CacheFile();
  SLABCACHE_RETURN_IF_ERROR(file.status());
  SLABCACHE_ASSIGN_OR_RETURN(const bool alone, file->IsAlone());
  if (!alone) {
    return absl::FailedPreconditionError(
        "it is a cache that is open, so a snapshot cannot replace it");
  }
  SLABCACHE_ASSIGN_OR_RETURN(const bool unfinished, IsUnfinished(*file));
  if (!unfinished) SLABCACHE_RETURN_IF_ERROR(ReadPlan(*file).status());
  return file;
}

absl::Status Install(const CacheFile& snapshot, const std::string& path) {
  SLABCACHE_RETURN_IF_ERROR(snapshot.Sync());
  absl::Status status = snapshot.Publish(path, /*replace=*/false);
  if (!absl::IsAlreadyExists(status)) return status;
  SLABCACHE_ASSIGN_OR_RETURN(const CacheFile replaced, ClaimPath(path));
  return snapshot.Publish(path, /*replace=*/replaced.is_open());
}

}  // namespace

absl::Status WriteSnapshot(Core& core, const std::string& path) {
  SLABCACHE_RETURN_IF_ERROR(ClaimPath(path).status());
  SLABCACHE_ASSIGN_OR_RETURN(const Host host, ThisHost(core.clock.source()));

  absl::StatusOr<std::unique_ptr<Image>> image = Build(core, nullptr, path);
  // Writers may have put more past the walk than the cache holds at once.
  if (image.status() == Outgrown()) {
    image = Damaged();
    Transact(core, Scope::kExclusive, core.clock.Now(), [&](Session& session) {
      image = Build(core, &session, path);
      return Attempt(SLABCACHE_OK);
    });
  }
  SLABCACHE_RETURN_IF_ERROR(image.status());

  const Core& copy = (*image)->core;
  copy.header->host = host;
  copy.header->clock_offset = core.header->clock_offset;
  copy.clock.Anchor(core.clock.Precise());
  SealStored(copy);
  copy.header->state = FileState::kClosed;
  return Install((*image)->file, path);
}

}  // namespace slabcache::internal
