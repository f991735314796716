// The header's offsets, from docs/file-format.md and not from the engine.
// Format 1 has those fields that it shares with format 2 in the same places.
#ifndef SLABCACHE_TESTS_SHARING_LAYOUT_H_
#define SLABCACHE_TESTS_SHARING_LAYOUT_H_

#include <cstddef>

namespace slabcache::testing::layout {

inline constexpr size_t kFormatVersion = 8;
inline constexpr size_t kState = 12;
inline constexpr size_t kSettings = 16;
inline constexpr size_t kPlanChecksum = 72;
inline constexpr size_t kBoot = 80;
inline constexpr size_t kRuntimeSignature = 88;
inline constexpr size_t kClockSource = 96;
inline constexpr size_t kClockOffset = 104;
inline constexpr size_t kFeatures = 112;
inline constexpr size_t kSealedEnd = 116;
inline constexpr size_t kSeal = 120;
inline constexpr size_t kAnchor = 136;
inline constexpr size_t kRecoveries = 152;
inline constexpr size_t kChunkShift = 160;
inline constexpr size_t kSizing = 168;
inline constexpr size_t kFlushedBelow = 192;
inline constexpr size_t kFlushAt = 200;
inline constexpr size_t kRegions = 208;
inline constexpr size_t kCasCeiling = 256;
inline constexpr size_t kChunkSizes = 320;

}  // namespace slabcache::testing::layout

#endif  // SLABCACHE_TESTS_SHARING_LAYOUT_H_
