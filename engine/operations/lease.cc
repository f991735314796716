#include "engine/operations/lease.h"

#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <thread>

#include "absl/cleanup/cleanup.h"
#include "engine/counters/thread.h"
#include "engine/error.h"
#include "engine/operations/heap.h"
#include "engine/operations/read.h"
#include "engine/operations/transaction.h"
#include "engine/operations/write.h"

namespace slabcache::internal {
namespace {

// A lease's value.
struct Holder {
  pid_t process;
  uint32_t thread;
};

bool IsGone(const Core& core, pid_t process) {
  if (process == getpid()) return false;
  // A private cache has another process's lease only as a copy made by fork.
  if (!core.writer_slots.robust()) return true;
  // Unlike kill(), a process descriptor also tells a zombie from the living.
  const auto descriptor = static_cast<int>(syscall(SYS_pidfd_open, process, 0));
  if (descriptor < 0) return errno == ESRCH;
  pollfd exit = {descriptor, POLLIN, 0};
  const bool exited = poll(&exit, 1, 0) > 0;
  close(descriptor);
  return exited;
}

// SLABCACHE_OK if the lease was taken, SLABCACHE_BUSY if `holder` has it, and
// SLABCACHE_EXISTS if there is a value.
slabcache_status TryLease(Core& core, std::string_view key, int64_t lease_ms,
                          Holder& holder, uint64_t& token) {
  const Holder self = {getpid(), this_thread.Identify()};
  const Time now = TimeForWrite(core, lease_ms);
  const Draft lease = {key,
                       {reinterpret_cast<const char*>(&self), sizeof self},
                       0,
                       After(now, lease_ms),
                       Kind::kLease};
  return Mutate(
      core, key, now, [&](Entry& entry, Shortage& shortage) -> Attempt {
        if (entry.has_value()) return SLABCACHE_EXISTS;
        if (entry.found()) {
          entry.session().Require(entry.item().value_size() == sizeof holder);
          entry.CopyValue(reinterpret_cast<char*>(&holder));
          token = entry.item().cas();
          return SLABCACHE_BUSY;
        }
        // Put() may take effect and then unwind, on meeting a dead process.
        const absl::Cleanup note_token = [&] { token = entry.stored_cas(); };
        return entry.Put(lease, shortage);
      });
}

}  // namespace

// Waiters poll, so that no loader has to survive to wake them. A pause is a
// small part of the wait so far, which bounds how late a waiter sees the value.
int64_t PauseForLease(int64_t waited_us, int64_t wait_ms) {
  constexpr int64_t kShortestUs = 50;
  constexpr int64_t kLongestUs = 10'000;
  if (waited_us / 1000 >= wait_ms) return 0;
  return std::clamp(waited_us / 8, kShortestUs, kLongestUs);
}

slabcache_status BeginLoad(Core& core, std::string_view key, int64_t lease_ms,
                           int64_t wait_ms, void** value, slabcache_item* item,
                           uint64_t* lease) {
  slabcache_status status = GetAllocated(core, key, value, item);
  if (status != SLABCACHE_NOT_FOUND) return status;

  const auto start = std::chrono::steady_clock::now();
  for (;;) {
    Holder holder = {};
    uint64_t token = 0;
    status = TryLease(core, key, lease_ms, holder, token);
    if (status == SLABCACHE_OK) {
      *lease = token;
      return SLABCACHE_LEASED;
    }
    if (status == SLABCACHE_NO_MEMORY) {
      return Fail(status,
                  "the cache is too full for a lease, and -M forbids eviction");
    }
    if (status == SLABCACHE_EXISTS) {
      status = GetAllocated(core, key, value, item);
      if (status == SLABCACHE_NOT_FOUND) continue;
    }
    if (status != SLABCACHE_BUSY) return status;

    if (IsGone(core, holder.process)) {
      AbandonLoad(core, key, token);
      continue;
    }
    const auto waited = std::chrono::duration_cast<std::chrono::microseconds>(
        std::chrono::steady_clock::now() - start);
    const int64_t pause_us = PauseForLease(waited.count(), wait_ms);
    if (pause_us == 0 || holder.thread == this_thread.id) {
      return SLABCACHE_BUSY;
    }
    std::this_thread::sleep_for(std::chrono::microseconds(pause_us));
  }
}

slabcache_status AbandonLoad(Core& core, std::string_view key, uint64_t lease) {
  return Mutate(core, key, core.clock.Now(),
                [lease](Entry& entry, Shortage&) -> Attempt {
                  return entry.has_lease(lease) ? entry.Erase(SLABCACHE_OK)
                                                : SLABCACHE_NOT_FOUND;
                });
}

slabcache_status GetOrLoad(Core& core, std::string_view key, int64_t limit_ms,
                           slabcache_loader loader, void* context, void** value,
                           slabcache_item* item) {
  uint64_t lease = 0;
  const slabcache_status begun =
      BeginLoad(core, key, limit_ms, limit_ms, value, item, &lease);
  const bool leased = begun == SLABCACHE_LEASED;
  if (!leased && begun != SLABCACHE_BUSY && begun != SLABCACHE_NO_MEMORY) {
    return begun;
  }

  slabcache_item loaded = {};
  HeapBytes copy;
  const slabcache_status status = Guard([&] {
    const void* bytes = nullptr;
    const slabcache_status result = loader(context, &bytes, &loaded);
    if (result != SLABCACHE_OK) return result;
    if (bytes == nullptr && loaded.size != 0) {
      return Fail(SLABCACHE_INVALID_ARGUMENT, "the loader's value is null");
    }
    copy = CopyToHeap({static_cast<const char*>(bytes), loaded.size});
    return result;
  });
  if (status != SLABCACHE_OK) {
    if (leased) AbandonLoad(core, key, lease);
    return status;
  }
  if (leased) {
    StoreValue(core, {key,
                      {copy.get(), loaded.size},
                      loaded.flags,
                      loaded.ttl_ms,
                      Condition::kLeaseHeld,
                      lease});
  }
  loaded.cas = 0;
  if (item != nullptr) *item = loaded;
  *value = copy.release();
  return SLABCACHE_OK;
}

}  // namespace slabcache::internal
