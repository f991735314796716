#include "engine/storage/fork.h"

#include <pthread.h>

#include <mutex>
#include <new>
#include <vector>

#include "absl/base/no_destructor.h"
#include "engine/counters/thread.h"

namespace slabcache::internal {
namespace {

struct Registry {
  std::mutex mutex;
  std::vector<const Core*> caches;
};

Registry& TheRegistry() {
  static absl::NoDestructor<Registry> registry;
  return *registry;
}

void BeforeFork() {
  TheRegistry().mutex.lock();
  for (const Core* core : TheRegistry().caches) core->writer_slots.LockAll();
}

void AfterFork() {
  for (const Core* core : TheRegistry().caches) core->writer_slots.UnlockAll();
  TheRegistry().mutex.unlock();
}

void AfterForkInChild() {
  this_thread = {};
  for (const Core* core : TheRegistry().caches) {
    core->read_counters.ForgetOwners();
  }
  AfterFork();
}

}  // namespace

void InstallForkHandlers() {
  // glibc's pthread_once, unlike a static's guard, survives a fork halfway.
  static std::once_flag once;
  std::call_once(once, [] {
    TheRegistry();
    if (pthread_atfork(BeforeFork, AfterFork, AfterForkInChild) != 0) {
      throw std::bad_alloc();
    }
  });
}

void PauseDuringForks(const Core& core) {
  const std::lock_guard lock(TheRegistry().mutex);
  TheRegistry().caches.push_back(&core);
}

void WithdrawFromForks(const Core& core) {
  const std::lock_guard lock(TheRegistry().mutex);
  std::erase(TheRegistry().caches, &core);
}

}  // namespace slabcache::internal
