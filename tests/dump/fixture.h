#ifndef SLABCACHE_TESTS_DUMP_FIXTURE_H_
#define SLABCACHE_TESTS_DUMP_FIXTURE_H_

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "engine/storage/image.h"
#include "slabcache/cache.h"
#include "tests/support/scratch.h"
#include "tools/testbed/subprocess.h"

namespace slabcache::testing {

// One JSON document, whose leaves are named by pointers such as
// "/memory/index".
class Document {
 public:
  explicit Document(std::string_view json);

  bool Has(const std::string& pointer) const {
    return leaves_.contains(pointer);
  }
  // A string's contents, or another leaf's JSON.
  const std::string& Text(const std::string& pointer) const {
    return leaves_.at(pointer);
  }
  uint64_t operator[](const std::string& pointer) const {
    return std::stoull(Text(pointer));
  }
  // Of the leaves whose pointers start and end so.
  uint64_t Sum(std::string_view start, std::string_view end = "") const;

 private:
  std::map<std::string, std::string> leaves_;
};

using Arguments = std::vector<std::string>;

// A path in a scratch folder, and `slabcache dump` of it.
class Specimen {
 public:
  const std::string& path() const { return path_; }
  std::string Bytes() const { return folder_.Read(kName); }
  void SetBytes(std::string_view bytes) const { folder_.Write(kName, bytes); }

  Cache Open(const Options& options = {}, Clock* clock = nullptr) const {
    return Cache::OpenFile(path_, options, clock).value();
  }
  // The file as the engine sees it, for a test to tamper with.
  std::unique_ptr<internal::Image> Map() const;

  Outcome Run(Arguments arguments = {}) const;
  // These two require that it succeeds.
  std::string Dump(Arguments arguments = {}) const;
  Document Json(Arguments arguments = {}) const;

 private:
  static constexpr char kName[] = "cache";

  ScratchFolder folder_;
  std::string path_ = folder_.Path(kName);
};

// The key's first chunk, found without the index.
internal::Chunk ChunkOf(const internal::Core& core, std::string_view key);

// Makes the open cache recover, as if a check on line 7 of `source` had failed.
void RecoverAsInconsistent(const Specimen& file, Cache& cache,
                           std::string_view source);

std::vector<std::string> Lines(std::string_view text);

// Compares the summary with the library's statistics.
void CheckAgrees(const Document& summary, const Cache& cache);

}  // namespace slabcache::testing

#endif  // SLABCACHE_TESTS_DUMP_FIXTURE_H_
