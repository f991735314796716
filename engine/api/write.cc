// The C functions that store, change and remove items.
#include <optional>
#include <span>
#include <string_view>

#include "absl/container/inlined_vector.h"
#include "engine/api/call.h"
#include "engine/error.h"
#include "engine/operations/lease.h"
#include "engine/operations/lifetime.h"
#include "engine/operations/listing.h"
#include "engine/operations/modify.h"
#include "engine/operations/set.h"
#include "engine/operations/store.h"
#include "slabcache/slabcache.h"

// NOLINTNEXTLINE(google-build-using-namespace): the C names must be global.
using namespace slabcache::internal;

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

[[gnu::flatten]] slabcache_status ConcatenateAt(End end, slabcache_t* cache,
                                                const void* key,
                                                size_t key_size,
                                                const void* value,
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

[[gnu::flatten]] slabcache_status StoreParts(Core& core, std::string_view key,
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

[[gnu::flatten]] slabcache_status DeleteIf(std::optional<uint64_t> cas,
                                           slabcache_t* cache, const void* key,
                                           size_t key_size) {
  return Call(
      cache, [&](Core& core) { return Delete(core, View(key, key_size), cas); },
      Key{key, key_size});
}

}  // namespace

[[gnu::flatten]] slabcache_status slabcache_set(
    slabcache_t* cache, const void* key, size_t key_size, const void* value,
    size_t size, uint32_t flags, int64_t ttl_ms) {
  return Call(
      cache,
      [&](Core& core) {
        return StoreValue(
            core, {View(key, key_size), View(value, size), flags, ttl_ms});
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
    return WithWholeStruct(write, [&](const slabcache_write& whole) {
      return StoreParts(core, View(key, key_size), whole);
    });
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
