#include "tools/replay/fields.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"

namespace slabcache::tools::replay {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

// A tab that separates fields is no blank.
std::string_view Trim(std::string_view text, char separator) {
  auto is_blank = [separator](char byte) {
    return absl::ascii_isspace(byte) && (byte != '\t' || separator != '\t');
  };
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

// For text that begins with a quote. A doubled one stands for itself.
size_t FindClosingQuote(std::string_view text) {
  size_t quote = text.find('"', 1);
  while (quote != kNowhere && text.substr(quote).starts_with("\"\"")) {
    quote = text.find('"', quote + 2);
  }
  return quote;
}

}  // namespace

bool Split(std::string_view line, char separator, Fields& fields) {
  fields.clear();
  while (true) {
    line = Trim(line, separator);
    const bool is_quoted = separator != kNoSeparator && line.starts_with('"');
    const size_t quote = is_quoted ? FindClosingQuote(line) : 0;
    const size_t end = separator == kBlanks ? line.find_first_of(" \t", quote)
                                            : line.find(separator, quote);
    const std::string_view field = Trim(line.substr(0, end), separator);
    fields.push_back(is_quoted && quote == field.size() - 1
                         ? field.substr(1, quote - 1)
                         : field);
    if (end == kNowhere) return quote != kNowhere;
    line.remove_prefix(end + 1);
  }
}

size_t CountUnpadded(const Fields& fields) {
  size_t count = fields.size();
  while (count > 0 && fields[count - 1].empty()) --count;
  return count;
}

bool IsEmptyRow(std::string_view line) {
  return std::ranges::all_of(line, [](char byte) {
    return absl::ascii_isspace(byte) || byte == ',' || byte == ';' ||
           byte == '|' || byte == '"';
  });
}

std::optional<double> ParseNumber(std::string_view field) {
  double number = 0;
  if (absl::SimpleAtod({field.data(), field.size()}, &number) &&
      std::isfinite(number)) {
    return number;
  }
  return std::nullopt;
}

std::string Quote(std::string_view field) {
  constexpr size_t kLongest = 40;
  return "'" + std::string(field.substr(0, kLongest)) + "'";
}

}  // namespace slabcache::tools::replay
