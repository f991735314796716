// Decides whether what several callers saw of one key is linearizable: whether
// each call can be given a moment, between its start and its end, such that a
// plain variable would have given the same answers.
#ifndef SLABCACHE_TESTS_STRESS_HISTORY_H_
#define SLABCACHE_TESTS_STRESS_HISTORY_H_

#include <cstdint>
#include <vector>

#include "slabcache/slabcache.h"

namespace slabcache::testing {

// Each value is written once, so a version names one write. A counter's version
// is its number.
using Version = uint64_t;
inline constexpr Version kAbsent = 0;
inline constexpr Version kTorn = UINT64_MAX;

enum class Verb {
  kGet,
  kSet,
  kAdd,
  kReplace,
  kCas,
  kDelete,
  kInvalidate,
  kCount
};

struct Call {
  Verb verb;
  slabcache_status status;
  Version version;  // The one that was read or written.
  uint64_t start, end;
  Version expected = kAbsent;  // For kCas: the one whose token it gave.
};

// Each caller's calls, in order.
using History = std::vector<std::vector<Call>>;

// With `evicts`, the key may vanish at any moment. Without, a write may be
// refused for want of memory.
bool IsLinearizable(const History& history, bool evicts);

}  // namespace slabcache::testing

#endif  // SLABCACHE_TESTS_STRESS_HISTORY_H_
