// Verifies as much of a cache as its condition allows.
#ifndef SLABCACHE_TOOLS_DUMP_CHECK_H_
#define SLABCACHE_TOOLS_DUMP_CHECK_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/dump/subject.h"

namespace slabcache::tools::dump {

struct Checkup {
  Condition condition;
  std::vector<std::string> checked;
  std::vector<std::string> skipped;  // Each with its reason.
};

// Fails with the first fault, naming its page or item if that can be known.
absl::StatusOr<Checkup> Check(const Subject& subject);

}  // namespace slabcache::tools::dump

#endif  // SLABCACHE_TOOLS_DUMP_CHECK_H_
