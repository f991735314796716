#ifndef SLABCACHE_TOOLS_KEYS_KEY_GROUPS_H_
#define SLABCACHE_TOOLS_KEYS_KEY_GROUPS_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tools/keys/names.h"

namespace slabcache::tools::keys {

// Sorts keys into groups such as "user:*:cart" and "session:*". The groups are
// learned once, from some thousands of examples, so that any number of keys can
// then be counted exactly, quickly and in fixed memory.
//
// The groups form a tree whose root is "*". A key belongs to the deepest one
// that it matches, so "user:*" has the users' keys that no longer pattern has.
class KeyGroups {
 public:
  // The examples may repeat, and need not outlive this.
  explicit KeyGroups(std::span<const Example> examples);

  size_t size() const { return nodes_.size(); }

  // A number below size().
  size_t GroupOf(std::string_view key) const;

  // Escaped as for a terminal. A "*" stands for any text, and a key's own star
  // is written \x2a.
  const std::string& Pattern(size_t group) const {
    return nodes_[group].pattern;
  }

  // Whether longer patterns take some of the keys that this one matches.
  bool IsRemainder(size_t group) const {
    return !nodes_[group].leading.empty() || !nodes_[group].later.empty();
  }

 private:
  struct Edge {
    std::string text;
    bool ends_key;
    size_t node = 0;
  };

  // A set of names, for finding the longest with which a text begins.
  class Edges {
   public:
    Edges() = default;
    explicit Edges(std::vector<Edge> edges);

    std::vector<Edge>& all() { return edges_; }
    bool empty() const { return edges_.empty(); }
    // These move `suffix` past the name that they find, or return null.
    const Edge* Take(std::string_view& suffix) const;
    const Edge* TakeLater(std::string_view& suffix) const;

   private:
    std::vector<Edge> edges_;  // By first byte, and then longest first.
    // For each first byte, 1 more than the place of its first edge, or 0.
    std::array<uint16_t, 256> starts_ = {};
  };

  struct Node {
    std::string pattern;
    Edges leading = {};
    Edges later = {};
  };

  // Adds the node for the keys that start so, and those below it.
  size_t Learn(const std::string& start, const Subtree& subtree, int depth);
  // Gives a node to each name that some of the keys take, and returns their
  // edges. The other keys are added to `others`.
  Edges Branch(const std::string& start, const Subtree& subtree, int depth,
               bool is_later, std::vector<Example>& others);

  std::vector<Node> nodes_;
};

// A pattern without its last star.
inline std::string_view PrefixOf(std::string_view pattern) {
  return pattern.substr(0, pattern.size() - (pattern.ends_with('*') ? 1 : 0));
}

}  // namespace slabcache::tools::keys

#endif  // SLABCACHE_TOOLS_KEYS_KEY_GROUPS_H_
