#ifndef SLABCACHE_TESTS_SUPPORT_MAPPED_CACHE_H_
#define SLABCACHE_TESTS_SUPPORT_MAPPED_CACHE_H_

#include <memory>
#include <string>

#include "engine/storage/image.h"
#include "engine/storage/stored_cache.h"

namespace slabcache::testing {

// The engine's view of a cache's file, for a test that spoils it. It takes no
// lock, and does not count as a user.
inline std::unique_ptr<internal::Image> MapCache(const std::string& path) {
  using internal::File;
  static auto& participant = *new internal::Participant;
  const File file = File::Open(path, File::Mode::kWrite).value();
  const internal::Plan plan = ReadStoredCache(file, /*boot=*/0).value().plan;
  return std::make_unique<internal::Image>(
      internal::Mapping::OfFile(file, plan.file_size(), /*writable=*/true)
          .value(),
      plan, participant);
}

}  // namespace slabcache::testing

#endif  // SLABCACHE_TESTS_SUPPORT_MAPPED_CACHE_H_
