// What Cache takes and returns.
#ifndef SLABCACHE_ITEM_H_
#define SLABCACHE_ITEM_H_

#include <chrono>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "slabcache/bytes.h"
#include "slabcache/slabcache.h"
#include "slabcache/status.h"

namespace slabcache {

using Duration = std::chrono::milliseconds;
inline constexpr Duration kForever{0};
inline constexpr Duration kKeepTtl{SLABCACHE_KEEP_TTL};  // For CompareAndSwap.

// A Duration from any other. It saturates, and it rounds away from 0, which as
// a TTL would mean "never".
class Period : public Duration {
 public:
  // NOLINTBEGIN(google-explicit-constructor)
  constexpr Period(Duration exact = {}) : Duration(exact) {}
  template <typename Count, typename Unit>
  constexpr Period(std::chrono::duration<Count, Unit> other)
      : Duration(
            Round(std::chrono::duration<double, std::milli>(other).count())) {}
  // NOLINTEND(google-explicit-constructor)

 private:
  static constexpr int64_t Round(double milliseconds) {
    if (!(milliseconds >= 0)) return -1;
    if (milliseconds >= 0x1p63) return INT64_MAX;
    const auto whole = static_cast<int64_t>(milliseconds);
    return static_cast<double>(whole) < milliseconds ? whole + 1 : whole;
  }
};

struct Attributes {
  Period ttl = kForever;
  uint32_t flags = 0;
  // Only for loading: how long past its TTL the value may still be served.
  Period stale = {};
  std::vector<std::string> tags = {};
};

struct Item {
  std::string value;
  Duration ttl = kForever;  // The time left, or negative for a stale value.
  uint32_t flags = 0;
  uint64_t cas = 0;

  // The struct that was stored.
  template <typename T>
  Result<T> As() const {
    static_assert(std::is_trivially_copyable_v<T> && !std::is_pointer_v<T>);
    if (value.size() != sizeof(T)) {
      return Status(SLABCACHE_INVALID_ARGUMENT,
                    "the value has " + std::to_string(value.size()) +
                        " bytes, but the type has " +
                        std::to_string(sizeof(T)));
    }
    T object;
    std::memcpy(&object, value.data(), sizeof object);
    return object;
  }
};

// Some bytes of a value.
struct Range {
  Item item;  // Its value is only those bytes.
  uint64_t whole_size = 0;
};

// One read of GetManyInto(). The key and the buffer must outlive it.
class Lookup : public slabcache_lookup {
 public:
  Lookup() = default;
  Lookup(std::string_view name, Span<char> room) {
    key = name.data();
    key_size = name.size();
    buffer = room.data();
    capacity = room.size();
    status = SLABCACHE_NOT_FOUND;
  }

  // The part of the buffer that the value fills.
  Result<std::string_view> value() const {
    if (status != SLABCACHE_OK) return Status(status);
    return std::string_view(static_cast<char*>(buffer), item.size);
  }
};

// So an array of them can be passed to C.
static_assert(sizeof(Lookup) == sizeof(slabcache_lookup));

// One write of SetMany(). The key and the value must outlive it.
class Assignment : public slabcache_assignment {
 public:
  Assignment() = default;
  Assignment(std::string_view name, Bytes bytes, Period ttl = kForever,
             uint32_t item_flags = 0)
      : slabcache_assignment{name.data(), name.size(), bytes.data,  bytes.size,
                             ttl.count(), item_flags,  SLABCACHE_OK} {}
};

// A counter's state before its first step.
struct CounterStart {
  uint64_t initial = 0;
  Period ttl = kForever;
  uint32_t flags = 0;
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
  // With a lease. If the load fails, it is good while AbandonLoad() succeeds.
  std::optional<Item> stale = {};
};

}  // namespace slabcache

#endif  // SLABCACHE_ITEM_H_
