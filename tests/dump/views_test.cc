// What each view shows, and that users' bytes stay inert in all of them.
#include <algorithm>
#include <chrono>
#include <filesystem>
#include <regex>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "tests/command/failure.h"
#include "tests/dump/fixture.h"
#include "tests/support/printers.h"

namespace slabcache::testing {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;
using absl::StrContains;

bool IsInert(std::string_view text) {
  return std::ranges::all_of(text, [](char byte) {
    return absl::ascii_isprint(byte) || byte == '\n' || byte == '\t';
  });
}

std::string OnTerminal(const Specimen& file, const std::string& setting) {
  return Subprocess(
             {"env", "TERM=xterm", setting, kCommandPath, "dump", file.path()},
             Subprocess::kTerminal)
      .Finish()
      .output;
}

TEST_CASE("the summary fits one screen, however many classes are in use") {
  const Specimen file;
  Cache cache = file.Open({.memory_limit = 8 * kMiB,
                           .growth_factor = 1.02,
                           .page_size = 32 * kKiB});
  for (int i = 0; i < 6000; ++i) {
    REQUIRE(cache.Set(absl::StrCat(i), std::string(i * 37 % 3000, 'v')));
  }
  REQUIRE(file.Json().Has("/classes/60/class"));

  const std::string piped = file.Dump();
  CHECK(IsInert(piped));
  CHECK(Lines(piped).size() < 40);
  for (const std::string& line : Lines(piped)) {
    CHECK((line.size() <= 80 || StrContains(line, file.path())));
  }
  CHECK(StrContains(piped, "\n-m 8 -f 1.02 -n 48 -I 1m --page-size 32k"));
  CHECK(StrContains(piped, " more "));
  CHECK(StrContains(piped, "Items were evicted"));
  CHECK(Lines(file.Dump({"--classes"})).size() > 70);

  const std::string colored = OnTerminal(file, "NO_COLOR=");
  CHECK(StrContains(colored, "\x1b[32m"));
  CHECK(Lines(colored).size() == 23);
  CHECK(IsInert(OnTerminal(file, "NO_COLOR=1")));
}

TEST_CASE("the summary gives the growth factor in full") {
  const Specimen file;
  file.Open({.memory_limit = kMiB, .growth_factor = 1.2345678});
  CHECK(StrContains(file.Dump(), "-m 1 -f 1.2345678 "));
}

TEST_CASE("a key leads to its page and its class") {
  const Specimen file;
  Cache cache = file.Open({.memory_limit = kMiB, .min_chunk_size = 2048});
  for (const char* key : {"a", "ab", "b"}) {
    REQUIRE(cache.Set(key, "secret", {.ttl = 2h, .flags = 7}));
  }
  REQUIRE(cache.Delete("a"));

  const Document item = file.Json({"--key", "b"});
  CHECK(item["/size"] == 6);
  CHECK(item["/flags"] == 7);
  CHECK(item["/cas"] == cache.Get("b").value().cas);
  CHECK(item["/ttl_ms"] == doctest::Approx(7'200'000).epsilon(0.05));
  CHECK(item["/chunk"] == 2);
  CHECK(StrContains(file.Dump({"--key", "b"}), "flags  7\n"));
  CheckFails(file.Run({"--key", "a"}), "there is no key 'a'");

  const std::string page = item.Text("/page");
  CHECK(file.Json({"--page", page}).Text("/chunks") == ".##.");
  CHECK(StrContains(file.Dump({"--page", page}), "0  .##.\n"));
  CHECK(file.Dump({"--page", "0"}) == "page 0: bookkeeping\n");
  CHECK(file.Dump({"--page", "127"}) == "page 127: unused\n");
  CheckFails(file.Run({"--page", "128"}), "they run from 0 to 127");

  const std::string id = item.Text("/class");
  CHECK(file.Json({"--class", id}).Text("/page_list/0/page") == page);
  CHECK(StrContains(file.Dump({"--class", id}), " " + page + ":2"));
  CHECK(file.Json({"--class", "2"})["/pages"] == 0);
  CheckFails(file.Run({"--class", "65537"}), "there is no class 65537");

  const std::string histograms = file.Dump({"--histograms"});
  CHECK(StrContains(histograms, "up to 32 B      2  100.0%  ####"));
  CHECK(StrContains(histograms, "up to 6 h      2  100.0%  ####"));
  CHECK(file.Dump({"--keys", "--prefix", "a"}) == "ab\n");
}

TEST_CASE("any bytes stay inert, and values show only on request") {
  const std::string key = "\x1b]0;\a\n</script>\"\\\xff\0z"s;
  const std::string escaped = R"(\x1b]0;\x07\n</script>"\\\xff\x00z)";
  const std::string hex = absl::BytesToHexString(key);
  const Specimen file;
  REQUIRE(file.Open({.memory_limit = kMiB}).Set(key, "secret\x9b\t "));

