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

// More different words than this in one place are values, such as countries or
// users. Only the place where the keys first part may have many more.
constexpr size_t kFewNames = 12;
constexpr size_t kMostFirstNames = 100;
// So many times the weight of its neighbours makes any word a name.
constexpr uint64_t kOutstanding = 8;
// As in "v2" and "i18n".
constexpr size_t kMostDigitsInWord = 2;
constexpr size_t kLongestWord = 64;

constexpr auto kIsSeparator = [] {
  std::array<bool, 256> table = {};
  for (const char byte : std::string_view(":/._-|#,;=?&@~!$+ \t\\()[]{}<>")) {
    table[static_cast<unsigned char>(byte)] = true;
  }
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
    return digits <= kMostDigitsInWord && (letters > 0 || word.empty()) &&
           word.size() <= kLongestWord;
  }

  // The "user" of "user4711", but not the "a" or "fe" with which a hash begins.
  std::string_view Stem() const {
    const bool is_hash =
        word.size() >= 8 && std::ranges::all_of(word, absl::ascii_isxdigit);
    const bool has_stem = digits > 0 && letters <= kLongestWord && !is_hash &&
                          (letters >= 3 || letters + digits == word.size());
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
  explicit Tally(const Family& family) : family_(family) {
    for (const Example& rest : family.rests) weight_ += rest.weight;
  }

  void Add(Name name, const Example& rest) {
    Count& count = counts_[{name.text, name.ends_key}];
    count.keys += 1;
    count.weight += rest.weight;
  }

  std::vector<Name> Choose() const {
    const Crowd crowds[] = {DescribeCrowd(false), DescribeCrowd(true)};
    std::vector<Name> names;
    for (const auto& [candidate, count] : counts_) {
      const Name name = {candidate.first, candidate.second};
      if (count.keys == 1
              ? IsLoneName(name, count)
              : IsSharedName(name, count, crowds[IsHexadecimal(name.text)])) {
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
  struct Crowd {
    bool is_sparse;  // Most keys have none, so a few may share one by chance.
    bool is_values;
    uint64_t median_weight;
  };

  size_t keys() const { return family_.rests.size(); }
  bool IsAtLeast(double share, uint64_t weight) const {
    return static_cast<double>(weight) >=
           share * static_cast<double>(family_.weight_of_all);
  }
  // Whether the keys have hardly parted yet.
  bool IsFirstPlace() const { return IsAtLeast(0.9, weight_); }

  // Parts of hashes are a crowd of their own, so that they hide no names.
  Crowd DescribeCrowd(bool of_hexadecimals) const {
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
    const bool may_be_many = !of_hexadecimals && IsFirstPlace() && !is_sparse &&
                             size <= kMostFirstNames && shared >= 8 * size;
    return {is_sparse, size > kFewNames && !may_be_many,
            weights.empty() ? 0 : weights[size / 2]};
  }

  bool IsSharedName(Name name, const Count& count, const Crowd& crowd) const {
    // Random bytes and base64 often begin with a separator.
    if (crowd.is_sparse && Token(name.text).word.empty() &&
        name.text.size() == 1 && 20 * count.keys < keys()) {
      return false;
    }
    if (crowd.is_values) {
      return count.weight >= kOutstanding * crowd.median_weight &&
             IsAtLeast(0.005, count.weight);
    }
    if (crowd.is_sparse && count.keys < 4) return IsLoneName(name, count);
    return IsAtLeast(0.002, count.weight) ||
           (IsFirstPlace() && !crowd.is_sparse);
  }

  // For a candidate that too few keys share to prove it a name.
  bool IsLoneName(Name name, const Count& count) const {
    if (family_.is_root && !name.ends_key && counts_.size() <= 2 * kFewNames &&
        !absl::ascii_isalnum(name.text.back())) {
      return true;
    }
    const size_t others = keys() - std::min(keys(), count.keys);
    return (family_.is_root || !name.ends_key) && others > 0 &&
           IsAtLeast(0.05, count.weight) &&
           count.weight >= kOutstanding * ((weight_ - count.weight) / others);
  }

  const Family& family_;
  uint64_t weight_ = 0;
  absl::flat_hash_map<std::pair<std::string_view, bool>, Count> counts_;
};

// Names that run into a number with no separator. A few numbered words, such as
// "db1:" and "db2:", are names in their own right.
std::vector<Name> FindStems(const Family& family,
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
  Tally tally(family);
  for (size_t i = 0; i < tokens.size() && !stems.empty(); ++i) {
    const std::string_view stem = tokens[i].Stem();
    // The shortest wins, since "sessionfe80" is "session" and a hash.
    for (size_t size = std::min<size_t>(3, stem.size()); size <= stem.size();
         ++size) {
      const auto found = stems.find(stem.substr(0, size));
      if (found == stems.end() || !found->second.is_numbered) continue;
      tally.Add({found->first}, family.rests[i]);
      break;
    }
  }
  return tally.Choose();
}

}  // namespace

std::vector<Name> FindLeadingNames(const Family& family) {
  std::vector<Token> tokens;
  tokens.reserve(family.rests.size());
  for (const Example& rest : family.rests) tokens.emplace_back(rest.text);
  // Even a number is a name if it never changes, as a version does.
  if (tokens.size() >= 8 && !tokens.front().name.ends_key &&
      std::ranges::adjacent_find(tokens, std::not_equal_to(), &Token::name) ==
          tokens.end()) {
    return {tokens.front().name};
  }

  std::vector<Name> names = FindStems(family, tokens);
  Tally tally(family);
  for (size_t i = 0; i < tokens.size(); ++i) {
    const Token& token = tokens[i];
    if (token.name.text.empty() || !token.IsWord()) continue;
    if (token.digits > 0 && std::ranges::count(names, Name{token.Stem()}) > 0) {
      continue;
    }
    tally.Add(token.name, family.rests[i]);
  }
  for (const Name& name : tally.Choose()) names.push_back(name);
  return names;
}

std::vector<Name> FindLaterNames(const Family& family) {
  Tally tally(family);
  for (const Example& rest : family.rests) {
    // The identifier takes at least one byte.
    size_t separator =
        rest.text.empty() ? 0 : 1 + Token(rest.text.substr(1)).word.size();
    while (separator < rest.text.size()) {
      const Token token(rest.text.substr(separator + 1));
      if (token.IsWord() && token.letters > 0 &&
          (token.word.size() > 1 || token.name.ends_key)) {
        tally.Add({rest.text.substr(separator, 1 + token.name.text.size()),
                   token.name.ends_key},
                  rest);
      }
      separator += 1 + token.word.size();
    }
  }
  return tally.Choose();
}

}  // namespace slabcache::tools::keys
