// `slabcache replay` of a trace on standard input.
#ifndef SLABCACHE_TESTS_COMMAND_REPLAY_H_
#define SLABCACHE_TESTS_COMMAND_REPLAY_H_

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "doctest/doctest.h"
#include "tools/testbed/subprocess.h"

namespace slabcache::testing {

using Numbers = std::vector<double>;

inline Outcome Replay(const std::string& trace,
                      std::vector<std::string> options = {}) {
  options.insert(options.begin(), {"replay", "-", "--json"});
  return RunSlabcache(options, trace);
}

// A field's value in each run.
inline Numbers Field(const Outcome& outcome, const std::string& name) {
  REQUIRE_MESSAGE(outcome.exit_code == 0, outcome.errors);
  const std::vector<std::string> parts =
      absl::StrSplit(outcome.output, absl::StrCat("\"", name, "\": "));
  Numbers numbers;
  for (size_t i = 1; i < parts.size(); ++i) {
    numbers.push_back(std::stod(parts[i]));
  }
  return numbers;
}

inline Numbers RequestsAndHits(const std::string& trace,
                               const std::vector<std::string>& options = {}) {
  const Outcome outcome = Replay(trace, options);
  return {Field(outcome, "requests").at(0), Field(outcome, "hits").at(0)};
}

}  // namespace slabcache::testing

#endif  // SLABCACHE_TESTS_COMMAND_REPLAY_H_
