// Dumps beside processes that write, stop, die, come and go.
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <functional>
#include <optional>
#include <random>
#include <set>
#include <string>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "tests/dump/fixture.h"
#include "tests/support/printers.h"
#include "tests/support/values.h"

namespace slabcache::testing {
namespace {

using namespace std::chrono_literals;

// A process that repeats a step until it is killed.
class Worker {
 public:
  explicit Worker(const std::function<void(std::mt19937&)>& step, int seed = 0)
      : pid_(fork()) {
    REQUIRE(pid_ >= 0);
    if (pid_ != 0) return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (std::mt19937 random(seed);;) step(random);
  }
  Worker(const Worker&) = delete;
  ~Worker() {
    kill(pid_, SIGKILL);
    int status = 0;
    waitpid(pid_, &status, 0);
    CHECK(WTERMSIG(status) == SIGKILL);
  }

  void Pause() const {
    kill(pid_, SIGSTOP);
    waitpid(pid_, nullptr, WUNTRACED);
  }
  void Resume() const { kill(pid_, SIGCONT); }

 private:
  pid_t pid_;
};

// The sizes drift, so that pages keep changing class and the index resizes.
void Churn(Cache& cache, std::mt19937& random) {
  const size_t scale = size_t{16} << random() % 11;
  for (size_t written = 0; written < 400'000; written += scale) {
    const std::string key = absl::StrCat("key", random() % 20'000);
    (void)cache.Set(key, std::string(random() % (2 * scale), 'v'),
                    {.ttl = 5ms * (random() % 3)});
    (void)cache.Delete(absl::StrCat("key", random() % 20'000));
  }
  if (random() % 50 == 0) (void)cache.FlushAll();
}

TEST_CASE("100 dumps in a row succeed while writers churn") {
  const Specimen file;
  Cache cache = file.Open({.memory_limit = 2 * kMiB});
  auto churn = [&cache](std::mt19937& random) { Churn(cache, random); };
  const Worker first(churn, 1);
  const Worker second(churn, 2);
  std::set<uint64_t> stores;
  for (int i = 0; i < 100; ++i) {
    const Document summary = file.Json();
    REQUIRE(summary.Sum("/memory/") == 2 * kMiB);
    REQUIRE(summary.Sum("/classes/", "/used_chunks") ==
            summary["/used_chunks"]);
    stores.insert(summary["/stores"]);
    if (i % 2 == 0) file.Dump({"--check"});
  }
  CHECK(stores.size() > 10);
}

TEST_CASE("a key that is there throughout is listed once, with a whole value") {
  constexpr size_t kKeys = 40;
  const Specimen file;
  Cache cache =
      file.Open({.memory_limit = 8 * kMiB, .eviction = Eviction::kNone});
  auto write = [&cache](size_t number, uint64_t version) {
    const std::string key = absl::StrCat("kept", number);
    const size_t size = kMinCheckedSize << version % 10;
    return cache.Set(key,
                     absl::BytesToHexString(MakeValue(key, version, size)));
  };
  for (size_t number = 0; number < kKeys; ++number) REQUIRE(write(number, 0));
  const Worker rewriter(
      [&](std::mt19937& random) { (void)write(random() % kKeys, random()); });
  const Worker resizer([&](std::mt19937&) {
    for (int i = 0; i < 5000; ++i)
      (void)cache.Set(absl::StrCat("other", i), "");
    (void)cache.DeletePrefix("other");
  });
  for (int i = 0; i < 15; ++i) {
    std::multiset<std::string> keys;
    for (const std::string& line :
         Lines(file.Dump({"--keys", "--prefix", "kept", "--values"}))) {
      const std::string key = line.substr(0, line.find('\t'));
      std::string value;
      REQUIRE(absl::HexStringToBytes(line.substr(key.size() + 1), &value));
      REQUIRE(VersionOf(key, value));
      REQUIRE(keys.count(*keys.insert(key)) == 1);
    }
    REQUIRE(keys.size() == kKeys);
    file.Dump({"--key", "kept7"});
  }
}

TEST_CASE(
    "a writer that stops anywhere raises no alarm, and nor does its death") {
  for (const Eviction eviction :
       {Eviction::kSegmented, Eviction::kLru, Eviction::kNone}) {
    CAPTURE(eviction);
    const Specimen file;
    file.Open({.memory_limit = kMiB, .eviction = eviction});
    for (int life = 0; life < 3; ++life) {
      {
        std::optional<Cache> cache;
        const Worker worker(
            [&](std::mt19937& random) {
              if (!cache) cache = file.Open();
              Churn(*cache, random);
            },
            life);
        const uint64_t stores = file.Json()["/stores"];
        while (file.Json()["/stores"] == stores) continue;
        worker.Pause();
        CHECK(absl::StrContains(file.Dump({"--check"}), "(live)"));
        worker.Resume();
        file.Dump({"--check"});
      }
      CHECK(absl::StrContains(file.Dump({"--check"}), "(crashed)"));
      const Document summary = file.Json();
      const Cache recovered = file.Open();
      CHECK(summary["/items"] == recovered.Stat("curr_items").value());
      CHECK(summary["/bytes"] == recovered.Stat("bytes").value());
    }
  }
}

TEST_CASE("a file that others open and close raises no alarm") {
  const Specimen file;
  file.Open({.memory_limit = kMiB});
  const Worker worker([&file](std::mt19937& random) {
    {
      Cache cache = file.Open();
      for (int i = 0; i < 100; ++i) {
        (void)cache.Set(absl::StrCat(random() % 5000),
                        std::string(random() % 500, 'v'));
      }
    }
    usleep(random() % 3000);  // Leaves it closed for some dumps to start on.
  });
  for (int i = 0; i < 60; ++i) {
    REQUIRE(!absl::StrContains(file.Dump({"--check"}), "crashed"));
    file.Dump({"--prometheus"});
  }
}

}  // namespace
}  // namespace slabcache::testing
