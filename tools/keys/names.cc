// The method is to split each key at its next separator, and to count the keys
// that share each segment. A segment that many share is a name, which stays
// literal in the pattern. The others are variables, which become "*". So in
//
//   user:17:cart   user:18:cart   user:alice:cart   page:/about
//
// "user:" and "page:" lead. After "user:", no segment is shared, but the later
// ":cart" is, which gives "user:*:cart".
#include "tools/keys/names.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <functional>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"

namespace slabcache::tools::keys {
namespace {

// More different segments than this in one position are a variable, such as a
// country. Only the first position at which keys differ may have many more,
// and each of those must then have several keys.
constexpr size_t kFewNames = 12;
constexpr size_t kMostNamesAtFirstBranch = 100;
constexpr size_t kSeveralKeys = 8;
// Among mostly unique segments, fewer keys than this may share one by chance.
constexpr size_t kBeyondChance = 4;
// So many times the weight of its siblings makes any word a name.
constexpr uint64_t kOutlierFactor = 8;

// Shares of the weight of all keys. The first is the least that a name needs,
// so a sample should have a dozen examples for that much.
constexpr double kNameShare = 0.002;
constexpr double kOutlierShare = 0.005;  // Among the values of a variable.
constexpr double kRareNameShare = 0.05;  // With too few keys to judge by.
constexpr double kFirstBranchShare = 0.9;
// Of a subtree's keys, for a bare separator among mostly unique segments.
constexpr double kBareSeparatorShare = 0.05;

constexpr size_t kMostDigitsInWord = 2;  // As in "v2" and "i18n".
constexpr size_t kShortestHash = 8;
constexpr size_t kShortestStem = 3;  // Unless only digits follow it.

constexpr auto kIsSeparator = [] {
  std::array<bool, 256> table = {};
  for (const char byte : std::string_view(":/._-|#,;=?&@~!$+ \t\\()[]{}<>")) {
    table[static_cast<unsigned char>(byte)] = true;
  }
  // Binary keys are often tagged with small numbers.
  std::fill_n(table.begin(), ' ', true);
  return table;
}();

// The text up to the first separator.
struct Token {
  explicit Token(std::string_view text) {
    size_t size = 0;
    for (; size < text.size() &&
           !kIsSeparator[static_cast<unsigned char>(text[size])];
         ++size) {
      digits += absl::ascii_isdigit(text[size]);
      letters += digits == 0;
    }
    word = text.substr(0, size);
    name = {text.substr(0, size + 1), size == text.size()};
  }

  bool IsWord() const {
    return digits <= kMostDigitsInWord && (letters > 0 || word.empty());
  }

  // The "user" of "user4711", but not the "a" or "fe" with which a hash begins.
  std::string_view Stem() const {
    const bool is_hash = word.size() >= kShortestHash &&
                         std::ranges::all_of(word, absl::ascii_isxdigit);
    const bool has_stem =
        digits > 0 && !is_hash &&
        (letters >= kShortestStem || letters + digits == word.size());
    return word.substr(0, has_stem ? letters : 0);
  }

  std::string_view word;
  Name name;  // With its separator.
  size_t digits = 0;
  size_t letters = 0;  // All that comes before the first digit.
};

// Such as the "fe/" of a folder of hashes, but also "db:" and "feed:".
bool IsHexadecimal(std::string_view name) {
  return std::ranges::all_of(name, [](char byte) {
    return absl::ascii_isxdigit(byte) ||
           kIsSeparator[static_cast<unsigned char>(byte)];
  });
}

// Counts the keys that have each candidate, and then chooses among them.
class Tally {
 public:
  explicit Tally(const Subtree& subtree) : subtree_(subtree) {
    for (const Example& suffix : subtree.suffixes) weight_ += suffix.weight;
  }

  void Add(Name name, const Example& suffix) {
    Count& count = counts_[{name.text, name.ends_key}];
    count.keys += 1;
    count.weight += suffix.weight;
  }

  std::vector<Name> Choose() const {
    const Siblings siblings[] = {DescribeSiblings(false),
                                 DescribeSiblings(true)};
    std::vector<Name> names;
    for (const auto& [candidate, count] : counts_) {
      const Name name = {candidate.first, candidate.second};
      if (count.keys == 1
              ? IsRareName(name, count)
              : IsSharedName(name, count, siblings[IsHexadecimal(name.text)])) {
        names.push_back(name);
      }
    }
    return names;
  }

 private:
  struct Count {
    size_t keys = 0;
    uint64_t weight = 0;
  };

  // The candidates that several keys share.
  struct Siblings {
    bool is_sparse;  // Most keys have none, so a few may share one by chance.
    bool is_variable;
    uint64_t median_weight;
  };

  size_t keys() const { return subtree_.suffixes.size(); }
  bool IsAtLeast(double share, uint64_t weight) const {
    return static_cast<double>(weight) >=
           share * static_cast<double>(subtree_.weight_of_all);
  }
  // Whether nearly all keys share the prefix that leads here.
  bool IsFirstBranch() const { return IsAtLeast(kFirstBranchShare, weight_); }

