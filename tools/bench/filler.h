#ifndef SLABCACHE_TOOLS_BENCH_FILLER_H_
#define SLABCACHE_TOOLS_BENCH_FILLER_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "tools/bench/contestant.h"
#include "tools/bench/require.h"
#include "tools/bench/workload.h"

namespace slabcache::tools {

// Writes numbered keys, each once.
class Filler {
 public:
  static constexpr size_t kKeySize = 16;

  explicit Filler(Slabcache& cache) : cache_(cache) {}

  // Valid until the next call.
  std::string_view NextKey() {
    WriteKey(written_++, kKeySize, key_.data());
    return {key_.data(), kKeySize};
  }

  void Write(std::string_view value, uint64_t count) {
    for (; count > 0; --count) RequireOk(cache_.Set(NextKey(), value, kTtlMs));
  }

  // Stops soon after the first eviction.
  void Fill(std::string_view value) {
    while (cache_.Stat("evictions") == 0) Write(value, written_ / 64 + 1);
  }

  uint64_t written() const { return written_; }

 private:
  Slabcache& cache_;
  std::array<char, kKeySize> key_;
  uint64_t written_ = 0;
};

}  // namespace slabcache::tools

#endif  // SLABCACHE_TOOLS_BENCH_FILLER_H_
