// The memory or disk space behind a cache. A file's is reserved before it is
// used, so that no store can raise SIGBUS. Private memory is taken as it is
// touched. A get that is under way when space is released may take a page of it
// again, which fails only if the file system has filled up in that moment.
#ifndef SLABCACHE_ENGINE_STORAGE_SPACE_H_
#define SLABCACHE_ENGINE_STORAGE_SPACE_H_

#include <span>
#include <vector>

#include "absl/status/status.h"
#include "engine/storage/image.h"
#include "platform/file.h"

namespace slabcache::internal {

// The regions that a cache needs however few pages it has.
std::vector<Region> SpaceOfTables(const Core& core);
// Those that the pages from `first` up to `end` need.
std::vector<Region> SpaceOfPages(const Core& core, PageId first, PageId end);

// `file` is the image's, and is not open if the memory is private. A failure
// may leave some of the regions reserved.
absl::Status Reserve(const File& file, Image& image,
                     std::span<const Region> regions);
void Release(const File& file, Image& image, std::span<const Region> regions);

// These two require the resize lock.
absl::Status ReserveEventRing(const Core& core);
// The ring is idle if no listener is left.
void DropDeadListenersAndIdleRing(Image& image);

// Cuts off whatever lies past the last byte of a file that a user may touch.
// Requires the resize lock, or that there is no other user.
absl::Status TrimFile(const Core& core);

// Whether a file takes more than its limit, as after a kill during a resize,
// and can give the rest back.
bool HasExcessSpace(const Core& core);
// For a file's only user: releases the space between the parts that it uses.
void ReleaseExcessSpace(const Core& core);

// Starts to read a file's tables and used pages from disk.
void Preload(const Core& core);

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_STORAGE_SPACE_H_
