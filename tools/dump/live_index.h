// Reads the index of a cache in use as a get does, by the buckets' versions,
// but counts nothing and never falls back on a lock.
#ifndef SLABCACHE_TOOLS_DUMP_LIVE_INDEX_H_
#define SLABCACHE_TOOLS_DUMP_LIVE_INDEX_H_

#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "engine/index/index.h"
#include "tools/dump/subject.h"

namespace slabcache::tools::dump {

// Whether there is an index that its users keep whole. Otherwise only the pages
// say what the cache holds.
bool HasLiveIndex(const Subject& subject);

// How long a writer may hold a bucket before it is taken to be stuck.
enum class Patience { kNone, kOneSecond };

struct BucketReading {
  internal::IndexState state;
  // A writer has stopped or died in the bucket, and one key may be amiss.
  bool is_stuck;
};

// Calls `read` on the hash's home bucket, afresh each time, until one call has
// raced with no writer. Fails if the index is damaged, or long in recovery.
absl::StatusOr<BucketReading> ReadBucket(
    const Core& core, uint64_t hash, Patience patience,
    absl::FunctionRef<void(internal::Bucket&)> read);

// Within such a call: the key's chunk, or kNoChunk.
Chunk FindInBucket(const Core& core, internal::Bucket& home, uint64_t hash,
                   std::string_view key);

}  // namespace slabcache::tools::dump

#endif  // SLABCACHE_TOOLS_DUMP_LIVE_INDEX_H_
