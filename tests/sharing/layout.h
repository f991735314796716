// The header's offsets, from docs/file-format.md and not from the engine.
#ifndef SLABCACHE_TESTS_SHARING_LAYOUT_H_
#define SLABCACHE_TESTS_SHARING_LAYOUT_H_

#include <cstddef>

namespace slabcache::testing::layout {

inline constexpr size_t kFormatVersion = 8;
inline constexpr size_t kState = 12;
inline constexpr size_t kSettings = 16;
inline constexpr size_t kSettingsChecksum = 72;
inline constexpr size_t kBoot = 80;
inline constexpr size_t kPidNamespace = 88;
inline constexpr size_t kClockSource = 96;
inline constexpr size_t kClockOffset = 104;
inline constexpr size_t kRuntimeVersion = 112;
inline constexpr size_t kSealedEnd = 116;
inline constexpr size_t kSeal = 120;
inline constexpr size_t kAnchor = 136;
inline constexpr size_t kRecoveries = 152;
inline constexpr size_t kFlushedBelow = 192;
inline constexpr size_t kFlushAt = 200;
inline constexpr size_t kCasCeiling = 256;
inline constexpr size_t kChunkSizes = 320;

}  // namespace slabcache::testing::layout

#endif  // SLABCACHE_TESTS_SHARING_LAYOUT_H_
