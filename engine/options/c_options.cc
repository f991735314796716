#include "engine/options/c_options.h"

#include <optional>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"

namespace slabcache::internal {
namespace {

template <typename Number>
std::optional<Number> UnlessZero(Number number) {
  return number != 0 ? std::optional(number) : std::nullopt;
}

}  // namespace

absl::StatusOr<Options> FromCOptions(const slabcache_options& given) {
  if (given.eviction > SLABCACHE_EVICTION_NONE) {
    return absl::InvalidArgumentError(
        absl::StrCat("--eviction is number ", given.eviction,
                     ", but must be segmented, lru or none"));
  }
  Options options = {.memory_limit = UnlessZero(given.memory_limit),
                     .growth_factor = UnlessZero(given.growth_factor),
                     .min_chunk_size = UnlessZero(given.min_chunk_size),
                     .page_size = UnlessZero(given.page_size),
                     .max_value_size = UnlessZero(given.max_value_size),
                     .allow_other_users = given.allow_other_users != 0};
  if (given.eviction != 0) options.eviction = FromCEviction(given.eviction);
  return options;
}

}  // namespace slabcache::internal
