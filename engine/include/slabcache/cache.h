// slabcache's C++ interface: an inline layer over slabcache.h, whose comments
// give each operation's exact rules. It needs only C++17's standard library,
// and works with or without exceptions.
//
//   slabcache::Cache cache = slabcache::Cache::Open().value();
//   cache.Set("greeting", "hello", {.ttl = 30s});
//   if (auto item = cache.Get("greeting")) std::cout << item->value;
#ifndef SLABCACHE_CACHE_H_
#define SLABCACHE_CACHE_H_

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "slabcache/bytes.h"
#include "slabcache/callbacks.h"
#include "slabcache/item.h"
#include "slabcache/listener.h"
#include "slabcache/options.h"
#include "slabcache/slabcache.h"
#include "slabcache/status.h"

namespace slabcache {

// A source of time for tests and simulations. It never goes back.
class Clock {
 public:
  virtual ~Clock() = default;
  virtual Duration Now() noexcept = 0;
};

// Owns one handle. Any number of threads may share it.
class Cache {
 public:
  // A cache in private memory. A clock must outlive its cache.
  static Result<Cache> Open(const Options& options = {},
                            Clock* clock = nullptr) {
    return OpenPath(nullptr, options, clock);
  }
  // A cache in a file, which other processes may open too.
  static Result<Cache> OpenFile(const std::filesystem::path& path,
                                const Options& options = {},
                                Clock* clock = nullptr) {
    return OpenPath(path.c_str(), options, clock);
  }
  // Takes over a handle from slabcache_open().
  explicit Cache(slabcache_t* handle) : handle_(handle) {}

  slabcache_t* handle() const { return handle_.get(); }
  slabcache_origin origin() const {
    slabcache_origin origin = SLABCACHE_CREATED;
    slabcache_get_origin(handle(), &origin);
    return origin;
  }
  // The slabcache_change bits that apply.
  uint32_t changes() const {
    uint32_t changes = 0;
    slabcache_get_changes(handle(), &changes);
    return changes;
  }

  Result<Item> Get(std::string_view key) const {
    Result<Item> result;
    size_t copied;
    slabcache_item found;
    const slabcache_status code = slabcache_get_into(
        handle(), key.data(), key.size(), 0, SIZE_MAX,
        callbacks::AllocateValue<Item>, &result.value_, &copied, &found);
    Complete(result, code, found);
    return result;
  }
  // For a value that was stored as a struct.
  template <typename T>
  Result<T> GetAs(std::string_view key) const {
    const Result<Item> item = Get(key);
    if (!item) return item.status();
    return item->As<T>();
  }
  // Up to `size` bytes from `offset` on, at a cost that ignores the rest.
  Result<Range> GetRange(std::string_view key, uint64_t offset,
                         size_t size) const;
  // One entry for each key, empty where it is absent.
  Result<std::vector<std::optional<Item>>> GetMany(
      Span<const std::string_view> keys) const;
  template <typename Allocator>
  Result<std::vector<std::optional<Item>>> GetMany(
      const std::vector<std::string, Allocator>& keys) const {
    const std::vector<std::string_view> views(keys.begin(), keys.end());
    return GetMany(Span<const std::string_view>(views));
  }
  Result<Item> GetAndTouch(std::string_view key, Period ttl);

  // These allocate nothing. They return the part of the buffer that was filled.
  Result<std::string_view> GetInto(std::string_view key,
                                   Span<char> buffer) const {
    slabcache_item item;
    const slabcache_status code = slabcache_get(
        handle(), key.data(), key.size(), buffer.data(), buffer.size(), &item);
    return Filled(code, buffer, item.size);
  }
  Result<std::string_view> GetRangeInto(std::string_view key, uint64_t offset,
                                        Span<char> buffer) const {
    size_t copied = 0;
    const slabcache_status code =
        slabcache_get_range(handle(), key.data(), key.size(), offset,
                            buffer.data(), buffer.size(), &copied, nullptr);
    return Filled(code, buffer, copied);
  }
  Result<std::string_view> GetAndTouchInto(std::string_view key, Period ttl,
                                           Span<char> buffer) {
    slabcache_item item;
    const slabcache_status code =
        slabcache_get_and_touch(handle(), key.data(), key.size(), ttl.count(),
                                buffer.data(), buffer.size(), &item);
    return Filled(code, buffer, item.size);
  }
  // Each lookup then has its own outcome.
  Status GetManyInto(Span<Lookup> lookups) const {
    return Status(slabcache_get_many(handle(), lookups.data(), lookups.size()));
  }

