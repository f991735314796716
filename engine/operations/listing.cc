#include "engine/operations/listing.h"

#include <utility>

#include "engine/operations/hash_order.h"
#include "engine/operations/read.h"
#include "engine/operations/transaction.h"
#include "engine/operations/write.h"

namespace slabcache::internal {
namespace {

// One batch holds a writer slot for kBucketsPerBatch buckets, or this many
// bytes.
constexpr size_t kBytesPerBatch = 64 * kKiB;

}  // namespace

slabcache_status Listing::Next(Core& core, const Listed*& listed) {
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
          LoadNextBatch(session);
          return Attempt(SLABCACHE_OK);
        });
    if (status != SLABCACHE_OK) return status;
  }
  listed = &batch_[next_++];
  return SLABCACHE_OK;
}

// If it throws, the listing stays where it was.
void Listing::LoadNextBatch(Session& session) {
  batch_.clear();
  bytes_.clear();
  next_ = 0;
  PrefetchBatch(session.core(), position_);
  uint64_t position = position_;
  try {
    for (int i = 0; i < kBucketsPerBatch && position < kEnd &&
                    bytes_.size() < kBytesPerBatch;
         ++i) {
      position = CopyBucket(session, position);
    }
  } catch (...) {
    batch_.clear();
    throw;
  }
  position_ = position;

  std::string_view rest = bytes_;
  auto take = [&rest](size_t size) {
    const std::string_view taken = rest.substr(0, size);
    rest.remove_prefix(size);
    return taken;
  };
  for (Listed& listed : batch_) {
    listed.draft.key = take(listed.draft.key.size());
    if (contents_ == Contents::kKeysAndValues) {
      listed.draft.value = take(listed.item.size);
    }
  }
}

uint64_t Listing::CopyBucket(Session& session, uint64_t position) {
  Core& core = session.core();
  Lock lock;
  const Bucket& home =
      core.index.LockHome(session, core.index.Locate(Reverse(position)), lock);
  const IndexState state = core.index.state();
  // After a merge, the start of the bucket's range has been listed already.
  const bool is_whole = position % RangeSize(state, position) == 0;
  core.index.ForEach(home, [&](Chunk chunk) {
    if (is_whole || Reverse(core.items.HashAt(chunk)) >= position) {
      CopyItem(session, chunk);
    }
  });
  return RangeEnd(state, position);
}

void Listing::CopyItem(Session& session, Chunk chunk) {
  const Core& core = session.core();
  const Item item = core.items.At(chunk);
  const bool is_lease = item.kind() == Kind::kLease;
  if (!item.key().starts_with(prefix_) || core.IsDead(item, session.now()) ||
      (is_lease && contents_ != Contents::kKeysAndLeases)) {
    return;
  }
  const uint64_t size = item.value_size();
  session.Require(!item.key().empty() && size <= core.settings.size());
  bytes_.append(item.key());
  if (contents_ == Contents::kKeysAndValues) {
    bytes_.resize(bytes_.size() + size);
    session.Require(
        core.items.CopyValue(item, size, bytes_.data() + bytes_.size() - size));
  }
  batch_.push_back({{item.key(), {}, item.flags(), item.deadline()},
                    Describe(item, size, item.flags(), session.now()),
                    item.footprint(),
                    session.ItemClassOf(chunk)});
}

slabcache_status DeletePrefix(Core& core, std::string_view prefix,
                              uint64_t& deleted) {
  Listing listing(prefix, Listing::Contents::kKeysAndLeases);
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
