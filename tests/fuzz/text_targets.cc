// The parsers of text, each with what consumes its result.
#include <algorithm>
#include <cmath>

#include "absl/strings/str_split.h"
#include "engine/options/parser.h"
#include "slabcache/cache.h"
#include "slabcache/routing.h"
#include "tests/fuzz/target.h"
#include "tests/support/scratch.h"
#include "tools/replay/player.h"
#include "tools/replay/trace_reader.h"
#include "tools/shell/session.h"

namespace slabcache::testing {
namespace {

// Small enough for a short input to fill it, and to pass its largest value.
Options SmallCache(std::string_view input) {
  return {.memory_limit = kMiB,
          .eviction = static_cast<Eviction>(input.size() % 3)};
}

std::string AsFile(std::string_view input) {
  static const ScratchFolder folder;
  return folder.Write("input", input);
}

void ExpectSound(const Cache& cache) {
  const Status status = cache.Check();
  Expect(status.ok(), status.message());
}

bool RunOptions(std::string_view input) {
  const absl::StatusOr<Options> options = internal::ParseOptions(input);
  if (!options.ok()) return false;
  // A huge cache opens at once, but checking it would slow the search.
  if (options->memory_limit > kGiB) return true;
  Result<Cache> cache = Cache::Open(*options);
  if (!cache) {
    Expect(cache.status() == SLABCACHE_INVALID_ARGUMENT,
           cache.status().message());
    return false;
  }
  const absl::StatusOr<Options> again =
      internal::ParseOptions(options->ToString());
  Expect(again.ok() && again->ToString() == options->ToString(),
         "options survive being written out");
  const Status stored = cache->Set("key", "value");
  Expect(stored ? cache->Get("key")->value == "value"
                : stored == SLABCACHE_TOO_LARGE,
         "a cache that opens can hold a value");
  ExpectSound(*cache);
  return true;
}

bool RunShell(std::string_view input) {
  Cache cache = Cache::Open(SmallCache(input)).value();
  tools::LineReader lines(AsFile(input), tools::shell::kLongestCommand);
  tools::Output output = Nowhere();
  const bool accepted =
      tools::shell::RunSession(cache, lines, output, [](std::string_view) {
      }).ok();
  ExpectSound(cache);
  return accepted;
}

bool RunTrace(std::string_view input) {
  tools::LineReader lines(AsFile(input), tools::replay::kLongestTraceLine);
  tools::replay::TraceReader trace(lines, {});
  tools::replay::Player player =
      tools::replay::Player::Open(SmallCache(input), true).value();
  uint64_t requests = 0;
  while (true) {
    const auto batch = trace.NextBatch();
    if (!batch.ok()) return false;
    if (batch->empty()) break;
    requests += batch->size();
    const Status played = player.Play(*batch);
    Expect(played.ok(), played.message());
  }
  constexpr size_t kRecordSize = 24;
  Expect(requests <= std::max<uint64_t>(lines.line_number(),
                                        input.size() / kRecordSize),
         "a line or a record is at most one request");
  return true;
}

bool RunNodes(std::string_view input) {
  const std::vector<std::string> nodes = absl::StrSplit(input, ',');
  const auto scheme = static_cast<Scheme>(input.size() % 3);
  const Result<Router> router =
      Router::Open(nodes, {scheme, scheme == Scheme::kRing ? 1U : 0U});
  if (!router) return false;
  double shares = 0;
  std::vector<std::string> names;
  for (const Node& node : router->nodes()) {
    shares += node.share;
    names.emplace_back(node.name);
  }
  Expect(names.size() == nodes.size(), "each node is kept");
  Expect(std::abs(shares - 1) < 1e-6, "the shares add up");
  Expect(router->Failover(input, 3).at(0).index == router->Route(input).index,
         "failover starts at the key's own node");
  const Result<Router> renamed = Router::Open(names, {Scheme::kModulo});
  Expect(renamed.ok(), renamed.status().message());
  return true;
}

}  // namespace

FuzzTarget OptionsTarget() {
  return {RunOptions,
          {"-m 2 -f 1.25 -n 48 -M", "-m 1.5MiB --page-size 16k -I 4k",
           "--eviction=lru -m '1024k' --allow-other-users",
           R"(-Mm2 --eviction="none" --allow-other-users=false)"}};
}

FuzzTarget ShellTarget() {
  return {RunShell,
          {"set a 1 0 2\r\n10\r\nincr a 5\r\ndecr a 99 noreply\r\ngets a b\r\n",
           "add a 0 9 1\nx\nappend a 0 0 1\ny\nprepend a 0 0 0\n\ngat -1 a\n",
           "set a 0 0 1\nx\ncas a 0 2592001 1 1\ny\nreplace a 0 0 1\nz\n",
           "touch a 5\ngats 0 a\ndelete a 0\nflush_all 2\nverbosity 1\nquit",
           "stats\nstats items\nstats slabs\nstats sizes\nstats settings\n",
           "set a 0 5 1\nx\nstats cachedump 1 0\nstats reset\nversion\n"}};
}

FuzzTarget TraceTarget() {
  return {
      RunTrace,
      {"\xef\xbb\xbfkey\r\na\r\nb\r\n\r\na",
       "0,a,1,90000,1,set,5\n4,a,1,9,1,append,0\n9.5,a,b,3,400,1,get,0\n",
       ("A title\ntime;key;key size;value size;client;op;ttl\n"
        "1;\"n\";1;2;1;add;0\n2;n;1;0;1;incr;0\n3;n;1;0;1;delete;0\n"),
       "# time, object, size_kb, ttl\n2024-01-31 12:00:00, \"a,b\", 1.5, 9\n",
       ("time_ms,event,key,key_size,value_size,ttl_ms,weight\n"
        "1,miss,a,1,0,0,1\n2,store,a,1,9,50,1\n3,hit,b,1,7,0,2\n"
        "4,touch,a,1,9,90,2\n5,evicted,b,1,7,0,2\n6,flush,,0,0,0,1\n"),
       std::string("\1\0\0\0objectid\7\0\0\0\2\0\0\0\0\0\0\0", 24)}};
}

FuzzTarget NodesTarget() {
  return {RunNodes,
          {"a,b:11212,c.example:1:3", "[::1]:11211:2,[fe80::1],10.0.0.1"}};
}

}  // namespace slabcache::testing
