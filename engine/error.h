// How a failure crosses the C boundary: as a status, with a message that the
// failing thread can fetch from slabcache_message().
#ifndef SLABCACHE_ENGINE_ERROR_H_
#define SLABCACHE_ENGINE_ERROR_H_

#include <exception>
#include <new>
#include <string_view>

#include "absl/status/status.h"
#include "platform/inline.h"
#include "slabcache/slabcache.h"

namespace slabcache::internal {

// Records the message for this thread, and returns `status`.
[[gnu::cold]] slabcache_status Fail(slabcache_status status,
                                    std::string_view message) noexcept;

// The same, for code that reports through abseil. A code that error.cc does not
// list becomes SLABCACHE_IO_ERROR.
slabcache_status ToStatus(const absl::Status& status) noexcept;
// The reverse, for an error that this thread has just had.
absl::Status FromStatus(slabcache_status status);

// Runs the body of a C function, so that no exception leaves it. Only the
// unwinding of a cancelled thread passes, since stopping that would abort.
template <typename Body>
SLABCACHE_INLINE slabcache_status Guard(Body body) {
  try {
    return body();
  } catch (const std::bad_alloc&) {
    return Fail(SLABCACHE_NO_MEMORY, "the process is out of heap memory");
  } catch (const std::exception& error) {
    return Fail(SLABCACHE_IO_ERROR, error.what());
  } catch (...) {
    if (!std::current_exception()) throw;
    return Fail(SLABCACHE_LOAD_FAILED, "a callback threw an exception");
  }
}

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_ERROR_H_
