// How long the stress tests run. tests/stress/run sets the environment.
#ifndef SLABCACHE_TESTS_STRESS_SCALE_H_
#define SLABCACHE_TESTS_STRESS_SCALE_H_

#include <cstdint>
#include <cstdlib>

namespace slabcache::testing {

inline uint64_t Setting(const char* name, uint64_t usual) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::strtoull(text, nullptr, 10) : usual;
}

inline bool IsLongRun() { return Setting("STRESS_LONG", 0) != 0; }
inline uint64_t Seed() { return Setting("STRESS_SEED", 1); }

}  // namespace slabcache::testing

#endif  // SLABCACHE_TESTS_STRESS_SCALE_H_