  CHECK(file.Dump({"--keys", "--hex", "--prefix", "1b"}) == escaped + "\n");
  CHECK(file.Dump({"--keys", "--values"}) == escaped + "\tsecret\\x9b\\t \n");
  CHECK(file.Json({"--keys"}).Text("/key") == escaped);
  CHECK(file.Json({"--hex", "--key", hex, "--value"}).Text("/value") ==
        "secret\\x9b\\t ");
  CHECK(StrContains(file.Dump({"--hex", "--key", hex, "--value"}),
                    "value  secret\\x9b\\t \n"));
  for (const Arguments& view :
       std::vector<Arguments>{{},
                              {"--json"},
                              {"--html"},
                              {"--prometheus"},
                              {"--keys", "--json"},
                              {"--hex", "--key", hex}}) {
    const std::string output = file.Dump(view);
    CHECK(!StrContains(output, "secret"));
    CHECK(!StrContains(output, "\x1b"));
  }
}

TEST_CASE("the metrics follow Prometheus's grammar, whatever the file's name") {
  const Specimen file;
  REQUIRE(file.Open({.memory_limit = kMiB}).Set("key", "value"));
  const std::string path = file.path() + "\"} 1\n\\\xff";
  std::filesystem::rename(file.path(), path);
  const std::string text = RunSlabcache({"dump", path, "--prometheus"}).output;
  const std::string labels = "{file=\"" + file.path() + R"(\"} 1\\n\\\\\\xff")";
  CHECK(StrContains(text, "\nslabcache_items" + labels + "} 1\n"));
  CHECK(StrContains(text, "# TYPE slabcache_stores_total counter\n"));

  const std::regex sample(R"((\w+)\{(\w+="([^"\\]|\\["\\n])*"[,}])+ \d+)");
  std::string type;
  for (const std::string& line : Lines(text)) {
    if (line.starts_with("# TYPE ")) type = line;
    if (line.starts_with("# ")) continue;
    std::smatch match;
    REQUIRE_MESSAGE(std::regex_match(line, match, sample), line);
    CHECK(type.starts_with("# TYPE " + match.str(1) + " "));
  }
}

TEST_CASE("the library's metrics are the command's, less those of a scan") {
  const Specimen file;
  Cache cache = file.Open({.memory_limit = kMiB});
  for (int i = 0; i < 4000; ++i) {
    REQUIRE(cache.Set(absl::StrCat(i), std::string(i * 37 % 3000, 'v')));
    static_cast<void>(cache.Get(absl::StrCat(i - i % 700)));
    static_cast<void>(cache.Get("absent"));
  }
  REQUIRE(*cache.Stat("evictions") > 0);
  std::string expected;
  for (const std::string& line : Lines(file.Dump({"--prometheus"}))) {
    if (!StrContains(line, "_memory_bytes") &&
        !StrContains(line, "_expired_items")) {
      expected += line + "\n";
    }
  }
  CHECK(*cache.Prometheus() == expected);
}

TEST_CASE("--watch turns counters into rates") {
  const Specimen file;
  Cache cache = file.Open({.memory_limit = kMiB});
  REQUIRE(cache.Set("key", "value"));
  Subprocess watch({kCommandPath, "dump", file.path(), "--watch", "--json",
                    "--interval", "0.01"});
  CHECK(!Document(watch.ReadUntil("\n")).Has("/per_second/hits"));
  REQUIRE(cache.Get("key").ok());
  Document frame(watch.ReadUntil("\n"));
  while (frame["/hits"] == 0) frame = Document(watch.ReadUntil("\n"));
  const double rate = std::stod(frame.Text("/per_second/hits"));
  CHECK(rate > 0);
  CHECK(rate <= 100);
  CHECK(frame["/per_second/stores"] == 0);
  watch.CloseOutput();
  CHECK(StrContains(watch.Finish().errors, "Broken pipe"));

  CHECK(
      StrContains(file.Dump({"--watch", "--interval", "0.01", "--count", "2"}),
                  "0 gets/s"));
}

TEST_CASE("a request that makes no sense is refused as bad usage") {
  const Specimen file;
  for (const Arguments& arguments :
       std::vector<Arguments>{{"--keys", "--check"},
                              {"--html", "--json"},
                              {"--value"},
                              {"--prefix", "a"},
                              {"--watch", "--keys"},
                              {"--watch", "--interval", "nan"},
                              {"--watch", "--count", "0"},
                              {"--page", "-1"},
                              {"--hex", "--key", "xyz"}}) {
    CAPTURE(arguments.back());
    const Outcome outcome = file.Run(arguments);
    CHECK(outcome.exit_code == 2);
    CHECK(Lines(outcome.errors).size() == 1);
  }
}

}  // namespace
}  // namespace slabcache::testing
