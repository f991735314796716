// Reads files of format 1. That format differs from today's only in its header,
// so a file migrates when an opener writes the translated header in its place.
// That is one write, which a kill cannot divide, and it needs no second copy.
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

// Whether a closed file, mapped at `base`, is as it was when it was closed.
// Requires that the translated header describes a sound plan.
bool IsSealed(const char* base, const Header& translated);

}  // namespace slabcache::internal::format1

#endif  // SLABCACHE_ENGINE_MIGRATION_FORMAT1_H_
