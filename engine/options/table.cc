#include "engine/options/table.h"

#include <optional>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "engine/status_macros.h"

namespace slabcache::internal {
namespace {

// Far above any limit, and small enough for a double to hold exactly.
constexpr double kLargestSize = 0x1p52;

absl::Status IsNot(std::string_view text, std::string_view expected) {
  return absl::InvalidArgumentError(
      absl::StrCat("'", text, "' is not ", expected));
}

template <std::optional<uint64_t> Options::* kField, uint64_t kDefaultUnit = 1>
absl::Status SetSize(std::string_view value, Options& options) {
  SLABCACHE_ASSIGN_OR_RETURN(options.*kField, ParseSize(value, kDefaultUnit));
  return absl::OkStatus();
}

absl::Status SetGrowthFactor(std::string_view value, Options& options) {
  double factor = 0;
  if (!absl::SimpleAtod(value, &factor)) return IsNot(value, "a number");
  options.growth_factor = factor;
  return absl::OkStatus();
}

absl::Status SetEviction(std::string_view value, Options& options) {
  for (Eviction eviction :
       {Eviction::kSegmented, Eviction::kLru, Eviction::kNone}) {
    if (!absl::EqualsIgnoreCase(value, EvictionName(eviction))) continue;
    options.eviction = eviction;
    return absl::OkStatus();
  }
  return IsNot(value, "segmented, lru or none");
}

// Follows --eviction in the table, and so sees what that has set.
absl::Status SetNoEviction(std::string_view, Options& options) {
  if (options.eviction.value_or(Eviction::kNone) != Eviction::kNone) {
    return absl::InvalidArgumentError("contradicts --eviction");
  }
  options.eviction = Eviction::kNone;
  return absl::OkStatus();
}

absl::Status AllowOtherUsers(std::string_view, Options& options) {
  options.allow_other_users = true;
  return absl::OkStatus();
}

constexpr OptionDefinition kOptions[] = {
    {"-m", "SIZE",
     "Limit on all the cache's memory: MiB, or with a k/m/g suffix",
     SetSize<&Options::memory_limit, kMiB>},
    {"-f", "FACTOR", "Growth factor between chunk sizes", SetGrowthFactor},
    {"-n", "SIZE", "Smallest chunk, header included",
     SetSize<&Options::min_chunk_size>},
    {"--page-size", "SIZE", "Size of a slab page",
     SetSize<&Options::page_size>},
    {"-I", "SIZE", "Largest value", SetSize<&Options::max_value_size>},
    {"--eviction", "POLICY", "segmented (the default), lru or none",
     SetEviction},
    {"-M", nullptr, "Never evict a live item; same as --eviction=none",
     SetNoEviction},
    {"--allow-other-users", nullptr,
     "Accept a cache file that another user owns or can write",
     AllowOtherUsers},
};

}  // namespace

std::span<const OptionDefinition> OptionTable() { return kOptions; }

const OptionDefinition* FindOption(std::string_view name) {
  for (const OptionDefinition& option : kOptions) {
    if (name == option.name) return &option;
  }
  return nullptr;
}

absl::StatusOr<uint64_t> ParseSize(std::string_view text,
                                   uint64_t default_unit) {
  const std::string lower = absl::AsciiStrToLower(text);
  std::string_view number = lower;
  uint64_t unit = default_unit;
  for (const auto& [letter, bytes] :
       {std::pair{"k", kKiB}, {"m", kMiB}, {"g", kGiB}, {"b", 1}}) {
    if (absl::ConsumeSuffix(&number, absl::StrCat(letter, "ib")) ||
        absl::ConsumeSuffix(&number, absl::StrCat(letter, "b")) ||
        absl::ConsumeSuffix(&number, letter)) {
      unit = bytes;
      break;
    }
  }
  double count = 0;
  const bool parsed = absl::SimpleAtod(number, &count);
  const double size = count * static_cast<double>(unit);
  if (!parsed || !(size >= 0 && size <= kLargestSize)) {
    return IsNot(text, "a size, such as 64, 512k, 100m or 2g");
  }
  return static_cast<uint64_t>(size);
}

}  // namespace slabcache::internal
