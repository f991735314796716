// Kills a process inside a change to a cache, at instruction after instruction.
//
// One pass single-steps the change and looks at the file. Each new state is
// what a kill there would leave, so a copy of it is recovered twice: by a fresh
// open, and by a handle that was already open. Then the change is run again for
// each of those instructions, and the process really is killed. That costs the
// square of the change's length, so a long change gets a sample of real kills.
// A short run looks at a seeded sample of the instructions, and kills at one.
#ifndef SLABCACHE_TESTS_STRESS_INJECTION_H_
#define SLABCACHE_TESTS_STRESS_INJECTION_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "slabcache/cache.h"
#include "tests/sharing/cache_path.h"

namespace slabcache::testing {

// On a clock that stands still, so that every run takes the same path.
Cache OpenFrozen(const CachePath& file, const Options& options = {});

struct Experiment {
  // The file at the start, or nothing for no file.
  std::optional<std::string> start;
  Options options;
  // Runs in the victim, with a Tracee::Checkpoint() on each side of the change.
  std::function<void(const CachePath&)> victim;
  // The change opens or closes the file, which only its sole user does.
  bool alone = false;
  // If set, single-stepping starts at the change's first such system call.
  std::optional<long> first_system_call;
  // The file is on disk, and each state must outlast a reboot too.
  bool reboots = false;

  // Each key must end as in one of these; with `atomic`, all as in the same.
  Contents before, after;
  bool atomic = false;
  // With eviction on, the key that is being written may be lost instead.
  std::string may_lose;
  // If set, it throws unless all else about a recovered cache is right too.
  std::function<void(const Cache&)> verify;
};

struct Coverage {
  uint64_t instructions = 0;
  uint64_t states = 0;
  uint64_t kills = 0;
  // The first state that recovers to `after`.
  std::string committed;
};

// Throws at the first wrong outcome, and names the instruction.
Coverage InjectKills(const Experiment& experiment);

}  // namespace slabcache::testing

#endif  // SLABCACHE_TESTS_STRESS_INJECTION_H_
