// One page, chunk by chunk.
#ifndef SLABCACHE_TOOLS_DUMP_PAGE_MAP_H_
#define SLABCACHE_TOOLS_DUMP_PAGE_MAP_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "engine/inspection/inspector.h"
#include "tools/dump/survey.h"

namespace slabcache::tools::dump {

struct Symbol {
  char letter;
  std::string_view meaning;
  Use use;
};

// In the order of ChunkState, and then the pieces of live items.
inline constexpr Symbol kSymbols[] = {
    {'.', "free", kFreeChunks}, {'#', "live", kPayload},
    {'x', "expired", kExpired}, {'f', "flushed", kExpired},
    {'?', "lease", kHeaders},   {'t', "tag", kHeaders},
    {'!', "damaged", kExpired}, {'+', "more of a large item", kPayload},
};

struct PageMap {
  PageId page;
  Use use;  // kPayload for any page of items; the rest is only for those.
  ClassId id = kNoClass;
  uint32_t chunk_size = 0;
  std::string chunks;  // A symbol's letter for each.
  // The map is drawn all the same, to show where the damage lies.
  absl::Status damage;
};

// Requires that the cache has such a page.
PageMap MapPage(const Inspector& inspector, PageId page);

}  // namespace slabcache::tools::dump

#endif  // SLABCACHE_TOOLS_DUMP_PAGE_MAP_H_
