// The fuzz targets. libfuzzer.cc runs one under libFuzzer, and fuzz_test.cc
// runs each on seeded mutations in the ordinary builds.
#ifndef SLABCACHE_TESTS_FUZZ_TARGET_H_
#define SLABCACHE_TESTS_FUZZ_TARGET_H_

#include <fcntl.h>

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "tools/common/output.h"

namespace slabcache::testing {

struct FuzzTarget {
  // Returns whether the product accepted the input. Throws or crashes on a bug.
  bool (*run)(std::string_view input);
  // Inputs that the product accepts.
  std::vector<std::string> seeds;
};

FuzzTarget OptionsTarget();
FuzzTarget ShellTarget();
FuzzTarget TraceTarget();
FuzzTarget NodesTarget();
FuzzTarget FileTarget();
FuzzTarget Format1Target();

struct NamedTarget {
  const char* name;
  FuzzTarget (*make)();
};

inline constexpr NamedTarget kFuzzTargets[] = {
    {"options", OptionsTarget}, {"shell", ShellTarget},
    {"trace", TraceTarget},     {"nodes", NodesTarget},
    {"file", FileTarget},       {"format1", Format1Target}};

inline tools::Output Nowhere() {
  static const int sink = open("/dev/null", O_WRONLY | O_CLOEXEC);
  return {sink, "nowhere"};
}

inline void Expect(bool holds, std::string_view claim) {
  if (!holds) throw std::logic_error("not so: " + std::string(claim));
}

}  // namespace slabcache::testing

#endif  // SLABCACHE_TESTS_FUZZ_TARGET_H_
