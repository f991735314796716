// Short names for std::atomic_ref on the plain integers that live in a mapping.
// They are plain so that zeroed memory is a valid state, and so that the stored
// format is ordinary structs.
#ifndef SLABCACHE_PLATFORM_ATOMIC_H_
#define SLABCACHE_PLATFORM_ATOMIC_H_

#include <atomic>
#include <cstddef>
#include <type_traits>

namespace slabcache::internal {

inline constexpr size_t kCacheLine = 64;

template <typename T>
using Same = std::type_identity_t<T>;

// The cast is needed until C++26, which has std::atomic_ref<const T>.
template <typename T>
T Load(const T& word, std::memory_order order = std::memory_order_relaxed) {
  return std::atomic_ref(const_cast<T&>(word)).load(order);
}

template <typename T>
T LoadAcquire(const T& word) {
  return Load(word, std::memory_order_acquire);
}

template <typename T>
void Store(T& word, Same<T> value) {
  std::atomic_ref(word).store(value, std::memory_order_relaxed);
}

template <typename T>
void StoreRelease(T& word, Same<T> value) {
  std::atomic_ref(word).store(value, std::memory_order_release);
}

// Adds to a word that others may read, but that no other thread writes.
template <typename T>
void AddAsOwner(T& word, Same<T> amount) {
  Store(word, Load(word) + amount);
}

// Returns the value before the addition.
template <typename T>
T FetchAdd(T& word, Same<T> amount) {
  return std::atomic_ref(word).fetch_add(amount, std::memory_order_relaxed);
}

// Sequentially consistent.
template <typename T>
bool CompareExchange(T& word, Same<T> expected, Same<T> desired) {
  return std::atomic_ref(word).compare_exchange_strong(expected, desired);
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

// Earlier stores also become visible before later loads are made.
inline void FullFence() { std::atomic_thread_fence(std::memory_order_seq_cst); }

}  // namespace slabcache::internal

#endif  // SLABCACHE_PLATFORM_ATOMIC_H_
