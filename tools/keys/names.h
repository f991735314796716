// Tells the parts of keys that name a group, such as "user:", from those that
// identify one member of it, such as "4711" or "alice".
#ifndef SLABCACHE_TOOLS_KEYS_NAMES_H_
#define SLABCACHE_TOOLS_KEYS_NAMES_H_

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace slabcache::tools::keys {

// A key, or the end of one, and how much it stands for: bytes, say, or reads.
struct Example {
  std::string_view text;
  uint64_t weight;
};

// A view of an example's text, with any separators around the word.
struct Name {
  std::string_view text;
  bool ends_key = false;

  bool operator==(const Name&) const = default;
};

// What is left of some distinct keys, after a start that they share.
struct Subtree {
  std::span<const Example> suffixes;
  uint64_t weight_of_all;  // Of every key, in this subtree or not.
  bool is_root;            // The start is empty.
};

// The names with which the suffixes begin.
std::vector<Name> FindLeadingNames(const Subtree& subtree);

// For suffixes that begin with an identifier, the names that come later.
std::vector<Name> FindLaterNames(const Subtree& subtree);

}  // namespace slabcache::tools::keys

#endif  // SLABCACHE_TOOLS_KEYS_NAMES_H_
