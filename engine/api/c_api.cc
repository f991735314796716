// The C functions that act on an open cache.
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/container/inlined_vector.h"
#include "engine/api/call.h"
#include "engine/api/handles.h"
#include "engine/error.h"
#include "engine/operations/heap.h"
#include "engine/operations/lease.h"
#include "engine/operations/lifetime.h"
#include "engine/operations/listing.h"
#include "engine/operations/modify.h"
#include "engine/operations/read.h"
#include "engine/operations/set.h"
#include "engine/operations/store.h"
#include "engine/operations/transaction.h"
#include "engine/options/size_prefixed.h"
#include "engine/recovery/check.h"
#include "engine/storage/snapshot.h"
#include "slabcache/slabcache.h"

// NOLINTNEXTLINE(google-build-using-namespace): the C names must be global.
using namespace slabcache::internal;

struct slabcache_keys_t {
  slabcache_t* cache;
  Listing listing;
};

namespace {

[[gnu::flatten]] slabcache_status StoreIf(Condition condition,
                                          slabcache_t* cache, const void* key,
                                          size_t key_size, const void* value,
                                          size_t size, uint32_t flags,
                                          int64_t ttl_ms, uint64_t token = 0) {
  return Call(
      cache,
      [&](Core& core) {
        return StoreValue(core, {View(key, key_size), View(value, size), flags,
                                 ttl_ms, condition, token});
      },
      Key{key, key_size}, Bytes("the value", value, size));
}

slabcache_status ConcatenateAt(End end, slabcache_t* cache, const void* key,
                               size_t key_size, const void* value,
                               size_t size) {
  return Call(
      cache,
      [&](Core& core) {
        return Concatenate(core, View(key, key_size), View(value, size), end);
      },
      Key{key, key_size}, Bytes("the value", value, size));
}

[[gnu::flatten]] slabcache_status IncrementOrDecrement(
    Direction direction, slabcache_t* cache, const void* key, size_t key_size,
    uint64_t delta, uint64_t* result, const CounterStart* start = nullptr) {
  return Call(
      cache,
      [&](Core& core) {
        return Adjust(core, View(key, key_size), delta, direction, result,
                      start);
      },
      Key{key, key_size});
}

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

slabcache_status StoreParts(Core& core, std::string_view key,
                            const slabcache_write& write) {
  if (write.condition > SLABCACHE_IF_LEASE_HELD)
    return RejectNumber("the condition", write.condition, "0 to 4");
  if (write.parts == nullptr && write.part_count != 0)
    return RejectNull("the array of parts");
  const slabcache_status status = CheckTags(write.tags, write.tag_count);
  if (status != SLABCACHE_OK) return status;
  absl::InlinedVector<std::string_view, 16> parts;
  uint64_t size = 0;
  for (const slabcache_bytes& part : std::span(write.parts, write.part_count)) {
    if (part.data == nullptr && part.size != 0) return RejectNull("a part");
    parts.push_back(View(part.data, part.size));
    if (__builtin_add_overflow(size, part.size, &size))
      return Fail(SLABCACHE_INVALID_ARGUMENT,
                  "the parts' sizes add up to more than 64 bits can hold");
  }
  StoreRequest request = {.key = key,
                          .flags = write.flags,
                          .ttl_ms = write.ttl_ms,
                          .token = write.cas,
                          .more = parts,
                          .more_size = size};
  const TagNames tags(write.tags, write.tag_count);
  if (write.condition == SLABCACHE_IF_LEASE_HELD)
    return FinishLoad(core, request, tags);
  request.condition = static_cast<Condition>(write.condition);
  return tags.empty() ? StoreValue(core, request)
                      : StoreTagged(core, request, tags);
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

[[gnu::flatten]] slabcache_status DeleteIf(std::optional<uint64_t> cas,
                                           slabcache_t* cache, const void* key,
                                           size_t key_size) {
  return Call(
      cache, [&](Core& core) { return Delete(core, View(key, key_size), cas); },
      Key{key, key_size});
}

}  // namespace

const char* slabcache_version() { return "0.1.0"; }

// In a signal handler that interrupted a call, this and slabcache_keys_close()
// leak the memory, since the heap may be locked.
void slabcache_free(void* memory) {
  Checked([memory] {
    HeapFree()(memory);
    return SLABCACHE_OK;
  });
}

void slabcache_close(slabcache_t* cache) {
  if (cache == nullptr) return;
  if (IsInCall()) return CloseHandleLater(cache);
  Checked([cache] {
    CloseHandle(cache);
    return SLABCACHE_OK;
  });
}

slabcache_status slabcache_get_origin(slabcache_t* cache,
                                      slabcache_origin* origin) {
  return CallOnHandle(
      cache,
      [&](const Handle& handle) {
        *origin = handle.origin();
        return SLABCACHE_OK;
      },
      Output("the place for the origin", origin));
}

slabcache_status slabcache_get_changes(slabcache_t* cache, uint32_t* changes) {
  return CallOnHandle(
      cache,
      [&](const Handle& handle) {
        *changes = handle.changes();
        return SLABCACHE_OK;
      },
      Output("the place for the changes", changes));
}

slabcache_status slabcache_resize(slabcache_t* cache, uint64_t bytes) {
  return CallOnHandle(cache, [bytes](Handle& handle) {
    const absl::Status status = handle.Resize(bytes);
    Retirable::FreeRetired();
    return ToStatus(status);
  });
}

slabcache_status slabcache_get_time(slabcache_t* cache, int64_t* now_ms) {
  return CallToRead(
      cache,
      [&](const Core& core) {
        *now_ms = static_cast<int64_t>(core.clock.Precise());
        return SLABCACHE_OK;
      },
      Output("the place for the time", now_ms));
}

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

slabcache_status slabcache_get_allocated(slabcache_t* cache, const void* key,
                                         size_t key_size, void** value,
                                         slabcache_item* item) {
  return Call(
      cache,
      [&](Core& core) {
        ValueBuffer buffer;
        slabcache_item found = {};
        const slabcache_status status =
            GetBuffered(core, View(key, key_size), buffer, found);
        if (status == SLABCACHE_OK && item != nullptr) *item = found;
        *value = buffer.Release(found.size);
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

[[gnu::flatten]] slabcache_status slabcache_set(
    slabcache_t* cache, const void* key, size_t key_size, const void* value,
    size_t size, uint32_t flags, int64_t ttl_ms) {
  return Call(
      cache,
      [&](Core& core) {
        return Set(core, View(key, key_size), View(value, size), flags, ttl_ms);
      },
      Key{key, key_size}, Bytes("the value", value, size));
}

slabcache_status slabcache_add(slabcache_t* cache, const void* key,
                               size_t key_size, const void* value, size_t size,
                               uint32_t flags, int64_t ttl_ms) {
  return StoreIf(Condition::kAbsent, cache, key, key_size, value, size, flags,
                 ttl_ms);
}

slabcache_status slabcache_replace(slabcache_t* cache, const void* key,
                                   size_t key_size, const void* value,
                                   size_t size, uint32_t flags,
                                   int64_t ttl_ms) {
  return StoreIf(Condition::kPresent, cache, key, key_size, value, size, flags,
                 ttl_ms);
}

slabcache_status slabcache_cas(slabcache_t* cache, const void* key,
                               size_t key_size, const void* value, size_t size,
                               uint32_t flags, int64_t ttl_ms, uint64_t cas) {
  return StoreIf(Condition::kSameCas, cache, key, key_size, value, size, flags,
                 ttl_ms, cas);
}

slabcache_status slabcache_store(slabcache_t* cache, const void* key,
                                 size_t key_size,
                                 const slabcache_write* write) {
  auto store = [&](Core& core) {
    const absl::StatusOr<slabcache_write> given = CopyFromCaller(write);
    return given.ok() ? StoreParts(core, View(key, key_size), *given)
                      : ToStatus(given.status());
  };
  return Call(cache, store, Key{key, key_size},
              Required{"the write", write != nullptr});
}

slabcache_status slabcache_set_many(slabcache_t* cache,
                                    slabcache_assignment* assignments,
                                    size_t count) {
  size_t done = 0;
  auto set = [&](Core& core) {
    const std::span all(assignments, count);
    for (const slabcache_assignment& assignment : all) {
      const Key key = {assignment.key, assignment.key_size};
      const Bytes value = Bytes("a value", assignment.value, assignment.size);
      if (!key.valid()) return key.Reject();
      if (!value.valid()) return value.Reject();
    }
    slabcache_status status = SetMany(core, all, done);
    if (status != SLABCACHE_OK) return status;
    for (const slabcache_assignment& assignment : all) {
      if (assignment.status != SLABCACHE_OK) status = assignment.status;
    }
    return status;
  };
  return Call(cache, set,
              Bytes("the array of assignments", assignments, count));
}

slabcache_status slabcache_append(slabcache_t* cache, const void* key,
                                  size_t key_size, const void* value,
                                  size_t size) {
  return ConcatenateAt(End::kBack, cache, key, key_size, value, size);
}

slabcache_status slabcache_prepend(slabcache_t* cache, const void* key,
                                   size_t key_size, const void* value,
                                   size_t size) {
  return ConcatenateAt(End::kFront, cache, key, key_size, value, size);
}

slabcache_status slabcache_incr(slabcache_t* cache, const void* key,
                                size_t key_size, uint64_t delta,
                                uint64_t* result) {
  return IncrementOrDecrement(Direction::kUp, cache, key, key_size, delta,
                              result);
}

slabcache_status slabcache_decr(slabcache_t* cache, const void* key,
                                size_t key_size, uint64_t delta,
                                uint64_t* result) {
  return IncrementOrDecrement(Direction::kDown, cache, key, key_size, delta,
                              result);
}

slabcache_status slabcache_incr_from(slabcache_t* cache, const void* key,
                                     size_t key_size, uint64_t delta,
                                     uint64_t initial, uint32_t flags,
                                     int64_t ttl_ms, uint64_t* result) {
  const CounterStart start = {initial, flags, ttl_ms};
  return IncrementOrDecrement(Direction::kUp, cache, key, key_size, delta,
                              result, &start);
}

slabcache_status slabcache_decr_from(slabcache_t* cache, const void* key,
                                     size_t key_size, uint64_t delta,
                                     uint64_t initial, uint32_t flags,
                                     int64_t ttl_ms, uint64_t* result) {
  const CounterStart start = {initial, flags, ttl_ms};
  return IncrementOrDecrement(Direction::kDown, cache, key, key_size, delta,
                              result, &start);
}

[[gnu::flatten]] slabcache_status slabcache_touch(slabcache_t* cache,
                                                  const void* key,
                                                  size_t key_size,
                                                  int64_t ttl_ms) {
  return Call(
      cache,
      [&](Core& core) { return Touch(core, View(key, key_size), ttl_ms); },
      Key{key, key_size});
}

slabcache_status slabcache_delete(slabcache_t* cache, const void* key,
                                  size_t key_size) {
  return DeleteIf(std::nullopt, cache, key, key_size);
}

slabcache_status slabcache_delete_cas(slabcache_t* cache, const void* key,
                                      size_t key_size, uint64_t cas) {
  return DeleteIf(cas, cache, key, key_size);
}

slabcache_status slabcache_invalidate(slabcache_t* cache, const void* tag,
                                      size_t tag_size) {
  return Call(
      cache, [&](Core& core) { return Invalidate(core, View(tag, tag_size)); },
      Key{tag, tag_size, "the tag"});
}

slabcache_status slabcache_delete_prefix(slabcache_t* cache, const void* prefix,
                                         size_t prefix_size,
                                         uint64_t* deleted) {
  uint64_t count = 0;
  return Call(
      cache,
      [&](Core& core) {
        const slabcache_status status =
            DeletePrefix(core, View(prefix, prefix_size), count);
        if (deleted != nullptr) *deleted = count;
        return status;
      },
      Bytes("the prefix", prefix, prefix_size));
}

slabcache_status slabcache_flush_all(slabcache_t* cache, int64_t delay_ms) {
  return Call(cache, [&](Core& core) { return FlushAll(core, delay_ms); });
}

slabcache_status slabcache_keys_open(slabcache_t* cache, const void* prefix,
                                     size_t prefix_size,
                                     slabcache_keys_t** keys) {
  return CallOnHandle(
      cache,
      [&](const Handle&) {
        *keys = new slabcache_keys_t{
            cache, {View(prefix, prefix_size), Listing::Contents::kKeys}};
        return SLABCACHE_OK;
      },
      Bytes("the prefix", prefix, prefix_size),
      Output("the place for the listing", keys));
}

slabcache_status slabcache_keys_next(slabcache_keys_t* keys,
                                     slabcache_entry* entry) {
  return Checked(
      [&] {
        const Listed* listed = nullptr;
        const slabcache_status status = RunOnLatestView(
            keys->cache,
            [&](Core& core) { return keys->listing.Next(core, listed); });
        if (status != SLABCACHE_OK) return status;
        const std::string_view key = listed->draft.key;
        *entry = {key.data(), key.size(), listed->item, listed->id};
        return status;
      },
      Required{"the listing", keys != nullptr},
      Required{"the place for the entry", entry != nullptr});
}

void slabcache_keys_close(slabcache_keys_t* keys) {
  Checked([keys] {
    delete keys;
    return SLABCACHE_OK;
  });
}

slabcache_status slabcache_snapshot(slabcache_t* cache, const char* path) {
  return Call(
      cache,
      [&](Core& core) { return AboutFile(path, WriteSnapshot(core, path)); },
      Required{"the path", path != nullptr});
}

slabcache_status slabcache_check(slabcache_t* cache) {
  return Call(cache, [](Core& core) {
    return TransactExclusively(core, core.clock.Now(), [&](Session&) {
      return Attempt(ToStatus(FindFault(core)));
    });
  });
}
