#include "engine/operations/lease.h"

#include <algorithm>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "engine/error.h"
#include "engine/operations/polling.h"
#include "engine/operations/put.h"
#include "engine/operations/read.h"
#include "engine/operations/transaction.h"
#include "platform/epoch.h"
#include "platform/thread.h"

namespace slabcache::internal {
namespace {

constexpr uint64_t kNextTurn = uint64_t{1} << kCasBits;

// Turns that are 32 apart share a bit, so ending one ends the other.
uint32_t BitOfTurn(uint64_t lease) { return 1U << lease / kNextTurn % 32; }

bool HasLease(const Entry& entry, uint64_t lease) {
  if (!entry.found()) return false;
  const LoadState state = Extension(entry.item()).load_state();
  return state.lease % kNextTurn == lease % kNextTurn &&
         (state.loaders & BitOfTurn(lease)) != 0;
}

void EndTurn(LoadState& state, uint64_t lease) {
  state.loaders &= ~BitOfTurn(lease);
  if (lease == state.lease) state.holder = 0;
}

// Ends one loader's turn, and tells those who wait for it.
void FailLoad(Entry& entry, uint64_t lease) {
  // Long enough for every waiter to see it.
  constexpr int64_t kFailureKeptMs = 1000;
  LoadState state = Extension(entry.item()).load_state();
  EndTurn(state, lease);
  if (lease == state.lease) state.failed_lease = lease;
  if (entry.item().kind() == Kind::kLease) {
    entry.SetDeadline(After(entry.session().now(), kFailureKeptMs));
  }
  entry.SetLoadState(state);
}

Tags TagsOfLoad(const Extension& extension) {
  return {extension, static_cast<TagSet>(extension.load_state().next_tags)};
}

bool IsSubset(const Tags& part, Tags whole) {
  const size_t count = whole.all().size();
  return whole.Add(part) && whole.all().size() == count;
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
  return PutExtended(entry, shortage, draft, TagsOfLoad(lease).bytes(),
                     draft.deadline - fresh_until);
}

// One caller's wait for a value, or for the right to load it.
class Waiter {
 public:
  // `awaited` is the lease that it has been waiting for, SLABCACHE_AFTER_MISS
  // or 0. `loader_thread` is as in LoadState.
  Waiter(const LoadRequest& request, slabcache_item& item, uint64_t awaited,
         uint64_t loader_thread)
      : request_(request),
        loader_thread_(loader_thread),
        lease_(awaited),
        value_(request.allocator),
        item_(item) {}

  slabcache_status Run(RunOnCache run) {
    for (Poller poller(request_.wait_ms);;) {
      const slabcache_status status =
          run([this](Core& core) { return Look(core); });
      if (status != SLABCACHE_BUSY || is_inside_loader_ || !poller.Pause())
        return status;
    }
  }

  // The caller's own, or after SLABCACHE_BUSY the one that it is waiting for.
  uint64_t lease() const { return lease_; }
  // After SLABCACHE_LEASED, that is the stale value, if there is one.
  bool has_value() const { return value_.has_value(); }
  void* HandOver() {
    return has_value() ? value_.Release(item_.size) : nullptr;
  }
  slabcache_status Read(Core& core) {
    return GetBuffered(core, request_.key, value_, item_, request_.stale_ms);
  }
  // Puts a loaded value in place of any stale one. False if there is no room.
  bool Accept(std::string_view bytes, const slabcache_item& item) {
    char* const room = value_(bytes.size(), item_ = item);
    if (room != nullptr) CopyBytes(room, bytes.data(), bytes.size());
    return room != nullptr;
  }

 private:
  slabcache_status Look(Core& core) {
    // After a miss it reads again only if TryToLease() finds a value, so the
    // miss is counted once.
    for (bool reads = lease_ == 0;; reads = true) {
      value_.Clear();
      if (reads) {
        const slabcache_status status = Read(core);
        if (status == SLABCACHE_OK ? item_.ttl_ms >= 0
                                   : status != SLABCACHE_NOT_FOUND) {
          return status;
        }
      }
      const slabcache_status status = TryToLease(core, reads);
      if (status == SLABCACHE_BUSY && has_value()) return SLABCACHE_OK;
      if (status == SLABCACHE_OK) {
        lease_ = offered_;
        return SLABCACHE_LEASED;
      }
      if (status == SLABCACHE_NO_MEMORY) return ExplainError(core, status, 0);
      if (status != SLABCACHE_EXISTS) return status;
    }
  }

