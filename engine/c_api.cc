// The C interface. It checks the arguments, and lets no exception out.
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/numeric/int128.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "engine/error.h"
#include "engine/operations/heap.h"
#include "engine/operations/lease.h"
#include "engine/operations/listing.h"
#include "engine/operations/read.h"
#include "engine/operations/statistics.h"
#include "engine/operations/write.h"
#include "engine/option_parser.h"
#include "engine/storage/image.h"
#include "engine/storage/open.h"
#include "engine/storage/snapshot.h"
#include "engine/writer/check.h"
#include "engine/writer/transaction.h"
#include "slabcache/slabcache.h"

// NOLINTNEXTLINE(google-build-using-namespace): the C names must be global.
using namespace slabcache::internal;

namespace {

Image* ImageOf(slabcache_t* cache) { return reinterpret_cast<Image*>(cache); }
Listing* ListingOf(slabcache_keys_t* keys) {
  return reinterpret_cast<Listing*>(keys);
}

std::string_view View(const void* bytes, size_t size) {
  return {static_cast<const char*>(bytes), size};
}

[[gnu::cold, gnu::noinline]] slabcache_status RejectNull(const char* name) {
  return Fail(SLABCACHE_INVALID_ARGUMENT, absl::StrCat(name, " is null"));
}

[[gnu::cold, gnu::noinline]] slabcache_status RejectNumber(const char* name,
                                                           absl::int128 number,
                                                           const char* rule) {
  return Fail(SLABCACHE_INVALID_ARGUMENT,
              absl::StrCat(name, " is ", number, ", but must be ", rule));
}

// Each kind of argument knows whether it is valid, and if not, why.
struct Key {
  const void* bytes;
  size_t size;

  bool valid() const {
    return bytes != nullptr && size - 1 < SLABCACHE_MAX_KEY_SIZE;
  }
  slabcache_status Reject() const {
    return bytes == nullptr && size != 0
               ? RejectNull("the key")
               : RejectNumber("the key's size", size, "1 to 250 bytes");
  }
};

struct Required {
  const char* name;
  bool present;

  bool valid() const { return present; }
  slabcache_status Reject() const { return RejectNull(name); }
};

Required Bytes(const char* name, const void* bytes, size_t size) {
  return {name, bytes != nullptr || size == 0};
}

struct Positive {
  const char* name;
  int64_t value;

