#include "tools/keys/key_groups.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_replace.h"
#include "tools/common/escape.h"

namespace slabcache::tools::keys {
namespace {

constexpr int kDeepest = 16;

unsigned char FirstByte(std::string_view text) { return text.front(); }

// Names are short, so a call to memcmp() would cost more than it saved.
bool StartsWith(std::string_view text, std::string_view start) {
  return text.size() >= start.size() &&
         std::mismatch(start.begin(), start.end(), text.begin()).first ==
             start.end();
}

}  // namespace

KeyGroups::Edges::Edges(std::vector<Edge> edges) : edges_(std::move(edges)) {
  std::ranges::sort(edges_, {}, [](const Edge& edge) {
    return std::tuple(FirstByte(edge.text), ~edge.text.size(), !edge.ends_key,
                      std::string_view(edge.text));
  });
  for (size_t place = edges_.size(); place > 0; --place) {
    starts_[FirstByte(edges_[place - 1].text)] = place;
  }
}

inline const KeyGroups::Edge* KeyGroups::Edges::Take(
    std::string_view& suffix) const {
  if (suffix.empty() || starts_[FirstByte(suffix)] == 0) return nullptr;
  for (auto edge = edges_.begin() + starts_[FirstByte(suffix)] - 1;
       edge != edges_.end() && edge->text.front() == suffix.front(); ++edge) {
    if ((!edge->ends_key || edge->text.size() == suffix.size()) &&
        StartsWith(suffix, edge->text)) {
      suffix.remove_prefix(edge->text.size());
      return &*edge;
    }
  }
  return nullptr;
}

inline const KeyGroups::Edge* KeyGroups::Edges::TakeLater(
    std::string_view& suffix) const {
  if (empty()) return nullptr;
  for (std::string_view tail = suffix; tail.size() > 1;) {
    tail.remove_prefix(1);
    if (const Edge* edge = Take(tail)) {
      suffix = tail;
      return edge;
    }
  }
  return nullptr;
}

KeyGroups::KeyGroups(std::span<const Example> examples) {
  std::vector<Example> distinct;
  absl::flat_hash_map<std::string_view, size_t> places(examples.size());
  uint64_t weight = 0;
  for (const Example& example : examples) {
    const auto [place, is_new] =
        places.try_emplace(example.text, distinct.size());
    if (is_new) distinct.push_back({example.text, 0});
    distinct[place->second].weight += example.weight;
    weight += example.weight;
  }
  Learn("", {distinct, weight, /*is_root=*/true}, 0);
}

size_t KeyGroups::GroupOf(std::string_view key) const {
  size_t group = 0;
  while (true) {
    const Node& node = nodes_[group];
    const Edge* edge = node.leading.Take(key);
    if (edge == nullptr) edge = node.later.TakeLater(key);
    if (edge == nullptr) return group;
    group = edge->node;
  }
}

size_t KeyGroups::Learn(const std::string& start, const Subtree& subtree,
                        int depth) {
  const size_t node = nodes_.size();
  nodes_.push_back({start + "*"});
  if (depth == kDeepest) return node;
  std::vector<Example> identified;
  std::vector<Example> others;
  Edges leading = Branch(start, subtree, depth, /*is_later=*/false, identified);
  Edges later =
      Branch(start + "*", {identified, subtree.weight_of_all, false}, depth,
             /*is_later=*/true, others);
  nodes_[node].leading = std::move(leading);
  nodes_[node].later = std::move(later);
  return node;
}

KeyGroups::Edges KeyGroups::Branch(const std::string& start,
                                   const Subtree& subtree, int depth,
                                   bool is_later,
                                   std::vector<Example>& others) {
  std::vector<Edge> edges;
  for (const Name& name :
       is_later ? FindLaterNames(subtree) : FindLeadingNames(subtree)) {
    edges.push_back({std::string(name.text), name.ends_key});
  }
  Edges candidates(std::move(edges));
  std::vector<Edge>& all = candidates.all();
  std::vector<std::vector<Example>> members(all.size());
  for (Example suffix : subtree.suffixes) {
    const Edge* edge = is_later ? candidates.TakeLater(suffix.text)
                                : candidates.Take(suffix.text);
    (edge != nullptr ? members[edge - all.data()] : others).push_back(suffix);
  }

  std::vector<Edge> taken;
  for (size_t i = 0; i < all.size(); ++i) {
    if (members[i].empty()) continue;
    Edge& edge = taken.emplace_back(all[i]);
    const std::string pattern =
        start +
        absl::StrReplaceAll(EscapeForTerminal(edge.text), {{"*", "\\x2a"}});
    if (edge.ends_key) {
      edge.node = nodes_.size();
      nodes_.push_back({pattern});
    } else {
      edge.node =
          Learn(pattern, {members[i], subtree.weight_of_all, false}, depth + 1);
    }
  }
  return Edges(std::move(taken));
}

}  // namespace slabcache::tools::keys
