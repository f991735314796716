#include <cstdlib>
#include <sstream>
#include <string>
#include <vector>

#include "doctest/doctest.h"
#include "tests/support/scratch.h"
#include "tools/testbed/subprocess.h"

namespace slabcache::testing {
namespace {

using doctest::Contains;

constexpr char kThree[] = "cache1.example,cache2.example:11211,cache3.example";

std::string Route(std::vector<std::string> arguments,
                  const std::string& input = "") {
  arguments.insert(arguments.begin(), "route");
  const Outcome outcome = RunSlabcache(arguments, input);
  CHECK(outcome.errors == "");
  CHECK(outcome.exit_code == 0);
  return outcome.output;
}

// The numbers on the last line that starts with the word `label`.
std::vector<double> Figures(const std::string& text, const std::string& label) {
  std::vector<double> figures;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    std::istringstream words(line);
    std::string word;
    if (!(words >> word) || word != label) continue;
    figures.clear();
    while (words >> word) figures.push_back(std::strtod(word.c_str(), nullptr));
  }
  return figures;
}

TEST_CASE("each key is printed with its node") {
  CHECK(Route({"--nodes", kThree, "--scheme", "ketama"}, "key0\nkey1\n") ==
        "key0\tcache2.example:11211\nkey1\tcache3.example:11211\n");
  CHECK(Route({"--nodes", kThree}, "\xEF\xBB\xBFkey3\r\n \r\nkey8 ") ==
        "key3\tcache2.example:11211\nkey8\tcache1.example:11211\n");
  CHECK(
      Route({"--nodes", "a:1:5, b:2", "--scheme", "modulo", "--failover", "9"},
            "key0\n")
          .size() == std::string("key0\ta:1\tb:2\n").size());
  CHECK(Route({"--nodes", "[::1]"}, "k\n") == "k\t[::1]:11211\n");
}

TEST_CASE("a header above the keys is named") {
  const Outcome mapped = RunSlabcache({"route", "--nodes", "a:1"}, "Key\nk\n");
  CHECK(mapped.output == "Key\ta:1\nk\ta:1\n");
  CHECK(mapped.errors.c_str() == Contains("line 1: 'Key' looks like a header"));
  const Outcome counted =
      RunSlabcache({"route", "--nodes", "a:1", "--report", "--keys", "-"},
                   "Hot keys\n\nid\nk\n");
  CHECK(counted.errors.c_str() == Contains("line 3: 'id' looks like a header"));
  CHECK(Route({"--nodes", "a:1"}, "k\nkey\n") == "k\ta:1\nkey\ta:1\n");
}

TEST_CASE("a key is answered before the next, and is inert on a terminal") {
  Subprocess route({kCommandPath, "route", "--nodes", "a:1"},
                   Subprocess::kTerminal);
  route.Write("\x1b[2J\n");
  CHECK(route.ReadUntil("\n") == "\\x1b[2J\ta:1\n");
}

TEST_CASE(
    "a fourth node moves 3/4 of keys under modulo, and its own share "
    "on the ring") {
  const std::string report =
      Route({"--nodes", kThree, "--add", "cache4.example"});
  CHECK(Figures(report, "modulo").at(0) == doctest::Approx(75).epsilon(0.01));
  const std::vector<double> ring = Figures(report, "ring");
  CHECK(ring.at(0) == doctest::Approx(25).epsilon(0.15));
  CHECK(ring.at(1) == 0);
  // The columns are "0 -> 1", then the ring's share before and after.
  CHECK(ring.at(0) == Figures(report, "cache4.example:11211").at(4));
}

TEST_CASE("losing one of three moves 2/3 under modulo, and 1/3 on the ring") {
  const std::string report =
      Route({"--nodes", kThree, "--remove", "CACHE2.example:11211"});
  CHECK(Figures(report, "modulo").at(0) == doctest::Approx(66.7).epsilon(0.01));
  CHECK(Figures(report, "ring").at(0) == doctest::Approx(33.3).epsilon(0.15));
}

TEST_CASE("with unequal weights, ketama moves keys between unchanged nodes") {
  const std::string report =
      Route({"--nodes", "a:1:1,b:1:2", "--add", "c:1:9"});
  CHECK(Figures(report, "ketama").at(1) > 1);
  CHECK(Figures(report, "ring").at(1) == 0);
}

TEST_CASE("a report can count the user's own keys") {
  const std::string report = Route(
      {"--nodes", kThree, "--scheme", "ketama", "--report", "--keys", "-"},
      "key0\nkey1\nkey2\nkey3\n");
  CHECK(Figures(report, "cache2.example:11211") == std::vector<double>{1, 75});
}

TEST_CASE("the sweep shows what more virtual nodes buy, and draws a chart") {
  const ScratchFolder folder;
  const std::string text =
      Route({"--sweep", "--clusters", "2", "--chart", folder.Path("a.svg")});
  const std::string balance = text.substr(0, text.find("Hits kept"));
  // From 3 nodes to 100. The last table is of hits kept after a loss.
  REQUIRE(Figures(balance, "500").size() == 6);
  CHECK(Figures(balance, "1").back() > 3);
  CHECK(Figures(balance, "500").back() < 1.2);
  CHECK(Figures(text, "1").back() < Figures(text, "500").back());
  const std::string chart = folder.Read("a.svg");
  CHECK(chart.c_str() == Contains("100 nodes"));
}

TEST_CASE("a mistake is named, and nothing is printed") {
  const struct {
    std::vector<std::string> arguments;
    const char* cause;
  } mistakes[] = {
      {{"route"}, "--nodes"},
      {{"route", "--nodes", ""}, "empty"},
      {{"route", "--nodes", "a,,b"}, "a host is"},
      {{"route", "--nodes", "a,a:11211"}, "duplicate"},
      {{"route", "--nodes", "a:1:0"}, "weight"},
      {{"route", "--nodes", "a", "--scheme", "jump"}, "jump"},
      {{"route", "--nodes", "a", "--virtual-nodes", "0"}, "--virtual-nodes"},
      {{"route", "--nodes", "a", "--scheme", "ketama", "--virtual-nodes", "5"},
       "only the ring"},
      {{"route", "--nodes", "a", "--add", "a"}, "duplicate"},
      {{"route", "--nodes", "a", "--remove", "b"}, "b:11211"},
      {{"route", "--nodes", "a", "--remove", "a"}, "no nodes"},
      {{"route", "--nodes", "a", "--report", "--keys", "-"}, "no keys"},
      {{"route", "--nodes", "a", "--keys", "absent"}, "absent"},
  };
  for (const auto& [arguments, cause] : mistakes) {
    const Outcome outcome = RunSlabcache(arguments);
    CHECK(outcome.errors.c_str() == Contains(cause));
    CHECK(outcome.exit_code != 0);
    CHECK(outcome.output == "");
  }
}

}  // namespace
}  // namespace slabcache::testing
