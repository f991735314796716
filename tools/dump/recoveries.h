// A recovery in words, for every format. All of it is printable ASCII.
#ifndef SLABCACHE_TOOLS_DUMP_RECOVERIES_H_
#define SLABCACHE_TOOLS_DUMP_RECOVERIES_H_

#include <string>
#include <string_view>

#include "engine/inspection/inspector.h"

namespace slabcache::tools::dump {

struct RecoveryWords {
  std::string time;         // As "2027-01-02T12:19:03Z".
  std::string_view reason;  // A name for scripts.
  std::string place;        // Empty unless a check failed.
  std::string description;  // The reason and the place, for people.
};

RecoveryWords WordsFor(const inspection::Recovery& recovery);

}  // namespace slabcache::tools::dump

#endif  // SLABCACHE_TOOLS_DUMP_RECOVERIES_H_
