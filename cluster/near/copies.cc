#include "cluster/near/copies.h"

#include <xxhash.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>

#include "cluster/near/protocol.h"
#include "slabcache/cache.h"
#include "slabcache/status.h"

namespace slabcache::internal {
namespace {

// Follows the value in a copy. The local TTL frees a copy's memory, but it
// starts after the fetch and may run a few ticks late, so it is not the bound.
struct Stamp {
  uint64_t cas;
  int64_t fetch_started_ms;
};

// A server does not say how long an item has left. When our own write gave it a
// TTL below the bound, an empty local item under this key expires with it.
// The space keeps it apart from real keys; a collision costs an early refetch.
std::string DeadlineKey(std::string_view key) {
  return ' ' + std::to_string(XXH3_64bits(key.data(), key.size()));
}

}  // namespace

Result<Item> Copies::Get(std::string_view key, Fetch fetch) {
  Read read = Begin(key);
  if (read.copy) return *std::move(read.copy);
  Result<Item> item = fetch();
  Finish(key, read, item ? &*item : nullptr);
  return item;
}

Copies::Read Copies::Begin(std::string_view key) {
  // No waiting on another caller's lease: fetching is as quick, and is bounded.
  Result<Load> load = local_.BeginLoad(key, staleness_);
  if (load && load->item) {
    const uint64_t local_token = load->item->cas;
    if (Unstamp(*load->item)) return {.copy = std::move(load->item)};
    local_.Delete(key, local_token);
    load = local_.BeginLoad(key, staleness_);
  }
  if (!load || load->item) return {};
  return {
      .lease = load->lease, .lifetime = Lifetime(key), .started = clock_.Now()};
}

void Copies::Finish(std::string_view key, const Read& read, Item* fetched) {
  if (!read.lease) return;
  if (fetched == nullptr) {
    local_.AbandonLoad(key, *read.lease);
    return;
  }
  const Stamp stamp = {fetched->cas, read.started.count()};
  std::string& value = fetched->value;
  const size_t size = value.size();
  value.append(reinterpret_cast<const char*>(&stamp), sizeof stamp);
  // Refused if a write came between, or if it is too large to keep.
  local_.FinishLoad(key, value, *read.lease, {read.lifetime, fetched->flags});
  value.resize(size);
}

void Copies::Invalidate(std::string_view key, Duration ttl) {
  if (ttl > kForever && ttl < staleness_ - kServerLateness) {
    local_.Set(DeadlineKey(key), "", {.ttl = ttl + kServerLateness});
  }
  local_.Delete(key);
}

bool Copies::Unstamp(Item& copy) const {
  Stamp stamp;
  if (copy.value.size() < sizeof stamp) return false;
  const size_t size = copy.value.size() - sizeof stamp;
  std::memcpy(&stamp, copy.value.data() + size, sizeof stamp);
  copy.value.resize(size);
  copy.cas = stamp.cas;
  copy.ttl = kForever;
  // Unsigned, so that a stamp from the future, left by a user with another
  // clock, counts as very old.
  const uint64_t age = static_cast<uint64_t>(clock_.Now().count()) -
                       static_cast<uint64_t>(stamp.fetch_started_ms);
  return std::cmp_less(age, staleness_.count());
}

Duration Copies::Lifetime(std::string_view key) const {
  const Result<Item> deadline = local_.Get(DeadlineKey(key));
  return deadline ? std::clamp(deadline->ttl, Duration(1), staleness_)
                  : staleness_;
}

}  // namespace slabcache::internal
