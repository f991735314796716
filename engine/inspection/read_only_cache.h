// A cache file of any format, mapped read-only, and which of its parts may be
// read.
#ifndef SLABCACHE_ENGINE_INSPECTION_READ_ONLY_CACHE_H_
#define SLABCACHE_ENGINE_INSPECTION_READ_ONLY_CACHE_H_

#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "engine/inspection/inspector.h"
#include "engine/layout/core.h"
#include "engine/storage/image.h"
#include "engine/storage/stored_cache.h"

namespace slabcache::inspection {

using internal::Chunk;
using internal::Core;

class ReadOnlyCache {
 public:
  static absl::StatusOr<std::unique_ptr<const ReadOnlyCache>> Open(
      const std::string& path);

  // Its header() is the file's own, so that it follows the writers. Only the
  // fields that every format shares may be read there; see format1.h.
  const Core& core() const { return image_.core; }
  // As it was when the file was opened.
  const internal::Plan& plan() const { return plan_; }
  uint32_t CountUsablePages() const;
  Condition condition() const { return condition_; }
  // The cache's time when the file was opened.
  internal::Time now() const { return now_; }

  // Whether there are counters and an index, laid out as this build lays them
  // out. They may still be half changed or damaged. If not, the runtime region
  // may not even be mapped.
  bool has_runtime() const { return runtime_ == Runtime::kReadable; }
  // Whether a closed file has them, but they fail their checksum.
  bool has_damaged_runtime() const { return runtime_ == Runtime::kDamaged; }
  // Whether a closed file has any. One in memory may not.
  bool has_checksums() const {
    return first_header_.state == internal::FileState::kClosed;
  }
  // Whether a running process had the cache open.
  bool has_users() const { return has_users_; }

  // Whether nobody has had the cache open since Open() began.
  bool IsUndisturbed() const;
  // Tables that the cache has grown out of make sound items seem damaged.
  absl::Status UnlessGrown(absl::Status damage) const;
  // Fails if a closed file's checksum does.
  absl::Status CheckSeal() const;

 private:
  enum class Runtime { kAbsent, kReadable, kDamaged };

  ReadOnlyCache(internal::File file, const internal::Header& first_header,
                const internal::StoredCache& stored, internal::Mapping mapping,
                uint64_t boot);

  bool IsAtRest() const {
    return condition_ == Condition::kClosed ||
           condition_ == Condition::kSnapshot;
  }
  Condition FindCondition() const;
  Runtime FindRuntime(const internal::StoredCache& stored) const;

  const internal::File file_;
  const internal::Header first_header_;  // As it was read, untranslated.
  const internal::Plan plan_;
  const uint32_t format_version_;
  internal::Participant participant_;  // A Core needs one. It never joins.
  const internal::Image image_;
  const internal::Time now_;
  const bool has_users_;
  const Condition condition_;
  const Runtime runtime_;
};

}  // namespace slabcache::inspection

#endif  // SLABCACHE_ENGINE_INSPECTION_READ_ONLY_CACHE_H_
