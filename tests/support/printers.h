// doctest, taught to show the API's types in a failed assertion.
#ifndef SLABCACHE_TESTS_SUPPORT_PRINTERS_H_
#define SLABCACHE_TESTS_SUPPORT_PRINTERS_H_

#include <ostream>

#include "doctest/doctest.h"
#include "slabcache/cache.h"

namespace slabcache {

inline std::ostream& operator<<(std::ostream& stream, const Status& status) {
  return stream << status.code() << " (" << status.message() << ")";
}

template <typename T>
std::ostream& operator<<(std::ostream& stream, const Result<T>& result) {
  return stream << result.status();
}

inline std::ostream& operator<<(std::ostream& stream, Eviction eviction) {
  return stream << EvictionName(eviction);
}

}  // namespace slabcache

// In the enumeration's own namespace, where doctest looks for it.
inline doctest::String toString(slabcache_status code) {
  return doctest::toString(slabcache::Status(code));
}

#endif  // SLABCACHE_TESTS_SUPPORT_PRINTERS_H_
