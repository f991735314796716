#include "tools/dump/page_map.h"

#include <iterator>

#include "tools/dump/chunk_reader.h"

namespace slabcache::tools::dump {
namespace {

char LetterFor(const ChunkView& view) {
  const bool is_piece = view.state == ChunkState::kLive && !view.item.has_key();
  return is_piece ? std::rbegin(kSymbols)->letter
                  : kSymbols[static_cast<int>(view.state)].letter;
}

}  // namespace

PageMap MapPage(const Subject& subject, PageId page) {
  const Core& core = subject.core();
  ChunkReader reader(subject);
  PageMap map = {page, UseOfPage(subject, page)};
  if (map.use != kBookkeeping) map.id = reader.ClassOf(page);
  if (map.id != internal::kNoClass) {
    const internal::SizeClasses::Class& size = core.classes()[map.id];
    map.use = kPayload;
    map.chunk_size = size.chunk_size;
    reader.ForEachInPage(page, map.id, [&map](const ChunkView& view) {
      map.chunks += LetterFor(view);
    });
    map.chunks.resize(size.chunks_per_page, kSymbols[0].letter);
  }
  map.damage = reader.Verdict();
  return map;
}

}  // namespace slabcache::tools::dump
