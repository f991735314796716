#include "engine/operations/put.h"

#include "absl/strings/str_cat.h"
#include "engine/error.h"

namespace slabcache::internal {

Attempt PutExtended(Entry& entry, Shortage& shortage, const Draft& draft,
                    std::string_view tag_bytes, uint64_t stale_ms,
                    const LoadState& load_state) {
  const ExtendedDraft extended(entry.session().core().items, draft, tag_bytes,
                               stale_ms, load_state);
  return entry.Put(extended.draft(), shortage);
}

slabcache_status ExplainError(const Core& core, slabcache_status status,
                              uint64_t size) {
  if (status == SLABCACHE_NO_MEMORY) {
    return Fail(status, core.policy.evicts()
                            ? "the cache has too few pages for this item and "
                              "its tags; raise -m, or lower --page-size"
                            : "the cache is full, and -M forbids eviction");
  }
  return Fail(status,
              absl::StrCat("a value of ", size, " bytes is larger than the ",
                           core.max_value_size(),
                           " that -I allows; by default, that grows with -m"));
}

}  // namespace slabcache::internal
