// pthread_cancel() of a thread that is in a call.
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <list>
#include <optional>
#include <random>
#include <string>
#include <thread>
#include <utility>

#include "doctest/doctest.h"
#include "tests/sharing/cache_path.h"
#include "tests/sharing/child.h"
#include "tests/sharing/interrupted_write.h"
#include "tests/sharing/scenario.h"

namespace slabcache::testing {
namespace {

using namespace std::chrono_literals;

// A thread whose body must end by being cancelled.
class DoomedThread {
 public:
  explicit DoomedThread(std::function<void()> body) : body_(std::move(body)) {
    auto run = [](void* self) -> void* {
      static_cast<DoomedThread*>(self)->body_();
      return nullptr;
    };
    Expect(pthread_create(&thread_, nullptr, run, this) == 0,
           "a thread starts");
  }

  void Cancel() const { pthread_cancel(thread_); }
  void Join() const {
    void* result = nullptr;
    pthread_join(thread_, &result);
    Expect(result == PTHREAD_CANCELED, "the thread was cancelled");
  }

 private:
  const std::function<void()> body_;
  pthread_t thread_;
};

// The request is pending from the start, so the first cancellation point that
// the call reaches acts on it. Returns whether the call came to its end.
bool FinishesDespiteCancel(const std::function<void()>& call) {
  bool finished = false;
  DoomedThread([&] {
    pthread_cancel(pthread_self());
    call();
    finished = true;
    pthread_testcancel();
  }).Join();
  return finished;
}

// Has threads repeat the call, and cancels them at random moments.
void CancelRepeatedly(int count, const std::function<void(uint64_t)>& call) {
  std::mt19937 random(1);
  std::atomic<uint64_t> steps = 0;
  for (int round = 0; round < 10; ++round) {
    const uint64_t before = steps;
    std::list<DoomedThread> threads;
    for (int i = 0; i < count; ++i) {
      threads.emplace_back([&] {
        for (;; pthread_testcancel()) call(steps++);
      });
    }
    Await([&] { return steps > before + count; }, "the threads make calls");
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 3000));
    for (const DoomedThread& thread : threads) thread.Cancel();
    for (const DoomedThread& thread : threads) thread.Join();
  }
}

void ExpectClosedCleanly(const std::string& path) {
  const Cache cache = Open(path);
  Expect(cache.origin() == SLABCACHE_REOPENED, "the file was marked closed");
  ExpectNoRecovery(cache);
}

// `load` must ask for "row", with a loader that calls its second argument.
void CancelLoader(
    const std::function<void(Cache&, std::function<void()>)>& load) {
  PlayWithFileAndPrivate([&](const std::string& path) {
    Cache cache = Open(path);
    const Event loading;
    const DoomedThread loader([&] {
      load(cache, [&] {
        loading.Announce();
        for (;;) pause();
      });
    });
    loading.Await("the loader starts");
    Expect(cache.BeginLoad("row", 1h).status() == SLABCACHE_BUSY,
           "the loader holds the lease");
    loader.Cancel();
    loader.Join();
    Expect(cache.BeginLoad("row", 1h).ok(), "the lease was released");
    ExpectNoRecovery(cache);
  });
}

TEST_CASE("cancelling threads that contend to write harms nothing") {
  PlayWithFileAndPrivate([](const std::string& path) {
    Cache cache = Open(path);
    const std::string value(100'000, 'x');
    CancelRepeatedly(8, [&](uint64_t) { Must(cache.Set("key", value)); });
    ExpectUsable(cache);
    ExpectNoRecovery(cache);
  });
}

TEST_CASE("a cancelled write that waits for a lock still finishes") {
  Play([](const std::string& path) {
    Cache cache = Open(path);
    const PausedWrite write;
    const Child writer([&] { write.Run(cache); });
    write.Stop(writer);
    const std::jthread resumer([&] {
      std::this_thread::sleep_for(50ms);  // Time for the waiter to fall asleep.
      write.Resume(writer);
    });
    Expect(
        FinishesDespiteCancel([&] { Must(cache.Set(kContestedKey, "last")); }),
        "the write finishes");
    ExpectNoRecovery(cache);
  });
}

TEST_CASE("a cancelled open, snapshot or close still finishes") {
  PlayOnTmpfsAndDisk([](const std::string& path) {
    const std::string snapshot = path + ".snapshot";
    std::optional<Cache> cache;
    Expect(FinishesDespiteCancel([&] { cache = Open(path); }), "an open ends");
    Must(cache->Set("key", "value"));
    Expect(FinishesDespiteCancel([&] { Must(cache->Snapshot(snapshot)); }),
           "a snapshot ends");
    Expect(FinishesDespiteCancel([&] { cache.reset(); }), "a close ends");
    for (const std::string& file : {path, snapshot}) {
      ExpectClosedCleanly(file);
      Expect(Open(file).Get("key").ok(), "the item is kept");
    }
  });
}

TEST_CASE("cancelling threads that open and close leaves the file closed") {
  Play([](const std::string& path) {
    CancelRepeatedly(3, [&](uint64_t step) {
      Must(Status(WriteStep(Open(path).handle(), step)));
    });
    ExpectClosedCleanly(path);
  });
}

TEST_CASE("cancelling a thread that takes snapshots leaves a whole one") {
  Play([](const std::string& path) {
    Cache cache = Open("");
    ExpectUsable(cache);
    CancelRepeatedly(1, [&](uint64_t) { Must(cache.Snapshot(path)); });
    Expect(ContentsOf(Open(path)) == ContentsOf(cache), "it has every item");
    ExpectUsable(cache);
    ExpectNoRecovery(cache);
  });
}

TEST_CASE("a wait for a lease can be cancelled, and the lease stands") {
  PlayWithFileAndPrivate([](const std::string& path) {
    Cache cache = Open(path);
    const uint64_t lease = cache.BeginLoad("row", 1h)->lease;
    Expect(
        !FinishesDespiteCancel([&] { (void)cache.BeginLoad("row", 1h, 1h); }),
        "BeginLoad is cancelled");
    Expect(!FinishesDespiteCancel(
               [&] { (void)cache.GetOrLoad("row", OldValue, {}, 1h); }),
           "GetOrLoad is cancelled");
    Must(cache.FinishLoad("row", "loaded", lease));
    ExpectNoRecovery(cache);
  });
}

TEST_CASE("a cancelled C loader gives up its lease") {
  CancelLoader([](Cache& cache, std::function<void()> block) {
    const slabcache_loader loader = [](void* context, const void**,
                                       slabcache_item*) {
      (*static_cast<std::function<void()>*>(context))();
      return SLABCACHE_LOAD_FAILED;
    };
    void* value = nullptr;
    slabcache_get_or_load(cache.handle(), "row", 3, Duration(1h).count(),
                          loader, &block, &value, nullptr);
  });
}

TEST_CASE("a cancelled C++ loader gives up its lease") {
  CancelLoader([](Cache& cache, const std::function<void()>& block) {
    auto loader = [&] {
      block();
      return "never";
    };
    (void)cache.GetOrLoad("row", loader, {}, 1h);
  });
}

}  // namespace
}  // namespace slabcache::testing
