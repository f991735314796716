// The checksums of a closed file. One covers the stored tables and every page
// that was ever used. If it fails, the file is damaged. The other covers the
// runtime state, which is simply rebuilt if it fails.
//
// A file in memory does not decay, and may be opened for each request. So once
// more than 1 MiB of it is used, it is closed as FileState::kIdle, with a seal
// of its id and its time of change. If that fails, its structure is checked and
// its runtime state rebuilt.
#ifndef SLABCACHE_ENGINE_STORAGE_SEAL_H_
#define SLABCACHE_ENGINE_STORAGE_SEAL_H_

#include "absl/status/status.h"
#include "engine/layout/core.h"

namespace slabcache::internal {

// Both require that there is no other user.
void SealStored(Core& core);
// Returns the state that the file should be given.
FileState SealForClosing(Core& core);

// `format_version` is the file's own.
absl::Status CheckStoredSeal(const Core& core, uint32_t format_version);
// False for a snapshot, and for the file of a build with another layout.
bool IsRuntimeSealed(const Core& core, const File& file);

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_STORAGE_SEAL_H_
