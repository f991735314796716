// The C functions that listen to a cache's events.
#include <bit>
#include <chrono>
#include <iterator>
#include <memory>

#include "engine/api/call.h"
#include "engine/operations/polling.h"
#include "engine/storage/listener.h"
#include "platform/clock.h"
#include "slabcache/slabcache.h"

// NOLINTNEXTLINE(google-build-using-namespace): the C names must be global.
using namespace slabcache::internal;

struct slabcache_listener_t {
  slabcache_t* cache;
  Listener listener;
};

namespace {

constexpr const char* kEventNames[] = {
    "hit",        "miss",    "store",       "touch",   "deleted",
    "evicted",    "expired", "invalidated", "flushed", "refused",
    "invalidate", "flush",   "delete_miss"};
static_assert((1 << std::size(kEventNames)) - 1 == SLABCACHE_EVENT_ALL);

slabcache_status CheckOptions(const slabcache_listen_options& options) {
  if (options.kinds > SLABCACHE_EVENT_ALL)
    return RejectNumber("the set of kinds", options.kinds, "at most 8191");
  if (options.sampling > SLABCACHE_SAMPLE_EVENTS)
    return RejectNumber("the way of sampling", options.sampling, "0 or 1");
  if (options.prefix_size > SLABCACHE_MAX_KEY_SIZE)
    return RejectNumber("the prefix's size", options.prefix_size,
                        "at most 8192 bytes");
  if (std::popcount(options.min_weight) > 1 ||
      options.min_weight > Sampler::kLargestWeight) {
    return RejectNumber("the least weight", options.min_weight,
                        "a power of two, and at most 1048576");
  }
  const Bytes prefix("the prefix", options.prefix, options.prefix_size);
  return prefix.valid() ? SLABCACHE_OK : prefix.Reject();
}

slabcache_status Start(Handle& handle, Listener& listener) {
  return ToStatus(handle.WithConnection(
      [&](Connection& connection) { return listener.Start(connection); }));
}

slabcache_status TryNext(slabcache_listener_t& stream, slabcache_event& event) {
  Listener& listener = stream.listener;
  return RunOnLatestView(stream.cache, [&](Core& core) {
    if (!core.IsCurrent()) return SLABCACHE_CLOSED;
    if (listener.IsListening(core)) {
      if (listener.Next(core, event)) return SLABCACHE_OK;
      // Reading the clock also checks whether another file has replaced this
      // one.
      core.clock.Now();
      return SLABCACHE_NOT_FOUND;
    }
    Handle* const handle = FindHandle(stream.cache);
    if (handle == nullptr) return SLABCACHE_CLOSED;
    const slabcache_status status = Start(*handle, listener);
    return status == SLABCACHE_OK ? SLABCACHE_NOT_FOUND : status;
  });
}

}  // namespace

const char* slabcache_event_name(slabcache_event_kind kind) {
  // C may pass any number, which C++ must not read as the enumeration.
  const auto bit = std::bit_cast<unsigned>(kind);
  return std::has_single_bit(bit) && bit <= SLABCACHE_EVENT_ALL
             ? kEventNames[std::countr_zero(bit)]
             : "unknown";
}

slabcache_status slabcache_listen(slabcache_t* cache,
                                  const slabcache_listen_options* options,
                                  slabcache_listener_t** listener) {
  const slabcache_listen_options defaults = {sizeof defaults};
  auto listen = [&](Handle& handle) {
    return WithWholeStruct(
        options != nullptr ? options : &defaults,
        [&](const slabcache_listen_options& whole) {
          slabcache_status status = CheckOptions(whole);
          if (status != SLABCACHE_OK) return status;
          std::unique_ptr<slabcache_listener_t> stream(
              new slabcache_listener_t{cache, Listener(whole)});
          status = Start(handle, stream->listener);
          if (status == SLABCACHE_OK) *listener = stream.release();
          return status;
        });
  };
  return CallOnHandle(cache, listen,
                      Output("the place for the listener", listener));
}

slabcache_status slabcache_listener_next(slabcache_listener_t* listener,
                                         int64_t wait_ms,
                                         slabcache_event* event) {
  auto wait = [&] {
    // A listener that kept right behind the writers would take each line of
    // the ring from them while they were still filling it.
    for (Poller poller(wait_ms, /*shortest_pause_us=*/1000);;) {
      const slabcache_status status = TryNext(*listener, *event);
      if (status != SLABCACHE_NOT_FOUND || !poller.Pause()) return status;
    }
  };
  return Checked(wait, Required{"the listener", listener != nullptr},
                 Required{"the place for the event", event != nullptr});
}

uint64_t slabcache_listener_lost(const slabcache_listener_t* listener) {
  return listener != nullptr ? listener->listener.lost() : 0;
}

uint32_t slabcache_listener_weight(const slabcache_listener_t* listener) {
  return listener != nullptr ? listener->listener.weight() : 1;
}

void slabcache_listener_close(slabcache_listener_t* listener) {
  if (listener == nullptr) return;
  Checked([listener] {
    const std::unique_ptr<slabcache_listener_t> owner(listener);
    if (Handle* const handle = FindHandle(listener->cache)) {
      auto stop = [&](Connection& connection) {
        return listener->listener.Stop(connection);
      };
      handle->WithConnection(stop).IgnoreError();
    }
    return SLABCACHE_OK;
  });
}
