// Marks deliberate data races. In the main one, a lock-free reader looks at
// memory that a writer may be changing, bounds-checks whatever it finds, and
// trusts none of it until it has seen that the bucket's version held still.
// Eviction reads a victim's key the same way, and trusts it once it finds that
// very chunk under the bucket's lock. docs/architecture.md has the
// memory-ordering argument.
#ifndef SLABCACHE_SYNC_RACY_H_
#define SLABCACHE_SYNC_RACY_H_

#include "absl/base/dynamic_annotations.h"

namespace slabcache::internal {

// Marks such reads, so that ThreadSanitizer reports every other race.
class RacyReads {
 public:
  // NOLINTBEGIN(modernize-use-equals-default): empty only without a sanitizer.
  RacyReads() { ABSL_ANNOTATE_IGNORE_READS_BEGIN(); }
  ~RacyReads() { ABSL_ANNOTATE_IGNORE_READS_END(); }
  // NOLINTEND(modernize-use-equals-default)
  RacyReads(const RacyReads&) = delete;
  RacyReads& operator=(const RacyReads&) = delete;
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_SYNC_RACY_H_