  Status Set(std::string_view key, Bytes value,
             const Attributes& attributes = {}) {
    return Store(slabcache_set, SLABCACHE_ALWAYS, key, value, attributes);
  }
  // The value is the parts, end to end.
  Status SetParts(std::string_view key, Span<const Bytes> parts,
                  const Attributes& attributes = {}) {
    return Write(SLABCACHE_ALWAYS, key, parts, attributes);
  }
  template <typename Part>
  Status SetParts(std::string_view key, const std::vector<Part>& parts,
                  const Attributes& attributes = {}) {
    const std::vector<Bytes> all(parts.begin(), parts.end());
    return Write(SLABCACHE_ALWAYS, key, all, attributes);
  }
  // It goes on after a refusal, and returns the last.
  Status SetMany(Span<const Assignment> assignments);
  Status Add(std::string_view key, Bytes value,
             const Attributes& attributes = {}) {
    return Store(slabcache_add, SLABCACHE_IF_ABSENT, key, value, attributes);
  }
  Status Replace(std::string_view key, Bytes value,
                 const Attributes& attributes = {}) {
    return Store(slabcache_replace, SLABCACHE_IF_PRESENT, key, value,
                 attributes);
  }
  Status CompareAndSwap(std::string_view key, Bytes value, uint64_t cas,
                        const Attributes& attributes = {}) {
    return Store(slabcache_cas, SLABCACHE_IF_SAME_CAS, key, value, attributes,
                 cas);
  }
  // Stores change(value) unless another write came first, and then tries again.
  // The item keeps its TTL, flags and tags. `change` may fail as a loader does.
  template <typename Change>
  Status Update(std::string_view key, Change change);
  Status Append(std::string_view key, Bytes value) {
    return Call(slabcache_append, key, value.data, value.size);
  }
  Status Prepend(std::string_view key, Bytes value) {
    return Call(slabcache_prepend, key, value.data, value.size);
  }
  Result<uint64_t> Increment(std::string_view key, uint64_t delta = 1) {
    return Number(slabcache_incr, key, delta);
  }
  Result<uint64_t> Decrement(std::string_view key, uint64_t delta = 1) {
    return Number(slabcache_decr, key, delta);
  }
  // These start an absent counter in the same step.
  Result<uint64_t> Increment(std::string_view key, uint64_t delta,
                             CounterStart start) {
    return Number(slabcache_incr_from, key, delta, start.initial, start.flags,
                  start.ttl.count());
  }
  Result<uint64_t> Decrement(std::string_view key, uint64_t delta,
                             CounterStart start) {
    return Number(slabcache_decr_from, key, delta, start.initial, start.flags,
                  start.ttl.count());
  }
  Status Touch(std::string_view key, Period ttl) {
    return Call(slabcache_touch, key, ttl.count());
  }

  // Hides every item that has the tag.
  Status Invalidate(std::string_view tag) {
    return Call(slabcache_invalidate, tag);
  }
  Status Delete(std::string_view key) { return Call(slabcache_delete, key); }
  Status Delete(std::string_view key, uint64_t cas) {
    return Call(slabcache_delete_cas, key, cas);
  }
  // Returns how many keys went.
  Result<uint64_t> DeletePrefix(std::string_view prefix) {
    return Number(slabcache_delete_prefix, prefix);
  }
  Status FlushAll(Period delay = {}) {
    return Status(slabcache_flush_all(handle(), delay.count()));
  }

  // On a miss, one caller runs `load` while the rest wait for up to `limit`. It
  // returns the value, or fails by throwing or with an empty Result or
  // optional. The failure passes to its caller, unless there is a stale value
  // to return.
  template <typename Loader>
  Result<Item> GetOrLoad(std::string_view key, Loader load,
                         const Attributes& attributes = {},
                         Period limit = std::chrono::seconds(30));
  // The value gets the stale period and tags that BeginLoad() is given, and the
  // TTL and flags that FinishLoad() is. Pass the same attributes to both.
  Result<Load> BeginLoad(std::string_view key, Period lease_time,
                         Period wait = {}, const Attributes& attributes = {});
  Status FinishLoad(std::string_view key, Bytes value, uint64_t lease,
                    const Attributes& attributes = {}) {
    return Write(SLABCACHE_IF_LEASE_HELD, key, {&value, 1}, attributes, lease);
  }
  Status AbandonLoad(std::string_view key, uint64_t lease) {
    return Call(slabcache_load_abandon, key, lease);
  }

