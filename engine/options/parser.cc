#include "engine/options/parser.h"

#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "engine/options/table.h"
#include "engine/status_macros.h"

namespace slabcache::internal {
namespace {

constexpr size_t kLongestText = 4096;

// What the text gives for each row of the table. A flag that is on has an empty
// value.
using Values = std::vector<std::optional<std::string>>;

absl::Status Refuse(const OptionDefinition& option, std::string_view reason) {
  return absl::InvalidArgumentError(absl::StrCat(option.name, ": ", reason));
}

// Removes the next word from `text`, and returns it without its quotes. A quote
// that is never closed stays in the word, so that the word's error shows it.
std::string TakeWord(std::string_view& text) {
  std::string word;
  while (!text.empty() && !absl::ascii_isspace(text.front())) {
    const char first = text.front();
    text.remove_prefix(1);
    const size_t end =
        absl::StrContains("'\"", first) ? text.find(first) : text.npos;
    if (end == text.npos) {
      word += first;
      continue;
    }
    word += text.substr(0, end);
    text.remove_prefix(end + 1);
  }
  text = absl::StripLeadingAsciiWhitespace(text);
  return word;
}

// Records the option that starts `unread`, a word, taking its value from `text`
// if the word has none. Short options may share a dash, so it reads "-Mm2" as
// "-M" and leaves "-m2" unread. Otherwise it leaves nothing.
absl::Status ReadOption(std::string& unread, std::string_view& text,
                        Values& values) {
  const std::string word = std::exchange(unread, {});
  const bool is_long = word.starts_with("--");
  const std::string name = word.substr(0, is_long ? word.find('=') : 2);
  const OptionDefinition* option = FindOption(name);
  if (option == nullptr) {
    return absl::InvalidArgumentError(
        absl::StrCat("'", word, "' is not an option"));
  }
  std::optional<std::string>& value = values[option - OptionTable().data()];
  std::string_view attached = std::string_view(word).substr(name.size());
  const bool has_equals = absl::ConsumePrefix(&attached, "=");

  if (!option->is_flag()) {
    if (value) return Refuse(*option, "is given more than once");
    if (attached.empty() && text.empty()) {
      return Refuse(*option, absl::StrCat("needs a ", option->value_name));
    }
    value = attached.empty() ? TakeWord(text) : std::string(attached);
    return absl::OkStatus();
  }
  value.emplace();
  if (attached.empty()) return absl::OkStatus();
  if (!has_equals) {
    unread = absl::StrCat("-", attached);
    return absl::OkStatus();
  }
  bool is_on = false;
  if (!absl::SimpleAtob(attached, &is_on)) {
    return Refuse(*option,
                  absl::StrCat("'", attached, "' is not true or false"));
  }
  if (!is_on) value.reset();
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Options> ParseOptions(std::string_view text) {
  if (text.size() > kLongestText) {
    return absl::InvalidArgumentError(
        absl::StrCat("options are longer than ", kLongestText, " bytes"));
  }
  text = absl::StripLeadingAsciiWhitespace(text);
  Values values(OptionTable().size());
  while (!text.empty()) {
    std::string word = TakeWord(text);
    do {
      SLABCACHE_RETURN_IF_ERROR(ReadOption(word, text, values));
    } while (!word.empty());
  }
  Options options;
  for (size_t row = 0; row < values.size(); ++row) {
    if (!values[row]) continue;
    const OptionDefinition& option = OptionTable()[row];
    const absl::Status status = option.set(*values[row], options);
    if (!status.ok()) return Refuse(option, std::string(status.message()));
  }
  return options;
}

}  // namespace slabcache::internal
