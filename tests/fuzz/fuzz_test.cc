// A short, seeded run of each fuzz target, with no coverage to guide it.
#include <random>
#include <string>

#include "absl/strings/escaping.h"
#include "doctest/doctest.h"
#include "tests/fuzz/target.h"

namespace slabcache::testing {
namespace {

constexpr int kRuns = 300;

std::string Mutation(const FuzzTarget& target, std::mt19937& random) {
  auto seed = [&] { return target.seeds[random() % target.seeds.size()]; };
  std::string input = seed();
  for (size_t edits = 1 + random() % 3; edits > 0; --edits) {
    const size_t position = random() % (input.size() + 1);
    const size_t length = 1 + random() % 8;
    switch (random() % 4) {
      case 0:
        input.replace(position, 1, 1, static_cast<char>(random()));
        break;
      case 1:
        input.insert(position, std::to_string(random() >> (4 * length - 4)));
        break;
      case 2:
        input.erase(position, length);
        break;
      default:
        const std::string other = seed();
        input.insert(position, other, random() % other.size(), 4 * length);
    }
  }
  return input;
}

TEST_CASE("each target accepts its seeds, and survives their mutations") {
  for (const NamedTarget& named : kFuzzTargets) {
    INFO("target ", std::string(named.name));
    const FuzzTarget target = named.make();
    for (const std::string& seed : target.seeds) {
      CHECK_MESSAGE(target.run(seed), absl::CHexEscape(seed));
    }
    std::mt19937 random(1);
    int accepted = 0;
    for (int run = 0; run < kRuns; ++run) {
      const std::string input = Mutation(target, random);
      INFO("input ", absl::CHexEscape(input));
      REQUIRE_NOTHROW(accepted += target.run(input));
    }
    CHECK(accepted > 0);
    CHECK(accepted < kRuns);
  }
}

}  // namespace
}  // namespace slabcache::testing
