#include "engine/operations/listing.h"

#include <utility>

#include "absl/cleanup/cleanup.h"
#include "engine/layout/item_state.h"
#include "engine/operations/hash_order.h"
#include "engine/operations/lifetime.h"
#include "engine/operations/read.h"
#include "engine/operations/transaction.h"

namespace slabcache::internal {
namespace {

// One batch holds a writer slot for kBucketsPerBatch buckets, or this many
// bytes.
constexpr size_t kBytesPerBatch = 64 * kKiB;

}  // namespace

slabcache_status Listing::Refill(Core& core) {
  // Another cache has taken the path, and has its own order.
  if (std::exchange(hash_seed_, core.settings.hash_seed) !=
      core.settings.hash_seed) {
    position_ = 0;
    next_ = batch_.size();
  }
  while (next_ == batch_.size()) {
    if (position_ == kEnd) return SLABCACHE_NOT_FOUND;
    const slabcache_status status =
        Transact(core, core.clock.Now(), [this](Session& session) {
          return LoadNextBatch(session) ? SLABCACHE_OK : kTryAgain;
        });
    if (status != SLABCACHE_OK) return status;
  }
  return SLABCACHE_OK;
}

// If it fails or throws, the listing stays where it was.
bool Listing::LoadNextBatch(Session& session) {
  batch_.clear();
  bytes_.clear();
  next_ = 0;
  PrefetchBatch(session.core(), position_);
  uint64_t position = position_;
  absl::Cleanup discard = [this] { batch_.clear(); };
  for (int i = 0; i < kBucketsPerBatch && position < kEnd &&
                  bytes_.size() < kBytesPerBatch;
       ++i) {
    if (!CopyBucket(session, position)) return false;
  }
  std::move(discard).Cancel();
  position_ = position;

  // The bytes may have moved, so only the views' sizes are right so far.
  const char* next = bytes_.data();
  for (Listed& listed : batch_) {
    for (std::string_view* view : {&listed.draft.key, &listed.draft.value}) {
      *view = {next, view->size()};
      next += view->size();
    }
  }
  return true;
}

bool Listing::CopyBucket(Session& session, uint64_t& position) {
  Core& core = session.core();
  Lock lock;
  const Bucket& home =
      core.index.LockHome(session, core.index.Locate(Reverse(position)), lock);
  const IndexState state = core.index.state();
  // After a merge, the start of the bucket's range has been listed already.
  const bool is_whole = position % RangeSize(state, position) == 0;
  bool is_known = true;
  core.index.ForEach(home, [&](Chunk chunk) {
    if (is_whole || Reverse(core.items.HashAt(chunk)) >= position) {
      is_known &= CopyItem(session, home, chunk);
    }
  });
  position = RangeEnd(state, position);
  return is_known;
}

bool Listing::CopyItem(Session& session, const Bucket& home, Chunk chunk) {
  const Core& core = session.core();
  const Item item = core.items.At(chunk);
  if (!item.key().starts_with(
          std::string_view(prefix_).substr(0, kLongKeyStart)))
    return true;
  const ItemState state = StateOf(core, item, session.now(), &home);
  const bool is_wanted =
      state == ItemState::kFresh ||
      (state == ItemState::kStale && contents_ != Contents::kKeys) ||
      (state == ItemState::kNoValue && item.kind() == Kind::kLease &&
       contents_ == Contents::kKeysInUse);
  if (!is_wanted) return state != ItemState::kUnknown;

  const size_t start = bytes_.size();
  const bool is_stored = contents_ == Contents::kStored;
  const uint64_t size = is_stored ? item.value_size() : 0;
  session.Require(!item.key().empty() && size <= core.settings.size());
  if (is_stored) {
    bytes_ += item.key();
    session.Require(core.items.ForEachPart(
        item, 0, size, [this](std::string_view part) { bytes_ += part; }));
  } else if (item.key().size() <= kLongestShortKey) {
    bytes_ += item.key();
  } else {
    session.Require(AppendKey(core.items, item, bytes_));
  }
  const std::string_view copied = std::string_view(bytes_).substr(start);
  if (!copied.starts_with(prefix_)) {
    bytes_.resize(start);
    return true;
  }
  const size_t key_size = copied.size() - size;
  batch_.push_back({{copied.substr(0, key_size), copied.substr(key_size),
                     item.flags(), item.deadline(), item.kind()},
                    Describe(item, Extension(item), session.now()),
                    session.ItemClassOf(chunk)});
  return true;
}

slabcache_status DeletePrefix(Core& core, std::string_view prefix,
                              uint64_t& deleted) {
  Listing listing(prefix, Listing::Contents::kKeysInUse);
  const Listed* listed = nullptr;
  slabcache_status status = SLABCACHE_OK;
  while ((status = listing.Next(core, listed)) == SLABCACHE_OK) {
    status = Delete(core, listed->draft.key, std::nullopt);
    if (status == SLABCACHE_OK) {
      ++deleted;
    } else if (status != SLABCACHE_NOT_FOUND) {
      return status;
    }
  }
  return status == SLABCACHE_NOT_FOUND ? SLABCACHE_OK : status;
}

}  // namespace slabcache::internal
