// What all subcommands have in common.
#include <string>
#include <utility>
#include <vector>

#include "doctest/doctest.h"
#include "slabcache/slabcache.h"
#include "tests/command/failure.h"
#include "tests/support/scratch.h"
#include "tools/testbed/subprocess.h"

namespace slabcache::testing {
namespace {

using std::string_literals::operator""s;

const std::vector<std::string> kReaders[] = {
    {kCommandPath, "shell"},
    {kCommandPath, "replay", "-"},
    {kCommandPath, "route", "--nodes", "a,b"}};

TEST_CASE("the version and the help go to standard output") {
  const Outcome version = RunSlabcache({"--version"});
  CHECK(version.exit_code == 0);
  CHECK(version.output == "slabcache "s + slabcache_version() + "\n");
  const Outcome help = RunSlabcache({"replay", "--help"});
  CHECK(help.exit_code == 0);
  CHECK(help.output.find("--value-size") != std::string::npos);
}

TEST_CASE("a bad command line exits with 2") {
  CHECK(RunSlabcache({}).exit_code == 2);
  CheckFails(RunSlabcache({"shel"}), "no command 'shel'", 2);
  CheckFails(RunSlabcache({"shell", "-m", "lots"}), "'lots' is not a size", 2);
  CheckFails(RunSlabcache({"shell", "-M", "--eviction=lru"}),
             "-M: contradicts --eviction", 2);
  CheckFails(RunSlabcache({"replay", "-", "--value-size", "big"}),
             "--value-size: 'big' is not a size", 2);
  CheckFails(RunSlabcache({"replay"}), "TRACE", 2);
  CheckFails(RunSlabcache({"replay", "-", "--eviction", "lru,fifo"}), "fifo",
             2);
}

TEST_CASE("a message shows users' bytes as text") {
  CheckFails(RunSlabcache({"replay", "a\n\x1b[2J"}), R"(a\n\x1b[2J)");
}

TEST_CASE("input that is not UTF-8 text is refused by name") {
  const std::pair<std::string, std::string> cases[] = {
      {"\xff\xfeg\0e\0t\0\n\0"s, "UTF-16"},
      {"g\0e\0t\0\n\0"s, "UTF-16"},
      {"\x1f\x8b\x08\0\0"s, "gzip"},
      {"\xfd\x37zXZ\0\0"s, "xz"},
      {"get a\rget b\r", "CR alone"}};
  for (const std::vector<std::string>& reader : kReaders) {
    for (const auto& [input, cause] : cases) {
      CheckFails(RunProgram(reader, input), cause);
    }
  }
}

TEST_CASE("an endless line is refused without waiting for its end") {
  for (const std::vector<std::string>& reader : kReaders) {
    Subprocess program(reader);
    program.Write("version\n" + std::string(4 << 20, 'x'));
    program.ReadUntil("the end of the output");
    CheckFails(program.Finish(), "line 2: the line is longer than");
  }
}

TEST_CASE("a closed output pipe is an error, not a signal") {
  for (const std::vector<std::string>& reader : kReaders) {
    Subprocess program(reader);
    program.CloseOutput();
    program.Write("version\n");
    CheckFails(program.Finish(), "standard output: Broken pipe");
  }
}

TEST_CASE("output that the disk has no room for is an error") {
  const ScratchFolder folder;
  // With no folder for it, ThreadSanitizer writes no file of its own at
  // start-up.
  CheckFails(
      RunProgram({"sh", "-c",
                  R"(ulimit -f 0; TMPDIR=/dev/null exec "$0" --help >"$1")",
                  kCommandPath, folder.Path("output")}),
      "standard output: File too large");
}

}  // namespace
}  // namespace slabcache::testing
