// The options as text: the name, help and value syntax of each. The library's
// parser and the command's are both built from this table.
#ifndef SLABCACHE_ENGINE_OPTIONS_TABLE_H_
#define SLABCACHE_ENGINE_OPTIONS_TABLE_H_

#include <cstdint>
#include <span>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "slabcache/options.h"

namespace slabcache::internal {

struct OptionDefinition {
  const char* name;
  const char* value_name;  // Null for a flag, which takes no value.
  const char* help;
  // Checks the spelling only: whether the values suit each other is decided
  // when a cache is opened. The caller adds the option's name to an error.
  absl::Status (*set)(std::string_view value, Options& options);

  bool is_flag() const { return value_name == nullptr; }
};

// Parsers call set() in this order, whatever the order of the text.
std::span<const OptionDefinition> OptionTable();

// Null if no option has that name, which includes the dashes.
const OptionDefinition* FindOption(std::string_view name);

// Reads "64", "512k" or "1.5GiB". A bare number counts in `default_unit` bytes.
absl::StatusOr<uint64_t> ParseSize(std::string_view text,
                                   uint64_t default_unit);

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_OPTIONS_TABLE_H_
