#include "tests/command/replay.h"

#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "doctest/doctest.h"
#include "tests/command/failure.h"
#include "tests/support/scratch.h"
#include "tools/testbed/subprocess.h"

namespace slabcache::testing {
namespace {

using absl::StrCat;
using absl::StrContains;
using absl::StrReplaceAll;

// Hit, miss after expiry, miss after the delete, and a hit that add allows.
constexpr char kRows[] =
    "100,a,1,10,7,set,5\n"
    "104,a,1,10,7,get,0\n"
    "106,a,1,0,7,get,0\n"
    "106,b,1,10,7,set,0\n"
    "107,b,1,0,7,delete,0\n"
    "107,b,1,10,7,replace,0\n"
    "108,b,1,0,7,gets,0\n"
    "108,b,1,10,7,add,0\n"
    "999,b,1,10,7,get,0\n";
constexpr char kHeader[] =
    "Timestamp,Key,Key size,Value size,Client,Operation,TTL\n";

std::vector<std::string> AsPeopleSave(const std::string& trace) {
  return {trace,
          StrReplaceAll(trace, {{"\n", "\r\n"}}),
          StrReplaceAll(trace, {{"\n", " \n\n"}}),
          "\xef\xbb\xbf" + trace,
          "\n" + trace,
          trace.substr(0, trace.size() - 1)};
}

std::string Loop(int keys, int rounds) {
  std::string trace;
  for (int i = 0; i < keys * rounds; ++i) trace += StrCat(i % keys, "\n");
  return trace;
}

TEST_CASE("a trace of keys is replayed cache-aside, however it was saved") {
  for (const char* heading : {"", "Key\n", "Monday at noon\n\nkey\n"}) {
    for (const std::string& trace :
         AsPeopleSave(StrCat(heading, "a\nb\na\na\n"))) {
      CAPTURE(trace);
      CHECK(RequestsAndHits(trace) == Numbers{4, 2});
    }
  }
  CHECK(Field(Replay("a\nb\na\na\n"), "hit_ratio") == Numbers{0.5});
  CHECK(StrContains(Replay("key\na\n").errors, "skipped 1 line at the top"));
  CHECK(RequestsAndHits("key\nkey\n1,2\n", {"--format", "keys"}) ==
        Numbers{3, 1});
}

TEST_CASE("the trace's time drives expiry, however the rows were saved") {
  const std::string headed = StrCat(kHeader, kRows);
  std::vector<std::string> traces = AsPeopleSave(kRows);
  traces.insert(
      traces.end(),
      {headed, "Cluster 52\n,,,,,,\n" + headed + ",,,,,,\n",
       StrReplaceAll(headed, {{",", ";"}}),
       StrReplaceAll(headed, {{",", "\t"}}),
       StrReplaceAll(headed, {{",", ", "}}),
       StrReplaceAll(headed, {{"\n", ",,\n"}}),
       StrReplaceAll(kRows, {{"get", "GET"}, {",10,", ",10.0,"}}),
       StrReplaceAll(kRows, {{",a,", ",a,1,"}, {",b,", ",\"b,\","}})});
  for (const std::string& trace : traces) {
    CAPTURE(trace);
    CHECK(RequestsAndHits(trace) == Numbers{9, 2});
  }
  CHECK(Field(Replay(kRows), "hit_ratio") == Numbers{0.5});
  CHECK(RequestsAndHits("op,ttl,key,key_size,value_size,time\n"
                        "set,5,a,1,1,0\nget,0,a,1,0,4\nget,0,a,1,0,6\n") ==
        Numbers{3, 1});
}

TEST_CASE("a missed get is filled only if it was a hit when it was traced") {
  const std::string trace =
      "0,a,1,9,1,get,0\n0,a,1,9,1,get,0\n0,b,1,0,1,get,0\n0,b,1,0,1,get,0\n";
  CHECK(RequestsAndHits(trace) == Numbers{4, 1});
  CHECK(RequestsAndHits(trace, {"--no-fill"}) == Numbers{4, 0});
}

TEST_CASE("what a missed get stores expires as the trace's writes do") {
  CHECK(RequestsAndHits("0,a,1,9,1,get,0\n1,b,1,9,1,add,60\n"
                        "59,a,1,9,1,get,0\n61,a,1,0,1,get,0\n") ==
        Numbers{4, 1});
  CHECK(
      RequestsAndHits("0,b,1,9,1,set,0\n0,a,1,9,1,get,0\n61,a,1,9,1,get,0\n") ==
      Numbers{3, 1});
}

TEST_CASE("without sizes, the trace's add replaces what a missed get stored") {
  const std::string start =
      "time,key,op,ttl\n0,b,set,3600\n1,a,get,0\n1,a,add,5\n";
  CHECK(RequestsAndHits(start + "100,a,get,0\n") == Numbers{4, 0});
  CHECK(RequestsAndHits(start + "2,a,add,999\n3,a,get,0\n100,a,get,0\n") ==
        Numbers{6, 1});
  CHECK(StrContains(Replay(start).errors, "the writes have several TTLs"));
  const std::string late =
      "time,key,op,ttl\n" +
      StrReplaceAll(Loop(1, 20'000), {{"\n", ",a,get,0\n"}});
  CHECK(StrContains(Replay(late + "0,b,set,5\n").errors,
                    "the first write comes late"));
}

TEST_CASE("times may jitter, but a trace that is not sorted is refused") {
  auto replay = [](auto time_at) {
    std::string trace = "time,key,ttl\n";
    for (int i = 0; i < 200; ++i) trace += StrCat(time_at(i), ",a,30\n");
    return Replay(trace);
  };
  const Outcome jittery = replay([](int i) { return i ^ 3; });
  CHECK(Field(jittery, "hits") == Numbers{193});
  CHECK(StrContains(jittery.errors, "its times span 3.27 min"));
  CheckFails(replay([](int i) { return 200 - i; }), "sort the trace");
  CheckFails(replay([](int i) { return i == 50 ? 99'999 : i; }),
             "149 of the first 200");
}

TEST_CASE("a result that says nothing comes with its likely cause") {
  CheckFails(Replay(""), "it has no requests");
  const Outcome header_only = Replay("key,size\n");
  CHECK(header_only.exit_code == 1);
  CHECK(StrContains(header_only.errors, "it has no requests"));
  CHECK(StrContains(Replay(Loop(100, 1)).errors, "no read hit"));
  CHECK(StrContains(Replay(kRows, {"--value-size", "9"}).errors,
                    "--size-column none"));
}

TEST_CASE("a chart never overwrites its trace") {
  const ScratchFolder folder;
  const std::string path = folder.Write("trace", "a\n");
  CheckFails(RunSlabcache({"replay", path, "--chart", folder.Path("./trace")}),
             "would overwrite");
  CHECK(folder.Read("trace") == "a\n");
}

TEST_CASE("a number that may have a thousands separator is refused") {
  CheckFails(Replay("0;a;1;1.200;1;set;60\n"), "line 1: '1.200' may be");
  CheckFails(Replay("0;a;1;10;1;set;3.600\n"), "line 1: '3.600' may be");
  CHECK(RequestsAndHits("1.200;a;1;1200;1;set;0.500\n") == Numbers{1, 0});
}

TEST_CASE("a write that is too large is counted, and the replay goes on") {
  const Outcome outcome =
      Replay("0,a,1,99999999999,1,set,0\n0,b,1,3,1,set,0\n0,b,1,0,1,incr,0\n");
  CHECK(Field(outcome, "refused") == Numbers{1});
  CHECK(Field(outcome, "items") == Numbers{1});
}

TEST_CASE("a bad line is reported with its number") {
  const std::string rows = kRows;
  CheckFails(Replay(rows + "\n1,a,1,1,1,fetch,0\n"),
             "line 11: the operation 'fetch'");
  CheckFails(Replay(rows + rows + "1,a,1,-1,1,set,0\n"),
             "line 19: the value size '-1'");
  CheckFails(Replay("noon,a,1,1,1,get,0\n" + rows), "line 1: the timestamp");
  CheckFails(Replay(rows + "1,,1,1,1,get,0\n"), "line 10: the key has 0 bytes");
  CheckFails(Replay(rows + "1,a,1\n"), "line 10: found 3 of the 7 fields");
  CheckFails(Replay("a\n" + std::string(8193, 'k')),
             "line 2: the key has 8193");
  CheckFails(RunSlabcache({"replay", "absent"}), "cannot open absent");
  CheckFails(RunSlabcache({"replay", "."}), "Is a directory");
}

TEST_CASE("a Unix time is taken in seconds, and refused in milliseconds") {
  auto trace = [](const char* time) {
    return StrCat(time, ",a,1,9,1,set,60\n", time, ",a,1,0,1,get,0\n");
  };
  CHECK(RequestsAndHits(trace("1700000000")) == Numbers{2, 1});
  CheckFails(
      Replay(trace("1700000000000")),
      "line 1: the timestamp '1700000000000' is not a number of seconds");
}

TEST_CASE("each limit and policy of a sweep is a cache of its own") {
  const ScratchFolder folder;
  const std::string trace = Loop(3000, 7);
  const Outcome sweep =
      Replay(trace, {"-m", "8,1", "--eviction", "lru", "-M", "--value-size",
                     "1k", "--chart", folder.Path("chart.svg")});
  CHECK(Field(sweep, "memory_limit") ==
        Numbers{1 << 20, 8 << 20, 1 << 20, 8 << 20});
  // A loop that does not fit defeats LRU, while -M keeps the keys it met first.
  const double kept = Field(sweep, "items").at(2);
  CHECK(kept > 500);
  CHECK(Field(sweep, "hits") == Numbers{0, 18000, 6 * kept, 18000});
  CHECK(Field(sweep, "evictions").at(0) > 19000);
  CHECK(StrContains(folder.Read("chart.svg"), "lru, 8 MiB: 85.7"));
}

TEST_CASE("a chart that cannot be written does not cost the results") {
  const Outcome outcome = Replay("a\n", {"--chart", "absent/chart.svg"});
  CheckFails(outcome, "cannot write to absent/chart.svg");
  CHECK(StrContains(outcome.output, "hit_ratio"));
}

TEST_CASE("only a terminal shows progress") {
  const ScratchFolder folder;
  const std::string path = folder.Write("trace", Loop(1000, 4));
  const Outcome piped = RunSlabcache({"replay", "-m", "2", path});
  CHECK(StrContains(piped.output, "segmented   2 MiB     75.00%  3,000"));
  CHECK(piped.errors == "");
  Subprocess terminal({kCommandPath, "replay", path}, Subprocess::kTerminal);
  CHECK(StrContains(terminal.Finish().output, "\r4,000 requests  100%"));
}

}  // namespace
}  // namespace slabcache::testing