  // `visit` may use the cache. The key's bytes last until it returns.
  template <typename Visitor>
  Status ForEachKey(std::string_view prefix, Visitor visit) const;

  // Collects events from now on, from every user of the cache.
  Result<EventListener> Listen(const ListenOptions& options = {}) const {
    const slabcache_listen_options given = {
        sizeof given,
        options.kinds,
        static_cast<uint32_t>(options.sampling),
        options.max_rate,
        options.prefix.data(),
        options.prefix.size(),
        options.min_weight};
    slabcache_listener_t* listener = nullptr;
    Status status(slabcache_listen(handle(), &given, &listener));
    if (!status) return status;
    return EventListener(listener);
  }

  Result<slabcache_statistics> GetStatistics() const {
    return Fill<slabcache_statistics>(slabcache_get_statistics);
  }
  // `slab_class` is from 1 to the settings' class_count.
  Result<slabcache_class_statistics> GetClassStatistics(
      uint32_t slab_class) const {
    return Fill<slabcache_class_statistics>(slabcache_get_class_statistics,
                                            slab_class);
  }
  Result<slabcache_settings> GetSettings() const {
    return Fill<slabcache_settings>(slabcache_get_settings);
  }
  // The same figures as text, for showing, and one of them by its name.
  Result<std::vector<Statistic>> Stats(const std::string& group = "") const;
  Result<uint64_t> Stat(const std::string& name) const {
    uint64_t value = 0;
    Status status(slabcache_stat(handle(), name.c_str(), &value));
    if (!status) return status;
    return value;
  }
  // For a metrics endpoint.
  Result<std::string> Prometheus() const {
    char* text = nullptr;
    Status status(slabcache_prometheus(handle(), &text));
    if (!status) return status;
    const std::unique_ptr<void, Release> owner(text);
    return std::string(text);
  }
  Status ResetStats() { return Status(slabcache_stats_reset(handle())); }
  Status Resize(uint64_t memory_limit) {
    return Status(slabcache_resize(handle(), memory_limit));
  }
  Status Snapshot(const std::filesystem::path& path) const {
    return Status(slabcache_snapshot(handle(), path.c_str()));
  }
  Status Check() const { return Status(slabcache_check(handle())); }

 private:
  struct Release {
    void operator()(slabcache_t* cache) const { slabcache_close(cache); }
    void operator()(slabcache_keys_t* keys) const {
      slabcache_keys_close(keys);
    }
    void operator()(void* memory) const { slabcache_free(memory); }
  };

  static Result<Cache> OpenPath(const char* path, const Options& options,
                                Clock* clock);

  // For a read that has allocated the result's value, if it succeeded.
  static void Complete(Result<Item>& result, slabcache_status code,
                       const slabcache_item& found) {
    if (code != SLABCACHE_OK) return result.Fail(Status(code));
    callbacks::Complete(*result.value_, found.size, found);
  }

  // `size` is read only on success.
  static Result<std::string_view> Filled(slabcache_status code,
                                         Span<char> buffer,
                                         const uint64_t& size) {
    if (code != SLABCACHE_OK) return Status(code);
    return std::string_view(buffer.data(), size);
  }

  static std::vector<Bytes> TagsOf(const Attributes& attributes) {
    return std::vector<Bytes>(attributes.tags.begin(), attributes.tags.end());
  }

  static slabcache_load_options LoadOptions(Period lease_time, Period wait,
                                            Period stale,
                                            const std::vector<Bytes>& tags,
                                            std::optional<Item>& item) {
    return {sizeof(slabcache_load_options),
            lease_time.count(),
            wait.count(),
            stale.count(),
            tags.data(),
            tags.size(),
            callbacks::AllocateValue<Item>,
            &item};
  }

