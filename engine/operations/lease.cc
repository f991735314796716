#include "engine/operations/lease.h"

#include <algorithm>
#include <chrono>
#include <utility>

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

// One caller's wait for a value, or for the right to load it.
class Waiter {
 public:
  // `awaited` is the lease that it has been waiting for, or 0.
  Waiter(const LoadRequest& request, uint64_t awaited)
      : request_(request), lease_(awaited) {}

  slabcache_status Run(RunOnCache run) {
    int64_t start = 0;
    for (;;) {
      const slabcache_status status =
          run([this](Core& core) { return Look(core); });
      if (status != SLABCACHE_BUSY) return status;
      if (start == 0) start = MonotonicMicroseconds();
      const int64_t pause_us =
          PauseForLease(MonotonicMicroseconds() - start, request_.wait_ms);
      if (pause_us == 0 || is_inside_loader_) return SLABCACHE_BUSY;
      // Nothing is held, so a signal handler or a cancellation may as well run.
      const Intermission intermission;
      Sleep(std::chrono::microseconds(pause_us));
    }
  }

  // The caller's own, or after SLABCACHE_BUSY the one that it is waiting for.
  uint64_t lease() const { return lease_; }
  // After SLABCACHE_LEASED, that is the stale value, if there is one.
  bool has_value() const { return value_ != nullptr; }
  void HandOver(void** value, slabcache_item* item) {
    if (item != nullptr && has_value()) *item = item_;
    *value = value_.release();
  }

 private:
  slabcache_status Look(Core& core) {
    // A waiter's miss is counted once.
    for (bool reads = lease_ == 0 || request_.stale_ms > 0;; reads = true) {
      value_.reset();
      if (reads) {
        const slabcache_status status =
            GetAllocated(core, request_.key, value_, item_, request_.stale_ms);
        if (status == SLABCACHE_OK ? item_.ttl_ms >= 0
                                   : status != SLABCACHE_NOT_FOUND) {
          return status;
        }
      }
      const slabcache_status status = TryToLease(core);
      if (status == SLABCACHE_BUSY && has_value()) return SLABCACHE_OK;
      if (status == SLABCACHE_OK) return SLABCACHE_LEASED;
      if (status == SLABCACHE_NO_MEMORY) {
        return Fail(
            status,
            "the cache is too full for a lease, and -M forbids eviction");
      }
      if (status != SLABCACHE_EXISTS) return status;
    }
  }

  // SLABCACHE_EXISTS if the key must be read again.
  slabcache_status TryToLease(Core& core) {
    Tags tags;
    if (const slabcache_status status = tags.Take(core, request_.tags);
        status != SLABCACHE_OK) {
      return status;
    }
    const Time now = TimeForWrite(core, request_.lease_ms);
    const LoadState own = {
        .lapses_at = After(now, request_.lease_ms),
        .loader_thread = request_.loader_thread,
        .next_stale_ms = static_cast<uint64_t>(request_.stale_ms),
        .holder = core.participant.id(),
        .loaders = 1};
    auto take = [&](Entry& entry, Shortage& shortage) -> Attempt {
      if (entry.has_value()) return SLABCACHE_EXISTS;
      if (entry.found()) {
        const Extension extension(entry.item());
        if (extension.is_loadable() && extension.tag_bytes() == tags.bytes()) {
          return Share(entry, extension.load_state(), own);
        }
      }
      value_.reset();
      const ExtendedDraft lease(
          core.items, {request_.key, "", 0, own.lapses_at, Kind::kLease},
          tags.bytes(), /*stale_ms=*/0, own);
      // Put() may take effect and then unwind, on meeting a dead process.
      const absl::Cleanup note_lease = [&] { lease_ = entry.stored_cas(); };
      return entry.Put(lease.draft(), shortage);
    };
    return Mutate(core, request_.key, now, take);
  }