  // Hexadecimal segments are judged apart, so that hashes hide no names.
  Siblings DescribeSiblings(bool of_hexadecimals) const {
    std::vector<uint64_t> weights;
    size_t shared = 0;
    for (const auto& [candidate, count] : counts_) {
      if (count.keys == 1) continue;
      shared += count.keys;
      if (IsHexadecimal(candidate.first) == of_hexadecimals)
        weights.push_back(count.weight);
    }
    std::ranges::sort(weights);
    const size_t size = weights.size();
    const bool is_sparse = 2 * shared < keys();
    const bool may_be_many = !of_hexadecimals && IsFirstBranch() &&
                             !is_sparse && size <= kMostNamesAtFirstBranch &&
                             shared >= kSeveralKeys * size;
    return {is_sparse, size > kFewNames && !may_be_many,
            weights.empty() ? 0 : weights[size / 2]};
  }

  bool IsSharedName(Name name, const Count& count,
                    const Siblings& siblings) const {
    // Random bytes and base64 often begin with a separator.
    if (siblings.is_sparse && Token(name.text).word.empty() &&
        name.text.size() == 1 && count.keys < kBareSeparatorShare * keys()) {
      return false;
    }
    if (siblings.is_variable) {
      return count.weight >= kOutlierFactor * siblings.median_weight &&
             IsAtLeast(kOutlierShare, count.weight);
    }
    if (siblings.is_sparse && count.keys < kBeyondChance)
      return IsRareName(name, count);
    return IsAtLeast(kNameShare, count.weight) ||
           (IsFirstBranch() && !siblings.is_sparse);
  }

  // For a candidate that too few keys share to prove it a name.
  bool IsRareName(Name name, const Count& count) const {
    if (subtree_.is_root && !name.ends_key && counts_.size() <= 2 * kFewNames &&
        !absl::ascii_isalnum(name.text.back())) {
      return true;
    }
    const size_t others = keys() - std::min(keys(), count.keys);
    return (subtree_.is_root || !name.ends_key) && others > 0 &&
           IsAtLeast(kRareNameShare, count.weight) &&
           count.weight >= kOutlierFactor * ((weight_ - count.weight) / others);
  }

  const Subtree& subtree_;
  uint64_t weight_ = 0;
  absl::flat_hash_map<std::pair<std::string_view, bool>, Count> counts_;
};

// Names that run into a number with no separator. A few numbered words, such as
// "db1:" and "db2:", are names in their own right.
std::vector<Name> FindStems(const Subtree& subtree,
                            std::span<const Token> tokens) {
  struct Uses {
    absl::flat_hash_set<std::string_view> words;
    bool is_numbered = false;
  };
  absl::flat_hash_map<std::string_view, Uses> stems;
  for (const Token& token : tokens) {
    const std::string_view stem = token.Stem();
    if (stem.empty()) continue;
    Uses& uses = stems[stem];
    if (uses.is_numbered) continue;
    uses.words.insert(token.word);
    uses.is_numbered =
        token.name.ends_key || !token.IsWord() || uses.words.size() > kFewNames;
  }
  Tally tally(subtree);
  for (size_t i = 0; i < tokens.size() && !stems.empty(); ++i) {
    const std::string_view stem = tokens[i].Stem();
    // The shortest wins, since "sessionfe80" is "session" and a hash.
    for (size_t size = std::min(kShortestStem, stem.size());
         size <= stem.size(); ++size) {
      const auto found = stems.find(stem.substr(0, size));
      if (found == stems.end() || !found->second.is_numbered) continue;
      tally.Add({found->first}, subtree.suffixes[i]);
      break;
    }
  }
  return tally.Choose();
}

}  // namespace

std::vector<Name> FindLeadingNames(const Subtree& subtree) {
  std::vector<Token> tokens;
  tokens.reserve(subtree.suffixes.size());
  for (const Example& suffix : subtree.suffixes)
    tokens.emplace_back(suffix.text);
  // Even a number is a name if it never changes, as a version does.
  if (tokens.size() >= kSeveralKeys && !tokens.front().name.ends_key &&
      std::ranges::adjacent_find(tokens, std::not_equal_to(), &Token::name) ==
          tokens.end()) {
    return {tokens.front().name};
  }

  std::vector<Name> names = FindStems(subtree, tokens);
  Tally tally(subtree);
  for (size_t i = 0; i < tokens.size(); ++i) {
    const Token& token = tokens[i];
    if (token.name.text.empty() || !token.IsWord()) continue;
    if (token.digits > 0 && std::ranges::count(names, Name{token.Stem()}) > 0) {
      continue;
    }
    tally.Add(token.name, subtree.suffixes[i]);
  }
  for (const Name& name : tally.Choose()) names.push_back(name);
  return names;
}

std::vector<Name> FindLaterNames(const Subtree& subtree) {
  Tally tally(subtree);
  for (const Example& suffix : subtree.suffixes) {
    // The identifier takes at least one byte.
    size_t separator =
        suffix.text.empty() ? 0 : 1 + Token(suffix.text.substr(1)).word.size();
    while (separator < suffix.text.size()) {
      const Token token(suffix.text.substr(separator + 1));
      if (token.IsWord() && token.letters > 0 &&
          (token.word.size() > 1 || token.name.ends_key)) {
        tally.Add({suffix.text.substr(separator, 1 + token.name.text.size()),
                   token.name.ends_key},
                  suffix);
      }
      separator += 1 + token.word.size();
    }
  }
  return tally.Choose();
}

}  // namespace slabcache::tools::keys
