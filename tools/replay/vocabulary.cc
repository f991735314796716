#include "tools/replay/vocabulary.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"

namespace slabcache::tools::replay {
namespace {

using Words = std::array<std::string_view, 10>;  // Any spare ones are empty.

struct Headings {
  Words exact;
  Words loose;
};

constexpr ByRole<Headings> kHeadings = {{
    {{"key", "keys", "cachekey", "anonymizedkey", "keyid", "keyhash", "objid",
      "objectid", "lbn", "lba"},
     {"id", "object", "obj", "item", "itemid", "block", "blockid", "url", "uri",
      "path"}},
    {{"valuesize", "valsize", "valuelength", "valuelen", "valuebytes",
      "objsize", "objectsize", "itemsize"},
     {"size", "bytes", "length", "len", "responsesize"}},
    {{"timestamp", "optime", "clocktime", "realtime", "unixtime"},
     {"time", "ts", "datetime"}},
    {{"operation", "op", "optype"}, {"command", "cmd"}},
    {{"ttl", "timetolive"}, {}},
    {{"keysize", "keylength", "keylen", "keybytes"}, {}},
    {{"opcount"}, {}},
}};

constexpr std::pair<Words, double> kSizeUnits[] = {{{"b", "byte", "bytes"}, 1},
                                                   {{"kb", "kib"}, 0x1p10},
                                                   {{"mb", "mib"}, 0x1p20}};

constexpr std::pair<Words, double> kTimeUnits[] = {
    {{"d", "days"}, 86'400'000},
    {{"h", "hours"}, 3'600'000},
    {{"min", "mins", "minutes"}, 60'000},
    {{"s", "sec", "secs", "seconds"}, 1000},
    {{"ms", "msec", "millis", "milliseconds"}, 1},
    {{"us", "usec", "micros", "microseconds"}, 1e-3},
    {{"ns", "nsec", "nanos", "nanoseconds"}, 1e-6}};

// The commonest come first. A trace has no tokens, so a cas is taken to win if
// its key is there.
constexpr std::pair<std::string_view, Operation> kOperations[] = {
    {"get", Operation::kGet},
    {"set", Operation::kSet},
    {"gets", Operation::kGet},
    {"add", Operation::kAdd},
    {"cas", Operation::kReplace},
    {"replace", Operation::kReplace},
    {"append", Operation::kAppend},
    {"prepend", Operation::kPrepend},
    {"incr", Operation::kIncrement},
    {"decr", Operation::kDecrement},
    {"delete", Operation::kDelete},
    {"touch", Operation::kTouch},
    {"read", Operation::kGet},
    {"r", Operation::kGet},
    {"get_lease", Operation::kGet},
    {"write", Operation::kSet},
    {"w", Operation::kSet},
    {"put", Operation::kSet},
    {"setex", Operation::kSet},
    {"set_lease", Operation::kSet},
    {"del", Operation::kDelete},
    {"remove", Operation::kDelete},
    // SCSI's reads and writes. To a cache of blocks, each is an access.
    {"28", Operation::kGetOrSet},
    {"2a", Operation::kGetOrSet},
    {"88", Operation::kGetOrSet},
    {"8a", Operation::kGetOrSet},
    {"a8", Operation::kGetOrSet},
    {"aa", Operation::kGetOrSet}};

bool IsListed(std::string_view word, const Words& list) {
  return !word.empty() && std::ranges::find(list, word) != list.end();
}

// In lower case, without punctuation. Bytes beyond ASCII count as letters.
struct Name {
  std::string letters;
  size_t last_word = 0;  // Where it starts.
};

Name Normalize(std::string_view heading) {
  auto is_letter = [](unsigned char byte) {
    return absl::ascii_isalnum(byte) || !absl::ascii_isascii(byte);
  };
  Name name;
  char before = ' ';
  for (const char byte : heading) {
    if (is_letter(byte)) {
      if (!is_letter(before) ||
          (absl::ascii_islower(before) && absl::ascii_isupper(byte))) {
        name.last_word = name.letters.size();
      }
      name.letters += absl::ascii_tolower(byte);
    }
    before = byte;
  }
  return name;
}

}  // namespace

Match MatchHeading(std::string_view heading, Role role) {
  const auto [whole, last_word] = Normalize(heading);
  const std::string stem =
      UnitOfHeading(heading, role) ? whole.substr(0, last_word) : whole;
  auto is_in = [&stem, &name = whole](const Words& list) {
    return IsListed(name, list) || IsListed(stem, list);
  };
  if (is_in(kHeadings[role].exact)) return Match::kExact;
  return is_in(kHeadings[role].loose) ? Match::kLoose : Match::kNone;
}

bool IsSameHeading(std::string_view one, std::string_view other) {
  const std::string letters = Normalize(one).letters;
  return letters.empty() ? one == other : letters == Normalize(other).letters;
}

std::optional<double> UnitOfHeading(std::string_view heading, Role role) {
  const Name name = Normalize(heading);
  return FindUnit(name.letters.substr(name.last_word), role);
}

std::optional<double> FindUnit(std::string_view name, Role role) {
  auto find = [name](const auto& units) -> std::optional<double> {
    for (const auto& [names, unit] : units) {
      if (IsListed(name, names)) return unit;
    }
    return std::nullopt;
  };
  if (role == kSize || role == kKeySize) return find(kSizeUnits);
  if (role == kTime || role == kTtl) return find(kTimeUnits);
  return std::nullopt;
}

std::optional<Operation> FindOperation(std::string_view name) {
  for (const auto& [known, operation] : kOperations) {
    if (std::ranges::equal(name, known, [](char given, char lower) {
          return absl::ascii_tolower(given) == lower;
        })) {
      return operation;
    }
  }
  return std::nullopt;
}

}  // namespace slabcache::tools::replay