  template <typename Function, typename... Rest>
  Status Call(Function function, std::string_view key, Rest... rest) {
    return Status(function(handle(), key.data(), key.size(), rest...));
  }
  template <typename Function, typename... Rest>
  Status Store(Function plain, uint32_t condition, std::string_view key,
               Bytes value, const Attributes& attributes, Rest... cas) {
    if (!attributes.tags.empty() || attributes.stale.count() != 0)
      return Write(condition, key, {&value, 1}, attributes, cas...);
    return Call(plain, key, value.data, value.size, attributes.flags,
                attributes.ttl.count(), cas...);
  }
  Status Write(uint32_t condition, std::string_view key,
               Span<const Bytes> parts, const Attributes& attributes,
               uint64_t cas = 0) {
    if (attributes.stale.count() != 0 && condition != SLABCACHE_IF_LEASE_HELD) {
      return {SLABCACHE_INVALID_ARGUMENT, "only a load takes a stale period"};
    }
    const std::vector<Bytes> tags = TagsOf(attributes);
    const slabcache_write write = {
        sizeof write,     parts.data(), parts.size(),
        tags.data(),      tags.size(),  attributes.ttl.count(),
        attributes.flags, condition,    cas};
    return Call(slabcache_store, key, &write);
  }
  template <typename Function, typename... Rest>
  Result<uint64_t> Number(Function function, std::string_view key,
                          Rest... rest) {
    uint64_t number = 0;
    Status status = Call(function, key, rest..., &number);
    if (!status) return status;
    return number;
  }
  template <typename Struct, typename Function, typename... Rest>
  Result<Struct> Fill(Function function, Rest... rest) const {
    Struct filled = {};
    filled.size = sizeof filled;
    Status status(function(handle(), rest..., &filled));
    if (!status) return status;
    return filled;
  }

