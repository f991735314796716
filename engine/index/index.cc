#include "engine/index/index.h"

#include <algorithm>
#include <cstring>
#include <span>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "sync/racy.h"

namespace slabcache::internal {
namespace {

// The bucket that shares its keys with bucket `number` until that one exists.
uint32_t ParentOf(uint32_t number) { return number - std::bit_floor(number); }

}  // namespace

bool IndexState::HaveSameHome(IndexState earlier, IndexState later,
                              uint64_t hash) {
  return later.Resized(earlier.buckets()) == earlier &&
         later.BucketFor(hash) == earlier.BucketFor(hash);
}

Index::Index(const Regions& regions, Slabs& slabs, const Items& items)
    : arena_(slabs.arena()),
      slabs_(slabs),
      state_(regions.state),
      directory_(regions.directory),
      page_shift_(std::countr_zero(slabs.geometry().page_size / kCacheLine)),
      page_mask_(slabs.geometry().page_size / kCacheLine - 1),
      items_(items),
      resize_lock_(regions.resize_lock) {}

const Bucket* Index::CheckedHome(IndexState state, uint64_t hash) const {
  if (state.buckets() < kFewestBuckets ||
      state.buckets() >> page_shift_ >= slabs_.geometry().page_count ||
      state.bits() != state.Resized(state.buckets()).bits()) {
    return nullptr;
  }
  const uint32_t number = state.BucketFor(hash);
  const Chunk page = Load(directory_[number >> page_shift_]);
  const ClassId id = slabs_.classes().index_page_class();
  if (!slabs_.InBounds(page) || slabs_.ClassOf(page) != id ||
      slabs_.ChunkAt(slabs_.PageOf(page), id, 0) != page) {
    return nullptr;
  }
  return reinterpret_cast<const Bucket*>(slabs_.Address(page)) +
         (number & page_mask_);
}

std::pair<const Bucket*, const Bucket*> Index::Tail(Locker& locker,
                                                    const Bucket& home) const {
  const Bucket* previous = nullptr;
  const Bucket* last = &home;
  for (uint32_t hops = 0; last->hash_bytes[Bucket::kLastSlot] == Bucket::kLink;
       ++hops) {
    previous = last;
    last = Next(*last);
    locker.Require(last != nullptr && !IsCycle(hops));
  }
  return {last, previous};
}

BucketSlot Index::AddSlot(Locker& locker, const Bucket& home,
                          ChunkList& free_buckets) {
  const Bucket* last = Tail(locker, home).first;
  const SlotSet empty = SlotsWithByte(*last, Bucket::kEmpty);
  if (empty != 0) return {last, First(empty)};

  const Chunk overflow =
      slabs_.Pop(locker, free_buckets, slabs_.classes().overflow_class());
  locker.Require(overflow % (kCacheLine / kChunkAlignment) == 0);
  auto* added = reinterpret_cast<Bucket*>(slabs_.Address(overflow));
  *added = {};
  const BucketSlot link = {last, Bucket::kLastSlot};
  Fill({added, 0}, link.hash_byte(), link.chunk());
  Fill(link, Bucket::kLink, overflow);
  return {added, 1};
}

// Fills the hole from the last bucket, and frees that once it holds one key.
void Index::Shorten(Locker& locker, const Bucket& home, BucketSlot hole,
                    ChunkList& free_buckets) {
  const auto [last, previous] = Tail(locker, home);
  auto move_from_last = [&locker, last = last](BucketSlot to) {
    const SlotSet keys = KeySlots(*last);
    locker.Require(keys != 0);
    const BucketSlot from = {last, First(keys)};
    Fill(to, from.hash_byte(), from.chunk());
    Fill(from, Bucket::kEmpty, 0);
  };
  if (hole.bucket == last) {
    Fill(hole, Bucket::kEmpty, 0);
  } else {
    move_from_last(hole);
  }
  if (!std::has_single_bit(KeySlots(*last))) return;
  const BucketSlot link = {previous, Bucket::kLastSlot};
  const Chunk overflow = link.chunk();
  move_from_last(link);
  slabs_.Push(free_buckets, overflow);
}

[[gnu::flatten]] bool Index::Grow(Locker& locker, ChunkList& free_buckets) {
  if (spare_buckets() == 0 && (available_pages() == 0 || !AddPage(locker))) {
    return false;
  }
  const uint32_t number = state().buckets();
  {
    // The keys of a later split arrive while this one runs.
    const RacyReads racy;
    ForEach(BucketAt(ParentOf(number + 2)),
            [this](Chunk chunk) { items_.PrefetchKey(chunk); });
  }
  const Bucket& parent = BucketAt(ParentOf(number));
  const Bucket& child = BucketAt(number);
  const Lock parent_lock(locker, Mutable(parent).version);
  const Lock child_lock(locker, Mutable(child).version);
  absl::InlinedVector<Chunk, size_t{4} * Bucket::kSlots> chunks;
  ForEach(parent, [&chunks](Chunk chunk) { chunks.push_back(chunk); });
  for (const Chunk chunk : chunks) {
    const uint64_t hash = items_.HashAt(chunk);
    if ((hash & std::bit_floor(number)) == 0) continue;
    const BucketSlot slot =
        Find(parent, hash, [chunk](Chunk other) { return other == chunk; });
    locker.Require(static_cast<bool>(slot));
    // In this order, every overflow bucket is freed before one is needed.
    Remove(locker, parent, slot, hash, kNoGhost, free_buckets);
    Insert(locker, child, hash, chunk, free_buckets);
  }
  Update(*state_, [number](uint64_t word) {
    return IndexState(word).Resized(number + 1).word();
  });
  return true;
}

bool Index::Shrink(Locker& locker, ChunkList& free_buckets) {
  const uint32_t number = state().buckets() - 1;
  PrefetchForWrite(&BucketAt(number - 4));
  PrefetchForWrite(&BucketAt(ParentOf(number - 4)));
  const Bucket& parent = BucketAt(ParentOf(number));
  const Bucket& child = BucketAt(number);
  const Lock parent_lock(locker, Mutable(parent).version);
  const Lock child_lock(locker, Mutable(child).version);
  const int empty = std::popcount(SlotsWithByte(parent, Bucket::kEmpty)) +
                    std::popcount(SlotsWithByte(child, Bucket::kEmpty));
  const bool fits = empty >= Bucket::kSlots && Next(parent) == nullptr &&
                    Next(child) == nullptr;
  if (!fits && free_buckets.count < 2) return false;
  // A hash byte is all that a merge needs to know of a key, so no item is
  // touched.
  for (SlotSet keys = 0; (keys = KeySlots(child)) != 0;) {
    const BucketSlot from = {&child, First(keys)};
    const uint8_t hash_byte = from.hash_byte();
    const Chunk chunk = from.chunk();
    Remove(locker, child, from, 0, kNoGhost, free_buckets);
    Fill(AddSlot(locker, parent, free_buckets), hash_byte, chunk);
  }
  Resize(number);
  return true;
}

void Index::ReleaseSparePages(Locker& locker, const WritersStopped&) {
  while (spare_buckets() >= buckets_per_page()) {
    slabs_.Free(locker, directory_[pages() - 1]);
  }
}

void Index::MovePage(Locker& locker, const WritersStopped&, Chunk from,
                     Chunk to) {
  std::memcpy(slabs_.Address(to), slabs_.Address(from),
              slabs_.geometry().page_size);
  // `to` counts as one of the pages already.
  const std::span directory(directory_, pages() - 1);
  const auto place = std::ranges::find(directory, from);
  locker.Require(place != directory.end());
  StoreRelease(*place, to);
  Resize(state().buckets());
  slabs_.Free(locker, from);
}

void Index::MoveOverflowBucket(Locker& locker, Chunk from,
                               ChunkList& free_buckets) {
  const Bucket& bucket = BucketIn(from);
  const BucketSlot key = Search(bucket, KeySlots, [](Chunk) { return true; });
  if (!key) return;
  Lock lock;
  const Bucket* previous =
      &LockHome(locker, Locate(items_.HashAt(key.chunk())), lock);
  for (uint32_t hops = 0; Next(*previous) != &bucket; ++hops) {
    previous = Next(*previous);
    if (previous == nullptr || IsCycle(hops)) return;
  }
  const Chunk to =
      slabs_.Pop(locker, free_buckets, slabs_.classes().overflow_class());
  Mutable(BucketIn(to)) = bucket;
  Repoint({previous, Bucket::kLastSlot}, to);
  slabs_.Free(locker, from);
}

bool Index::Reset(Locker& locker, const WritersStopped&, uint32_t buckets) {
  *resize_lock_ = 0;
  while (uint64_t{pages()} * buckets_per_page() < buckets) {
    if (!AddPage(locker)) return false;
  }
  Resize(buckets);
  return true;
}

bool Index::AddPage(Locker& locker) {
  ChunkList page = {};
  if (slabs_.Allocate(locker, slabs_.classes().index_page_class(), 1, page,
                      /*pages_to_keep=*/0) == 0) {
    return false;
  }
  std::memset(slabs_.Address(page.head), 0, slabs_.geometry().page_size);
  Store(directory_[pages() - 1], page.head);
  return true;
}

void Index::Resize(uint32_t buckets) {
  Update(*state_, [buckets](uint64_t word) {
    return IndexState(word).Resized(buckets).NextGeneration().word();
  });
}

}  // namespace slabcache::internal
