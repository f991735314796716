// slabcache's C++20 interface: an inline layer over slabcache.h, whose comments
// give each operation's exact rules. It needs only the standard library.
//
//   slabcache::Cache cache = slabcache::Cache::Open().value();
//   cache.Set("greeting", "hello", {.ttl = 30s});
//   if (auto item = cache.Get("greeting")) std::cout << item->value;
#ifndef SLABCACHE_CACHE_H_
#define SLABCACHE_CACHE_H_

#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "slabcache/options.h"
#include "slabcache/slabcache.h"
#include "slabcache/status.h"

namespace slabcache {

using Duration = std::chrono::milliseconds;
inline constexpr Duration kForever{0};
inline constexpr Duration kKeepTtl{SLABCACHE_KEEP_TTL};  // For CompareAndSwap.

struct Attributes {
  Duration ttl = kForever;
  uint32_t flags = 0;
};

struct Item {
  std::string value;
  Duration ttl = kForever;  // The time left.
  uint32_t flags = 0;
  uint64_t cas = 0;
};

struct KeyInfo {
  std::string_view key;
  uint64_t size = 0;
  Duration ttl = kForever;
  uint32_t flags = 0;
  uint64_t cas = 0;
  uint32_t slab_class = 0;
};

struct Statistic {
  std::string name;
  std::string value;
};

// What BeginLoad() found: the item, or else the lease on loading it.
struct Load {
  std::optional<Item> item;
  uint64_t lease = 0;
};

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
    return Fetch([&](char* buffer, size_t capacity, slabcache_item* item) {
      return slabcache_get(handle(), key.data(), key.size(), buffer, capacity,
                           item);
    });
  }
  // Allocates nothing. Returns the part of the buffer that the value fills.
  Result<std::string_view> GetInto(std::string_view key,
                                   std::span<char> buffer) const {
    slabcache_item item;
    Status status(slabcache_get(handle(), key.data(), key.size(), buffer.data(),
                                buffer.size(), &item));
    if (!status) return status;
    return std::string_view(buffer.data(), item.size);
  }
  // One entry for each key, empty where it is absent.
  Result<std::vector<std::optional<Item>>> GetMany(
      std::span<const std::string_view> keys) const;
  Result<Item> GetAndTouch(std::string_view key, Duration ttl) {
    return Fetch([&](char* buffer, size_t capacity, slabcache_item* item) {
      return slabcache_get_and_touch(handle(), key.data(), key.size(),
                                     ttl.count(), buffer, capacity, item);
    });
  }

  Status Set(std::string_view key, std::string_view value,
             Attributes attributes = {}) {
    return Store(slabcache_set, key, value, attributes);
  }
  Status Add(std::string_view key, std::string_view value,
             Attributes attributes = {}) {
    return Store(slabcache_add, key, value, attributes);
  }
  Status Replace(std::string_view key, std::string_view value,
                 Attributes attributes = {}) {
    return Store(slabcache_replace, key, value, attributes);
  }
  Status CompareAndSwap(std::string_view key, std::string_view value,
                        uint64_t cas, Attributes attributes = {}) {
    return Store(slabcache_cas, key, value, attributes, cas);
  }
  Status Append(std::string_view key, std::string_view value) {
    return Call(slabcache_append, key, value.data(), value.size());
  }
  Status Prepend(std::string_view key, std::string_view value) {
    return Call(slabcache_prepend, key, value.data(), value.size());
  }
  Result<uint64_t> Increment(std::string_view key, uint64_t delta = 1) {
    return Number(slabcache_incr, key, delta);
  }
  Result<uint64_t> Decrement(std::string_view key, uint64_t delta = 1) {
    return Number(slabcache_decr, key, delta);
  }
  Status Touch(std::string_view key, Duration ttl) {
    return Call(slabcache_touch, key, ttl.count());
  }

  Status Delete(std::string_view key) { return Call(slabcache_delete, key); }
  Status Delete(std::string_view key, uint64_t cas) {
    return Call(slabcache_delete_cas, key, cas);
  }
  // Returns how many keys went.
  Result<uint64_t> DeletePrefix(std::string_view prefix) {
    return Number(slabcache_delete_prefix, prefix);
  }
  Status FlushAll(Duration delay = {}) {
    return Status(slabcache_flush_all(handle(), delay.count()));
  }

  // On a miss, one caller runs `load`, which returns the value, while the rest
  // wait for up to `limit`. An exception from `load` passes through.
  template <std::invocable Loader>
  Result<Item> GetOrLoad(std::string_view key, Loader load,
                         Attributes attributes = {},
                         Duration limit = std::chrono::seconds(30));
  Result<Load> BeginLoad(std::string_view key, Duration lease_time,
                         Duration wait = {});
  Status FinishLoad(std::string_view key, std::string_view value,
                    uint64_t lease, Attributes attributes = {}) {
    return Store(slabcache_load_finish, key, value, attributes, lease);
  }
  Status AbandonLoad(std::string_view key, uint64_t lease) {
    return Call(slabcache_load_abandon, key, lease);
  }

  // `visit` may use the cache. The key's bytes last until it returns.
  template <std::invocable<const KeyInfo&> Visitor>
  Status ForEachKey(std::string_view prefix, Visitor visit) const;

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

  // Most values fit a buffer of this size, and so take one lookup.
  static constexpr size_t kUsualValueSize = 1024;

  static Result<Cache> OpenPath(const char* path, const Options& options,
                                Clock* clock);

  static Item MakeItem(std::string value, const slabcache_item& item) {
    return {std::move(value), Duration(item.ttl_ms), item.flags, item.cas};
  }
  static Item AdoptItem(void* value, const slabcache_item& item) {
    const std::unique_ptr<void, Release> owner(value);
    return MakeItem({static_cast<const char*>(value), item.size}, item);
  }

  template <typename Read>
  static Result<Item> Fetch(Read read) {
    char buffer[kUsualValueSize];
    slabcache_item item;
    slabcache_status code = read(buffer, sizeof buffer, &item);
    if (code == SLABCACHE_OK) return MakeItem({buffer, item.size}, item);
    std::string value;
    while (code == SLABCACHE_BUFFER_TOO_SMALL) {
      value.resize(item.size);
      code = read(value.data(), value.size(), &item);
    }
    if (code != SLABCACHE_OK) return Status(code);
    value.resize(item.size);
    return MakeItem(std::move(value), item);
  }

  template <typename Function, typename... Rest>
  Status Call(Function function, std::string_view key, Rest... rest) {
    return Status(function(handle(), key.data(), key.size(), rest...));
  }
  template <typename Function, typename... Rest>
  Status Store(Function function, std::string_view key, std::string_view value,
               Attributes attributes, Rest... rest) {
    return Call(function, key, value.data(), value.size(), attributes.flags,
                attributes.ttl.count(), rest...);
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

inline Result<std::vector<std::optional<Item>>> Cache::GetMany(
    std::span<const std::string_view> keys) const {
  constexpr size_t kBatch = 32;
  char buffers[kBatch][kUsualValueSize];
  slabcache_lookup lookups[kBatch];
  std::vector<std::optional<Item>> items(keys.size());
  for (size_t first = 0; first < keys.size(); first += kBatch) {
    size_t count = 0;
    for (; count < kBatch && first + count < keys.size(); ++count) {
      const std::string_view key = keys[first + count];
      lookups[count] = {key.data(),      key.size(), buffers[count],
                        kUsualValueSize, {},         SLABCACHE_OK};
    }
    Status status(slabcache_get_many(handle(), lookups, count));
    if (!status) return status;
    for (size_t i = 0; i < count; ++i) {
      const slabcache_item& item = lookups[i].item;
      if (lookups[i].status == SLABCACHE_OK) {
        items[first + i] = MakeItem({buffers[i], item.size}, item);
      } else if (lookups[i].status == SLABCACHE_BUFFER_TOO_SMALL) {
        Result<Item> large = Get(keys[first + i]);
        if (large.status().is_error()) return large.status();
        if (large) items[first + i] = std::move(*large);
      }
    }
  }
  return items;
}

template <std::invocable Loader>
Result<Item> Cache::GetOrLoad(std::string_view key, Loader load,
                              Attributes attributes, Duration limit) {
  std::string loaded;
  std::exception_ptr thrown;
  auto run = [&](const void** value, slabcache_item* item) {
    try {
      loaded = load();
    } catch (...) {
      thrown = std::current_exception();
      if (!thrown)
        throw;  // The thread was cancelled, and must go on unwinding.
      return SLABCACHE_LOAD_FAILED;
    }
    *value = loaded.data();
    *item = {loaded.size(), 0, attributes.ttl.count(), attributes.flags};
    return SLABCACHE_OK;
  };
  const slabcache_loader loader = [](void* context, const void** value,
                                     slabcache_item* item) {
    return (*static_cast<decltype(run)*>(context))(value, item);
  };
  void* value = nullptr;
  slabcache_item item;
  Status status = Call(slabcache_get_or_load, key, limit.count(), loader, &run,
                       &value, &item);
  if (thrown) std::rethrow_exception(thrown);
  if (!status) return status;
  return AdoptItem(value, item);
}

inline Result<Load> Cache::BeginLoad(std::string_view key, Duration lease_time,
                                     Duration wait) {
  void* value = nullptr;
  slabcache_item item;
  uint64_t lease = 0;
  Status status = Call(slabcache_load_begin, key, lease_time.count(),
                       wait.count(), &value, &item, &lease);
  if (status == SLABCACHE_LEASED) return Load{std::nullopt, lease};
  if (!status) return status;
  return Load{AdoptItem(value, item)};
}

template <std::invocable<const KeyInfo&> Visitor>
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
