// get, set, delete, stats, flush and snapshot.
#include <chrono>
#include <filesystem>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "doctest/doctest.h"
#include "slabcache/cache.h"
#include "tests/command/failure.h"
#include "tests/support/scratch.h"
#include "tools/testbed/subprocess.h"

namespace slabcache::testing {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;
using absl::StrContains;
using Words = std::vector<std::string>;

// A cache that is in use.
struct LiveCache {
  // The path goes after the first word.
  Outcome Run(Words words, const std::string& input = "") const {
    words.insert(words.begin() + 1, path);
    return RunSlabcache(words, input);
  }
  std::string Do(const Words& words, const std::string& input = "") const {
    const Outcome outcome = Run(words, input);
    CHECK(outcome.errors == "");
    CHECK(outcome.exit_code == 0);
    return outcome.output;
  }

  const ScratchFolder folder;
  const std::string path = folder.Path("cache");
  Cache cache = *Cache::OpenFile(path, {.memory_limit = 2 * kMiB});
};

const Words kCommands[] = {{"get", "key"},    {"set", "key", "value"},
                           {"delete", "key"}, {"stats"},
                           {"flush"},         {"snapshot", "copy"}};

TEST_CASE_FIXTURE(LiveCache,
                  "any argument is a key, a value or a tag as it stands") {
  for (const std::string& text :
       Words{"a b\n\xff", "-x", "--help", "--", "++", "stats", "{}", "[a,b]",
             "[[aa]]", "%%", "'q'", std::string(SLABCACHE_MAX_KEY_SIZE, 'k')}) {
    CAPTURE(text);
    Do({"set", "--tag=" + text, "--", text, text});
    CHECK(cache.Get(text).value().value == text);
    CHECK(Do({"get", "--", text}) == text);
    Do({"delete", "--", text});
    CheckFails(Run({"get", "--", text}), "there is no key");
    CheckFails(Run({"delete", "--", text}), "there is no key");

    REQUIRE(cache.Set("tagged", "", {.tags = {text}}));
    Do({"delete", "--tag=" + text});
    CHECK(!cache.Get("tagged"));
  }
}

TEST_CASE_FIXTURE(LiveCache, "a key and a value may hold any bytes") {
  const std::string value =
      "\xef\xbb\xbf\0\x1b[2J\r\n"s + std::string(100'000, 'v');
  Do({"set", "--hex", "00FF"}, value);
  CHECK(cache.Get("\0\xff"s).value().value == value);
  CHECK(Do({"get", "00ff", "--hex"}) == value);
  CheckFails(Run({"get", "--hex", "0"}), "two digits a byte", 2);
  CheckFails(Run({"get", ""}), "0 bytes", 2);

  Do({"set", "empty", ""}, "unread");
  CHECK(Do({"get", "empty"}) == "");
  Do({"set", "key", "\x1b[2J"});
  Subprocess terminal({kCommandPath, "get", path, "key"},
                      Subprocess::kTerminal);
  CHECK(terminal.Finish().output == "\\x1b[2J\n");
}

TEST_CASE_FIXTURE(LiveCache, "set takes a TTL, flags and tags") {
  Do({"set", "--tag", "a", "--tag", "b", "key", "value", "--ttl", "1h30m",
      "--flags", "16"});
  const Item item = *cache.Get("key");
  CHECK((item.flags == 16 && item.ttl > 80min && item.ttl <= 90min));
  REQUIRE(cache.Invalidate("a"));
  CHECK(!cache.Get("key"));
  // Unlike in memcached's protocol, this is no Unix time.
  Do({"set", "key", "value", "--ttl", "3600000"});
  CHECK((cache.Get("key")->ttl > 999h && cache.Get("key")->ttl <= 1000h));
  Do({"set", "key", "++", "--ttl", "1d12h", "--flags", "016"});
  const Item later = *cache.Get("key");
  CHECK((later.value == "++" && later.flags == 16 && later.ttl > 35h &&
         later.ttl <= 36h));
  CheckFails(Run({"set", "key", "value", "--tag=", "--ttl=5"}), "0 bytes", 2);
  CheckFails(Run({"set", "key", "value", "--flags", "4294967296"}),
             "0 to 4294967295", 2);
  CheckFails(Run({"get", "-x"}), "put -- before", 2);
  for (const char* ttl : {"-1s", "", "soon"}) {
    CheckFails(Run({"set", "key", "value", "--ttl", ttl}), "give seconds", 2);
  }
}

TEST_CASE_FIXTURE(LiveCache, "a value that is too large costs no old one") {
  Do({"set", "key", "old"});
  CheckFails(Run({"set", "key"}, std::string(4 * kMiB, 'v')), "larger than");
  CHECK(Do({"get", "key"}) == "old");
}

TEST_CASE_FIXTURE(LiveCache, "delete takes one key, one prefix or some tags") {
  for (const char* key : {"user:1", "user:2", "users"})
    REQUIRE(cache.Set(key, ""));
  CheckFails(Run({"delete"}), "KEY, --prefix or --tag", 2);
  CheckFails(Run({"delete", "--prefix", ""}), "0 bytes", 2);
  CheckFails(Run({"delete", "users", "--prefix", "u"}), "excludes", 2);
  CheckFails(Run({"delete", "users", "--tag", "u"}), "excludes", 2);
  CHECK(StrContains(Run({"delete", "--prefix", "user:*"}).errors,
                    "no wildcards"));
  CheckFails(Run({"get", "user\\x3a1"}), "see --hex");
  CheckFails(Run({"dump", "--key", "user\\x3a1"}), "see --hex");
  CheckFails(Run({"dump", "--keys", "--hex"}), "--key or --prefix", 2);
  CHECK(Do({"delete", "--prefix", "user:"}) == "deleted 2 keys\n");
  CHECK(*cache.Stat("curr_items") == 1);
}

TEST_CASE_FIXTURE(LiveCache,
                  "stats, snapshot and flush cover the whole cache") {
  REQUIRE(cache.Set("key", "value"));
  CHECK(StrContains(Do({"stats"}), "\ncurr_items 1\n"));
  CHECK(Do({"stats", "settings", "--json"})
            .starts_with(R"({"maxbytes":2097152,"evictions":"on",)"));
  CheckFails(Run({"snapshot", folder.Write("notes", "mine")}), "notes");
  CHECK(folder.Read("notes") == "mine");
  Do({"snapshot", folder.Path("copy")});
  Do({"flush", "--delay", "1h"});
  CHECK(cache.Get("key").ok());
  Do({"flush"});
  CHECK(!cache.Get("key"));
  CHECK(RunSlabcache({"get", folder.Path("copy"), "key"}).output == "value");
}

TEST_CASE_FIXTURE(LiveCache,
                  "a slip in a snapshot's destination costs nothing") {
  const std::string other = folder.Path("other");
  REQUIRE(Cache::OpenFile(other, {.memory_limit = kMiB})->Set("key", "other"));
  REQUIRE(cache.Set("key", "value"));
  CheckFails(Run({"snapshot", other}), "pass --force");
  CHECK(RunSlabcache({"get", other, "key"}).output == "other");
  CheckFails(Run({"snapshot", "-"}), "standard output");
  CheckFails(Run({"snapshot", folder.Path("typo/copy")}), "there is no folder");

  Do({"snapshot", other, "--force"});
  const std::string bytes = folder.Read("other");
  CHECK(RunSlabcache({"get", other, "key"}).output == "value");
  CheckFails(RunSlabcache({"get", other, "absent"}), "there is no key");
  for (const char* name : {"stats", "flush", "top", "record"})
    CheckFails(RunSlabcache({name, other}), "is a snapshot");
  CHECK((folder.Read("other") == bytes));
  Do({"snapshot", other});
}

TEST_CASE("only the shell makes a cache of a mistyped path, and it says so") {
  const ScratchFolder folder;
  for (Words words : kCommands) {
    words.insert(words.begin() + 1, folder.Path("no/typo"));
    CheckFails(RunSlabcache(words), "typo: No such file");
    words[1] = folder.Write("empty", "");
    CheckFails(RunSlabcache(words), "the file is empty");
  }
  CHECK(!std::filesystem::exists(folder.Path("no")));
  const Words shell = {"shell", "-m", "2", folder.Path("typo")};
  CHECK(RunSlabcache(shell).errors ==
        "slabcache: created " + shell.back() + ", a new cache of 2 MiB\n");
  CHECK(RunSlabcache(shell).errors == "");
}

TEST_CASE("no command changes the settings of a closed cache") {
  const ScratchFolder folder("/dev/shm");
  const std::string path = folder.Path("cache");
  // Its pages no longer suit its limit, which an open with -m would mend.
  REQUIRE(
      Cache::OpenFile(path, {.growth_factor = 2, .eviction = Eviction::kNone})
          ->Resize(4 * kMiB));
  auto settings = [&path] {
    const std::string json = RunSlabcache({"dump", path, "--json"}).output;
    return json.substr(0, json.find('}'));
  };
  const std::string before = settings();
  REQUIRE(StrContains(before, R"("page_size":65536,"eviction":"none")"));
  for (Words words : kCommands) {
    words.insert(words.begin() + 1, path);
    if (words[0] == "snapshot") words.back() = folder.Path("copy");
    REQUIRE(Cache::OpenFile(path)->Set("key", "value"));
    CHECK(RunSlabcache(words).exit_code == 0);
    CHECK(settings() == before);
  }
}

}  // namespace
}  // namespace slabcache::testing
