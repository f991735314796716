// What the generator and the test agree on. The archives depend on all of it.
#ifndef SLABCACHE_TESTS_RELEASE_FORMAT1_CONTENTS_H_
#define SLABCACHE_TESTS_RELEASE_FORMAT1_CONTENTS_H_

#include <cstddef>
#include <cstdint>
#include <string>

namespace slabcache::testing::format1 {

// The generator has a clock of its own, so that every deadline is known to the
// millisecond. This is its reading from the last item on.
inline constexpr int64_t kFinalReadingMs = 1'000'000'000;

// A line of the file `items`, which has these fields in order.
struct Record {
  std::string key;
  size_t size = 0;
  uint32_t flags = 0;
  int64_t ttl_ms = 0;  // Left at kFinalReadingMs, or 0 for never.
  uint64_t cas = 0;
};

// It compresses well, yet shows a piece of a chain that is out of place.
inline std::string ValueOf(const Record& record) {
  constexpr size_t kBytesPerMark = 400;
  std::string value;
  while (value.size() < record.size) {
    const size_t start = value.size();
    value += std::to_string(start) + '\0';
    while (value.size() < start + kBytesPerMark) value += record.key;
  }
  value.resize(record.size);
  return value;
}

}  // namespace slabcache::testing::format1

#endif  // SLABCACHE_TESTS_RELEASE_FORMAT1_CONTENTS_H_
