// Values that prove their own integrity, so that a reader needs no record of
// what was written to notice one that is torn, cut short or another key's.
#ifndef SLABCACHE_TESTS_SUPPORT_VALUES_H_
#define SLABCACHE_TESTS_SUPPORT_VALUES_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace slabcache::testing {

// A shorter value has no room for both its version and the proof.
inline constexpr size_t kMinCheckedSize = 16;

// `size` bytes: the version, then bytes that depend on all three arguments.
std::string MakeValue(std::string_view key, uint64_t version, size_t size);

// The version that MakeValue() was given for this key, or nothing if it made no
// such value of at least kMinCheckedSize bytes.
std::optional<uint64_t> VersionOf(std::string_view key, std::string_view value);

}  // namespace slabcache::testing

#endif  // SLABCACHE_TESTS_SUPPORT_VALUES_H_
