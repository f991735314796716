// Cache files that are written byte by byte from docs/file-format.md, with no
// code of the engine's.
#ifndef SLABCACHE_TESTS_SHARING_HANDMADE_FILE_H_
#define SLABCACHE_TESTS_SHARING_HANDMADE_FILE_H_

#include <cstddef>
#include <cstdint>
#include <string>

#include "slabcache/cache.h"
#include "tests/sharing/cache_path.h"

namespace slabcache::testing::handmade {

inline constexpr uint32_t kPageSize = 8192;
inline constexpr uint64_t kNever = (uint64_t{1} << 44) - 1;
inline constexpr uint64_t kNow = 5'000'000;
inline constexpr uint64_t kHour = 3'600'000;
inline constexpr uint64_t kFlushedBelow = 100;
inline constexpr uint64_t kCeiling = uint64_t{1} << 55 | 12345;

enum Kind { kFree, kLive, kReplaced, kLease, kPiece };

template <typename... Numbers>
std::string Bytes(Numbers... numbers) {
  return (std::string(reinterpret_cast<char*>(&numbers), sizeof numbers) + ...);
}

struct Record {
  std::string key;
  std::string value;
  uint64_t cas = 200;
  Kind kind = kLive;
  uint32_t flags = 0;
  uint64_t deadline = kNever;

  std::string Lead(uint64_t size_field) const {
    const uint64_t has_flags = flags != 0 ? 8 : 0;
    return Bytes(cas << 8 | key.size(),
                 deadline << 20 | size_field << 4 | has_flags | kind) +
           key + (flags != 0 ? Bytes(flags) : "");
  }
  std::string Whole() const { return Lead(value.size()) + value; }
};

struct Design {
  uint32_t version;
  // Release 0.1 sets aside 7 pages. With 1, no runtime state fits before them.
  uint32_t first_page = 7;
  // As in a file that has grown, whose tables are after its pages.
  bool has_tables_last = false;
  uint32_t features = 0;
  uint32_t chunk_shift = 3;
};

// A cache with a page of 128-byte chunks, a gap, and two of 4096-byte chunks.
class File {
 public:
  File(Eviction mode, const Design& design);

  // What a new one holds.
  static Contents Expected();

  uint32_t Add(const Record& record) { return Add(0, 128, record.Whole()); }
  // Cuts one more chunk from the page, and returns its number.
  uint32_t Add(uint32_t page, uint32_t chunk_size, const std::string& bytes);
  // Adds each kind of thing that a crash can leave. Returns what the cache
  // holds once it is recovered.
  Contents AddUnfinishedChanges();
  void Put(size_t offset, const std::string& bytes) {
    bytes_.replace(offset, bytes.size(), bytes);
  }

  // Closed on another machine, when the wall clock read `ago` less than now.
  std::string Closed(Duration ago);
  // Left open on this boot, by a process with a clock of its own that read 0.
  std::string Crashed();

 private:
  size_t ItemsStart() const { return size_t{design_.first_page} * kPageSize; }

  Eviction mode_;
  Design design_;
  size_t records_, journal_, journal_size_, runtime_;
  std::string bytes_;
  size_t cut_[4] = {};
};

}  // namespace slabcache::testing::handmade

#endif  // SLABCACHE_TESTS_SHARING_HANDMADE_FILE_H_
