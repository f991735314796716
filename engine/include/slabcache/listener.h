// A stream of a cache's events, which Cache::Listen() gives.
#ifndef SLABCACHE_LISTENER_H_
#define SLABCACHE_LISTENER_H_

#include <cstdint>
#include <memory>
#include <string_view>

#include "slabcache/item.h"
#include "slabcache/slabcache.h"
#include "slabcache/status.h"

namespace slabcache {

// As in slabcache_listen_options.
struct ListenOptions {
  uint32_t kinds = SLABCACHE_EVENT_ALL;
  std::string_view prefix = {};
  uint64_t max_rate = 0;
  slabcache_sampling sampling = SLABCACHE_SAMPLE_KEYS;
  uint64_t min_weight = 1;
};

// As in slabcache_event.
struct CacheEvent {
  slabcache_event_kind kind;
  std::string_view key;  // It lasts until the listener's next call.
  uint64_t size;
  Duration ttl;
  Duration time;
  uint32_t weight;

  std::string_view name() const { return slabcache_event_name(kind); }
};

// One thread at a time may use it.
class EventListener {
 public:
  // Takes over a listener from slabcache_listen().
  explicit EventListener(slabcache_listener_t* handle) : handle_(handle) {}

  // SLABCACHE_NOT_FOUND if no event comes in that time.
  Result<CacheEvent> Next(Period wait = {}) {
    slabcache_event event;
    const slabcache_status code =
        slabcache_listener_next(handle_.get(), wait.count(), &event);
    if (code != SLABCACHE_OK) return Status(code);
    return CacheEvent{event.kind,
                      {event.key, event.key_size},
                      event.size,
                      Duration(event.ttl_ms),
                      Duration(event.time_ms),
                      event.weight};
  }
  uint64_t lost() const { return slabcache_listener_lost(handle_.get()); }
  uint32_t weight() const { return slabcache_listener_weight(handle_.get()); }

 private:
  struct Close {
    void operator()(slabcache_listener_t* handle) const {
      slabcache_listener_close(handle);
    }
  };

  std::unique_ptr<slabcache_listener_t, Close> handle_;
};

}  // namespace slabcache

#endif  // SLABCACHE_LISTENER_H_
