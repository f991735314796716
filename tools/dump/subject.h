// The cache file under inspection. It is mapped read-only and no lock is taken,
// so others may open, change and close it at any moment.
#ifndef SLABCACHE_TOOLS_DUMP_SUBJECT_H_
#define SLABCACHE_TOOLS_DUMP_SUBJECT_H_

#include <memory>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "engine/layout/core.h"
#include "engine/storage/image.h"
#include "engine/storage/stored_cache.h"

namespace slabcache::tools::dump {

// The inspector speaks the engine's language.
using internal::Chunk;
using internal::ClassId;
using internal::Core;
using internal::PageId;

enum class Condition { kLive, kClosed, kSnapshot, kCrashed };

std::string_view ConditionName(Condition condition);

class Subject {
 public:
  // Says why, if the file is no cache or its contents cannot be trusted.
  static absl::StatusOr<Subject> Open(const std::string& path);

  const Core& core() const { return image_->core; }
  Condition condition() const { return condition_; }
  // The cache's time when the file was opened.
  internal::Time now() const { return now_; }
  // Whether there are counters and an index, laid out as this release lays them
  // out. They may still be half changed or damaged.
  bool has_runtime() const { return has_runtime_; }
  // Whether a running process vouches for that index.
  bool has_users() const { return has_users_; }

  // Whether nobody has had the cache open since just before Open().
  bool IsUndisturbed() const;
  // Fails if a closed file's checksum does.
  absl::Status CheckSeal() const;

 private:
  Subject() = default;

  internal::File file_;
  std::unique_ptr<internal::Participant> participant_;
  std::unique_ptr<internal::StoredCache> stored_;
  std::unique_ptr<internal::Image> image_;
  internal::Header first_header_;
  Condition condition_ = Condition::kLive;
  internal::Time now_ = 0;
  bool has_runtime_ = false;
  bool has_users_ = false;
};

}  // namespace slabcache::tools::dump

#endif  // SLABCACHE_TOOLS_DUMP_SUBJECT_H_
