// What a comparison with memcached cannot show; tests/differential has that.
#include <ctime>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "doctest/doctest.h"
#include "slabcache/cache.h"
#include "tests/command/failure.h"
#include "tests/support/scratch.h"
#include "tools/testbed/subprocess.h"

namespace slabcache::testing {
namespace {

using absl::StrCat;
using absl::StrContains;
using std::string_literals::operator""s;

std::string WithCrlf(const std::string& text) {
  return absl::StrReplaceAll(text, {{"\n", "\r\n"}});
}

std::string Replies(const std::string& script,
                    std::vector<std::string> arguments = {}) {
  arguments.insert(arguments.begin(), "shell");
  const Outcome outcome = RunSlabcache(arguments, script);
  CHECK_MESSAGE(outcome.exit_code == 0, outcome.errors);
  return outcome.output;
}

std::string Set(const std::string& key, size_t size) {
  return StrCat("set ", key, " 0 0 ", size, "\n", std::string(size, 'v'), "\n");
}

TEST_CASE("a script gives the same replies however it was saved") {
  const std::string script =
      "add username 5 0 4\njohn\nget username\nset a 0 0 1\nbc\n"
      "set empty 0 0 0\n\nappend username 0 0 1\n!\n";
  const std::string replies = WithCrlf(
      "STORED\nVALUE username 5 4\njohn\nEND\nCLIENT_ERROR bad data chunk\n"
      "ERROR\nSTORED\nSTORED\n");
  CHECK(Replies(script) == replies);
  CHECK(Replies(WithCrlf(script)) == replies);
  CHECK(Replies("\xef\xbb\xbf" + WithCrlf(script)) == replies);
  CHECK(Replies(script.substr(0, script.size() - 1)) == replies);
  CHECK(Replies(absl::StrReplaceAll(script, {{"4\n", "4\r\n"}})) == replies);
}

TEST_CASE("a line that gets a bare ERROR is explained on standard error") {
  const Outcome outcome =
      RunSlabcache({"shell"}, "My script\nset a 0 0 3\nb\nc\n\nincr a\n");
  CHECK(outcome.output == WithCrlf("ERROR\nSTORED\nERROR\nERROR\n"));
  CHECK(
      outcome.errors ==
      "slabcache: standard input, line 1: unknown command 'My'\n"
      "slabcache: standard input, line 5: a blank line is not a command\n"
      "slabcache: standard input, line 6: expected incr KEY DELTA [noreply]\n");
}

TEST_CASE("data that is cut short is an error, and is not stored") {
  const ScratchFolder folder;
  const std::string path = folder.Path("cache");
  REQUIRE(Cache::OpenFile(path, {.memory_limit = kMiB}).ok());
  CheckFails(RunSlabcache({"shell", path}, "set a 0 0 9\nabc"),
             "line 1: the input ends after 3 of the data's 9 bytes");
  CHECK(Replies("get a\n", {path}) == "END\r\n");
}

TEST_CASE("quit ends the session") {
  CHECK(Replies("version\nquit\nversion\n") ==
        StrCat("VERSION ", slabcache_version(), "\r\n"));
}

TEST_CASE("counters are not padded, and late dates do not wrap") {
  CHECK(Replies("set n 0 2147483648000 3\n100\ndecr n 1\nget n\n"
                "gat 9223372036854775807 n\ntouch n 0\n") ==
        WithCrlf("STORED\n99\nVALUE n 0 2\n99\nEND\nVALUE n 0 2\n99\nEND\n"
                 "TOUCHED\n"));
}

TEST_CASE("an oversized set drops the old value, except with -M") {
  const std::string script = Set("a", 1024) + Set("a", 1025) + "delete a\n";
  const std::string refusal =
      "STORED\nSERVER_ERROR object too large for cache\n";
  CHECK(Replies(script, {"-I", "1k"}) == WithCrlf(refusal + "NOT_FOUND\n"));
  CHECK(Replies(script, {"-I", "1k", "-M"}) == WithCrlf(refusal + "DELETED\n"));
}

TEST_CASE("a full -M cache refuses as memcached does") {
  std::string script;
  for (int i = 0; i < 1100; ++i) script += Set(StrCat(i), 1000);
  CHECK(Replies(script + "delete 0\n", {"-m", "1", "-M"})
            .ends_with(WithCrlf(
                "SERVER_ERROR out of memory storing object\nDELETED\n")));
}

TEST_CASE("stats count each key of a get once") {
  const std::string replies =
      Replies(Set("a", 5) + Set("b", 5000) + "get a b c\nstats\n");
  CHECK(StrContains(replies, "STAT get_hits 2\r\n"));
  CHECK(StrContains(replies, "STAT get_misses 1\r\n"));
  CHECK(StrContains(Replies("get a\nstats reset\nstats\n"),
                    "STAT get_misses 0\r\n"));
  CHECK(StrContains(Replies("stats settings\n", {"-m", "2"}),
                    "STAT maxbytes 2097152\r\n"));
}

TEST_CASE("cachedump lists one class, up to a limit, with expiry dates") {
  const std::string date = StrCat(std::time(nullptr) + 5000);
  const std::string dump =
      Replies("set a 0 0 1\nx\nset b 0 " + date + " 2\nxy\n" + Set("c", 5000) +
              "stats cachedump 1 0\n");
  CHECK(StrContains(dump, "ITEM a [1 b; 0 s]\r\n"));
  CHECK(StrContains(dump, "ITEM b [2 b; " + date + " s]\r\n"));
  CHECK(!StrContains(dump, "ITEM c"));
  const std::string one =
      Replies(Set("a", 1) + Set("b", 1) + "stats cachedump 1 1\n");
  CHECK(StrContains(one, "ITEM a") != StrContains(one, "ITEM b"));
}

TEST_CASE("a driver gets each reply at once, from a cache that is live") {
  const ScratchFolder folder;
  const std::string path = folder.Path("cache");
  Cache cache = Cache::OpenFile(path, {.memory_limit = kMiB}).value();
  Subprocess shell({kCommandPath, "shell", path});

  REQUIRE(cache.Set("a", "\x1b[2J\0\r\n\xff"s));
  shell.Write("get a\nset b 7 0 2\nh");
  CHECK(shell.ReadUntil("END\r\n") ==
        "VALUE a 0 8\r\n\x1b[2J\0\r\n\xff\r\nEND\r\n"s);
  shell.Write("i\n");
  CHECK(shell.ReadUntil("\n") == "STORED\r\n");
  CHECK(cache.Get("b")->value == "hi");

  REQUIRE(cache.FlushAll());
  REQUIRE(cache.Set("x y\r\nEND", ""));
  shell.Write("stats cachedump 1 0\n");
  CHECK(shell.ReadUntil("END\r\n") ==
        "ITEM x\\x20y\\r\\nEND [0 b; 0 s]\r\nEND\r\n");
  CHECK(shell.Finish().exit_code == 0);
}

TEST_CASE("a terminal gets a prompt, help and inert values") {
  Subprocess shell({kCommandPath, "shell"}, Subprocess::kTerminal);
  shell.ReadUntil("slabcache> ");
  shell.Write("help\n");
  CHECK(StrContains(shell.ReadUntil("slabcache> "), "incr KEY DELTA"));
  shell.Write("set \x07 0 0 5 noreply\n\x1b[2J\x9b\nget \x07\n");
  CHECK(shell.ReadUntil("END") ==
        "slabcache> VALUE \\x07 0 5\r\n\\x1b[2J\\x9b\r\nEND");
  shell.Write("quit\n");
  CHECK(shell.Finish().exit_code == 0);
  CHECK(Replies("help\n") == "ERROR\r\n");
}

TEST_CASE("a closed output pipe leaves the file cleanly closed") {
  const ScratchFolder folder;
  const std::string path = folder.Path("cache");
  REQUIRE(Cache::OpenFile(path, {.memory_limit = kMiB}).ok());
  Subprocess shell({kCommandPath, "shell", path});
  shell.CloseOutput();
  shell.Write(Set("a", 3));
  CheckFails(shell.Finish(), "Broken pipe");
  const Cache cache = Cache::OpenFile(path).value();
  CHECK(cache.origin() == SLABCACHE_REOPENED);
  CHECK(cache.Get("a")->value == "vvv");
}

TEST_CASE("a script given in place of a cache file is left as it was") {
  const ScratchFolder folder;
  CheckFails(RunSlabcache({"shell", folder.Write("script", "get a\n")}),
             "script");
  CHECK(folder.Read("script") == "get a\n");
}

}  // namespace
}  // namespace slabcache::testing
