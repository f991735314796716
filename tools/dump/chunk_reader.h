// Says what each chunk holds, as the next user of the cache would find it.
#ifndef SLABCACHE_TOOLS_DUMP_CHUNK_READER_H_
#define SLABCACHE_TOOLS_DUMP_CHUNK_READER_H_

#include <chrono>
#include <cstdint>
#include <thread>

#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "engine/items/item.h"
#include "engine/recovery/scan.h"
#include "tools/dump/subject.h"

namespace slabcache::tools::dump {

// A piece of a chain has the state of its head.
enum class ChunkState { kFree, kLive, kExpired, kFlushed, kLease, kDamaged };

struct ChunkView {
  Chunk chunk;
  ClassId id;
  internal::Item item;
  ChunkState state;
};

// A writer never leaves the stored format wrong, even if it stops halfway, but
// it can change it between two of a reader's loads. Such an illusion does not
// come back look after look, as damage does.
template <typename Look>
bool Persists(Look looks_wrong) {
  constexpr int kLooks = 12;
  for (int look = 0; look < kLooks; ++look) {
    if (!looks_wrong()) return false;
    std::this_thread::sleep_for(std::chrono::microseconds(8 << look));
  }
  return true;
}

class ChunkReader {
 public:
  explicit ChunkReader(const Subject& subject);

  // The class of the page's items, or kNoClass.
  ClassId ClassOf(PageId page);
  ChunkView Read(Chunk chunk, ClassId id, internal::Item item);

  // Calls visit(ChunkView) for each cut chunk of a page of that class.
  template <typename Visit>
  void ForEachInPage(PageId page, ClassId id, Visit visit) {
    ScanPage(core_, page, id, [&](Chunk chunk, const internal::Item& item) {
      visit(Read(chunk, id, item));
    });
  }
  // The same for every page, for as long as proceed() is true.
  template <typename Visit, typename Proceed>
  void ForEach(Visit visit, Proceed proceed) {
    const internal::Geometry& geometry = core_.settings.geometry;
    for (PageId page = geometry.first_page;
         page < geometry.page_count && proceed(); ++page) {
      const ClassId id = ClassOf(page);
      if (id != internal::kNoClass) ForEachInPage(page, id, visit);
    }
  }

  // The first damage met so far.
  const absl::Status& damage() const { return damage_; }
  // That, or else any that the file's checksum reveals.
  absl::Status Verdict() const {
    return damage_.ok() ? subject_.CheckSeal() : damage_;
  }

 private:
  void FindLeftovers();
  ChunkState StateOfHead(Chunk chunk, const internal::Item& item) const;
  ChunkState StateOfFaulty(const ChunkView& view, const char* fault);

  const Subject& subject_;
  const Core& core_;
  const bool is_flush_due_;
  // What a crash left for recovery: a write to redo, and items to drop.
  Chunk journaled_ = internal::kNoChunk;
  absl::flat_hash_set<Chunk> superseded_;
  absl::Status damage_;
};

absl::Status ItemDamage(const Core& core, const ChunkView& view,
                        std::string_view fault);

}  // namespace slabcache::tools::dump

#endif  // SLABCACHE_TOOLS_DUMP_CHUNK_READER_H_
