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
#include "slab/carver.h"
#include "slab/size_classes.h"

namespace slabcache::testing {
namespace {

// NOLINTNEXTLINE(google-build-using-namespace)
using namespace internal;

class Allocator : public Locker {
 public:
  static constexpr Geometry kGeometry = {4096, 16, 2};
  static constexpr uint32_t kUsablePages = 14;

  Allocator() { slabs.Reset(); }

  void CheckHolder(const LockWord&) override { Abandon(); }
  [[noreturn]] void Abandon() override { throw std::logic_error("abandoned"); }

  Chunk Take(ClassId id, Slabs::Growth growth = Slabs::Growth::kAllowed) {
    ChunkList list = {};
    return slabs.Take(*this, id, 1, list, growth) == 1 ? list.head : kNoChunk;
  }
  void Give(Chunk chunk) { slabs.Give(*this, chunk); }

 private:
  Mapping mapping_ =
      *Mapping::Private(size_t{kGeometry.page_size} * kGeometry.page_count);
  Carver carver_{mapping_.base()};

 public:
  Slabs slabs{carver_, kGeometry,
              carver_.Take<PageRecord>(kGeometry.page_count),
              ChunkSizes(kGeometry.page_size, 48, 2)};
};

TEST_CASE("chunks never overlap, and an empty page returns to the pool") {
  Allocator allocator;
  const Slabs& slabs = allocator.slabs;
  std::map<Chunk, ClassId> out;
  auto end_of = [&slabs](Chunk chunk, ClassId id) {
    return chunk + slabs.classes()[id].chunk_size / kChunkAlignment;
  };
  std::mt19937 random(1);
  int refusals = 0;
  for (int step = 0; step < 10'000; ++step) {
    if (random() % 100 < (step / 1000 % 2 == 0 ? 70 : 30)) {
      const ClassId id = 1 + random() % slabs.classes().count();
      // No line is ever taken here, so the last page stays reserved for them.
      const bool available =
          slabs.free_pages() > 1 || slabs.spare_chunks(id) > 0;
      const Chunk chunk = allocator.Take(id);
      REQUIRE((chunk != kNoChunk) == available);
      refusals += available ? 0 : 1;
      if (available) REQUIRE(out.emplace(chunk, id).second);
    } else if (!out.empty()) {
      const auto victim = std::next(out.begin(), random() % out.size());
      allocator.Give(victim->first);
      out.erase(victim);
    }
    std::set<PageId> used;
    Chunk end = slabs.ChunkAt(Allocator::kGeometry.first_page, 1, 0);
    for (const auto& [chunk, id] : out) {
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
    REQUIRE(slabs.item_chunks_out() == out.size());
  }
  CHECK(refusals > 0);
}

TEST_CASE("a draining page hands out nothing") {
  Allocator allocator;
  Slabs& slabs = allocator.slabs;
  const Chunk chunk = allocator.Take(1);
  const PageId page = slabs.PageOf(chunk);
  CHECK_FALSE(slabs.BeginDrain(allocator, 2, page));
  REQUIRE(slabs.BeginDrain(allocator, 1, page));
  CHECK(allocator.Take(1, Slabs::Growth::kForbidden) == kNoChunk);

  SUBCASE("until the drain is called off") {
    slabs.EndDrain(allocator);
    CHECK(slabs.PageOf(allocator.Take(1, Slabs::Growth::kForbidden)) == page);
  }
  SUBCASE("until it is empty, and then any class may have it") {
    allocator.Give(chunk);
    CHECK(slabs.PageOf(allocator.Take(2)) == page);
  }
  CHECK(slabs.draining() == kNoPage);
}

}  // namespace
}  // namespace slabcache::testing
