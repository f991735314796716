// Sends the same commands to `slabcache shell` and to a real memcached, in
// small batches, and requires the same replies.
#include <arpa/inet.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <iostream>
#include <map>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "doctest/doctest.h"
#include "tests/differential/generator.h"
#include "tests/sharing/cache_path.h"
#include "tests/sharing/child.h"
#include "tests/sharing/namespaces.h"
#include "tests/support/scratch.h"
#include "tests/support/values.h"
#include "tools/testbed/memcached.h"
#include "tools/testbed/subprocess.h"

namespace slabcache::testing {
namespace {

// Ends each batch, with a reply that no other command gets.
constexpr std::string_view kLastCommand = "stats reset\r\n";
constexpr std::string_view kLastReply = "RESET\r\n";

class Connection {
 public:
  explicit Connection(int port)
      : socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    const sockaddr_in address = {
        AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    REQUIRE(connect(socket_, reinterpret_cast<const sockaddr*>(&address),
                    sizeof address) == 0);
  }
  ~Connection() { close(socket_); }

  std::string Exchange(std::string_view script) const {
    std::string replies;
    while (!replies.ends_with(kLastReply)) {
      pollfd ready = {socket_, POLLIN};
      if (!script.empty()) ready.events |= POLLOUT;
      if (poll(&ready, 1, 60'000) != 1) FAIL("memcached is stuck");
      if ((ready.revents & POLLOUT) != 0) {
        const ssize_t sent =
            send(socket_, script.data(), script.size(), MSG_DONTWAIT);
        if (sent < 0) FAIL("cannot send to memcached");
        script.remove_prefix(sent);
      } else {
        char buffer[1 << 16];
        const ssize_t count = recv(socket_, buffer, sizeof buffer, 0);
        if (count <= 0) FAIL("memcached hung up");
        replies.append(buffer, count);
      }
    }
    return replies;
  }

 private:
  const int socket_;
};

// Translates between a batch and one server, whose CAS tokens are its own.
class Side {
 public:
  std::string Script(const std::vector<Command>& batch) const {
    std::string script;
    for (const auto& [key, line, data] : batch) {
      const auto token = tokens_.find(key);
      const std::string known = token == tokens_.end() ? "0" : token->second;
      absl::StrAppend(&script, absl::StrReplaceAll(line, {{kTokenMark, known}}),
                      data);
    }
    return script.append(kLastCommand);
  }

  // A string for each reply, less what may differ: statistics, the version, CAS
  // tokens and a counter's padding.
  std::vector<std::string> Comparable(std::string_view replies) {
    std::vector<std::string> kept;
    while (!replies.empty()) {
      const std::string_view line = Take(replies, replies.find("\r\n"));
      std::vector<std::string_view> words = absl::StrSplit(line, ' ');
      if (words[0] == "VALUE") {
        const std::string key(words.at(1));
        std::string_view value =
            Take(replies, std::stoul(std::string(words.at(3))));
        while (key[0] == kCounterMark && value.ends_with(' ')) {
          value.remove_suffix(1);
        }
        if (words.size() > 4) tokens_[key] = words[4];
        kept.push_back(absl::StrCat("VALUE ", key, " ", words[2], " (",
                                    words.size(), " words) ", value));
      } else if (words[0] != "STAT" && words[0] != "ITEM") {
        kept.emplace_back(words[0] == "VERSION" ? words[0] : line);
      }
    }
    return kept;
  }

 private:
  static std::string_view Take(std::string_view& replies, size_t size) {
    const std::string_view taken = replies.substr(0, size);
    if (replies.substr(size, 2) != "\r\n") FAIL("a reply lacks its CRLF");
    replies.remove_prefix(size + 2);
    return taken;
  }

  std::map<std::string, std::string> tokens_;
};

uint64_t FromEnvironment(const char* name, uint64_t otherwise) {
  const char* text = std::getenv(name);
  return text == nullptr ? otherwise : std::stoull(text);
}

std::string Abridged(const std::vector<std::string>& lines) {
  std::string text;
  for (const std::string& line : lines) {
    absl::StrAppend(&text, "\n", absl::CHexEscape(line.substr(0, 320)));
  }
  return text;
}

std::string KindOf(const std::string& reply) {
  if (reply.starts_with("VALUE")) return "VALUE";
  return reply.find_first_not_of("0123456789") == reply.npos ? "a number"
                                                             : reply;
}

uint64_t Seed() { return FromEnvironment("DIFFERENTIAL_SEED", 1); }

// Nothing is evicted, so both policies have to give the same replies.
Eviction Policy() {
  return Seed() % 2 == 1 ? Eviction::kSegmented : Eviction::kLru;
}

void CompareWithMemcached(Subprocess& shell) {
  const uint64_t commands = FromEnvironment("DIFFERENTIAL_COMMANDS", 30'000);
  const uint64_t seed = Seed();
  CAPTURE(seed);
  Generator generator(seed);
  const Memcached memcached({"-m", "1024"});
  const Connection connection(memcached.port());
  Side theirs;
  Side ours;

  std::map<std::string, uint64_t> tally;
  uint64_t sent = 0;
  while (sent < commands) {
    const std::vector<Command> batch = generator.NextBatch();
    const std::vector<std::string> expected =
        theirs.Comparable(connection.Exchange(theirs.Script(batch)));
    shell.Write(ours.Script(batch));
    const std::vector<std::string> actual =
        ours.Comparable(shell.ReadUntil(kLastReply));
    if (actual != expected) {
      std::vector<std::string> lines;
      for (const auto& [key, line, data] : batch) lines.push_back(line + data);
      FAIL("after ", sent, " commands:", Abridged(lines),
           "\n\nmemcached:", Abridged(expected),
           "\n\nshell:", Abridged(actual));
    }
    sent += batch.size();
    for (const std::string& reply : expected) ++tally[KindOf(reply)];
    if (batch[0].line.starts_with("cas") &&
        batch[0].line.find("noreply") == std::string::npos) {
      ++tally["cas: " + KindOf(expected[0])];
    }
  }
  CHECK(shell.Finish().exit_code == 0);

  std::cout << sent << " commands with seed " << seed << " agreed:\n";
  for (const auto& [kind, count] : tally) {
    std::cout << count << '\t' << kind << '\n';
  }
  for (const char* kind :
       {"VALUE", "a number", "NOT_STORED", "DELETED", "TOUCHED", "cas: STORED",
        "cas: EXISTS", "cas: NOT_FOUND", "CLIENT_ERROR bad data chunk"}) {
    CHECK_MESSAGE(tally.contains(kind), std::string(kind), " never came up");
  }
}

// Until the process is killed, it writes and invalidates keys that the
// generator never uses, and resizes the cache, though never so far that it must
// evict.
void WriteOtherKeys(Cache cache, std::atomic<uint64_t>& writes) {
  for (;; ++writes) {
    const uint64_t version = writes;
    const std::string key = absl::StrCat("other:", version % 100);
    Must(cache.Set(key, MakeValue(key, version, 16 + version % 2000),
                   {.tags = {"others"}}));
    if (version % 50 == 0) Must(cache.Invalidate("others"));
    if (version % 200 == 0)
      Must(cache.Resize((256 + version / 200 % 3 * 64) * kMiB));
    const Result<Item> item = cache.Get(key);
    // The shell may have flushed it.
    Expect(item.status() == SLABCACHE_NOT_FOUND ||
               VersionOf(key, item->value) == version,
           "the shell's writes leave other keys alone");
    std::this_thread::sleep_for(std::chrono::microseconds(50));
  }
}

TEST_CASE("the shell replies as memcached does") {
  Subprocess shell({kCommandPath, "shell", "-m", "1024", "-I", "1m",
                    "--eviction", EvictionName(Policy())});
  CompareWithMemcached(shell);
}

TEST_CASE("the shell replies the same on a file that a container changes" *
          doctest::skip(!CanStartContainers())) {
  const ScratchFolder folder;  // /dev/shm may be too small.
  const std::string path = folder.Path("cache");
  const Options options = {
      .memory_limit = 256 * kMiB, .max_value_size = kMiB, .eviction = Policy()};
  const Shared<std::atomic<uint64_t>> writes;
  Child writer = StartContainer(
      [&] { WriteOtherKeys(Cache::OpenFile(path, options).value(), *writes); });
  Await([&] { return *writes > 0; }, "the container writes");

  Subprocess shell({kCommandPath, "shell", path});
  CompareWithMemcached(shell);
  const uint64_t so_far = *writes;
  Await([&] { return *writes > so_far; }, "the container still writes");
  CHECK(writer.Kill() == Child::kKilled);
}

}  // namespace
}  // namespace slabcache::testing
