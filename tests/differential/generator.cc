#include "tests/differential/generator.h"

#include <ctime>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"

namespace slabcache::testing {
namespace {

std::string LongKey() { return std::string(251, 'k'); }

}  // namespace

std::vector<Command> Generator::NextBatch() {
  std::vector<Command> batch(1 + Below(32));
  for (Command& command : batch) {
    command = Next();
    // When memcached refuses a read's key, it drops the replies it has not
    // sent.
    if (command.data.empty() && absl::StrContains(command.line, LongKey())) {
      return {command};
    }
  }
  return batch;
}

Command Generator::Next() {
  const std::string key = Key();
  const size_t kind = Below(100);
  if (kind < 40) return Store(key);
  Words words = kind < 70   ? Retrieve(key)
                : kind < 98 ? Update(key)
                            : Administer();
  if (kind < 98 && OneIn(15)) Damage(words, key);
  return {key, Line(words)};
}

Command Generator::Store(const std::string& key) {
  const bool counter = key[0] == kCounterMark;
  std::string verb =
      Pick({"set", "set", "add", "replace", "cas", "cas", "append", "prepend"});
  std::string value = Text();
  if (counter && (verb == "append" || verb == "prepend")) {
    verb = "prepend";
    value = Pick({"", "1", "07"});
  } else if (counter) {
    value = OneIn(4)
                ? Pick({"", "007", "+5", "-0", " 12", "5 abc", "5abc", "1.5",
                        "0x10", "-5", "+ 5", "18446744073709551616"})
                : Number();
  }
  const bool damaged = OneIn(15);
  // After a bad line the data is read as commands, so it has to be harmless.
  if (damaged) value = counter ? "1234" : "text";
  Words words = {verb, key, Number(), Expiry(), absl::StrCat(value.size())};
  if (verb == "cas") words.emplace_back(OneIn(20) ? "0" : kTokenMark);
  if (OneIn(10)) words.emplace_back("noreply");
  if (damaged && OneIn(2)) {
    Damage(words, key);
  } else if (damaged) {
    // The line that follows is for data that is too short to run into.
    value = Pick({"", "1", "123", "12345", "123456", "1234567"}) + "\r\nfiller";
  }
  return {key, Line(words), value + "\r\n"};
}

Generator::Words Generator::Retrieve(const std::string& key) {
  Words words = {Pick({"get", "gets", "gets", "gat", "gats"})};
  if (words[0].starts_with("gat")) words.push_back(Expiry());
  words.push_back(key);
  for (size_t more = OneIn(5) ? Below(40) : 0; more > 0; --more) {
    words.push_back(Key());
  }
  return words;
}

Generator::Words Generator::Update(const std::string& key) {
  Words words = {Pick({"incr", "incr", "decr", "decr", "touch", "delete"}),
                 key};
  if (words[0] == "touch") {
    words.push_back(Expiry());
  } else if (words[0] != "delete") {
    words.push_back(Number());
  } else if (OneIn(5)) {
    words.push_back(Pick({"0", "00", "5"}));
  }
  if (OneIn(10)) words.emplace_back("noreply");
  return words;
}

Generator::Words Generator::Administer() {
  return absl::StrSplit(
      OneIn(10)
          ? Pick({"flush_all", "flush_all 0", "flush_all -1",
                  "flush_all noreply", "flush_all 0 noreply", "flush_all 0 x"})
          : Pick({"",
                  " ",
                  "GET a",
                  "help",
                  "version",
                  "version x",
                  "verbosity",
                  "verbosity 0",
                  "verbosity x",
                  "verbosity 0 noreply",
                  "verbosity 0 0 0",
                  "flush_all x",
                  "flush_all 0 0 0",
                  "flush_all x noreply",
                  "stats",
                  "stats items",
                  "stats slabs",
                  "stats sizes",
                  "stats settings",
                  "stats x",
                  "stats cachedump 1",
                  "stats cachedump 1 0",
                  "stats cachedump x 0",
                  "stats cachedump 1000 0"}),
      ' ');
}

void Generator::Damage(Words& words, const std::string& key) {
  const size_t position = 1 + Below(words.size() - 1);
  switch (Below(4)) {
    case 0:
      words.resize(position);
      break;
    case 1:
      words.resize(words.size() + 1 + Below(3), "extra");
      break;
    case 2:
      // memcached's gat has touched the keys before a bad one by the time it
      // refuses the command.
      words[words[0].starts_with("gat") ? 1 + Below(2) : position] = LongKey();
      break;
    default:
      if (words[position] == key) break;
      words[position] = Pick({"x", "1x", "1.5", "-", "+-1", "0x10", "noreply",
                              "18446744073709551616"});
  }
}

std::string Generator::Line(const Words& words) {
  const std::string line = absl::StrJoin(words, OneIn(50) ? "  " : " ");
  return absl::StrCat(OneIn(50) ? " " : "", line, OneIn(50) ? " " : "", "\r\n");
}

std::string Generator::Key() {
  std::string key = {OneIn(2) ? kCounterMark : 't',
                     static_cast<char>('a' + Below(16))};
  if (OneIn(20)) key += Pick({"\t", "\x01", "\xc3\xa9"});
  if (OneIn(50)) key.resize(250, 'k');
  return key;
}

std::string Generator::Number() {
  if (OneIn(5)) {
    return Pick({"0", "+1", "01", "4294967295", "4294967296",
                 "9223372036854775808", "18446744073709551615"});
  }
  const size_t shift = Below(64);
  return absl::StrCat(random_() >> shift);
}

std::string Generator::Expiry() {
  static const std::string kTomorrow = absl::StrCat(std::time(nullptr) + 86400);
  return OneIn(10) ? Pick({"-1", "-100000", "2592001", "1000000000"})
                   : Pick({"0", "0", "86400", "2592000", kTomorrow});
}

// Never empty, and led by a letter, so that no joining makes a number of it.
// Two of the large sizes fit the limit only apart, and the last never does.
std::string Generator::Text() {
  constexpr size_t kLargeSizes[] = {300'000, 600'000, (1 << 20) + 1};
  const size_t size =
      OneIn(2000) ? kLargeSizes[Below(3)] : 1 + Below(size_t{2} << Below(11));
  std::string text(size, 'v');
  for (size_t i = 1; i < size; ++i) {
    text[i] = OneIn(8) ? "\r\n "[Below(4)] : static_cast<char>(random_());
    // memcached 1.6.18 looks for a large counter's minus sign up to the next
    // NUL, in whatever its chunk last held and on into the next chunk's
    // pointers. Short texts need a NUL too, since appends join them into long
    // ones.
    if (text[i] == '-' || i % 4 == 1) text[i] = '\0';
  }
  return text;
}

}  // namespace slabcache::testing
