// The C functions that get values.
#include "engine/operations/read.h"

#include <algorithm>
#include <span>

#include "engine/api/call.h"
#include "slabcache/slabcache.h"

// NOLINTNEXTLINE(google-build-using-namespace): the C names must be global.
using namespace slabcache::internal;

namespace {

template <typename... Arguments>
slabcache_status ReadRange(slabcache_t* cache, const void* key, size_t key_size,
                           Reading reading, size_t* copied,
                           Arguments... arguments) {
  slabcache_item own;
  if (reading.to.item == nullptr) reading.to.item = &own;
  auto read = [&](Core& core) {
    const slabcache_status status = Read(core, View(key, key_size), reading);
    if (status != SLABCACHE_OK) return status;
    const uint64_t size = reading.to.item->size;
    *copied = std::min(reading.size, size - std::min(size, reading.offset));
    return status;
  };
  return Call(cache, read, Output("the place for the count", copied),
              Key{key, key_size}, arguments...);
}

template <typename... Arguments>
slabcache_status ReadMany(slabcache_t* cache, slabcache_lookup* lookups,
                          size_t count, slabcache_allocator allocator,
                          Arguments... arguments) {
  auto read = [&](Core& core) {
    for (const slabcache_lookup& lookup : std::span(lookups, count)) {
      const Key key = {lookup.key, lookup.key_size};
      const Bytes buffer = Bytes("a buffer", lookup.buffer, lookup.capacity);
      if (!key.valid()) return key.Reject();
      if (!buffer.valid()) return buffer.Reject();
    }
    GetMany(core, {lookups, count}, allocator);
    return core.IsCurrent() ? SLABCACHE_OK : SLABCACHE_CLOSED;
  };
  return Call(cache, read, Bytes("the array of lookups", lookups, count),
              arguments...);
}

}  // namespace

[[gnu::flatten]] slabcache_status slabcache_get(slabcache_t* cache,
                                                const void* key,
                                                size_t key_size, void* buffer,
                                                size_t capacity,
                                                slabcache_item* item) {
  return Call(
      cache,
      [&](Core& core) {
        return Get(core, View(key, key_size),
                   {static_cast<char*>(buffer), capacity, item});
      },
      Key{key, key_size}, Bytes("the buffer", buffer, capacity));
}

[[gnu::flatten]] slabcache_status slabcache_get_allocated(
    slabcache_t* cache, const void* key, size_t key_size, void** value,
    slabcache_item* item) {
  return Call(
      cache,
      [&](Core& core) {
        ValueBuffer buffer;
        slabcache_item own;
        slabcache_item& found = item != nullptr ? *item : own;
        const slabcache_status status =
            GetBuffered(core, View(key, key_size), buffer, found);
        if (status == SLABCACHE_OK) *value = buffer.Release(found.size);
        return status;
      },
      Key{key, key_size}, Output("the place for the value", value));
}

slabcache_status slabcache_get_range(slabcache_t* cache, const void* key,
                                     size_t key_size, uint64_t offset,
                                     void* buffer, size_t size, size_t* copied,
                                     slabcache_item* item) {
  return ReadRange(cache, key, key_size,
                   {{static_cast<char*>(buffer), size, item}, offset, size},
                   copied, Bytes("the buffer", buffer, size));
}

[[gnu::flatten]] slabcache_status slabcache_get_into(
    slabcache_t* cache, const void* key, size_t key_size, uint64_t offset,
    size_t size, slabcache_allocator allocator, void* context, size_t* copied,
    slabcache_item* item) {
  const CallersAllocator allocate = {allocator, context};
  const Required has_allocator = {"the allocator", allocator != nullptr};
  if (offset != 0 || size != SIZE_MAX) {
    return ReadRange(cache, key, key_size,
                     {{.item = item}, offset, size, allocate}, copied,
                     has_allocator);
  }
  auto get = [&](Core& core) {
    slabcache_item own;
    slabcache_item& found = item != nullptr ? *item : own;
    const slabcache_status status =
        GetInto(core, View(key, key_size), allocate, found);
    if (status == SLABCACHE_OK) *copied = found.size;
    return status;
  };
  return Call(cache, get, Output("the place for the count", copied),
              Key{key, key_size}, has_allocator);
}

slabcache_status slabcache_get_many(slabcache_t* cache,
                                    slabcache_lookup* lookups, size_t count) {
  return ReadMany(cache, lookups, count, nullptr);
}

slabcache_status slabcache_get_many_into(slabcache_t* cache,
                                         slabcache_lookup* lookups,
                                         size_t count,
                                         slabcache_allocator allocator) {
  return ReadMany(cache, lookups, count, allocator,
                  Required{"the allocator", allocator != nullptr});
}

[[gnu::flatten]] slabcache_status slabcache_get_and_touch(
    slabcache_t* cache, const void* key, size_t key_size, int64_t ttl_ms,
    void* buffer, size_t capacity, slabcache_item* item) {
  return Call(
      cache,
      [&](Core& core) {
        return GetAndTouch(core, View(key, key_size), ttl_ms,
                           {{static_cast<char*>(buffer), capacity, item}});
      },
      Key{key, key_size}, Bytes("the buffer", buffer, capacity));
}

[[gnu::flatten]] slabcache_status slabcache_get_and_touch_into(
    slabcache_t* cache, const void* key, size_t key_size, int64_t ttl_ms,
    slabcache_allocator allocator, void* context, slabcache_item* item) {
  const CallersAllocator allocate = {allocator, context};
  return Call(
      cache,
      [&](Core& core) {
        return GetAndTouch(core, View(key, key_size), ttl_ms,
                           {.to = {.item = item}, .allocate = allocate});
      },
      Key{key, key_size}, Required{"the allocator", allocator != nullptr});
}
