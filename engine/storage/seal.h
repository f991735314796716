// The checksums of a closed file. One covers the stored tables and the first
// 64 MiB of pages: all of a cache of the default size, and as much of a larger
// one as a quick reopening allows. If it fails, the file is damaged. The other
// covers the runtime state, which is simply rebuilt if it fails.
#ifndef SLABCACHE_ENGINE_STORAGE_SEAL_H_
#define SLABCACHE_ENGINE_STORAGE_SEAL_H_

#include "absl/status/status.h"
#include "engine/layout/core.h"

namespace slabcache::internal {

// Both require that there is no other user.
void SealStored(Core& core);
void SealRuntime(Core& core);

// `format_version` is the file's own.
absl::Status CheckStoredSeal(const Core& core, uint32_t format_version);
// False for a snapshot, and for the file of a build with another layout.
bool IsRuntimeSealed(const Core& core);

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_STORAGE_SEAL_H_
