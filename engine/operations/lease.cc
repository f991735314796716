#include "engine/operations/lease.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "engine/error.h"
#include "engine/operations/put.h"
#include "engine/operations/read.h"
#include "engine/operations/transaction.h"
#include "platform/epoch.h"
#include "platform/thread.h"

namespace slabcache::internal {
namespace {

bool HasLease(const Entry& entry, uint64_t lease) {
  return entry.found() && !entry.has_value() && entry.item().cas() == lease &&
         Extension(entry.item()).is_being_loaded();
}

// How many of the item's tags, from the first, the loaded value is to get.
size_t CountTagsOfLoad(const Extension& extension) {
  const size_t count = extension.tag_count();
  return count - std::min<size_t>(count, extension.load_state().old_tag_count);
}

// Ends one loader's share of the lease, and tells those who wait for it.
void FailLoad(Entry& entry) {
  // Long enough for every waiter to see it.
  constexpr int64_t kFailureKeptMs = 1000;
  LoadState state = Extension(entry.item()).load_state();
  state.failed_token = entry.item().cas();
  state.holder = 0;
  --state.loaders;
  if (entry.item().kind() == Kind::kLease) {
    entry.SetDeadline(After(entry.session().now(), kFailureKeptMs));
  }
  entry.SetLoadState(state);
}

// A load's result gets the tags and the stale period that its lease has.
Attempt PutLoaded(Entry& entry, Shortage& shortage,
                  const StoreRequest& result) {
  if (result.ttl_ms < 0) return entry.Erase(SLABCACHE_OK);
  const Extension lease(entry.item());
  const Time fresh_until = DeadlineFor(result.ttl_ms, entry.session().now());
  Draft draft = result.ToDraft();
  draft.deadline =
      WithStalePeriod(fresh_until, lease.load_state().next_stale_ms);
  return PutExtended(entry, shortage, draft,
                     lease.tag_bytes().substr(
                         0, CountTagsOfLoad(lease) * sizeof(TagReference)),
                     draft.deadline - fresh_until);
}

// One caller's wait for a value, or for the right to load it.
class Waiter {
 public:
  // `awaited` is the lease that it has been waiting for, or 0.
  Waiter(const LoadRequest& request, uint64_t awaited)
      : request_(request), lease_(awaited), value_(request.allocator) {}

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
  bool has_value() const { return value_.has_value(); }
  void HandOver(void** value, slabcache_item* item) {
    if (item != nullptr && has_value()) *item = item_;
    *value = value_.Release(item_.size);
  }
  // Puts a loaded value in place of any stale one. False if there is no room.
  bool Accept(std::string_view bytes, const slabcache_item& item) {
    char* const room = value_(bytes.size(), item_ = item);
    if (room != nullptr) CopyBytes(room, bytes.data(), bytes.size());
    return room != nullptr;
  }

