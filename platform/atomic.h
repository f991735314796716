// Atomic access to the plain integers that live in a mapping. They are plain so
// that zeroed memory is a valid state and the stored format is ordinary
// structs.
#ifndef SLABCACHE_PLATFORM_ATOMIC_H_
#define SLABCACHE_PLATFORM_ATOMIC_H_

#include <atomic>
#include <cstddef>
#include <type_traits>

namespace slabcache::internal {

inline constexpr size_t kCacheLine = 64;

template <typename T>
using Same = std::type_identity_t<T>;

template <typename T>
T Load(const T& word) {
  return __atomic_load_n(&word, __ATOMIC_RELAXED);
}

template <typename T>
T LoadAcquire(const T& word) {
  T value;
  __atomic_load(&word, &value, __ATOMIC_ACQUIRE);
  return value;
}

template <typename T>
void Store(T& word, Same<T> value) {
  __atomic_store_n(&word, value, __ATOMIC_RELAXED);
}

template <typename T>
void StoreRelease(T& word, Same<T> value) {
  __atomic_store(&word, &value, __ATOMIC_RELEASE);
}

// Returns the value before the addition.
template <typename T>
T FetchAdd(T& word, Same<T> amount) {
  return __atomic_fetch_add(&word, amount, __ATOMIC_RELAXED);
}

template <typename T>
bool CompareExchange(T& word, Same<T> expected, Same<T> desired) {
  return __atomic_compare_exchange_n(&word, &expected, desired, /*weak=*/false,
                                     __ATOMIC_ACQ_REL, __ATOMIC_RELAXED);
}

// Replaces the word with change(word), and returns what it then holds.
template <typename T, typename Change>
T Update(T& word, Change change) {
  for (;;) {
    const T before = Load(word);
    const T after = change(before);
    if (after == before || CompareExchange(word, before, after)) return after;
  }
}

// Earlier stores become visible before later ones, to other threads and to
// whoever recovers from this one's death.
inline void ReleaseFence() {
  std::atomic_thread_fence(std::memory_order_release);
}

}  // namespace slabcache::internal

#endif  // SLABCACHE_PLATFORM_ATOMIC_H_