  // SLABCACHE_EXISTS if the key must be read again.
  [[gnu::noinline, gnu::flatten]] slabcache_status TryToLease(Core& core,
                                                              bool has_read) {
    Tags tags(core, request_.tags);
    auto take = [&](Entry& entry, Shortage& shortage) -> Attempt {
      const bool has_unread_stale_value =
          !has_read && entry.state() == ItemState::kStale &&
          IsWithinStalePeriod(core, entry.item(), request_.stale_ms,
                              entry.session().now());
      if (entry.has_value() || has_unread_stale_value) return SLABCACHE_EXISTS;
      const Extension extension =
          entry.found() ? Extension(entry.item()) : Extension();
      LoadState state = extension.load_state();
      if (!entry.found())
        state.ghost = Index::FindGhost(entry.home(), entry.hash());
      if (state.holder != 0 &&
          core.participant.LivenessOf(state.holder) == Liveness::kDead) {
        EndTurn(state, state.lease);
      }
      if (MustWait(state, entry.session())) {
        is_inside_loader_ =
            state.loader_thread != 0 && state.loader_thread == this_thread.id;
        lease_ = state.lease;
        return SLABCACHE_BUSY;
      }
      if (entry.state() != ItemState::kStale) value_.Clear();
      if (has_value() && item_.cas != entry.item().cas())
        return SLABCACHE_EXISTS;
      return TakeTurn(entry, shortage, extension, state, tags);
    };
    if (request_.tags.empty()) {
      return Mutate(core, request_.key, TimeForWrite(core, request_.lease_ms),
                    take);
    }
    return MutateWithTags(core, request_.key, request_.lease_ms, tags, take,
                          [](Entry&) { return SLABCACHE_NO_MEMORY; });
  }

  bool MustWait(const LoadState& state, const Session& session) const {
    // Those who waited for a load that failed all load, and do not queue up.
    if (lease_ != 0 && state.failed_lease == lease_) return false;
    return state.holder != 0 &&
           !session.core().clock.HasPassed(state.lapses_at, session.now());
  }

  // The item has the tags of the stale value and of every load under way, so
  // that invalidating any of them ends the lease.
  Attempt TakeTurn(Entry& entry, Shortage& shortage, const Extension& extension,
                   const LoadState& state, const Tags& own) {
    const size_t value_tags =
        extension.tag_count() -
        std::min<size_t>(extension.tag_count(), state.added_tag_count);
    Tags tags(
        extension,
        (1 << (state.loaders != 0 ? extension.tag_count() : value_tags)) - 1);
    const std::optional<TagSet> places = tags.Add(own);
    // With too many tags for one item, it starts afresh.
    if (!places) {
      value_.Clear();
      const size_t count = own.all().size();
      return PutLease(entry, shortage, own,
                      NextTurn(entry.session(), {.ghost = state.ghost},
                               (1 << count) - 1, count));
    }
    const LoadState next = NextTurn(entry.session(), state, *places,
                                    tags.all().size() - value_tags);
    if (extension.is_loadable() && tags.bytes() == extension.tag_bytes()) {
      entry.SetLoadState(next);
      return SLABCACHE_OK;
    }
    if (entry.state() != ItemState::kStale)
      return PutLease(entry, shortage, tags, next);
    const Item& stale = entry.item();
    const auto value = CopyOfValue(entry);
    return PutExtended(entry, shortage,
                       {request_.key,
                        {value.data(), value.size()},
                        stale.flags(),
                        stale.deadline()},
                       tags.bytes(), extension.stale_ms(), next);
  }

  LoadState NextTurn(Session& session, const LoadState& state, TagSet tags,
                     size_t added_tag_count) {
    const LoadState shared =
        state.loaders != 0 ? state : LoadState{.lease = session.NextCas()};
    offered_ = shared.lease + kNextTurn;
    const uint64_t stale_ms =
        std::min<uint64_t>(request_.stale_ms, kLongestStalePeriod);
    return {.lapses_at = After(session.now(), request_.lease_ms),
            .ghost = state.ghost,
            .loader_thread = loader_thread_,
            .lease = offered_,
            .failed_lease = state.failed_lease,
            .next_stale_ms = std::max<uint64_t>(shared.next_stale_ms, stale_ms),
            .next_tags = static_cast<TagSet>(shared.next_tags | tags),
            .added_tag_count = added_tag_count,
            .holder = session.id(),
            .loaders = shared.loaders | BitOfTurn(offered_)};
  }

