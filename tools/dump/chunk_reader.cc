#include "tools/dump/chunk_reader.h"

#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"

namespace slabcache::tools::dump {
namespace {

using internal::Kind;
using internal::kNoChunk;
using internal::kNoClass;

}  // namespace

ChunkReader::ChunkReader(const Subject& subject)
    : subject_(subject),
      core_(subject.core()),
      is_flush_due_(core_.IsFlushDue(subject.now())) {
  if (subject.condition() == Condition::kCrashed) FindLeftovers();
}

// A key is in two chunks if its writer died replacing it, or moving it out of
// the page that was being drained.
void ChunkReader::FindLeftovers() {
  journaled_ = core_.journal_target();
  const PageId draining =
      subject_.has_runtime() ? core_.slabs.draining() : internal::kNoPage;
  absl::flat_hash_map<uint64_t, Chunk> suspects;  // By the key's hash.
  ScanChunks(core_, [&](Chunk chunk, const internal::Item& item, ClassId) {
    if (item.kind() == Kind::kReplaced ||
        (item.kind() == Kind::kLive && core_.slabs.PageOf(chunk) == draining)) {
      suspects[core_.items.Hash(item.key())] = chunk;
    }
  });
  if (suspects.empty()) return;
  ScanChunks(core_, [&](Chunk chunk, const internal::Item& item, ClassId) {
    if (item.kind() != Kind::kLive) return;
    const auto twin = suspects.find(core_.items.Hash(item.key()));
    if (twin != suspects.end() && twin->second != chunk &&
        core_.items.At(twin->second).key() == item.key()) {
      superseded_.insert(twin->second);
    }
  });
}

ClassId ChunkReader::ClassOf(PageId page) {
  if (damage_.ok() && Persists([&] { return IsPageDamaged(core_, page); })) {
    damage_ = absl::DataLossError(
        absl::StrCat("page ", page, " is damaged: its record is invalid"));
  }
  return core_.slabs.RecordedClass(page);
}

ChunkView ChunkReader::Read(Chunk chunk, ClassId id, internal::Item item) {
  if (chunk == journaled_) item = internal::Item(core_.journal_item());
  ChunkView view = {chunk, id, item, ChunkState::kFree};
  if (const char* fault = FindItemFault(core_, item, id)) [[unlikely]] {
    view.state = StateOfFaulty(view, fault);
  } else if (item.kind() != Kind::kPiece) {
    view.state = StateOfHead(chunk, item);
  } else if (RecordedClassOfChunk(core_, item.head()) == id) {
    const internal::Item head = core_.items.At(item.head());
    if (head.chained()) view.state = StateOfHead(item.head(), head);
  }
  return view;
}

ChunkState ChunkReader::StateOfHead(Chunk chunk,
                                    const internal::Item& item) const {
  if (!item.has_key() ||
      (!superseded_.empty() && superseded_.contains(chunk))) {
    return ChunkState::kFree;
  }
  if (item.kind() == Kind::kLease) return ChunkState::kLease;
  if (is_flush_due_ || core_.IsFlushed(item)) return ChunkState::kFlushed;
  return core_.clock.HasPassed(item.deadline(), subject_.now())
             ? ChunkState::kExpired
             : ChunkState::kLive;
}

ChunkState ChunkReader::StateOfFaulty(const ChunkView& view,
                                      const char* fault) {
  if (!damage_.ok()) return ChunkState::kDamaged;
  const bool is_real = Persists([&] {
    return RecordedClassOfChunk(core_, view.chunk) == view.id &&
           FindItemFault(core_, view.item, view.id) == fault &&
           core_.items.At(view.chunk) == view.item &&
           view.chunk != core_.journal_target();
  });
  if (!is_real) return ChunkState::kFree;
  damage_ = ItemDamage(core_, view, fault);
  return ChunkState::kDamaged;
}

absl::Status ItemDamage(const Core& core, const ChunkView& view,
                        std::string_view fault) {
  return absl::DataLossError(absl::StrCat(
      "the item in page ", core.slabs.PageOf(view.chunk), ", chunk ",
      core.slabs.PositionOf(view.chunk, view.id), " is damaged: ", fault));
}

}  // namespace slabcache::tools::dump
