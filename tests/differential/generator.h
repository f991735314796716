#ifndef SLABCACHE_TESTS_DIFFERENTIAL_GENERATOR_H_
#define SLABCACHE_TESTS_DIFFERENTIAL_GENERATOR_H_

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <random>
#include <string>
#include <string_view>
#include <vector>

namespace slabcache::testing {

// Only keys that start with this ever hold a number. memcached pads a counter
// that shrinks, so nothing is appended to them, and their padding is ignored.
inline constexpr char kCounterMark = 'n';
// Stands for the CAS token that a server last gave for the command's key.
inline constexpr std::string_view kTokenMark = "<token>";

struct Command {
  std::string key;
  std::string line;
  std::string data;  // With its ending; empty if the command has none.
};

// Random commands, sound and malformed, that stay clear of the documented
// differences from memcached and do not depend on when they run.
class Generator {
 public:
  explicit Generator(uint64_t seed) : random_(seed) {}

  // Commands that can be sent without waiting for replies.
  std::vector<Command> NextBatch();

 private:
  using Words = std::vector<std::string>;

  Command Next();
  Command Store(const std::string& key);
  Words Retrieve(const std::string& key);
  Words Update(const std::string& key);
  Words Administer();
  void Damage(Words& words, const std::string& key);
  std::string Line(const Words& words);

  std::string Key();
  std::string Number();
  std::string Expiry();
  std::string Text();
  size_t Below(size_t limit) { return random_() % limit; }
  bool OneIn(size_t odds) { return Below(odds) == 0; }
  std::string Pick(std::initializer_list<std::string_view> choices) {
    return std::string(choices.begin()[Below(choices.size())]);
  }

  std::mt19937_64 random_;
};

}  // namespace slabcache::testing

#endif  // SLABCACHE_TESTS_DIFFERENTIAL_GENERATOR_H_
