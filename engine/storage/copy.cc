#include "engine/storage/copy.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "engine/error.h"
#include "engine/operations/read.h"
#include "engine/operations/transaction.h"
#include "engine/recovery/scan.h"
#include "engine/status_macros.h"
#include "engine/storage/plan.h"
#include "engine/storage/seal.h"
#include "engine/storage/space.h"
#include "engine/storage/stored_cache.h"

namespace slabcache::internal {
namespace {

// SLABCACHE_OK if the key has a value, a stale value or a lease. It counts no
// hit or miss.
slabcache_status Contains(Core& core, std::string_view key, Time now) {
  return Mutate(core, key, now, [](Entry& entry, Shortage&) -> Attempt {
    return entry.found() ? SLABCACHE_OK : SLABCACHE_NOT_FOUND;
  });
}

constexpr uint64_t kReserveAhead = 4 * kMiB;

// An index can be this dense, overflow included, until it has room to grow.
constexpr uint64_t kDensestKeysPerBucket = 8;

// What Fill() returns if only a little did not fit.
constexpr double kNearlyAll = 0.99;

// A tag as the latest of its items had it.
struct TagCopy {
  uint64_t token, cas;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Copy>> Copy::Create(const Plan& plan,
                                                   const std::string& path) {
  SLABCACHE_ASSIGN_OR_RETURN(File file, File::CreateUnnamed(path));
  SLABCACHE_RETURN_IF_ERROR(file.Resize(plan.file_size()));
  SLABCACHE_ASSIGN_OR_RETURN(
      Mapping mapping,
      Mapping::OfFile(file, plan.file_size(), /*writable=*/true));
  // It is written once, from start to end.
  mapping.AllowReadAhead();
  std::unique_ptr<Copy> copy(new Copy(std::move(file)));
  copy->image_ =
      std::make_unique<Image>(std::move(mapping), plan, copy->builder_);
  Core& core = copy->image_->core;
  SLABCACHE_RETURN_IF_ERROR(
      Reserve(copy->file_, *copy->image_, SpaceOfTables(core)));
  core.header() = HeaderFor(plan);
  WriteChunkSizes(core.At({}), plan);
  copy->reserved_end_ = plan.settings.geometry.first_page;
  return copy;
}

absl::StatusOr<double> Copy::Fill(Core& source) {
  Core& core = image_->core;
  ExclusiveSession session(core, /*now=*/0);
  core.slabs.ClearRecords();
  core.slabs.Reset(session, core.header().sizing.end_page);
  core.policy.Reset(session);
  core.writer_slots.Reset(session);
  items_ = 0;

  // Items that keep their classes fit in as many pages as they had.
  const bool keeps_classes =
      core.items.prefix() == source.items.prefix() &&
      core.classes().chunk_sizes() == source.classes().chunk_sizes();
  // The source's own record of a tag may be made after the walk has passed it.
  absl::flat_hash_map<TagDigest, TagCopy> tags;
  Listing listing("", Listing::Contents::kStored);
  const Listed* listed = nullptr;
  slabcache_status status = SLABCACHE_OK;
  while ((status = listing.Next(source, listed)) == SLABCACHE_OK) {
    // To make room for it would cost most of the other items.
    if (core.policy.evicts() &&
        listed->item.size >
            std::max(core.max_value_size(), core.memory_limit() / 2)) {
      continue;
    }
    const ClassId id =
        keeps_classes
            ? listed->id
            : core.policy.ClassToUse(core.items.FitFor(listed->draft).id);
    SLABCACHE_ASSIGN_OR_RETURN(const bool fits, Add(session, *listed, id));
    if (!fits) return std::min(listing.progress(), kNearlyAll);
    const Draft& draft = listed->draft;
    const Extension extension(draft.kind, draft.value, draft.size());
    for (size_t i = 0; i < extension.tag_count(); ++i) {
      tags[extension.tag(i).digest] = {extension.tag(i).token,
                                       listed->item.cas};
    }
  }
  if (status != SLABCACHE_NOT_FOUND) return FromStatus(status);
  for (const auto& [digest, tag] : tags) {
    const Draft record = {BytesOf(digest), BytesOf(tag.token), 0, kNever,
                          Kind::kTag};
    SLABCACHE_ASSIGN_OR_RETURN(
        const bool fits,
        Add(session, {record, {.cas = tag.cas}},
            core.policy.ClassToUse(core.items.FitFor(record).id)));
    if (!fits) return kNearlyAll;
  }
  return 1;
}

absl::StatusOr<bool> Copy::Add(Session& session, const Listed& listed,
                               ClassId id) {
  Items& items = image_->core.items;
  ChunkList& free = session.free(id);
  const uint32_t chunks = items.ChunksIn(listed.draft, id);
  while (free.count < chunks) {
    SLABCACHE_RETURN_IF_ERROR(ReserveNextPage());
    if (session.Refill(id, chunks - free.count, Growth::kAllowed) == 0) {
      return false;
    }
  }
  items.Write(session, listed.draft, listed.item.cas, id, free);
  ++items_;
  return true;
}

absl::Status Copy::ReserveNextPage() {
  const Core& core = image_->core;
  const Slabs& slabs = core.slabs;
  PageId next = slabs.untouched();
  while (next < slabs.end() && slabs.IsGap(next)) ++next;
  if (next < reserved_end_ || next == slabs.end()) return absl::OkStatus();
  const PageId end = std::min<uint64_t>(
      next + kReserveAhead / core.settings.geometry.page_size, slabs.end());
  for (const Region& region : core.RegionsOfPages(next, end)) {
    SLABCACHE_RETURN_IF_ERROR(file_.Reserve(region.offset, region.size));
  }
  reserved_end_ = end;
  return absl::OkStatus();
}

bool Copy::HasRoomForIndex() const {
  const Core& core = image_->core;
  const uint64_t buckets = items_ / kDensestKeysPerBucket;
  return core.slabs.free_pages() >=
         kIndexPages + buckets / core.index.buckets_per_page();
}

absl::Status Copy::DropDeparted(Core& source) {
  const Time now = source.clock.Now();
  std::string key;
  slabcache_status status = SLABCACHE_OK;
  ScanChunks(image_->core, [&](Chunk, MutableItem item, ClassId) {
    key.clear();
    if (!IsLive(item.kind()) || status != SLABCACHE_OK ||
        !AppendKey(image_->core.items, item, key))
      return;
    const slabcache_status found = Contains(source, key, now);
    if (found == SLABCACHE_NOT_FOUND) {
      item.SetKind(Kind::kFree);
    } else {
      status = found;
    }
  });
  return FromStatus(status);
}

absl::Status Copy::Finish(const Core& source, uint64_t boot) {
  Header& header = image_->core.header();
  // Items that a flush overtook during the walk must not come back.
  header.flush_at = LoadAcquire(source.header().flush_at);
  header.flushed_below = Load(source.header().flushed_below);
  header.cas_ceiling = Load(source.header().cas_ceiling);
  header.boot = boot;
  header.clock_source = source.clock.source().Identity(boot);
  header.clock_offset = Load(source.header().clock_offset);
  AnchorTime(header, source.clock.Precise());
  // What was read may be the zeros of a view that has been closed.
  if (!source.IsCurrent()) {
    return absl::CancelledError();
  }
  SealStored(image_->core);
  header.state = FileState::kClosed;
  SLABCACHE_RETURN_IF_ERROR(file_.Sync());
  // Drop the cached pages, or the file's first user would inherit the large
  // blocks that read-ahead made.
  image_->mapping.Detach();
  file_.DropFromPageCache();
  return absl::OkStatus();
}

}  // namespace slabcache::internal
