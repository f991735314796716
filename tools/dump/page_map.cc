#include "tools/dump/page_map.h"

#include <iterator>

namespace slabcache::tools::dump {
namespace {

char LetterFor(const inspection::ChunkInfo& chunk) {
  return chunk.state == inspection::ChunkState::kLive && chunk.is_continuation
             ? std::rbegin(kSymbols)->letter
             : kSymbols[static_cast<int>(chunk.state)].letter;
}

}  // namespace

PageMap MapPage(const Inspector& inspector, PageId page) {
  PageMap map = {page};
  auto draw = [&](const inspection::PageInfo& info) {
    map.use = UseOf(info.kind);
    if (map.use != kPayload) return;
    const inspection::SizeClass& size = inspector.settings().classes[info.id];
    map.id = info.id;
    map.chunk_size = size.chunk_size;
    for (const inspection::ChunkInfo& chunk : info.chunks) {
      map.chunks += LetterFor(chunk);
    }
    map.chunks.resize(size.chunks_per_page, kSymbols[0].letter);
  };
  map.damage = inspector.ScanPages({.page = page}, draw);
  return map;
}

}  // namespace slabcache::tools::dump
