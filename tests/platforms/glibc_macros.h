// The macros of glibc's that the tests use, and that musl or glibc 2.28
// lacks.
#ifndef SLABCACHE_TESTS_PLATFORMS_GLIBC_MACROS_H_
#define SLABCACHE_TESTS_PLATFORMS_GLIBC_MACROS_H_

#include <sched.h>

#include "platform/system_error.h"

#ifndef CLONE_NEWTIME
#define CLONE_NEWTIME 0x80
#endif

#ifndef __GLIBC__
#define ALLPERMS 07777
#define S_BLKSIZE 512
#define TEMP_FAILURE_RETRY(call) \
  slabcache::internal::RetryIfInterrupted([&] { return call; })
#endif

#endif  // SLABCACHE_TESTS_PLATFORMS_GLIBC_MACROS_H_