 private:
  slabcache_status Look(Core& core) {
    // A waiter's miss is counted once.
    for (bool reads = lease_ == 0 || request_.stale_ms > 0;; reads = true) {
      value_.Clear();
      if (reads) {
        const slabcache_status status =
            GetBuffered(core, request_.key, value_, item_, request_.stale_ms);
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
    Tags tags(core, request_.tags);
    if (const slabcache_status status = tags.TakeTokens(core);
        status != SLABCACHE_OK) {
      return status;
    }
    const Time now = TimeForWrite(core, request_.lease_ms);
    const LoadState own = {.lapses_at = After(now, request_.lease_ms),
                           .loader_thread = request_.loader_thread,
                           .next_stale_ms = std::min<uint64_t>(
                               request_.stale_ms, kLongestStalePeriod),
                           .holder = core.participant.id(),
                           .loaders = 1};
    auto take = [&](Entry& entry, Shortage& shortage) -> Attempt {
      if (entry.has_value()) return SLABCACHE_EXISTS;
      if (!entry.found() || !Extension(entry.item()).is_loadable()) {
        return PutLease(entry, shortage, tags, own);
      }
      const Extension extension(entry.item());
      const LoadState state = WithoutDeadHolder(core, extension.load_state());
      if (MustWait(state, entry.session())) {
        is_inside_loader_ = state.loader_thread != 0 &&
                            state.loader_thread == this_thread.token;
        lease_ = entry.item().cas();
        return SLABCACHE_BUSY;
      }
      if (has_value() && item_.cas != entry.item().cas())
        return SLABCACHE_EXISTS;
      return tags.AreFirstOf(extension, CountTagsOfLoad(extension))
                 ? Share(entry, state, own)
                 : PutLease(entry, shortage, tags, own);
    };
    return Mutate(core, request_.key, now, take);
  }

  static LoadState WithoutDeadHolder(Core& core, LoadState state) {
    if (state.holder != 0 &&
        core.participant.LivenessOf(state.holder) == Liveness::kDead) {
      state.holder = 0;
      state.loaders -= std::min(state.loaders, 1U);
    }
    return state;
  }

  bool MustWait(const LoadState& state, const Session& session) const {
    // Those who waited for a load that failed all load, and do not take turns.
    if (lease_ != 0 && state.failed_token == lease_) return false;
    return state.holder != 0 &&
           !session.core().clock.HasPassed(state.lapses_at, session.now());
  }

  // Loaders share a lease, so that whichever finishes first is stored.
  Attempt Share(Entry& entry, const LoadState& state, LoadState own) {
    if (state.loaders == 0) entry.RenewToken();
    own.failed_token = state.failed_token;
    own.old_tag_count = state.old_tag_count;
    own.loaders += state.loaders;
    entry.SetLoadState(own);
    lease_ = entry.item().cas();
    return SLABCACHE_OK;
  }

  // Stores a new item as the lease. A stale value is carried over with its own
  // tags, so that either set of tags ends it.
  Attempt PutLease(Entry& entry, Shortage& shortage, const Tags& tags,
                   LoadState own) {
    // Put() may take effect and then unwind, on meeting a dead process.
    const absl::Cleanup note_lease = [&] {
      if (entry.stored_cas() != 0) lease_ = entry.stored_cas();
    };
    if (entry.found())
      own.failed_token = Extension(entry.item()).load_state().failed_token;
    if (entry.state() == ItemState::kStale) {
      const Item& item = entry.item();
      const Extension stale(item);
      if (Tags all = tags; all.AddThoseOf(stale)) {
        own.old_tag_count = all.count() - tags.count();
        const auto value = CopyOfValue(entry);
        return PutExtended(entry, shortage,
                           {request_.key,
                            {value.data(), value.size()},
                            item.flags(),
                            item.deadline()},
                           all.bytes(), stale.stale_ms(), own);
      }
    }
    value_.Clear();
    return PutExtended(entry, shortage,
                       {request_.key, "", 0, own.lapses_at, Kind::kLease},
                       tags.bytes(), /*stale_ms=*/0, own);
  }

  const LoadRequest& request_;
  uint64_t lease_;
  bool is_inside_loader_ = false;
  ValueBuffer value_;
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

slabcache_status FinishLoad(Core& core, const StoreRequest& result,
                            TagNames names) {
  const Tags tags(core, names);
  auto store = [&](Entry& entry, Shortage& shortage) -> Attempt {
    const bool has_lease = HasLease(entry, result.token);
    Attempt status = SLABCACHE_NOT_STORED;
    if (result.size() > core.max_value_size()) {
      status = RefuseTooLarge(entry.session());
    } else if (has_lease) {
      const Extension lease(entry.item());
      status = names.empty() || tags.AreFirstOf(lease, CountTagsOfLoad(lease))
                   ? PutLoaded(entry, shortage, result)
                   : SLABCACHE_INVALID_ARGUMENT;
    }
    if (!status) return status;
    if (status != SLABCACHE_TOO_LARGE)
      entry.session().Count(Event::kSetCommand);
    if (has_lease && status != SLABCACHE_OK) FailLoad(entry);
    return status;
  };
  const slabcache_status status =
      Mutate(core, result.key, TimeForWrite(core, result.ttl_ms), store);
  if (status != SLABCACHE_INVALID_ARGUMENT)
    return Explain(core, status, result.size());
  return Fail(status, "a load must begin with the tags that it finishes with");
}

slabcache_status AbandonLoad(Core& core, std::string_view key, uint64_t lease) {
  return Mutate(core, key, core.clock.Now(),
                [lease](Entry& entry, Shortage&) -> Attempt {
                  if (!HasLease(entry, lease)) return SLABCACHE_NOT_FOUND;
                  FailLoad(entry);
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
  const std::string_view result(static_cast<const char*>(bytes), loaded.size);
  if (leased) {
    run([&](Core& core) {
      return FinishLoad(core, {.key = request.key,
                               .value = result,
                               .flags = loaded.flags,
                               .ttl_ms = loaded.ttl_ms,
                               .token = waiter.lease()});
    });
  }
  std::move(abandon_on_exit).Cancel();
  loaded.cas = 0;
  if (!waiter.Accept(result, loaded)) return SLABCACHE_BUFFER_TOO_SMALL;
  waiter.HandOver(value, item);
  return SLABCACHE_OK;
}

}  // namespace slabcache::internal
