#ifndef SLABCACHE_TESTS_COMMAND_FAILURE_H_
#define SLABCACHE_TESTS_COMMAND_FAILURE_H_

#include <string>

#include "doctest/doctest.h"
#include "tools/testbed/subprocess.h"

namespace slabcache::testing {

// Every failure is one line that names its cause.
inline void CheckFails(const Outcome& outcome, const std::string& cause,
                       int exit_code = 1) {
  INFO("expected '", cause, "' in: ", outcome.errors);
  CHECK(outcome.exit_code == exit_code);
  CHECK(outcome.errors.starts_with("slabcache: "));
  CHECK(outcome.errors.find('\n') == outcome.errors.size() - 1);
  CHECK(outcome.errors.find(cause) != std::string::npos);
}

}  // namespace slabcache::testing

#endif  // SLABCACHE_TESTS_COMMAND_FAILURE_H_
