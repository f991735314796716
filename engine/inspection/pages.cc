// Describes pages, chunk by chunk.
#include <algorithm>
#include <vector>

#include "engine/inspection/chunk_reader.h"
#include "engine/inspection/inspector.h"
#include "engine/operations/read.h"

namespace slabcache::inspection {
namespace {

// The bytes of key and value in this one chunk.
uint64_t PayloadOf(const internal::Item& item) {
  if (item.kind() == internal::Kind::kPiece) return item.part().size();
  return item.key().size() + (item.chained() ? internal::Load(item.chain().size)
                                             : item.value().size());
}

void DescribeChunk(const ReadOnlyCache& cache, const ChunkView& view,
                   ChunkInfo& info) {
  info.state = view.state;
  if (view.state != ChunkState::kLive && view.state != ChunkState::kExpired) {
    return;
  }
  const Core& core = cache.core();
  const internal::Item& item = view.item;
  info.is_continuation = !item.has_key();
  // A chain's sizes lie outside its header, and may have changed since.
  info.used_bytes = std::min<uint64_t>(core.items.prefix() + item.extent(),
                                       core.classes()[view.id].chunk_size);
  info.payload_bytes = std::min<uint64_t>(PayloadOf(item), info.used_bytes);
  if (info.is_continuation) return;
  info.item_bytes = std::min(item.footprint(), core.settings.size());
  info.ttl_ms = Describe(item, internal::Extension(item), cache.now()).ttl_ms;
  info.cas = item.cas();
  info.key_start = item.key().substr(0, kKeyStartSize);
}

PageKind KindOf(const ReadOnlyCache& cache, PageId page, ClassId recorded) {
  const Core& core = cache.core();
  if (recorded != kNoClass) return PageKind::kItems;
  if (page < core.settings.geometry.first_page || core.slabs.IsGap(page))
    return PageKind::kBookkeeping;
  if (!cache.has_runtime()) return PageKind::kUnused;
  const ClassId id = core.slabs.ClassOfPage(page);
  return id == core.classes().overflow_class() ||
                 id == core.classes().index_page_class()
             ? PageKind::kIndex
             : PageKind::kUnused;
}

}  // namespace

absl::Status Inspector::ScanPages(
    const PageFilter& filter,
    absl::FunctionRef<void(const PageInfo&)> visit) const {
  const PageId first_page = cache_->core().settings.geometry.first_page;
  const PageId end = filter.page ? *filter.page + 1 : settings_.page_count;
  ChunkReader reader(*cache_);
  std::vector<ChunkInfo> chunks;
  for (PageId page = filter.page.value_or(0);
       page < end && reader.damage().ok(); ++page) {
    const ClassId id = page < first_page ? kNoClass : reader.ClassOf(page);
    if (filter.id.value_or(id) != id) continue;
    chunks.clear();
    if (id != kNoClass) {
      reader.ForEachInPage(page, id, [&](const ChunkView& view) {
        DescribeChunk(*cache_, view, chunks.emplace_back());
      });
    }
    visit({page, KindOf(*cache_, page, id), id, chunks});
  }
  return reader.DamageOrBrokenSeal();
}

}  // namespace slabcache::inspection
