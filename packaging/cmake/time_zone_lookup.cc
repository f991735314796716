// On macOS, abseil's file of this name asks CoreFoundation for the local time
// zone. slabcache never needs that, and the framework is not safe across a
// fork, so the file is compiled as for any other Unix.
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

#include "absl/time/internal/cctz/src/time_zone_impl.h"

#undef __APPLE__
#include "absl/time/internal/cctz/src/time_zone_lookup.cc"