  Attempt PutLease(Entry& entry, Shortage& shortage, const Tags& tags,
                   const LoadState& state) const {
    return PutExtended(entry, shortage,
                       {request_.key, "", 0, state.lapses_at, Kind::kLease},
                       tags.bytes(), /*stale_ms=*/0, state);
  }

  const LoadRequest& request_;
  const uint64_t loader_thread_;
  uint64_t lease_;
  uint64_t offered_ = 0;  // It becomes the lease if the write succeeds.
  bool is_inside_loader_ = false;
  ValueBuffer value_;
  slabcache_item& item_;
};

}  // namespace

slabcache_status BeginLoad(RunOnCache run, const LoadRequest& request,
                           void** value, slabcache_item* item,
                           uint64_t& lease) {
  slabcache_item own;
  Waiter waiter(request, item != nullptr ? *item : own, std::exchange(lease, 0),
                /*loader_thread=*/0);
  const slabcache_status status = waiter.Run(run);
  if (status == SLABCACHE_LEASED || status == SLABCACHE_BUSY)
    lease = waiter.lease();
  if (status == SLABCACHE_LEASED || status == SLABCACHE_OK)
    *value = waiter.HandOver();
  return status;
}

[[gnu::noinline, gnu::flatten]] slabcache_status FinishLoad(
    Core& core, const StoreRequest& result, TagNames names) {
  const Tags tags(core, names);
  auto store = [&](Entry& entry, Shortage& shortage) -> Attempt {
    Attempt status = SLABCACHE_NOT_STORED;
    if (result.size() > core.max_value_size()) {
      status = RefuseTooLarge(entry.session());
    } else if (HasLease(entry, result.token)) {
      status = IsSubset(tags, TagsOfLoad(Extension(entry.item())))
                   ? PutLoaded(entry, shortage, result)
                   : SLABCACHE_INVALID_ARGUMENT;
    }
    if (!status) return status;
    if (status != SLABCACHE_TOO_LARGE)
      entry.session().Count(Counter::kSetCommand);
    if (status != SLABCACHE_OK && HasLease(entry, result.token))
      FailLoad(entry, result.token);
    return status;
  };
  const slabcache_status status =
      Mutate(core, result.key, TimeForWrite(core, result.ttl_ms), store);
  if (status != SLABCACHE_INVALID_ARGUMENT)
    return Explain(core, status, result.size());
  return Fail(status, "a load must begin with the tags that it finishes with");
}

[[gnu::noinline]] slabcache_status AbandonLoad(Core& core, std::string_view key,
                                               uint64_t lease) {
  return Mutate(core, key, core.clock.Now(),
                [lease](Entry& entry, Shortage&) -> Attempt {
                  if (!HasLease(entry, lease)) return SLABCACHE_NOT_FOUND;
                  FailLoad(entry, lease);
                  return SLABCACHE_OK;
                });
}

[[gnu::flatten]] slabcache_status GetOrLoad(RunOnCache run,
                                            const LoadRequest& request,
                                            slabcache_loader loader,
                                            void* context, void** value,
                                            slabcache_item* item) {
  if (this_thread.id == 0) this_thread.Identify();
  slabcache_item own;
  Waiter waiter(request, item != nullptr ? *item : own, /*awaited=*/0,
                this_thread.id);
  const slabcache_status begun = waiter.Run(run);
  const bool leased = begun == SLABCACHE_LEASED;
  if (begun == SLABCACHE_OK) *value = waiter.HandOver();
  if (!leased && begun != SLABCACHE_BUSY && begun != SLABCACHE_NO_MEMORY)
    return begun;

  // The loader may fail, throw or be cancelled.
  absl::Cleanup abandon = [&] {
    auto end_turn = [&](Core& core) {
      return AbandonLoad(core, request.key, waiter.lease());
    };
    if (leased) Guard([&] { return run(end_turn); });
  };
  slabcache_item loaded = {};
  const void* bytes = nullptr;
  const slabcache_status status = [&] {
    const EpochPause pause;
    return loader(context, &bytes, &loaded);
  }();
  if (status != SLABCACHE_OK) {
    std::move(abandon).Invoke();
    // The stale value may have ended during the load.
    auto read = [&](Core& core) { return waiter.Read(core); };
    if (!waiter.has_value() || run(read) != SLABCACHE_OK) return status;
    *value = waiter.HandOver();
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
  std::move(abandon).Cancel();
  loaded.cas = 0;
  if (!waiter.Accept(result, loaded)) return SLABCACHE_BUFFER_TOO_SMALL;
  *value = waiter.HandOver();
  return SLABCACHE_OK;
}

}  // namespace slabcache::internal
