#include "engine/operations/lease.h"

#include <algorithm>
#include <chrono>

#include "absl/cleanup/cleanup.h"
#include "engine/error.h"
#include "engine/operations/heap.h"
#include "engine/operations/read.h"
#include "engine/operations/transaction.h"
#include "engine/operations/write.h"
#include "platform/epoch.h"
#include "platform/thread.h"

namespace slabcache::internal {
namespace {

// A lease's value.
struct Holder {
  uint64_t participant;
  // The token of the thread that is running the loader, or 0 if the caller may
  // load on any thread. A call on that thread comes from inside the loader.
  uint64_t loader_thread;
};

struct Request {
  std::string_view key;
  int64_t lease_ms;
  int64_t wait_ms;
  uint64_t loader_thread;
};

// SLABCACHE_OK if the lease was taken, SLABCACHE_BUSY if `holder` has it, and
// SLABCACHE_EXISTS if there is a value.
slabcache_status TryLease(Core& core, const Request& request, Holder& holder,
                          uint64_t& token) {
  const Holder self = {core.participant.id(), request.loader_thread};
  const Time now = TimeForWrite(core, request.lease_ms);
  const Draft lease = {request.key,
                       {reinterpret_cast<const char*>(&self), sizeof self},
                       0,
                       After(now, request.lease_ms),
                       Kind::kLease};
  auto take = [&](Entry& entry, Shortage& shortage) -> Attempt {
    if (entry.has_value()) return SLABCACHE_EXISTS;
    // A lease of another size was left by another build, and has no holder.
    if (entry.found() && entry.item().value_size() == sizeof holder) {
      entry.CopyValue(reinterpret_cast<char*>(&holder));
      token = entry.item().cas();
      return SLABCACHE_BUSY;
    }
    // Put() may take effect and then unwind, on meeting a dead process.
    const absl::Cleanup note_token = [&] { token = entry.stored_cas(); };
    return entry.Put(lease, shortage);
  };
  return Mutate(core, request.key, now, take);
}

slabcache_status GetOrLease(Core& core, const Request& request, void** value,
                            slabcache_item* item, uint64_t* lease) {
  slabcache_status status = GetAllocated(core, request.key, value, item);
  if (status != SLABCACHE_NOT_FOUND) return status;

  const int64_t start = MonotonicMicroseconds();
  for (;;) {
    Holder holder = {};
    uint64_t token = 0;
    status = TryLease(core, request, holder, token);
    if (status == SLABCACHE_OK) {
      *lease = token;
      return SLABCACHE_LEASED;
    }
    if (status == SLABCACHE_NO_MEMORY) {
      return Fail(status,
                  "the cache is too full for a lease, and -M forbids eviction");
    }
    if (status == SLABCACHE_EXISTS) {
      status = GetAllocated(core, request.key, value, item);
      if (status == SLABCACHE_NOT_FOUND) continue;
    }
    if (status != SLABCACHE_BUSY) return status;

    if (core.participant.LivenessOf(holder.participant) == Liveness::kDead) {
      AbandonLoad(core, request.key, token);
      continue;
    }
    const int64_t pause_us =
        PauseForLease(MonotonicMicroseconds() - start, request.wait_ms);
    const bool is_own =
        holder.loader_thread != 0 && holder.loader_thread == this_thread.token;
    if (pause_us == 0 || is_own) return SLABCACHE_BUSY;
    // Nothing is held, so a signal handler or a cancellation may as well run.
    const CallerCode caller_code;
    Sleep(std::chrono::microseconds(pause_us));
  }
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
  return GetOrLease(core, {key, lease_ms, wait_ms, /*loader_thread=*/0}, value,
                    item, lease);
}

slabcache_status AbandonLoad(Core& core, std::string_view key, uint64_t lease) {
  return Mutate(core, key, core.clock.Now(),
                [lease](Entry& entry, Shortage&) -> Attempt {
                  return entry.has_lease(lease) ? entry.Erase(SLABCACHE_OK)
                                                : SLABCACHE_NOT_FOUND;
                });
}

slabcache_status GetOrLoad(RunOnCache run, std::string_view key,
                           int64_t limit_ms, slabcache_loader loader,
                           void* context, void** value, slabcache_item* item) {
  if (this_thread.token == 0) this_thread.Identify();
  uint64_t lease = 0;
  const slabcache_status begun = run([&](Core& core) {
    return GetOrLease(core, {key, limit_ms, limit_ms, this_thread.token}, value,
                      item, &lease);
  });
  const bool leased = begun == SLABCACHE_LEASED;
  if (!leased && begun != SLABCACHE_BUSY && begun != SLABCACHE_NO_MEMORY) {
    return begun;
  }

  // The loader may fail, throw, or be cancelled.
  absl::Cleanup abandon = [&] {
    if (!leased) return;
    Guard([&] {
      return run([&](Core& core) { return AbandonLoad(core, key, lease); });
    });
  };
  slabcache_item loaded = {};
  const void* bytes = nullptr;
  const slabcache_status status = [&] {
    const Intermission intermission;
    return loader(context, &bytes, &loaded);
  }();
  if (status != SLABCACHE_OK) return status;
  if (bytes == nullptr && loaded.size != 0) {
    return Fail(SLABCACHE_INVALID_ARGUMENT, "the loader's value is null");
  }
  HeapBytes copy = CopyToHeap({static_cast<const char*>(bytes), loaded.size});
  std::move(abandon).Cancel();

  if (leased) {
    run([&](Core& core) {
      return StoreValue(core, {key,
                               {copy.get(), loaded.size},
                               loaded.flags,
                               loaded.ttl_ms,
                               Condition::kLeaseHeld,
                               lease});
    });
  }
  loaded.cas = 0;
  if (item != nullptr) *item = loaded;
  *value = copy.release();
  return SLABCACHE_OK;
}

}  // namespace slabcache::internal