  // For an item whose key others have loaded or are loading.
  slabcache_status Share(Entry& entry, LoadState state, LoadState own) {
    Session& session = entry.session();
    Core& core = session.core();
    if (state.holder != 0 &&
        core.participant.LivenessOf(state.holder) == Liveness::kDead) {
      state.holder = 0;
      state.loaders -= std::min(state.loaders, 1U);
    }
    const bool is_held = state.holder != 0 &&
                         !core.clock.HasPassed(state.lapses_at, session.now());
    // Those who waited for a load that failed all load, and do not take turns.
    const bool awaited_load_failed =
        lease_ != 0 && state.failed_token == lease_;
    if (is_held && !awaited_load_failed) {
      is_inside_loader_ =
          state.loader_thread != 0 && state.loader_thread == this_thread.token;
      lease_ = entry.item().cas();
      return SLABCACHE_BUSY;
    }
    if (has_value() && item_.cas != entry.item().cas()) return SLABCACHE_EXISTS;
    // Loaders share a lease, so that whichever finishes first is stored.
    if (state.loaders == 0) entry.RenewToken();
    own.failed_token = state.failed_token;
    own.loaders += state.loaders;
    entry.SetLoadState(own);
    lease_ = entry.item().cas();
    return SLABCACHE_OK;
  }

  const LoadRequest& request_;
  uint64_t lease_;
  bool is_inside_loader_ = false;
  HeapBytes value_;
  slabcache_item item_ = {};
};

}  // namespace

// Waiters poll, so that no loader has to survive to wake them. A pause is a
// small part of the wait so far, which bounds how late a waiter sees the value.
int64_t PauseForLease(int64_t waited_us, int64_t wait_ms) {
  constexpr int64_t kShortestUs = 50;
  constexpr int64_t kLongestUs = 10'000;
  if (waited_us / 1000 >= wait_ms) return 0;
  return std::clamp(waited_us / 8, kShortestUs, kLongestUs);
}

slabcache_status BeginLoad(RunOnCache run, const LoadRequest& request,
                           void** value, slabcache_item* item,
                           uint64_t& lease) {
  Waiter waiter(request, std::exchange(lease, 0));
  const slabcache_status status = waiter.Run(run);
  if (status == SLABCACHE_LEASED || status == SLABCACHE_BUSY)
    lease = waiter.lease();
  if (status == SLABCACHE_LEASED || status == SLABCACHE_OK)
    waiter.HandOver(value, item);
  return status;
}

slabcache_status AbandonLoad(Core& core, std::string_view key, uint64_t lease) {
  return Mutate(core, key, core.clock.Now(),
                [lease](Entry& entry, Shortage&) -> Attempt {
                  if (!entry.has_lease(lease)) return SLABCACHE_NOT_FOUND;
                  entry.FailLoad();
                  return SLABCACHE_OK;
                });
}

slabcache_status GetOrLoad(RunOnCache run, LoadRequest request,
                           slabcache_loader loader, void* context, void** value,
                           slabcache_item* item) {
  if (this_thread.token == 0) this_thread.Identify();
  request.loader_thread = this_thread.token;
  Waiter waiter(request, /*awaited=*/0);
  const slabcache_status begun = waiter.Run(run);
  const bool leased = begun == SLABCACHE_LEASED;
  if (begun == SLABCACHE_OK) waiter.HandOver(value, item);
  if (!leased && begun != SLABCACHE_BUSY && begun != SLABCACHE_NO_MEMORY)
    return begun;

  // Returns whether the lease still stood, and so the key is unchanged.
  auto abandon = [&] {
    return leased && Guard([&] {
                       return run([&](Core& core) {
                         return AbandonLoad(core, request.key, waiter.lease());
                       });
                     }) == SLABCACHE_OK;
  };
  // The loader may throw, or be cancelled.
  absl::Cleanup abandon_on_exit = [&] { abandon(); };
  slabcache_item loaded = {};
  const void* bytes = nullptr;
  const slabcache_status status = [&] {
    const Intermission intermission;
    return loader(context, &bytes, &loaded);
  }();
  if (status != SLABCACHE_OK) {
    std::move(abandon_on_exit).Cancel();
    if (!abandon() || !waiter.has_value()) return status;
    waiter.HandOver(value, item);
    return SLABCACHE_OK;
  }
  if (bytes == nullptr && loaded.size != 0) {
    return Fail(SLABCACHE_INVALID_ARGUMENT, "the loader's value is null");
  }
  HeapBytes copy = CopyToHeap({static_cast<const char*>(bytes), loaded.size});
  std::move(abandon_on_exit).Cancel();

  if (leased) {
    run([&](Core& core) {
      return StoreValue(core, {request.key,
                               {copy.get(), loaded.size},
                               loaded.flags,
                               loaded.ttl_ms,
                               Condition::kLeaseHeld,
                               waiter.lease()});
    });
  }
  loaded.cas = 0;
  if (item != nullptr) *item = loaded;
  *value = copy.release();
  return SLABCACHE_OK;
}

}  // namespace slabcache::internal