  bool valid() const { return value > 0; }
  slabcache_status Reject() const {
    return RejectNumber(name, value, "positive");
  }
};

// Runs body() if every argument is valid.
template <typename Body, typename... Arguments>
slabcache_status Checked(Body body, Arguments... arguments) noexcept {
  return Guard([&] {
    slabcache_status status = SLABCACHE_OK;
    auto accept = [&status](const auto& argument) {
      if (argument.valid()) [[likely]] {
        return true;
      }
      status = argument.Reject();
      return false;
    };
    return (accept(arguments) && ...) ? body() : status;
  });
}

// The same for body(Core&).
template <typename Body, typename... Arguments>
slabcache_status Call(slabcache_t* cache, Body body,
                      Arguments... arguments) noexcept {
  return Checked([&] { return body(ImageOf(cache)->core); },
                 Required{"the cache", cache != nullptr}, arguments...);
}

// Lets the caller free or test an output whatever the status.
template <typename T>
Required Output(const char* name, T* output) {
  if (output != nullptr) *output = {};
  return {name, output != nullptr};
}

slabcache_status AboutFile(const char* path, const absl::Status& status) {
  if (status.ok()) return SLABCACHE_OK;
  return ToStatus({status.code(), absl::StrCat(absl::Utf8SafeCHexEscape(path),
                                               ": ", status.message())});
}

slabcache_status Open(const char* path, const char* text,
                      const ClockSource& clock, slabcache_t** cache) {
  const absl::StatusOr<slabcache::Options> options =
      ParseOptions(text != nullptr ? text : "");
  if (!options.ok()) return ToStatus(options.status());
  if (path != nullptr && *path == '\0') {
    return Fail(SLABCACHE_INVALID_ARGUMENT,
                "the path is empty; a private cache takes a null one");
  }
  absl::StatusOr<std::unique_ptr<Image>> image =
      path != nullptr ? OpenShared(path, *options, clock)
                      : OpenPrivate(*options, clock);
  if (!image.ok()) {
    return path != nullptr ? AboutFile(path, image.status())
                           : ToStatus(image.status());
  }
  *cache = reinterpret_cast<slabcache_t*>(image->release());
  return SLABCACHE_OK;
}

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

slabcache_status ExtendAt(End end, slabcache_t* cache, const void* key,
                          size_t key_size, const void* value, size_t size) {
  return Call(
      cache,
      [&](Core& core) {
        return Extend(core, View(key, key_size), View(value, size), end);
      },
      Key{key, key_size}, Bytes("the value", value, size));
}

[[gnu::flatten]] slabcache_status Count(Direction direction, slabcache_t* cache,
                                        const void* key, size_t key_size,
                                        uint64_t delta, uint64_t* result) {
  return Call(
      cache,
      [&](Core& core) {
        return Adjust(core, View(key, key_size), delta, direction, result);
      },
      Key{key, key_size});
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

void slabcache_free(void* memory) { HeapFree()(memory); }

slabcache_status slabcache_open(const char* path, const char* options,
                                slabcache_t** cache) {
  return Checked([&] { return Open(path, options, {}, cache); },
                 Output("the place for the cache", cache));
}

slabcache_status slabcache_open_with_clock(const char* path,
                                           const char* options,
                                           slabcache_clock clock, void* context,
                                           slabcache_t** cache) {
  return Checked([&] { return Open(path, options, {clock, context}, cache); },
                 Output("the place for the cache", cache),
                 Required{"the clock", clock != nullptr});
}

void slabcache_close(slabcache_t* cache) {
  if (cache == nullptr) return;
  Guard([cache] {
    Close(std::unique_ptr<Image>(ImageOf(cache))).IgnoreError();
    return SLABCACHE_OK;
  });
}

slabcache_status slabcache_get_origin(slabcache_t* cache,
                                      slabcache_origin* origin) {
  return Call(
      cache,
      [&](Core&) {
        *origin = ImageOf(cache)->origin;
        return SLABCACHE_OK;
      },
      Output("the place for the origin", origin));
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
        return GetAllocated(core, View(key, key_size), value, item);
      },
      Key{key, key_size}, Output("the place for the value", value));
}

slabcache_status slabcache_get_many(slabcache_t* cache,
                                    slabcache_lookup* lookups, size_t count) {
  return Call(
      cache,
      [&](Core& core) {
        for (const slabcache_lookup& lookup : std::span(lookups, count)) {
          const Key key = {lookup.key, lookup.key_size};
          const Required buffer =
              Bytes("a buffer", lookup.buffer, lookup.capacity);
          if (!key.valid()) return key.Reject();
          if (!buffer.valid()) return buffer.Reject();
        }
        GetMany(core, {lookups, count});
        return SLABCACHE_OK;
      },
      Bytes("the array of lookups", lookups, count));
}

