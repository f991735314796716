// Tests in which a fault would hang or end the process that meets it.
#ifndef SLABCACHE_TESTS_SHARING_SCENARIO_H_
#define SLABCACHE_TESTS_SHARING_SCENARIO_H_

#include <cstdint>
#include <functional>
#include <ostream>
#include <string>
#include <vector>

#include "slabcache/cache.h"

namespace slabcache::testing {

enum class FileSystem { kTmpfs, kDisk, kOverlay };
std::ostream& operator<<(std::ostream& stream, FileSystem file_system);

// Gets a path where there is no file yet, and reports a fault by throwing.
using Scenario = std::function<void(const std::string& path)>;

// Runs the scenario in a process of its own, which adopts orphans, and then
// kills every process that it left. A failure ends the test case. A hang is
// ended by SIGALRM, and so shows as exit code 142.
void Play(const Scenario& scenario,
          FileSystem file_system = FileSystem::kTmpfs);

// Plays each in turn, and goes on after one that fails.
struct NamedScenario {
  std::string name;
  Scenario scenario;
};
void PlayAll(const std::vector<NamedScenario>& scenarios,
             FileSystem file_system = FileSystem::kTmpfs);

// The file systems that need no mount.
void PlayOnTmpfsAndDisk(const Scenario& scenario);

// Plays it with a path, and with an empty one, which to Open() means private.
void PlayWithFileAndPrivate(const Scenario& scenario);

// A small cache, in private memory if the path is empty.
Cache Open(const std::string& path, Eviction mode = Eviction::kSegmented);

// One of an endless series of writes, of many keys and sizes. It allocates
// nothing, so a signal handler that interrupts it may use the heap.
slabcache_status WriteStep(slabcache_t* cache, uint64_t step);

// After this, the process can open nothing until it closes something.
void UseUpDescriptors();

// Writes enough to meet any lock that was left held, and checks the structure.
void ExpectUsable(Cache& cache);

// Checks first, since that finds a writer that died unnoticed.
void ExpectNoRecovery(const Cache& cache);

}  // namespace slabcache::testing

#endif  // SLABCACHE_TESTS_SHARING_SCENARIO_H_
