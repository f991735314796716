// The spread of items' sizes and lifetimes, in memory of a fixed size.
#ifndef SLABCACHE_TOOLS_DUMP_HISTOGRAMS_H_
#define SLABCACHE_TOOLS_DUMP_HISTOGRAMS_H_

#include <array>
#include <chrono>
#include <cstdint>
#include <string_view>
#include <vector>

namespace slabcache::tools::dump {

// Sizes include the item's header. Bins are as fine as chunk sizes are, so each
// lies within one class, whatever -f and -n may be. Above the largest chunk,
// they are a few parts in a thousand wide.
class SizeHistogram {
 public:
  struct Bin {
    uint64_t items = 0;
    uint64_t bytes = 0;

    uint64_t mean() const { return (bytes + items - 1) / items; }
  };
  // Items of more than `above` bytes, and at most `up_to`.
  struct Range {
    uint64_t above;
    uint64_t up_to;
    uint64_t items = 0;
  };

  SizeHistogram();

  void Add(uint64_t size);

  // Those that are not empty, smallest first.
  std::vector<Bin> Bins() const;
  // Without gaps from the smallest item to the largest, with up to `steps`
  // ranges to each doubling. `steps` is a power of two.
  std::vector<Range> Ranges(uint64_t steps) const;

 private:
  std::vector<Bin> bins_;
};

struct TtlRange {
  std::string_view name;
  std::chrono::milliseconds up_to;
};

inline constexpr auto kTtlRanges = std::to_array<TtlRange>({
    {"up to 10 s", std::chrono::seconds(10)},
    {"up to 1 min", std::chrono::minutes(1)},
    {"up to 10 min", std::chrono::minutes(10)},
    {"up to 1 h", std::chrono::hours(1)},
    {"up to 6 h", std::chrono::hours(6)},
    {"up to 1 d", std::chrono::days(1)},
    {"up to 7 d", std::chrono::days(7)},
    {"longer", std::chrono::milliseconds::max()},
});

// Of the items that are alive.
struct TtlHistogram {
  // 0 is never, as in the library.
  void Add(std::chrono::milliseconds ttl);

  std::array<uint64_t, kTtlRanges.size()> items = {};
  uint64_t never = 0;
};

}  // namespace slabcache::tools::dump

#endif  // SLABCACHE_TOOLS_DUMP_HISTOGRAMS_H_
