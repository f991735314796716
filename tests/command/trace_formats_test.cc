// How replay finds a trace's format and columns, and what it will not guess.
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "doctest/doctest.h"
#include "tests/command/failure.h"
#include "tests/command/replay.h"

namespace slabcache::testing {
namespace {

using absl::StrCat;
using absl::StrContains;
using Words = std::vector<std::string>;

// Requests for three objects in turn. The third is too large for the cache, so
// the result is this only if both the keys and the sizes were read.
constexpr int kRequests = 12;
const Numbers kRight = {kRequests, 6};
uint64_t ObjectAt(int time) { return 13053225291711363978U + time * 2 % 3; }
uint32_t SizeAt(int time) { return time % 3 == 2 ? 900'000'000 : 512; }

// `row` has $T, $K and $S for the time, the key and the size.
std::string Rows(const std::string& row) {
  std::string rows;
  for (int time = 0; time < kRequests; ++time) {
    rows += absl::StrReplaceAll(row + "\n", {{"$T", StrCat(10 + time)},
                                             {"$K", StrCat(ObjectAt(time))},
                                             {"$S", StrCat(SizeAt(time))}});
  }
  return rows;
}

template <typename... Fields>
std::string Pack(Fields... fields) {
  std::string bytes;
  (bytes.append(reinterpret_cast<const char*>(&fields), sizeof fields), ...);
  return bytes;
}

std::string OracleRecord(uint32_t time, uint64_t object, uint32_t size,
                         int64_t next) {
  return Pack(time, object, size, next);
}

TEST_CASE("a header is enough to find the columns") {
  for (const auto& [heading, row] :
       std::vector<std::pair<std::string, std::string>>{
           {"key,size", "$K,$S"},
           {"# time, object, size, next_access_vtime", "$T, $K, $S, -1"},
           {"version,time,op,size,lbn", "1,$T,2a,$S,$K"},
           {"Size (bytes);When;Cache Key", "$S,0;at noon;$K"},
           {"Keys, by size, for 4 May\n,,\nid,key,len", "$T,$K,$S"},
           {"\tkey\tsize", "$T\t$K\t$S"},
           {"# ts obj_id size", "  $T   $K $S"},
           {"url|bytes|note", "/a,$K|$S|"},
           {R"("key","size",,)", R"("a,""$K"",b","$S",,)"},
           {"key,size", "$K,$S\nkey,size"},
           {"key,size", "$K,$S\n\xef\xbb\xbfkey,size"},
           {"request|key|size\n# exported", "r$T|$K|$S"},
           {"time,key,shard,size,client,op,status", "$T,$K,3,$S,c,get,1"},
           {"op,key,size,ttl", "READ,$K,$S,"}}) {
    CAPTURE(heading);
    CHECK(RequestsAndHits(heading + "\n" + Rows(row)) == kRight);
  }
  CHECK(StrContains(Replay("key,weight\n" + Rows("$K,$S")).errors,
                    "read 'key' as the key; left out 'weight'"));
}

TEST_CASE("options choose columns by heading or by number") {
  const Words numbers = {"--key-column", "2", "--size-column", "3"};
  for (const char* heading : {"", "when,what,how big\n", "A title\n"}) {
    CHECK(RequestsAndHits(heading + Rows("$T,$K,$S"), numbers) == kRight);
  }
  CHECK(RequestsAndHits(Rows(R"([$T] "GET /$K" $S)"), numbers) == kRight);
  const std::string table = "key,what,how big\n" + Rows("$T,$K,$S");
  CHECK(RequestsAndHits(table, {"--key-column", "What", "--size-column",
                                "how_big"}) == kRight);
  CheckFails(Replay(table, {"--key-column", "who"}),
             "no column 'who' for --key-column; the columns are 1 'key', 2 ");
  CheckFails(Replay(table, {"--size-column", "4"}), "no column '4'");
  CheckFails(Replay(table, {"--size-column", "2", "--key-column", "what"}),
             "two purposes");
  CHECK(RequestsAndHits("key,size\n" + Rows("$K,$S"),
                        {"--size-column", "none"}) == Numbers{kRequests, 9});

  CheckFails(Replay(Rows("$T,5;$K;$S"), numbers),
             "choose one with --separator");
  Words separated = numbers;
  separated.insert(separated.end(), {"--separator", ";"});
  CHECK(RequestsAndHits(Rows("$T,5;$K;$S"), separated) == kRight);
}

TEST_CASE("a table is never taken for keys") {
  const Words keys = {"--format", "keys"};
  for (const char* row : {"$T,$K,$S", "$K\t$T", "$T $K", "2024-01-$T 08:00;$K",
                          "get a$K\nset a$K"}) {
    CAPTURE(row);
    CheckFails(Replay(Rows(row)), "--key-column");
    CheckFails(Replay(Rows(row), keys), "it is a table");
  }
  for (const char* row : {"r$Tx k$K", "[$T]|/$K"})
    CheckFails(Replay(Rows(row)), "--key-column");
  CheckFails(Replay("key,size\na,1\n", keys), "it is a table");
  CheckFails(Replay(Rows("$T,$K,1,$S,1,get,0"), keys), "it is a table");
  CheckFails(Replay(Rows("$K,$S")), "use --format keys");
  CheckFails(Replay(Rows(R"({"key":"$K","time":$T})")), "it is JSON");
  CHECK(RequestsAndHits(Rows("$K,$S"), keys) == Numbers{kRequests, 9});
  CHECK(RequestsAndHits(Rows("$T,$K"), {"--separator", "none"}) ==
        Numbers{kRequests, 0});
}

TEST_CASE("keys that merely hold a separator need no option") {
  for (const char* row : {"user|$K", "GET /$K", "select id from t$K", "a$K|b$S",
                          "\"$K,$S\"", "$K,,"}) {
    CAPTURE(row);
    CHECK(RequestsAndHits(Rows(row)) == Numbers{kRequests, 9});
  }
}

TEST_CASE("what could be read in two ways is refused") {
  CheckFails(Replay("id,url\n" + Rows("$T,$K")), "may be 'id' or 'url'");
  CheckFails(Replay("id,page\n" + Rows("$T,$K")), "seems to number the rows");
  CheckFails(Replay("key,size\n" + Rows("$T,$K,$S")), "the rows have more");
  CheckFails(Replay("when,key,ttl\n" + Rows("$T,$K,5")), "TTLs need times");
  CheckFails(Replay("key,size\na,1\nb,1,200\n"), "line 3: found 3 fields");
  CheckFails(Replay("key,size\na,1.200\n"), "'1.200' is not a whole number");
  CheckFails(Replay("key,size\na,\"1,200\"\n"), "'1,200' may be");
  CheckFails(Replay("key,size\na,\n"), "the value size '' is not");
  CheckFails(Replay("key,size\na,1\n\"b,1\n"), "line 3: a quote is still open");
  CheckFails(Replay("key,size\n1.30532E+19,1\n"), "have rounded");
  CHECK(RequestsAndHits("1.5E+10\n1.5E+10\n", {"--format", "keys"}) ==
        Numbers{2, 1});
  CheckFails(
      Replay(
          "time,key,size,key_size,op,ttl\n1,a,9,1,set,6\n1,a,1,200,1,set,6\n"),
      "line 3: found 7 fields");
  const std::string twitter =
      "ts,key,ksz,vsz,who,op,ttl\n" + Rows("$T,$K,20,$S,1,get,0");
  CheckFails(Replay(twitter), "--format twitter");
  CHECK(RequestsAndHits(twitter, {"--format", "twitter"}) == kRight);
}

TEST_CASE("a column of operations counts under any heading") {
  CHECK(RequestsAndHits("method,url\nGET,/a\nDELETE,/a\nGET,/a\nGET,/a\n") ==
        Numbers{4, 1});
}

TEST_CASE("a header of one column makes each line a key") {
  CHECK(RequestsAndHits("url\n" + Rows("/$K?a=1,$S")) == Numbers{kRequests, 9});
}

TEST_CASE("an archive of files, or a cache, is named as such") {
  CheckFails(Replay("a.csv" + std::string(252, '\0') + "ustar"), "tar archive");
  CheckFails(Replay("\x89SLABC\r\n"), "a cache, not a trace");
}

TEST_CASE("times and TTLs are read in their units") {
  // The item is there after 59 seconds, and gone after 61.
  auto replay = [](const char* header, const Words& times, const char* ttl,
                   const Words& options = {}) {
    std::string trace = header;
    for (const std::string& time : times)
      trace += StrCat("\n", time, ";a;", ttl);
    return RequestsAndHits(trace, options);
  };
  const Numbers right = {3, 1};
  CHECK(replay("time;key;ttl", {"0", "59,5", "61"}, "60") == right);
  CHECK(replay("time_ms;key;ttl", {"0", "59000", "61000"}, "60") == right);
  CHECK(replay("time;key;TTL (ms)", {"0", "59", "61"}, "60000") == right);
  CHECK(replay("time;key;ttl",
               {"1700000000000000000", "1700000059000000000",
                "1700000061000000000"},
               "60", {"--time-unit", "ns"}) == right);
  CHECK(replay("time;key;ttl",
               {"2024-01-31 23:59:30", "2024-02-01T00:00:29.5Z",
                "2024-02-01T01:00:31+01:00"},
               "60") == right);
  CHECK(replay("time;key;ttl",
               {"2024/01/31 23:59:30", "1 Feb 2024 00:00:29",
                "2024/02/01 00:00:31"},
               "60") == right);
  CheckFails(Replay("time,key,ttl\n01/02/03 10:00:00,a,60\n"),
             "or a date such as");
  CHECK(replay("time;key;ttl", {"45322.50000", "45322.50068", "45322.50071"},
               "60", {"--time-unit", "d"}) == right);
  CheckFails(Replay("time,key,ttl\n45322.50068,a,60\n"), "or days");
}

TEST_CASE("a row of CacheLib's stands for op_count requests") {
  CHECK(RequestsAndHits("op_time,key,key_size,op,op_count,size,cache_hits,ttl\n"
                        "5,a,40,GET,2,0,0,0\n5,a,40,SET,1,80,0,60\n"
                        "6,a,40,GET,7,80,7,0\n") == Numbers{10, 7});
}

TEST_CASE("oracleGeneral records give what the same rows give") {
  std::string records;
  for (int time = 0; time < kRequests; ++time) {
    records += OracleRecord(time, ObjectAt(time), SizeAt(time),
                            time + 3 < kRequests ? time + 3 : -1);
  }
  const Words format = {"--format", "oracleGeneral"};
  CHECK(RequestsAndHits(records) == kRight);
  CHECK(RequestsAndHits(records + OracleRecord(99, 1, 0, INT64_MAX), format) ==
        kRight);
  CheckFails(Replay(records + "1234"), "record 13 has 4 of its 24 bytes");
  CheckFails(Replay(Rows("$T,$K,$S"), format), "record 1 is not oracleGeneral");
  CheckFails(Replay(records, {"--format", "keys"}), "is binary");
  CheckFails(Replay(records, {"--key-column", "1"}), "no columns");
  CheckFails(Replay(std::string(240, '\0')), "is binary");
}

TEST_CASE("so do vscsi records, of either version") {
  constexpr uint16_t kWrite = 0x2a;
  constexpr uint32_t kSegments = 1;
  std::string first;
  std::string second;
  for (int time = 0; time < kRequests; ++time) {
    const uint32_t serial = time;
    const uint64_t block = 42'932'745 + time % 3;
    const uint64_t microseconds = 33'898'000'000 + time;
    first += Pack(serial, SizeAt(time), kSegments, kWrite, uint16_t{0x100},
                  block, microseconds);
    second += Pack(kWrite, uint16_t{0x200}, serial, SizeAt(time), kSegments,
                   block, microseconds, /*latency*/ uint64_t{250});
  }
  CHECK(RequestsAndHits(first) == kRight);
  CHECK(RequestsAndHits(second) == kRight);
  CheckFails(Replay(second + "1234"), "record 13 has 4 of its 40 bytes");
  CheckFails(Replay(first, {"--key-column", "1"}), "it has vscsi records");
}

}  // namespace
}  // namespace slabcache::testing
