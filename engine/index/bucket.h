// One cache line of the index, and the vector searches over it.
#ifndef SLABCACHE_ENGINE_INDEX_BUCKET_H_
#define SLABCACHE_ENGINE_INDEX_BUCKET_H_

#include <cstddef>
#include <cstdint>

#include "absl/base/config.h"
#include "lru/ghost.h"
#include "platform/atomic.h"
#include "slab/slabs.h"
#include "sync/lock.h"

#if defined(__SSE2__)
#include <emmintrin.h>
#elif defined(__AARCH64EL__)
#include <arm_neon.h>
#endif

namespace slabcache::internal {

// Bit N stands for slot N.
using SlotSet = uint32_t;

// Requires that there is one.
inline size_t First(SlotSet slots) {
  return static_cast<unsigned>(__builtin_ctz(slots));
}

struct alignas(kCacheLine) Bucket {
  static constexpr int kSlots = 12;
  static constexpr int kLastSlot = kSlots - 1;
  static constexpr SlotSet kAllSlots = (1 << kSlots) - 1;

  // An empty slot's `chunks` entry is a fingerprint of the key that left it,
  // above that key's Ghost.
  static constexpr uint8_t kEmpty = 0;
  // In the last slot only: its entry is the next bucket, and this one is full.
  static constexpr uint8_t kLink = 1;
  // Any other value is from the hash of the key in that slot's chunk.
  static constexpr uint8_t kFirstHashByte = 2;

  uint8_t hash_bytes[kSlots];
  LockWord version;  // A home bucket's guards its overflow buckets too.
  Chunk chunks[kSlots];
};
static_assert(sizeof(Bucket) == kCacheLine);

namespace portable {

inline SlotSet SlotsWithByte(const Bucket& bucket, uint8_t hash_byte) {
  SlotSet slots = 0;
  for (int slot = 0; slot < Bucket::kSlots; ++slot) {
    slots |= (bucket.hash_bytes[slot] == hash_byte ? 1U : 0U) << slot;
  }
  return slots;
}

inline SlotSet SlotsWithFingerprint(const Bucket& bucket,
                                    uint32_t fingerprint) {
  SlotSet slots = 0;
  for (int slot = 0; slot < Bucket::kSlots; ++slot) {
    slots |= (bucket.chunks[slot] >> kGhostBits == fingerprint ? 1U : 0U)
             << slot;
  }
  return slots;
}

}  // namespace portable

// The load of the hash bytes takes in the version too, and masks it out. To
// ThreadSanitizer that is a race with a writer who is waiting for the bucket.
#if defined(__SSE2__) && !defined(ABSL_HAVE_THREAD_SANITIZER)

inline SlotSet SlotsWithByte(const Bucket& bucket, uint8_t hash_byte) {
  const auto* line = reinterpret_cast<const __m128i*>(&bucket);
  // With _mm_set1_epi8(), GCC may store one byte and load four, which stalls.
  const __m128i wanted =
      _mm_set1_epi32(static_cast<int>(hash_byte * 0x01010101U));
  return _mm_movemask_epi8(_mm_cmpeq_epi8(line[0], wanted)) & Bucket::kAllSlots;
}

inline SlotSet SlotsWithFingerprint(const Bucket& bucket,
                                    uint32_t fingerprint) {
  const auto* line = reinterpret_cast<const __m128i*>(&bucket);
  const __m128i wanted = _mm_set1_epi32(static_cast<int>(fingerprint));
  auto equal = [&](int quarter) {
    return _mm_cmpeq_epi32(_mm_srli_epi32(line[quarter], kGhostBits), wanted);
  };
  return _mm_movemask_epi8(
      _mm_packs_epi16(_mm_packs_epi32(equal(1), equal(2)),
                      _mm_packs_epi32(equal(3), _mm_setzero_si128())));
}

#elif defined(__AARCH64EL__) && !defined(ABSL_HAVE_THREAD_SANITIZER)

inline SlotSet SlotsWithByte(const Bucket& bucket, uint8_t hash_byte) {
  // NEON cannot gather a bit from each lane, so each lane that matches gives
  // its slot's bit to a sum. Slots N and N + 8 make one 16-bit lane of that.
  constexpr uint8x16_t kBits = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8};
  const uint8x16_t hash_bytes =
      vld1q_u8(reinterpret_cast<const uint8_t*>(&bucket));
  const uint8x16_t bits =
      vandq_u8(vceqq_u8(hash_bytes, vdupq_n_u8(hash_byte)), kBits);
  return vaddvq_u16(
      vreinterpretq_u16_u8(vzip1q_u8(bits, vextq_u8(bits, bits, 8))));
}

inline SlotSet SlotsWithFingerprint(const Bucket& bucket,
                                    uint32_t fingerprint) {
  const uint32x4_t wanted = vdupq_n_u32(fingerprint);
  auto bits = [&](int first) {
    const uint32x4_t chunks = vld1q_u32(bucket.chunks + first);
    return vandq_u32(
        vceqq_u32(vshrq_n_u32(chunks, kGhostBits), wanted),
        uint32x4_t{1U << first, 2U << first, 4U << first, 8U << first});
  };
  return vaddvq_u32(vorrq_u32(vorrq_u32(bits(0), bits(4)), bits(8)));
}

#else

using portable::SlotsWithByte;
using portable::SlotsWithFingerprint;

#endif

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_INDEX_BUCKET_H_
