#ifndef SLABCACHE_PLATFORM_INLINE_H_
#define SLABCACHE_PLATFORM_INLINE_H_

// With GCC, [[gnu::flatten]] inlines all that a function calls, to any depth.
// With Clang it goes one call deep, and a get would take twice as long. This
// marks the larger functions on the way down, and their calls.
#ifdef __clang__
#define SLABCACHE_INLINE [[gnu::always_inline, gnu::flatten]]
#else
#define SLABCACHE_INLINE
#endif

#endif  // SLABCACHE_PLATFORM_INLINE_H_
