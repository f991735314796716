// What the tests of the engine, the slabs and the policies have in common.
#ifndef SLABCACHE_TESTS_ENGINE_TEST_CACHE_H_
#define SLABCACHE_TESTS_ENGINE_TEST_CACHE_H_

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "absl/base/config.h"
#include "slabcache/cache.h"
#include "tests/support/manual_clock.h"
#include "tests/support/printers.h"
#include "tests/support/values.h"

namespace slabcache::testing {

using namespace std::chrono_literals;

inline const std::string kEvictingModes[] = {"--eviction=segmented",
                                             "--eviction=lru"};
inline const std::string kModes[] = {kEvictingModes[0], kEvictingModes[1],
                                     "-M"};

// A count of iterations, made smaller where a sanitizer slows each one.
constexpr uint64_t Scaled(uint64_t count) {
#if defined(ABSL_HAVE_ADDRESS_SANITIZER) || defined(ABSL_HAVE_THREAD_SANITIZER)
  return count / 8;
#else
  return count;
#endif
}

// `size` bytes: the family's letter, then the number with leading zeros.
std::string Key(char family, uint64_t number, size_t size = 12);

// Runs work(0) to work(count - 1) at once, and waits for them.
void OnThreads(int count, const std::function<void(int)>& work);

enum class Memory { kPrivate, kFile };
enum class Timing { kManual, kSystem };

// A cache with a clock of its own. When it goes, it must be sound, and must
// never have needed the recovery that would hide a fault.
class TestCache : public Cache {
 public:
  static constexpr std::string_view kAbsent = "(absent)";

  explicit TestCache(const std::string& options,
                     Memory memory = Memory::kPrivate,
                     Timing timing = Timing::kManual);
  ~TestCache();

  void Advance(Duration step) { clock_.Advance(step); }

  // The key's value, or kAbsent.
  std::string Value(std::string_view key) const;
  // Whether the key is present. It must have a value from MakeValue().
  bool Holds(std::string_view key) const;
  // Stores a value from MakeValue().
  Status Put(std::string_view key, size_t size, Duration ttl = kForever);
  // Reads the key, and stores it if it is missing. Returns whether it hit.
  bool Fetch(std::string_view key, size_t size);
  // Puts the family's keys from 0 until one is refused or anything is evicted.
  // Returns how many were stored.
  uint64_t Fill(char family, size_t size, Duration ttl = kForever);
  // How many of the family's first `count` keys it Holds().
  uint64_t CountHeld(char family, uint64_t count) const;

  uint64_t Count(const std::string& statistic) const {
    return *Stat(statistic);
  }
  std::map<std::string, std::string> Group(const std::string& group) const;
  uint64_t Setting(const std::string& name) const;
  // How often each key is listed. Listing is not a use.
  std::map<std::string, int> Listed(std::string_view prefix = "") const;

 private:
  void Adopt(slabcache_t* handle) {
    static_cast<Cache&>(*this) = Cache(handle);
  }

  ManualClock clock_;
  std::string path_;
};

}  // namespace slabcache::testing

#endif  // SLABCACHE_TESTS_ENGINE_TEST_CACHE_H_
