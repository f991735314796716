// A cache's memory and the view of it: what an open cache, a snapshot that is
// being written and the inspector all start from.
#ifndef SLABCACHE_ENGINE_STORAGE_IMAGE_H_
#define SLABCACHE_ENGINE_STORAGE_IMAGE_H_

#include <memory>
#include <utility>

#include "absl/status/statusor.h"
#include "engine/format/header.h"
#include "engine/layout/core.h"
#include "engine/storage/cache_file.h"
#include "engine/storage/plan.h"
#include "engine/time/clock.h"
#include "platform/mapping.h"
#include "slabcache/slabcache.h"

namespace slabcache::internal {

struct Image {
  // With a file that is not open, the memory is private.
  Image(CacheFile file, Mapping mapping, const Plan& plan,
        const ClockSource& clock)
      : core(mapping.base(), plan.settings, plan.chunk_sizes,
             file.is_open() ? Backing::kFile : Backing::kPrivate, clock),
        file(std::move(file)),
        mapping(std::move(mapping)) {}

  Core core;
  CacheFile file;
  Mapping mapping;
  slabcache_origin origin = SLABCACHE_CREATED;
};

// Takes over the file, unless it fails.
absl::StatusOr<std::unique_ptr<Image>> MapImage(CacheFile& file,
                                                const Plan& plan,
                                                const ClockSource& clock,
                                                bool writable);

// Whether the file is empty, or its creator died before it was a cache.
absl::StatusOr<bool> IsUnfinished(const CacheFile& file);

// Says why, if the file is foreign, too new, truncated or damaged in its
// header.
absl::StatusOr<Plan> ReadPlan(const CacheFile& file);

// Checks the parts of the header that change with use. Safe beside writers.
absl::Status CheckFlushState(const Header& header);

// The header of an empty cache, in the state kCreating.
Header NewHeader(const Plan& plan);
// Writes that header and the chunk sizes to zeroed memory.
void Format(const Core& core, const Plan& plan);

// The identities of this boot, this PID namespace and the clock.
absl::StatusOr<Host> ThisHost(const ClockSource& clock);

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_STORAGE_IMAGE_H_
