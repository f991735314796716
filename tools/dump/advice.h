// Finds the -f and -n under which a cache would hold most items like its own.
// Close classes cut the slack, but each leaves a page part filled, and a small
// -n costs recency marks; so candidates are judged on the whole memory limit.
#ifndef SLABCACHE_TOOLS_DUMP_ADVICE_H_
#define SLABCACHE_TOOLS_DUMP_ADVICE_H_

#include <cstdint>
#include <optional>

#include "engine/inspection/inspector.h"
#include "tools/dump/survey.h"

namespace slabcache::tools::dump {

struct Advice {
  // The cache's own, unless a change is worth making.
  double growth_factor;
  uint32_t min_chunk_size;
  // How many such items fit: now, and as advised.
  uint64_t capacity;
  uint64_t advised_capacity;

  bool is_change() const { return advised_capacity > capacity; }
  double gain() const {
    return static_cast<double>(advised_capacity) / capacity - 1;
  }
};

// Empty if there are no items to go by.
std::optional<Advice> Advise(const Inspector& inspector, const Survey& survey);

}  // namespace slabcache::tools::dump

#endif  // SLABCACHE_TOOLS_DUMP_ADVICE_H_
