// Calls, closes and forks from a signal handler that interrupted a call.
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <functional>
#include <map>
#include <random>
#include <string>
#include <string_view>
#include <thread>

#include "doctest/doctest.h"
#include "tests/sharing/cache_path.h"
#include "tests/sharing/child.h"
#include "tests/sharing/interrupted_write.h"
#include "tests/sharing/scenario.h"
#include "tests/sharing/tripwire.h"
#include "tests/support/printers.h"

namespace slabcache::testing {
namespace {

using namespace std::chrono_literals;

void ExpectWorkedOrRefused(const Status& status) {
  if (status.is_error() && status != SLABCACHE_REENTERED) Must(status);
}

// One call of each kind. Those that take a key take the interrupted one.
std::map<std::string, std::function<Status()>> CallsOn(
    Cache& cache, const std::string& snapshot) {
  return {
      {"get", [&] { return cache.Get(kContestedKey).status(); }},
      {"get_many", [&] { return cache.GetMany({&kContestedKey, 1}).status(); }},
      {"get_and_touch",
       [&] { return cache.GetAndTouch(kContestedKey, 1h).status(); }},
      {"set", [&] { return cache.Set(kContestedKey, OldValue()); }},
      {"cas",
       [&] { return cache.CompareAndSwap(kContestedKey, OldValue(), 1); }},
      {"append", [&] { return cache.Append(kContestedKey, ""); }},
      {"incr", [&] { return cache.Increment("absent").status(); }},
      {"touch", [&] { return cache.Touch(kContestedKey, 1h); }},
      {"delete", [&] { return cache.Delete(kContestedKey); }},
      {"delete_prefix", [&] { return cache.DeletePrefix("").status(); }},
      {"flush_all", [&] { return cache.FlushAll(); }},
      {"load_begin",
       [&] { return cache.BeginLoad(kContestedKey, 1h, 1h).status(); }},
      {"load_finish",
       [&] { return cache.FinishLoad(kContestedKey, OldValue(), 1); }},
      {"load_abandon", [&] { return cache.AbandonLoad(kContestedKey, 1); }},
      {"get_or_load",
       [&] { return cache.GetOrLoad(kContestedKey, OldValue).status(); }},
      {"keys", [&] { return cache.ForEachKey("", [](const KeyInfo&) {}); }},
      {"stats", [&] { return cache.Stats("sizes").status(); }},
      {"stat", [&] { return cache.Stat("curr_items").status(); }},
      {"stats_reset", [&] { return cache.ResetStats(); }},
      {"snapshot", [&cache, snapshot] { return cache.Snapshot(snapshot); }},
      {"check", [&] { return cache.Check(); }},
  };
}

void ExpectNewValue(const Cache& cache) {
  Expect(cache.Get(kContestedKey)->value == NewValue(),
         "the interrupted write took effect");
}

void CallDuringWrite(Cache& cache, const std::function<Status()>& call) {
  Status status;
  InterruptWrite(cache.handle(), [&] { status = call(); });
  ExpectWorkedOrRefused(status);
  if (status == SLABCACHE_REENTERED) ExpectNewValue(cache);
  ExpectNoRecovery(cache);
}

TEST_CASE("every call from a handler that interrupted a write returns") {
  const CachePath snapshot;
  for (const Eviction mode : kModes) {
    CAPTURE(mode);
    Cache cache(nullptr);  // Each scenario opens its own.
    for (const auto& named_call : CallsOn(cache, snapshot.path())) {
      INFO("the call is ", named_call.first);
      PlayWithFileAndPrivate([&](const std::string& path) {
        cache = Open(path, mode);
        CallDuringWrite(cache, named_call.second);
      });
    }
  }
}

TEST_CASE("a handler cannot deadlock through a second handle of the file") {
  Play([](const std::string& path) {
    Cache cache = Open(path);
    Cache second = Open(path);
    CallDuringWrite(cache,
                    [&] { return second.Set(kContestedKey, OldValue()); });
    CallDuringWrite(cache, [&] { return Cache::OpenFile(path).status(); });
  });
}

TEST_CASE("a handler's write does not tear the read that it interrupted") {
  for (const Eviction mode : kModes) {
    CAPTURE(mode);
    PlayWithFileAndPrivate([&](const std::string& path) {
      Cache cache = Open(path, mode);
      Must(cache.Set(kContestedKey, OldValue()));
      const Tripwire buffer(std::string(OldValue().size(), ' '), [&] {
        ExpectWorkedOrRefused(cache.Set(kContestedKey, NewValue()));
      });
      const std::string_view value =
          *cache.GetInto(kContestedKey, {buffer.data(), buffer.size()});
      Expect(buffer.tripped(), "the read was interrupted");
      Expect(value == OldValue() || value == NewValue(), "the value is whole");
    });
  }
}

TEST_CASE("a handler may call the cache at any moment of a write") {
  static constexpr uint64_t kSignals = 100;
  static Cache* interrupted;
  static std::atomic<uint64_t>* handled;
  PlayWithFileAndPrivate([](const std::string& path) {
    const Shared<std::atomic<uint64_t>> count;
    const Event writing;
    Child worker([&] {
      Cache cache = Open(path);
      interrupted = &cache;
      handled = &*count;
      std::signal(SIGUSR1, [](int) {
        const int interrupted_errno = errno;
        ExpectWorkedOrRefused(
            Status(WriteStep(interrupted->handle(), *handled)));
        ExpectWorkedOrRefused(interrupted->Get("absent").status());
        ExpectWorkedOrRefused(interrupted->Stat("curr_items").status());
        ++*handled;
        errno = interrupted_errno;
      });
      for (uint64_t step = 0; *count < kSignals; ++step) {
        Must(Status(WriteStep(cache.handle(), step)));
        writing.Announce();
      }
      ExpectNoRecovery(cache);
    });
    writing.Await("the worker writes");
    std::mt19937 random(1);
    for (uint64_t sent = 0; sent < kSignals; ++sent) {
      std::this_thread::sleep_for(std::chrono::microseconds(random() % 200));
      kill(worker.pid(), SIGUSR1);
      Await([&] { return *count > sent; }, "the handler returns");
    }
    Expect(worker.Wait() == Child::kSucceeded, "the worker carries on");
  });
}

TEST_CASE("a write finishes after a handler has closed its cache") {
  PlayWithFileAndPrivate([](const std::string& path) {
    slabcache_t* cache = nullptr;
    Must(Status(
        slabcache_open(path.empty() ? nullptr : path.c_str(), "-m 1", &cache)));
    InterruptWrite(cache, [&] { slabcache_close(cache); });
    if (path.empty()) return;
    const Cache reopened = Open(path);
    ExpectNewValue(reopened);
    ExpectNoRecovery(reopened);
  });
}

TEST_CASE("a fork in a handler hangs neither process") {
  PlayWithFileAndPrivate([](const std::string& path) {
    Cache cache = Open(path);
    InterruptWrite(cache.handle(), [&] {
      Child child(
          [&] { ExpectWorkedOrRefused(cache.Get(kContestedKey).status()); });
      Expect(child.Wait() == Child::kSucceeded, "the child's call returns");
    });
    ExpectNewValue(cache);
    ExpectUsable(cache);
    ExpectNoRecovery(cache);
  });
}

TEST_CASE("after a fork in a handler, both copies of a private write finish") {
  Play([](const std::string&) {
    Cache cache = Open("");
    pid_t child = -1;
    InterruptWrite(cache.handle(), [&] { child = fork(); });
    ExpectNewValue(cache);
    ExpectUsable(cache);
    if (child == 0) return;
    Expect(Child(child).Wait() == Child::kSucceeded, "the child carries on");
  });
}

}  // namespace
}  // namespace slabcache::testing