slabcache_status slabcache_get_and_touch(slabcache_t* cache, const void* key,
                                         size_t key_size, int64_t ttl_ms,
                                         void* buffer, size_t capacity,
                                         slabcache_item* item) {
  return Call(
      cache,
      [&](Core& core) {
        return GetAndTouch(core, View(key, key_size), ttl_ms,
                           {static_cast<char*>(buffer), capacity, item});
      },
      Key{key, key_size}, Bytes("the buffer", buffer, capacity));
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

slabcache_status slabcache_append(slabcache_t* cache, const void* key,
                                  size_t key_size, const void* value,
                                  size_t size) {
  return ExtendAt(End::kBack, cache, key, key_size, value, size);
}

slabcache_status slabcache_prepend(slabcache_t* cache, const void* key,
                                   size_t key_size, const void* value,
                                   size_t size) {
  return ExtendAt(End::kFront, cache, key, key_size, value, size);
}

slabcache_status slabcache_incr(slabcache_t* cache, const void* key,
                                size_t key_size, uint64_t delta,
                                uint64_t* result) {
  return Count(Direction::kUp, cache, key, key_size, delta, result);
}

slabcache_status slabcache_decr(slabcache_t* cache, const void* key,
                                size_t key_size, uint64_t delta,
                                uint64_t* result) {
  return Count(Direction::kDown, cache, key, key_size, delta, result);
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

slabcache_status slabcache_delete_prefix(slabcache_t* cache, const void* prefix,
                                         size_t prefix_size,
                                         uint64_t* deleted) {
  return Call(
      cache,
      [&](Core& core) {
        uint64_t count = 0;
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

slabcache_status slabcache_load_begin(slabcache_t* cache, const void* key,
                                      size_t key_size, int64_t lease_ms,
                                      int64_t wait_ms, void** value,
                                      slabcache_item* item, uint64_t* lease) {
  return Call(
      cache,
      [&](Core& core) {
        return BeginLoad(core, View(key, key_size), lease_ms, wait_ms, value,
                         item, lease);
      },
      Key{key, key_size}, Positive{"the lease time", lease_ms},
      Output("the place for the value", value),
      Output("the place for the lease", lease));
}

slabcache_status slabcache_load_finish(slabcache_t* cache, const void* key,
                                       size_t key_size, const void* value,
                                       size_t size, uint32_t flags,
                                       int64_t ttl_ms, uint64_t lease) {
  return StoreIf(Condition::kLeaseHeld, cache, key, key_size, value, size,
                 flags, ttl_ms, lease);
}

slabcache_status slabcache_load_abandon(slabcache_t* cache, const void* key,
                                        size_t key_size, uint64_t lease) {
  return Call(
      cache,
      [&](Core& core) { return AbandonLoad(core, View(key, key_size), lease); },
      Key{key, key_size});
}

slabcache_status slabcache_get_or_load(slabcache_t* cache, const void* key,
                                       size_t key_size, int64_t limit_ms,
                                       slabcache_loader loader, void* context,
                                       void** value, slabcache_item* item) {
  return Call(
      cache,
      [&](Core& core) {
        return GetOrLoad(core, View(key, key_size), limit_ms, loader, context,
                         value, item);
      },
      Key{key, key_size}, Positive{"the time limit", limit_ms},
      Required{"the loader", loader != nullptr},
      Output("the place for the value", value));
}

slabcache_status slabcache_keys_open(slabcache_t* cache, const void* prefix,
                                     size_t prefix_size,
                                     slabcache_keys_t** keys) {
  return Call(
      cache,
      [&](Core& core) {
        *keys = reinterpret_cast<slabcache_keys_t*>(new Listing(
            core, View(prefix, prefix_size), Listing::Contents::kKeys));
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
        const slabcache_status status = ListingOf(keys)->Next(listed);
        if (status != SLABCACHE_OK) return status;
        const std::string_view key = listed->draft.key;
        *entry = {key.data(), key.size(), listed->item, listed->id};
        return status;
      },
      Required{"the listing", keys != nullptr},
      Required{"the place for the entry", entry != nullptr});
}

void slabcache_keys_close(slabcache_keys_t* keys) { delete ListingOf(keys); }

slabcache_status slabcache_stats(slabcache_t* cache, const char* group,
                                 char** text) {
  return Call(
      cache,
      [&](Core& core) {
        std::string lines;
        const slabcache_status status =
            WriteStatistics(core, group != nullptr ? group : "", lines);
        if (status == SLABCACHE_OK) *text = CopyToHeap(lines).release();
        return status;
      },
      Output("the place for the text", text));
}

slabcache_status slabcache_stat(slabcache_t* cache, const char* name,
                                uint64_t* value) {
  return Call(
      cache, [&](Core& core) { return GetStatistic(core, name, *value); },
      Required{"the name", name != nullptr},
      Output("the place for the value", value));
}

slabcache_status slabcache_stats_reset(slabcache_t* cache) {
  return Call(cache, ResetStatistics);
}

slabcache_status slabcache_snapshot(slabcache_t* cache, const char* path) {
  return Call(
      cache,
      [&](Core& core) { return AboutFile(path, WriteSnapshot(core, path)); },
      Required{"the path", path != nullptr});
}

slabcache_status slabcache_check(slabcache_t* cache) {
  return Call(cache, [](Core& core) {
    return Transact(core, Scope::kExclusive, core.clock.Now(), [&](Session&) {
      return Attempt(ToStatus(FindFault(core)));
    });
  });
}