  std::unique_ptr<slabcache_t, Release> handle_;
};

inline Result<Cache> Cache::OpenPath(const char* path, const Options& options,
                                     Clock* clock) {
  slabcache_options given = {};
  given.size = sizeof given;
  // No option can be 0, but the library would take a 0 for one left out.
  const char* zero_option = nullptr;
  auto pass = [&zero_option](const char* name, const auto& option) {
    if (option && *option == 0) zero_option = name;
    return option.value_or(0);
  };
  given.memory_limit = pass("-m", options.memory_limit);
  given.growth_factor = pass("-f", options.growth_factor);
  given.min_chunk_size = pass("-n", options.min_chunk_size);
  given.page_size = pass("--page-size", options.page_size);
  given.max_value_size = pass("-I", options.max_value_size);
  if (zero_option != nullptr) {
    return Status(
        SLABCACHE_INVALID_ARGUMENT,
        std::string(zero_option) + " is 0, but must be positive or left out");
  }
  if (options.eviction) given.eviction = ToCEviction(*options.eviction);
  given.allow_other_users = options.allow_other_users;
  if (clock != nullptr) {
    given.clock = [](void* context) -> int64_t {
      return static_cast<Clock*>(context)->Now().count();
    };
    given.clock_context = clock;
  }
  slabcache_t* handle = nullptr;
  Status status(slabcache_open_with_options(path, &given, &handle));
  if (!status) return status;
  return Cache(handle);
}

inline Result<Range> Cache::GetRange(std::string_view key, uint64_t offset,
                                     size_t size) const {
  Result<Range> result;
  size_t copied;
  slabcache_item found;
  const slabcache_status code = slabcache_get_into(
      handle(), key.data(), key.size(), offset, size,
      callbacks::AllocateValue<Range>, &result.value_, &copied, &found);
  if (code == SLABCACHE_OK) {
    callbacks::Complete(result.value_->item, copied, found);
    result.value_->whole_size = found.size;
  } else {
    result.Fail(Status(code));
  }
  return result;
}

inline Result<Item> Cache::GetAndTouch(std::string_view key, Period ttl) {
  Result<Item> result;
  slabcache_item found;
  const slabcache_status code = slabcache_get_and_touch_into(
      handle(), key.data(), key.size(), ttl.count(),
      callbacks::AllocateValue<Item>, &result.value_, &found);
  Complete(result, code, found);
  return result;
}

inline Result<std::vector<std::optional<Item>>> Cache::GetMany(
    Span<const std::string_view> keys) const {
  constexpr size_t kBatch = 64;
  slabcache_lookup lookups[kBatch];
  std::vector<std::optional<Item>> items(keys.size());
  for (size_t first = 0; first < keys.size(); first += kBatch) {
    size_t count = 0;
    for (; count < kBatch && first + count < keys.size(); ++count) {
      const std::string_view key = keys[first + count];
      slabcache_lookup& lookup = lookups[count];
      lookup.key = key.data();
      lookup.key_size = key.size();
      lookup.buffer = &items[first + count];
      lookup.capacity = 0;
    }
    Status status(slabcache_get_many_into(handle(), lookups, count,
                                          callbacks::AllocateValue<Item>));
    if (!status) return status;
    for (size_t i = 0; i < count; ++i) {
      const slabcache_lookup& lookup = lookups[i];
      if (lookup.status == SLABCACHE_OK) {
        callbacks::Complete(*items[first + i], lookup.item.size, lookup.item);
      } else if (lookup.status == SLABCACHE_NOT_FOUND) {
        items[first + i].reset();
      } else {
        return Status(lookup.status);
      }
    }
  }
  return items;
}

inline Status Cache::SetMany(Span<const Assignment> assignments) {
  constexpr size_t kFew = 64;
  const size_t count = assignments.size();
  slabcache_assignment few[kFew];
  std::vector<slabcache_assignment> many(count > kFew ? count : 0);
  slabcache_assignment* const given = count > kFew ? many.data() : few;
  for (size_t i = 0; i < count; ++i) given[i] = assignments[i];
  return Status(slabcache_set_many(handle(), given, count));
}

template <typename Change>
Status Cache::Update(std::string_view key, Change change) {
  for (;;) {
    Result<Item> item = Get(key);
    if (!item) return item.status();
    const auto& changed = change(item->value);
    const Result<Bytes> value = callbacks::ValueOf(changed);
    if (!value) return value.status();
    Status status = Call(slabcache_cas, key, value->data, value->size,
                         item->flags, kKeepTtl.count(), item->cas);
    if (status != SLABCACHE_EXISTS) return status;
  }
}

template <typename Loader>
Result<Item> Cache::GetOrLoad(std::string_view key, Loader load,
                              const Attributes& attributes, Period limit) {
  Result<Item> result;
  const std::vector<Bytes> tags = TagsOf(attributes);
  const slabcache_load_options options =
      LoadOptions(limit, limit, attributes.stale, tags, result.value_);
  callbacks::Loading<Loader> loading(load, attributes);
  void* value = nullptr;
  slabcache_item found;
  const slabcache_status code = slabcache_get_or_load_with_options(
      handle(), key.data(), key.size(), &options,
      callbacks::Loading<Loader>::Run, &loading, &value, &found);
  if (code == SLABCACHE_OK) {
    callbacks::Complete(*result.value_, found.size, found);
  } else {
    result.Fail(loading.Failure(code));
  }
  return result;
}

inline Result<Load> Cache::BeginLoad(std::string_view key, Period lease_time,
                                     Period wait,
                                     const Attributes& attributes) {
  std::optional<Item> item;
  const std::vector<Bytes> tags = TagsOf(attributes);
  const slabcache_load_options options =
      LoadOptions(lease_time, wait, attributes.stale, tags, item);
  void* value = nullptr;
  slabcache_item found;
  uint64_t lease = 0;
  Status status = Call(slabcache_load_begin_with_options, key, &options, &value,
                       &found, &lease);
  if (!status && status != SLABCACHE_LEASED) return status;
  if (value == nullptr) return Load{std::nullopt, lease};
  callbacks::Complete(*item, found.size, found);
  if (status) return Load{std::move(item)};
  return Load{std::nullopt, lease, std::move(item)};
}

template <typename Visitor>
Status Cache::ForEachKey(std::string_view prefix, Visitor visit) const {
  slabcache_keys_t* keys = nullptr;
  slabcache_status code =
      slabcache_keys_open(handle(), prefix.data(), prefix.size(), &keys);
  if (code != SLABCACHE_OK) return Status(code);
  const std::unique_ptr<slabcache_keys_t, Release> owner(keys);
  slabcache_entry entry;
  while ((code = slabcache_keys_next(keys, &entry)) == SLABCACHE_OK) {
    const KeyInfo info = {{entry.key, entry.key_size},
                          entry.item.size,
                          Duration(entry.item.ttl_ms),
                          entry.item.flags,
                          entry.item.cas,
                          entry.slab_class};
    visit(info);
  }
  return code == SLABCACHE_NOT_FOUND ? Status() : Status(code);
}

inline Result<std::vector<Statistic>> Cache::Stats(
    const std::string& group) const {
  char* text = nullptr;
  Status status(slabcache_stats(handle(), group.c_str(), &text));
  if (!status) return status;
  const std::unique_ptr<void, Release> owner(text);
  std::vector<Statistic> statistics;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    const size_t space = line.find(' ');
    statistics.push_back({std::string(line.substr(0, space)),
                          std::string(line.substr(space + 1))});
    rest.remove_prefix(line.size() + 1);
  }
  return statistics;
}

}  // namespace slabcache

#endif  // SLABCACHE_CACHE_H_
