// Compressed traces, made and read by the system's own programs.
#include <random>
#include <string>

#include "doctest/doctest.h"
#include "tests/command/failure.h"
#include "tests/command/replay.h"
#include "tests/support/scratch.h"

namespace slabcache::testing {
namespace {

// Each key twice. Even compressed, it is more than a pipe holds.
std::string Trace() {
  std::mt19937_64 random(1);
  std::string trace = "key,size\n";
  for (int i = 0; i < 20'000; ++i) {
    const std::string row = std::to_string(random()) + ",10\n";
    trace += row + row;
  }
  return trace;
}

TEST_CASE("an archive gives the plain file's result, and only if it is whole") {
  const ScratchFolder folder;
  for (const std::string program : {"gzip", "xz", "zstd", "bzip2"}) {
    CAPTURE(program);
    const std::string archive = RunProgram({program, "-1c"}, Trace()).output;
    CHECK(RequestsAndHits(archive) == Numbers{40'000, 20'000});
    CHECK(RequestsAndHits(archive + archive) == Numbers{80'000, 60'000});
    const std::string path = folder.Write("-v $(false); 'a'", archive);
    CHECK(Field(RunSlabcache({"replay", path, "--json"}), "hits") ==
          Numbers{20'000});
    for (const size_t size :
         {size_t{12}, archive.size() / 2, archive.size() - 1}) {
      const Outcome outcome = Replay(archive.substr(0, size));
      CheckFails(outcome,
                 "standard input: the archive is truncated or damaged");
      CHECK(outcome.output == "");
    }
  }
}

TEST_CASE("a bad line in an archive has its number") {
  CheckFails(Replay(RunProgram({"gzip"}, "key,size\na,x\n" + Trace()).output),
             "line 2: the value size 'x'");
}

TEST_CASE("a program that is not installed is named") {
  CheckFails(RunProgram({"env", "PATH=/absent", kCommandPath, "replay", "-"},
                        RunProgram({"zstd"}, "a\n").output),
             "it is compressed, and zstd cannot be run");
}

}  // namespace
}  // namespace slabcache::testing
