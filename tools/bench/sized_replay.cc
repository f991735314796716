#include "tools/bench/sized_replay.h"

#include <algorithm>
#include <span>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "tools/bench/connection.h"
#include "tools/bench/require.h"
#include "tools/bench/workload.h"
#include "tools/testbed/memcached.h"

namespace slabcache::tools {
namespace {

std::string KeyText(uint32_t key) { return MakeKey(key, SizedTrace::kKeySize); }

// Replays a trace on memcached, many requests to a round trip.
//
// A batch's gets go ahead of the sets for its misses. That differs from a
// strict replay only where such a set would have evicted a later key of the
// same batch, which favours memcached. Batches are kept small against the cache
// to make that rare.
class PipelinedReplay {
 public:
  PipelinedReplay(const SizedTrace& trace, Connection& connection)
      : trace_(trace), connection_(connection) {}

  Misses Run() {
    for (std::span<const uint32_t> rest = trace_.requests; !rest.empty();) {
      const size_t count = BatchSize(rest);
      RunBatch(rest.first(count));
      rest = rest.subspan(count);
    }
    ReceiveSetReplies();
    return misses_;
  }

 private:
  // A batch ends before a repeated key, whose get has to follow its set.
  size_t BatchSize(std::span<const uint32_t> requests) const {
    constexpr size_t kMostRequests = 32;
    constexpr uint64_t kMostBytes = 16 * kKiB;
    size_t count = 0;
    for (uint64_t bytes = 0;
         count < std::min(kMostRequests, requests.size()) && bytes < kMostBytes;
         ++count) {
      if (std::ranges::count(requests.first(count), requests[count]) > 0) break;
      bytes += trace_.value_sizes[requests[count]];
    }
    return count;
  }

  // A meta get marks the item as used, and need not send its value back.
  void RunBatch(std::span<const uint32_t> keys) {
    for (const uint32_t key : keys) {
      connection_.Write(absl::StrCat("mg ", KeyText(key), "\r\n"));
    }
    ReceiveSetReplies();
    std::string sets;
    for (const uint32_t key : keys) {
      const std::string reply = connection_.ReadLine();
      if (reply.starts_with("HD")) continue;
      if (!reply.starts_with("EN")) Fail("memcached: " + reply);
      const uint32_t size = trace_.value_sizes[key];
      misses_.Add(size);
      absl::StrAppend(&sets, "set ", KeyText(key), " 0 ", kTtlMs / 1000, " ",
                      size, "\r\n", std::string(size, 'v'), "\r\n");
      ++unanswered_sets_;
    }
    connection_.Write(sets);
  }

  // memcached refuses a set when the value's class has nothing to evict. The
  // key then misses again, as it would for its users.
  void ReceiveSetReplies() {
    for (; unanswered_sets_ > 0; --unanswered_sets_) {
      const std::string reply = connection_.ReadLine();
      if (reply != "STORED" &&
          !absl::StrContainsIgnoreCase(reply, "out of memory") &&
          !absl::StrContains(reply, "too large")) {
        Fail("memcached: " + reply);
      }
    }
  }

  const SizedTrace& trace_;
  Connection& connection_;
  Misses misses_;
  int unanswered_sets_ = 0;
};

uint64_t ReadItemMemory(Connection& connection) {
  connection.Write("stats slabs\r\n");
  for (std::string line; (line = connection.ReadLine()) != "END";) {
    std::string_view rest = line;
    uint64_t bytes = 0;
    if (absl::ConsumePrefix(&rest, "STAT total_malloced ") &&
        absl::SimpleAtoi(rest, &bytes)) {
      return bytes;
    }
  }
  Fail("memcached did not report total_malloced");
}

}  // namespace

Misses Replay(const SizedTrace& trace, Slabcache& cache) {
  std::string buffer(std::ranges::max(trace.value_sizes), 'v');
  Misses misses;
  slabcache_item item;
  for (const uint32_t number : trace.requests) {
    const std::string key = KeyText(number);
    const uint32_t size = trace.value_sizes[number];
    const slabcache_status found = cache.Get(key, buffer, item);
    if (found != SLABCACHE_NOT_FOUND) {
      RequireOk(found);
      Require(item.size == size, "a value came back with another size");
      continue;
    }
    misses.Add(size);
    const slabcache_status stored =
        cache.Set(key, {buffer.data(), size}, kTtlMs);
    if (stored != SLABCACHE_TOO_LARGE) RequireOk(stored);
  }
  return misses;
}

MemcachedReplay ReplayOnMemcached(const SizedTrace& trace, uint64_t limit) {
  // Its -I counts the key and header too, so the default would refuse the
  // largest values that slabcache takes.
  const testing::Memcached server(
      {"-m", absl::StrCat(limit / kMiB), "-I", "2m", "-t", "1"});
  Connection connection(server.port());
  const Misses misses = PipelinedReplay(trace, connection).Run();
  return {misses, ReadItemMemory(connection)};
}

}  // namespace slabcache::tools
