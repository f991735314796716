// What the library's metrics and the inspector both say of a cache.
#ifndef SLABCACHE_ENGINE_METRICS_FIGURES_H_
#define SLABCACHE_ENGINE_METRICS_FIGURES_H_

#include <cstdint>

namespace slabcache::metrics {

// Of one class, or of all. See kFigures.
struct Figures {
  bool operator==(const Figures&) const = default;

  uint64_t pages = 0;
  uint64_t used_chunks = 0;
  uint64_t free_chunks = 0;
  uint64_t items = 0;
  uint64_t expired_items = 0;
  uint64_t bytes = 0;
  uint64_t hits = 0;
  uint64_t stores = 0;
  uint64_t evictions = 0;
  uint64_t reclaimed = 0;
  uint64_t refusals = 0;
};

struct Figure {
  const char* name;
  uint64_t Figures::* member;
  bool is_counter;  // Only known if there is runtime state.
  const char* meaning;
};

inline constexpr Figure kFigures[] = {
    {"pages", &Figures::pages, false, "Pages that hold items"},
    {"used_chunks", &Figures::used_chunks, false, "Chunks in use"},
    {"free_chunks", &Figures::free_chunks, false, "Chunks to spare"},
    {"items", &Figures::items, false, "Items, expired ones until reclaimed"},
    {"expired_items", &Figures::expired_items, false,
     "Items that have expired and are not yet reclaimed"},
    {"bytes", &Figures::bytes, false, "Bytes of the items, headers included"},
    {"hits", &Figures::hits, true, "Gets that found an item"},
    {"stores", &Figures::stores, true, "Items stored"},
    {"evictions", &Figures::evictions, true, "Live items removed to make room"},
    {"reclaimed", &Figures::reclaimed, true, "Dead items removed to make room"},
    {"refusals", &Figures::refusals, true, "Writes refused for lack of memory"},
};

}  // namespace slabcache::metrics

#endif  // SLABCACHE_ENGINE_METRICS_FIGURES_H_
