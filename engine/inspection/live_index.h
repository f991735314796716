// Reads the index of a cache in use as a get does, by the buckets' versions,
// but counts nothing and never falls back on a lock.
#ifndef SLABCACHE_ENGINE_INSPECTION_LIVE_INDEX_H_
#define SLABCACHE_ENGINE_INSPECTION_LIVE_INDEX_H_

#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "engine/index/index.h"
#include "engine/inspection/read_only_cache.h"

namespace slabcache::inspection {

// Whether there is an index that its users keep whole. Otherwise only the pages
// say what the cache holds.
bool HasLiveIndex(const ReadOnlyCache& cache);

// Whether to wait for a writer that holds the bucket. One that holds it for a
// second is taken to be stuck.
enum class WaitForWriter { kNo, kYes };

struct BucketReading {
  internal::IndexState state;
  // A writer held the bucket throughout, so one key may be missing or old.
  bool was_held;
};

// Calls `read` on the hash's home bucket, afresh each time, until one call has
// raced with no writer. Fails if the index is damaged, or long in recovery.
absl::StatusOr<BucketReading> ReadBucket(
    const Core& core, uint64_t hash, WaitForWriter wait,
    absl::FunctionRef<void(const internal::Bucket&)> read);

// Within such a call: the key's chunk, or kNoChunk.
Chunk FindInBucket(const Core& core, const internal::Bucket& home,
                   uint64_t hash, std::string_view key);

}  // namespace slabcache::inspection

#endif  // SLABCACHE_ENGINE_INSPECTION_LIVE_INDEX_H_
