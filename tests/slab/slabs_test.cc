// The allocator alone: chunks, pages, the pool and draining.
#include "slab/slabs.h"

#include <cstdint>
#include <map>
#include <random>
#include <set>
#include <stdexcept>
#include <vector>

#include "doctest/doctest.h"
#include "platform/mapping.h"
#include "slab/size_classes.h"

namespace slabcache::testing {
namespace {

// NOLINTNEXTLINE(google-build-using-namespace)
using namespace internal;

class Allocator : public Locker, public WritersStopped {
 public:
  static constexpr Geometry kGeometry = {4096, 16, 2};
  static constexpr uint32_t kUsablePages = 14;

  Allocator() : Locker(1) { slabs.Reset(*this, kGeometry.page_count); }

  void CheckHolder(const LockWord&, const Backoff&) override { Require(false); }
  [[noreturn]] void AbandonAsInconsistent(std::source_location) override {
    throw std::logic_error("abandoned");
  }

  Chunk Allocate(ClassId id, uint32_t pages_to_keep = 0) {
    ChunkList list = {};
    return slabs.Allocate(*this, id, 1, list, pages_to_keep) == 1 ? list.head
                                                                  : kNoChunk;
  }
  void Free(Chunk chunk) { slabs.Free(*this, chunk); }

 private:
  static constexpr size_t kPages = kGeometry.page_count;

  Mapping mapping_ = *Mapping::Private(kGeometry.page_size * kPages);
  SizeClasses classes_{kGeometry.page_size,
                       ChunkSizes(kGeometry.page_size, 48, 2)};
  PageRecord records_[kPages] = {};
  uint16_t page_classes_[kPages] = {};
  PageId draining_ = kNoPage;
  Slabs::Usable usable_ = {};
  Slabs::Pool pool_ = {};
  std::vector<Slabs::Class> class_states_{classes_.table_size()};
  Slabs::Page pages_[kPages] = {};
  PageLinks links_[kPages] = {};

 public:
  Slabs slabs{mapping_.base(),
              kGeometry,
              records_,
              classes_,
              {page_classes_, &draining_, &usable_, &pool_,
               class_states_.data(), pages_, links_}};
};

TEST_CASE("chunks never overlap, and an empty page returns to the pool") {
  Allocator allocator;
  const Slabs& slabs = allocator.slabs;
  std::map<Chunk, ClassId> allocated;
  auto end_of = [&slabs](Chunk chunk, ClassId id) {
    return chunk + slabs.classes()[id].chunk_size / kChunkAlignment;
  };
  std::mt19937 random(1);
  int refusals = 0;
  for (int step = 0; step < 10'000; ++step) {
    if (random() % 100 < (step / 1000 % 2 == 0 ? 70 : 30)) {
      const ClassId id = 1 + random() % slabs.classes().count();
      const bool available =
          slabs.free_pages() > 1 || slabs.spare_chunks(id) > 0;
      const Chunk chunk = allocator.Allocate(id, /*pages_to_keep=*/1);
      REQUIRE((chunk != kNoChunk) == available);
      refusals += available ? 0 : 1;
      if (available) REQUIRE(allocated.emplace(chunk, id).second);
    } else if (!allocated.empty()) {
      const auto victim =
          std::next(allocated.begin(), random() % allocated.size());
      allocator.Free(victim->first);
      allocated.erase(victim);
    }
    std::set<PageId> used;
    Chunk end = slabs.ChunkAt(Allocator::kGeometry.first_page, 1, 0);
    for (const auto& [chunk, id] : allocated) {
      const PageId page = slabs.PageOf(chunk);
      const bool sound =
          chunk >= end && slabs.ClassOf(chunk) == id &&
          slabs.PageOf(end_of(chunk, id) - 1) == page &&
          slabs.ChunkAt(page, id, slabs.PositionOf(chunk, id)) == chunk;
      if (!sound) FAIL("chunk ", chunk, " is misplaced at step ", step);
      end = end_of(chunk, id);
      used.insert(page);
    }
    REQUIRE(slabs.free_pages() == Allocator::kUsablePages - used.size());
    REQUIRE(slabs.allocated_item_chunks() == allocated.size());
  }
  CHECK(refusals > 0);
}

TEST_CASE("a draining page hands out nothing") {
  Allocator allocator;
  Slabs& slabs = allocator.slabs;
  // Two pages, of which the first has one chunk left and the second two.
  std::vector<Chunk> chunks(size_t{2} * slabs.classes()[1].chunks_per_page);
  for (Chunk& taken : chunks) taken = allocator.Allocate(1);
  CHECK_FALSE(slabs.BeginDrain(allocator, 1));
  for (size_t i = 1; i < chunks.size() - 2; ++i) allocator.Free(chunks[i]);
  const Chunk chunk = chunks.front();
  const PageId page = slabs.PageOf(chunk);
  REQUIRE(slabs.BeginDrain(allocator, 1));
  REQUIRE(slabs.draining() == page);
  while (const Chunk other = allocator.Allocate(1, Slabs::kKeepAllPages)) {
    REQUIRE(slabs.PageOf(other) != page);
  }

  SUBCASE("until the drain is called off") {
    slabs.EndDrain(allocator);
    CHECK(slabs.PageOf(allocator.Allocate(1, Slabs::kKeepAllPages)) == page);
  }
  SUBCASE("until it is empty, and then any class may have it") {
    allocator.Free(chunk);
    CHECK(slabs.PageOf(allocator.Allocate(2)) == page);
  }
  CHECK(slabs.draining() == kNoPage);
}

}  // namespace
}  // namespace slabcache::testing
