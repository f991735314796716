// Why a cache was recovered. The engine records it, and the inspector shows it.
#ifndef SLABCACHE_ENGINE_RECOVERY_REASON_H_
#define SLABCACHE_ENGINE_RECOVERY_REASON_H_

#include <cstdint>

namespace slabcache {

// A damaged file may hold any other number.
enum class RecoveryReason : uint32_t {
  kNone,
  kWriterDied,
  kLastUserDied,
  kMachineStopped,
  kInconsistent,  // A Require() failed: the file is damaged, or there is a bug.
  kHolderUnknown,  // A lock stayed held, and its holder could not be looked up.
  kTokensExhausted,
  kBookkeepingChanged,  // While the file was closed.
};

}  // namespace slabcache

#endif  // SLABCACHE_ENGINE_RECOVERY_REASON_H_
