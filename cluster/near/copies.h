#ifndef SLABCACHE_CLUSTER_NEAR_COPIES_H_
#define SLABCACHE_CLUSTER_NEAR_COPIES_H_

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include "absl/functional/function_ref.h"
#include "slabcache/cache.h"
#include "slabcache/status.h"

namespace slabcache::internal {

// The local copies of a fleet's items. It knows nothing of servers.
//
// A copy is made only under the engine's lease, taken before the fetch is sent,
// and a write deletes the key once the server has answered. So a fetch that
// could have missed the write has either stored its copy, which the delete
// removes, or still holds its lease, which the delete revokes.
class Copies {
 public:
  using Fetch = absl::FunctionRef<Result<Item>()>;

  // What Begin() found. Without a copy, the caller fetches and calls Finish().
  struct Read {
    std::optional<Item> copy;
    std::optional<uint64_t> lease;  // Without one, the fetch leaves no copy.
    Duration lifetime{0}, started{0};
  };

  Copies(Cache local, Duration staleness, Clock& clock)
      : local_(std::move(local)), staleness_(staleness), clock_(clock) {}

  const Cache& local() const { return local_; }

  // The key's copy if it is young enough, or else the result of `fetch`.
  Result<Item> Get(std::string_view key, Fetch fetch);
  // The same in two steps, so that many reads can share one fetch. `fetched` is
  // null if there was no item, and is left as it was.
  Read Begin(std::string_view key);
  void Finish(std::string_view key, const Read& read, Item* fetched);

  // Call after any attempt to write the key, with the TTL if it set one.
  void Invalidate(std::string_view key, Duration ttl);

 private:
  // Takes the stamp off a stored copy. False if the copy is too old.
  bool Unstamp(Item& copy) const;
  Duration Lifetime(std::string_view key) const;

  Cache local_;
  const Duration staleness_;
  Clock& clock_;
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_CLUSTER_NEAR_COPIES_H_
