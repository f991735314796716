// Reads files of format 1. That format differs from today's only in its header,
// so a file migrates when an opener writes the translated header in its place.
// That is one write, which a kill cannot divide, and it needs no second copy.
//
// These fields of Header are the same in both formats, so they can be read in
// place while the earlier release changes them: state, limits, boot,
// sealed_end, recoveries, flushed_below, flush_at and cas_ceiling.
#ifndef SLABCACHE_ENGINE_MIGRATION_FORMAT1_H_
#define SLABCACHE_ENGINE_MIGRATION_FORMAT1_H_

#include <cstdint>
#include <optional>
#include <span>

#include "engine/format/header.h"

namespace slabcache::internal::format1 {

inline constexpr uint32_t kVersion = 1;

// `bytes` is the file's header as it was read, and `boot` names this boot. The
// result lacks its plan_checksum. It is empty if the header is damaged.
std::optional<Header> Translate(const Header& bytes,
                                std::span<const uint32_t> chunk_sizes,
                                uint64_t boot);

// For a closed file. `bytes` is its header as it was read.
bool IsSnapshot(const Header& bytes);

// Whether a closed file, mapped at `base`, is as it was when it was closed.
// Requires the geometry and regions of its sound, translated plan.
bool IsSealed(const char* base, const Geometry& geometry,
              const RegionTable& regions);

}  // namespace slabcache::internal::format1

#endif  // SLABCACHE_ENGINE_MIGRATION_FORMAT1_H_
