// The near cache's C interface: checks pointers, then calls NearCache.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <new>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "slabcache/cache.h"
#include "slabcache/near.h"
#include "slabcache/near_cache.h"
#include "slabcache/router.h"
#include "slabcache/routing.h"
#include "slabcache/slabcache.h"
#include "slabcache/status.h"

using slabcache::Attributes;
using slabcache::Duration;
using slabcache::NearCache;
using slabcache::Result;
using slabcache::Status;

struct slabcache_near_t {
  NearCache cache;
};

namespace {

Status NullArgument() {
  return {SLABCACHE_INVALID_ARGUMENT, "a required pointer is NULL"};
}

// It has no destructor, so it still works while the thread's destructors run.
thread_local char last_message[512];

slabcache_status Record(slabcache_status code, std::string_view message) {
  last_message[message.copy(last_message, sizeof last_message - 1)] = '\0';
  return code;
}

// Runs a body that returns a Status. Only allocation throws in this library.
template <typename Body>
slabcache_status Report(Body body) {
  try {
    const Status status = body();
    return status ? SLABCACHE_OK : Record(status.code(), status.message());
  } catch (const std::bad_alloc&) {
    return Record(SLABCACHE_NO_MEMORY, "the process is out of heap memory");
  }
}

std::string_view Bytes(const void* data, size_t size) {
  return {static_cast<const char*>(data), size};
}

slabcache_status CopyOut(const slabcache::Item& found, void* buffer,
                         size_t capacity, slabcache_item* item) {
  if (item != nullptr) *item = {found.value.size(), found.cas, 0, found.flags};
  if (found.value.size() > capacity) return SLABCACHE_BUFFER_TOO_SMALL;
  std::ranges::copy(found.value, static_cast<char*>(buffer));
  return SLABCACHE_OK;
}

template <typename Body>
slabcache_status WithKey(slabcache_near_t* cache, const void* key,
                         size_t key_size, Body body) {
  return Report([&] {
    if (cache == nullptr || (key == nullptr && key_size != 0)) {
      return NullArgument();
    }
    return body(cache->cache, Bytes(key, key_size));
  });
}

template <typename Method, typename... Rest>
slabcache_status Store(Method method, slabcache_near_t* cache, const void* key,
                       size_t key_size, const void* value, size_t size,
                       Rest... rest) {
  return WithKey(cache, key, key_size, [&](NearCache& near, auto name) {
    if (value == nullptr && size != 0) return NullArgument();
    return (near.*method)(name, Bytes(value, size), rest...);
  });
}

template <typename Method>
slabcache_status Count(Method method, slabcache_near_t* cache, const void* key,
                       size_t key_size, uint64_t delta, uint64_t* result) {
  return WithKey(cache, key, key_size, [&](NearCache& near, auto name) {
    const Result<uint64_t> number = (near.*method)(name, delta);
    if (number && result != nullptr) *result = *number;
    return number.status();
  });
}

}  // namespace

const char* slabcache_near_message() { return last_message; }

slabcache_near_config slabcache_near_defaults(int64_t staleness_ms) {
  const slabcache::NearOptions defaults;
  return {.staleness_ms = staleness_ms,
          .timeout_ms = defaults.timeout.count(),
          .retry_delay_ms = defaults.retry_delay.count(),
          .scheme = static_cast<slabcache_scheme>(defaults.routing.scheme)};
}

slabcache_status slabcache_near_open(const char* const* servers, size_t count,
                                     const slabcache_near_config* config,
                                     slabcache_near_t** cache) {
  return Report([&] {
    if (cache == nullptr) return NullArgument();
    *cache = nullptr;
    if (config == nullptr || (servers == nullptr && count != 0) ||
        std::count(servers, servers + count, nullptr) != 0) {
      return NullArgument();
    }
    slabcache_t* local = nullptr;
    Status status(slabcache_open(config->path, config->options, &local));
    if (!status) return status;
    Result<NearCache> opened = NearCache::Open(
        slabcache::Cache(local), {servers, servers + count},
        {.staleness = Duration(config->staleness_ms),
         .timeout = Duration(config->timeout_ms),
         .retry_delay = Duration(config->retry_delay_ms),
         .routing = {static_cast<slabcache::Scheme>(config->scheme),
                     config->virtual_nodes}});
    if (opened) *cache = new slabcache_near_t{std::move(*opened)};
    return opened.status();
  });
}

void slabcache_near_close(slabcache_near_t* cache) { delete cache; }

