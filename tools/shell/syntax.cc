#include "tools/shell/syntax.h"

#include <algorithm>
#include <charconv>
#include <chrono>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"

namespace slabcache::tools::shell {
namespace {

using std::chrono::seconds;

constexpr seconds kLongestRelativeExpiry = std::chrono::days(30);
constexpr seconds kLatestExpiry = duration_cast<seconds>(Duration::max());
constexpr Duration kExpired{-1};

Duration SinceUnixEpoch() {
  return duration_cast<Duration>(
      std::chrono::system_clock::now().time_since_epoch());
}

template <typename Integer>
std::optional<Integer> Parse(std::string_view word) {
  word = absl::StripLeadingAsciiWhitespace(word);
  if (word.starts_with('+') && !word.starts_with("+-")) word.remove_prefix(1);
  const char* const end = word.data() + word.size();
  Integer number = 0;
  const auto [stop, error] = std::from_chars(word.data(), end, number);
  if (error != std::errc() || (stop != end && !absl::ascii_isspace(*stop))) {
    return std::nullopt;
  }
  return number;
}

}  // namespace

void SplitWords(std::string_view line, std::vector<std::string_view>& words) {
  words.clear();
  line = line.substr(0, line.find('\0'));
  while (!line.empty()) {
    const size_t length = std::min(line.find(' '), line.size());
    if (length > 0) words.emplace_back(line.data(), length);
    line.remove_prefix(std::min(length + 1, line.size()));
  }
}

std::optional<int64_t> ParseSigned(std::string_view word) {
  return Parse<int64_t>(word);
}

std::optional<uint64_t> ParseUnsigned(std::string_view word) {
  if (const std::optional<uint64_t> number = Parse<uint64_t>(word)) {
    return number;
  }
  if (ParseSigned(word) == 0) return 0;  // "-0"
  return std::nullopt;
}

std::optional<Duration> ParseExpiry(std::string_view word) {
  const std::optional<int64_t> number = ParseSigned(word);
  if (!number) return std::nullopt;
  if (*number < 0) return kExpired;
  const seconds expiry = std::min(seconds(*number), kLatestExpiry);
  if (expiry <= kLongestRelativeExpiry) return expiry;
  const Duration left = expiry - SinceUnixEpoch();
  return left.count() > 0 ? left : kExpired;
}

int64_t ToUnixTime(Duration ttl) {
  if (ttl == kForever) return 0;
  const Duration now = SinceUnixEpoch();
  return duration_cast<seconds>(now + std::min(ttl, Duration::max() - now))
      .count();
}

bool ReadData(LineReader& input, size_t size, std::span<char> buffer) {
  for (size_t done = 0; done < size;) {
    const std::string_view bytes = input.NextBytes(size - done);
    if (bytes.empty()) {
      input.Stop(input.Error(absl::StrCat("the input ends after ", done,
                                          " of the data's ", size, " bytes")));
      return false;
    }
    if (done < buffer.size()) bytes.copy(&buffer[done], buffer.size() - done);
    done += bytes.size();
  }
  return true;
}

bool ReadDataEnd(LineReader& input, std::string_view data) {
  const bool crlf = input.had_carriage_return();
  const std::string_view next = input.NextBytes(1);
  const char first = next.empty() ? '\n' : next[0];
  if (first == '\n' && !(crlf && data.ends_with('\r'))) {
    return input.status().ok();
  }
  const char second = input.Peek().value_or('\n');
  const bool ended = first == '\r' && second == '\n';
  // A lone LF stands for two bytes, so half of it is left for the next command.
  if (ended || crlf || second != '\n') input.NextBytes(1);
  return ended;
}

}  // namespace slabcache::tools::shell
