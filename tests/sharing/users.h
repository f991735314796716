// Acting as another user, which takes root.
#ifndef SLABCACHE_TESTS_SHARING_USERS_H_
#define SLABCACHE_TESTS_SHARING_USERS_H_

#include <sys/types.h>

namespace slabcache::testing {

// The user and group id of nobody in particular.
inline constexpr uid_t kStranger = 54321;

// Makes this process kStranger for good.
void DropRoot();

// For doctest::skip(). Each finds out by trying.
bool CanDropRoot();
bool CanGiveFilesAway();

}  // namespace slabcache::testing

#endif  // SLABCACHE_TESTS_SHARING_USERS_H_
