#include "tests/sharing/interrupted_write.h"

#include <unistd.h>

#include <chrono>
#include <thread>

#include "tests/sharing/cache_path.h"
#include "tests/sharing/scenario.h"
#include "tests/sharing/tripwire.h"
#include "tests/support/values.h"

namespace slabcache::testing {
namespace {

constexpr size_t kValueSize = 1000;

// Many times what a waiter takes to ask whether a lock's holder is alive. On a
// slow machine a test may prove less, but it does not fail.
constexpr std::chrono::milliseconds kTimeToMisjudge{150};

Status Write(slabcache_t* cache, std::string_view value) {
  return Status(slabcache_set(cache, kContestedKey.data(), kContestedKey.size(),
                              value.data(), value.size(), /*flags=*/0,
                              /*ttl_ms=*/0));
}

}  // namespace

std::string OldValue() { return MakeValue(kContestedKey, 1, kValueSize); }
std::string NewValue() { return MakeValue(kContestedKey, 2, kValueSize); }

void InterruptWrite(slabcache_t* cache, const std::function<void()>& action) {
  Must(Write(cache, OldValue()));
  const Tripwire value(NewValue(), action);
  Must(Write(cache, {value.data(), value.size()}));
  Expect(value.tripped(), "the write was interrupted");
}

void ExpectCarriesOn(Cache& cache) {
  const Result<Item> item = cache.Get(kContestedKey);
  Expect(item.status() == SLABCACHE_NOT_FOUND ||
             VersionOf(kContestedKey, item->value),
         "the value is not torn");
  Must(cache.Set(kContestedKey, OldValue()));
  ExpectUsable(cache);
}

void PausedWrite::Run(const Cache& cache) const {
  InterruptWrite(cache.handle(), [this] {
    paused_.Announce();
    resumed_.Await("the write is resumed");
  });
  finished_.Announce();
  for (;;) pause();
}

void PausedWrite::Kill(Child& writer) const {
  paused_.Await("the write pauses");
  Expect(writer.Kill() == Child::kKilled, "the writer lived until its kill");
}

void PausedWrite::Stop(const Child& writer) const {
  paused_.Await("the write pauses");
  writer.Stop();
}

void PausedWrite::Resume(const Child& writer) const {
  resumed_.Announce();
  writer.Continue();
  finished_.Await("the write finishes");
}

void PausedWrite::ExpectNewcomerWaits(const Child& writer,
                                      const std::string& path) const {
  Stop(writer);
  const Event started;
  Child newcomer([&] {
    started.Announce();
    Cache cache = Open(path);
    Must(cache.Set(kContestedKey, OldValue()));
    ExpectNoRecovery(cache);
    Expect(resumed_.has_happened(), "the newcomer waited for the writer");
  });
  started.Await("the newcomer starts");
  std::this_thread::sleep_for(kTimeToMisjudge);
  Resume(writer);
  Expect(newcomer.Wait() == Child::kSucceeded, "the newcomer carries on");
}

}  // namespace slabcache::testing
