// Copies single items out of a cache.
#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "engine/inspection/chunk_reader.h"
#include "engine/inspection/inspector.h"
#include "engine/inspection/live_index.h"
#include "engine/operations/hash_order.h"
#include "engine/operations/read.h"
#include "engine/status_macros.h"

namespace slabcache::inspection {
namespace {

using Visit = absl::FunctionRef<bool(const Record&)>;

class Copier {
 public:
  Copier(const ReadOnlyCache& cache, std::string_view prefix, Values values)
      : cache_(cache),
        core_(cache.core()),
        prefix_(prefix),
        values_(values),
        reader_(cache) {}

  absl::Status ListPages(Visit visit) {
    bool wanted = true;
    reader_.ForEach(
        [&](const ChunkView& view) {
          const std::optional<Record> record = Copy(view);
          if (record && wanted) wanted = visit(*record);
        },
        [&] { return wanted && reader_.damage().ok(); });
    return reader_.DamageOrBrokenSeal();
  }

  absl::Status ListIndex(Visit visit) {
    std::vector<Record> records;
    for (uint64_t position = 0, prefetched = 0; position <= UINT32_MAX;) {
      if (position >= prefetched)
        prefetched = internal::PrefetchBatch(core_, position);
      auto copy_all = [&](const internal::Bucket& home) {
        records.clear();
        core_.index.ForEach(home, [&](Chunk chunk) {
          // After a merge, the start of the bucket has been listed already.
          if (internal::Reverse(core_.items.HashAt(chunk)) < position) return;
          if (auto record = Copy(chunk)) records.push_back(*std::move(record));
        });
      };
      SLABCACHE_ASSIGN_OR_RETURN(const BucketReading reading,
                                 ReadBucket(core_, internal::Reverse(position),
                                            WaitForWriter::kYes, copy_all));
      if (!reader_.damage().ok() || !std::ranges::all_of(records, visit)) break;
      position = RangeEnd(reading.state, position);
    }
    return reader_.damage();
  }

  // Takes the prefix as a whole key.
  absl::Status Find(std::optional<Record>& found) {
    if (!HasLiveIndex(cache_)) {
      return ListPages([&](const Record& record) {
        if (record.key == prefix_) found = record;
        return !found;
      });
    }
    const uint64_t hash = core_.items.Hash(prefix_);
    auto copy = [&](const internal::Bucket& home) {
      found = Copy(FindInBucket(core_, home, hash, prefix_));
    };
    SLABCACHE_RETURN_IF_ERROR(
        ReadBucket(core_, hash, WaitForWriter::kYes, copy).status());
    return reader_.damage();
  }

 private:
  std::optional<Record> Copy(Chunk chunk) {
    const ClassId id = RecordedClassOfChunk(core_, chunk);
    if (id == kNoClass) return std::nullopt;
    return Copy(reader_.Read(chunk, id, core_.items.At(chunk)));
  }

  std::optional<Record> Copy(const ChunkView& view) const {
    const internal::Item& item = view.item;
    std::string key;
    if (view.state != ChunkState::kLive || !item.has_key() ||
        !item.key().starts_with(prefix_.substr(0, internal::kLongKeyStart)) ||
        !AppendKey(core_.items, item, key) || !key.starts_with(prefix_)) {
      return std::nullopt;
    }
    const internal::Extension extension(item);
    const slabcache_item found = Describe(item, extension, cache_.now());
    const uint64_t size = std::min(found.size, core_.settings.size());
    Record record = {std::move(key),
                     found,
                     view.id,
                     core_.classes()[view.id].chunk_size,
                     core_.slabs.PageOf(view.chunk),
                     core_.slabs.PositionOf(view.chunk, view.id)};
    if (values_ == Values::kIncluded &&
        !core_.items.CopyRange(item, extension.size(), size,
                               record.value.emplace(size, '\0').data())) {
      return std::nullopt;
    }
    if (!IsUnchanged(item)) return std::nullopt;
    return record;
  }

  const ReadOnlyCache& cache_;
  const Core& core_;
  const std::string_view prefix_;
  const Values values_;
  ChunkReader reader_;
};

}  // namespace

absl::Status Inspector::ListRecords(std::string_view prefix, Values values,
                                    Visit visit) const {
  Copier copier(*cache_, prefix, values);
  return HasLiveIndex(*cache_) ? copier.ListIndex(visit)
                               : copier.ListPages(visit);
}

absl::StatusOr<Record> Inspector::FindRecord(std::string_view key,
                                             Values values) const {
  std::optional<Record> found;
  SLABCACHE_RETURN_IF_ERROR(Copier(*cache_, key, values).Find(found));
  if (found) return *std::move(found);
  return absl::NotFoundError(absl::StrCat("there is no key '", key, "'"));
}

}  // namespace slabcache::inspection