slabcache_t* slabcache_near_local(slabcache_near_t* cache) {
  return cache == nullptr ? nullptr : cache->cache.local().handle();
}

slabcache_status slabcache_near_get(slabcache_near_t* cache, const void* key,
                                    size_t key_size, void* buffer,
                                    size_t capacity, slabcache_item* item) {
  return WithKey(cache, key, key_size, [&](NearCache& near, auto name) {
    if (buffer == nullptr && capacity != 0) return NullArgument();
    const Result<slabcache::Item> found = near.Get(name);
    if (!found) return found.status();
    return Status(CopyOut(*found, buffer, capacity, item));
  });
}

slabcache_status slabcache_near_get_many(slabcache_near_t* cache,
                                         slabcache_lookup* lookups,
                                         size_t count) {
  return Report([&] {
    if (cache == nullptr || (lookups == nullptr && count != 0)) {
      return NullArgument();
    }
    std::vector<std::string_view> keys;
    for (const slabcache_lookup& lookup : std::span(lookups, count)) {
      if ((lookup.key == nullptr && lookup.key_size != 0) ||
          (lookup.buffer == nullptr && lookup.capacity != 0)) {
        return NullArgument();
      }
      keys.push_back(Bytes(lookup.key, lookup.key_size));
    }
    const auto items = cache->cache.GetMany(keys);
    if (!items) return items.status();
    for (size_t i = 0; i < count; ++i) {
      slabcache_lookup& lookup = lookups[i];
      const std::optional<slabcache::Item>& item = (*items)[i];
      lookup.status =
          item ? CopyOut(*item, lookup.buffer, lookup.capacity, &lookup.item)
               : SLABCACHE_NOT_FOUND;
    }
    return Status();
  });
}

slabcache_status slabcache_near_set(slabcache_near_t* cache, const void* key,
                                    size_t key_size, const void* value,
                                    size_t size, uint32_t flags,
                                    int64_t ttl_ms) {
  return Store(&NearCache::Set, cache, key, key_size, value, size,
               Attributes{Duration(ttl_ms), flags});
}

slabcache_status slabcache_near_add(slabcache_near_t* cache, const void* key,
                                    size_t key_size, const void* value,
                                    size_t size, uint32_t flags,
                                    int64_t ttl_ms) {
  return Store(&NearCache::Add, cache, key, key_size, value, size,
               Attributes{Duration(ttl_ms), flags});
}

slabcache_status slabcache_near_replace(slabcache_near_t* cache,
                                        const void* key, size_t key_size,
                                        const void* value, size_t size,
                                        uint32_t flags, int64_t ttl_ms) {
  return Store(&NearCache::Replace, cache, key, key_size, value, size,
               Attributes{Duration(ttl_ms), flags});
}

slabcache_status slabcache_near_cas(slabcache_near_t* cache, const void* key,
                                    size_t key_size, const void* value,
                                    size_t size, uint32_t flags, int64_t ttl_ms,
                                    uint64_t cas) {
  return Store(&NearCache::CompareAndSwap, cache, key, key_size, value, size,
               cas, Attributes{Duration(ttl_ms), flags});
}

slabcache_status slabcache_near_append(slabcache_near_t* cache, const void* key,
                                       size_t key_size, const void* value,
                                       size_t size) {
  return Store(&NearCache::Append, cache, key, key_size, value, size);
}

slabcache_status slabcache_near_prepend(slabcache_near_t* cache,
                                        const void* key, size_t key_size,
                                        const void* value, size_t size) {
  return Store(&NearCache::Prepend, cache, key, key_size, value, size);
}

slabcache_status slabcache_near_incr(slabcache_near_t* cache, const void* key,
                                     size_t key_size, uint64_t delta,
                                     uint64_t* result) {
  return Count(&NearCache::Increment, cache, key, key_size, delta, result);
}

slabcache_status slabcache_near_decr(slabcache_near_t* cache, const void* key,
                                     size_t key_size, uint64_t delta,
                                     uint64_t* result) {
  return Count(&NearCache::Decrement, cache, key, key_size, delta, result);
}

slabcache_status slabcache_near_touch(slabcache_near_t* cache, const void* key,
                                      size_t key_size, int64_t ttl_ms) {
  return WithKey(cache, key, key_size, [&](NearCache& near, auto name) {
    return near.Touch(name, Duration(ttl_ms));
  });
}

slabcache_status slabcache_near_delete(slabcache_near_t* cache, const void* key,
                                       size_t key_size) {
  return WithKey(cache, key, key_size,
                 [](NearCache& near, auto name) { return near.Delete(name); });
}
