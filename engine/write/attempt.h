#ifndef SLABCACHE_ENGINE_WRITE_ATTEMPT_H_
#define SLABCACHE_ENGINE_WRITE_ATTEMPT_H_

#include "slabcache/slabcache.h"

namespace slabcache::internal {

// An operation's status, or nothing if it must be tried again, with more memory
// or more locks. Unlike a std::optional, it stays in a register.
class Attempt {
 public:
  constexpr Attempt() = default;
  // NOLINTNEXTLINE(google-explicit-constructor)
  constexpr Attempt(slabcache_status status) : code_(status) {}

  explicit operator bool() const { return code_ != kNothing; }
  slabcache_status operator*() const {
    return static_cast<slabcache_status>(code_);
  }
  bool operator==(const Attempt&) const = default;

 private:
  static constexpr int kNothing = -1;

  int code_ = kNothing;
};

inline constexpr Attempt kTryAgain;

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_WRITE_ATTEMPT_H_
