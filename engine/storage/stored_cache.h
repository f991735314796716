// Reads and writes the start of a cache's file: the header and the chunk sizes.
#ifndef SLABCACHE_ENGINE_STORAGE_STORED_CACHE_H_
#define SLABCACHE_ENGINE_STORAGE_STORED_CACHE_H_

#include <cstdint>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "engine/format/header.h"
#include "engine/layout/core.h"
#include "platform/file.h"

namespace slabcache::internal {

// A file as this build would use it. The header is in today's format, and the
// runtime region has room for this build's state, past the file's end if need
// be. Nothing has been written to make that so.
struct StoredCache {
  Header header;
  Plan plan;
  uint32_t format_version;  // The file's own.
};

// Names this boot of this machine.
absl::StatusOr<uint64_t> ThisBoot();

// Whether the file is empty, or its creator died before it was a cache.
absl::StatusOr<bool> IsUnfinished(const File& file);

// Says why, if the file is foreign, too new, truncated or damaged in its
// header. `boot` is ThisBoot().
absl::StatusOr<StoredCache> ReadStoredCache(const File& file, uint64_t boot);

// The same through a mapping, for a cache that may have been resized.
absl::StatusOr<StoredCache> ReadMappedCache(const Core& core);

// Puts the plan in an open cache's header, in one step that a kill cannot
// divide. A file needs its resize lock too, or to have no other user.
absl::Status WritePlan(const WritersStopped&, Core& core, const Plan& plan);

// Checks the parts of the header that change with use. Safe beside writers.
absl::Status CheckFlushState(const Header& header);

// The header of an empty cache, in the state kCreating.
Header HeaderFor(const Plan& plan);

// Writes the chunk sizes after the header that is at `base`.
void WriteChunkSizes(char* base, const Plan& plan);

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_STORAGE_STORED_CACHE_H_
