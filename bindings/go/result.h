/* What the Go files' C helpers share.
 *
 * A goroutine may change threads between two cgo calls, and the library keeps
 * an error's message for each thread. So each helper fetches the message within
 * its own call, which costs nothing unless there is an error.
 *
 * The helpers take a handle as a number and bytes as char*, so that cgo has no
 * pointer to check. None keeps a pointer after it returns. */
#ifndef SLABCACHE_BINDINGS_GO_RESULT_H_
#define SLABCACHE_BINDINGS_GO_RESULT_H_

#include <slabcache/slabcache.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  slabcache_status status;
  uint64_t number; /* The call's answer, such as a size or a count. */
  char* message;   /* For free(). NULL unless there was an error. */
} result;

static inline slabcache_t* cache_of(uintptr_t handle) {
  return (slabcache_t*)handle;
}

static inline result result_with(slabcache_status status, uint64_t number) {
  result outcome = {status, number, NULL};
  if (status >= SLABCACHE_INVALID_ARGUMENT) {
    outcome.message = strdup(slabcache_message(status));
  }
  return outcome;
}

static inline result result_of(slabcache_status status) {
  return result_with(status, 0);
}

/* Go may not pass an array of its pointers, so tags come end to end. The
 * library refuses too many before it reads any. */
static inline void unpack_tags(const char* bytes, const size_t* sizes,
                               size_t count,
                               slabcache_bytes tags[SLABCACHE_MAX_TAGS]) {
  for (size_t i = 0; i < count && i < SLABCACHE_MAX_TAGS; bytes += sizes[i++]) {
    tags[i] = (slabcache_bytes){bytes, sizes[i]};
  }
}

#endif /* SLABCACHE_BINDINGS_GO_RESULT_H_ */
