#include "tests/support/values.h"

#include <cstring>
#include <functional>

namespace slabcache::testing {

std::string MakeValue(std::string_view key, uint64_t version, size_t size) {
  constexpr uint64_t kOdd = 0x9e3779b97f4a7c15;
  constexpr size_t kWord = sizeof version;
  std::string value(size + kWord, '\0');
  std::memcpy(value.data(), &version, kWord);
  uint64_t word = (std::hash<std::string_view>()(key) + version) * kOdd + size;
  for (size_t offset = kWord; offset < size; offset += kWord) {
    word = (word ^ (word >> 32)) * kOdd + 1;
    std::memcpy(value.data() + offset, &word, kWord);
  }
  value.resize(size);
  return value;
}

std::optional<uint64_t> VersionOf(std::string_view key,
                                  std::string_view value) {
  if (value.size() < kMinCheckedSize) return std::nullopt;
  uint64_t version;
  std::memcpy(&version, value.data(), sizeof version);
  if (value != MakeValue(key, version, value.size())) return std::nullopt;
  return version;
}

}  // namespace slabcache::testing
