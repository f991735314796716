// A write that is interrupted, paused, stopped or killed halfway through.
#ifndef SLABCACHE_TESTS_SHARING_INTERRUPTED_WRITE_H_
#define SLABCACHE_TESTS_SHARING_INTERRUPTED_WRITE_H_

#include <functional>
#include <string>
#include <string_view>

#include "slabcache/cache.h"
#include "tests/sharing/child.h"

namespace slabcache::testing {

// These writes all replace this key's old value with its new one.
inline constexpr std::string_view kContestedKey = "contested";
std::string OldValue();
std::string NewValue();

// Runs the action in a signal handler, while the library copies the new value.
// Throws unless the write succeeds.
void InterruptWrite(slabcache_t* cache, const std::function<void()>& action);

// Shows that an interrupted write's locks are free, and that it tore nothing.
void ExpectCarriesOn(Cache& cache);

// A write that waits halfway. Make it before forking the writer.
class PausedWrite {
 public:
  // For the writer, which afterwards idles with the cache open.
  [[noreturn]] void Run(const Cache& cache) const;

  // For another process. Each first waits for the writer to pause.
  void Kill(Child& writer) const;
  void Stop(const Child& writer) const;

  // Returns once the stopped writer has finished its write.
  void Resume(const Child& writer) const;

  // Stops the writer while a newcomer needs its locks, and then resumes it.
  // Throws if the newcomer took the writer for dead.
  void ExpectNewcomerWaits(const Child& writer, const std::string& path) const;

 private:
  Event paused_;
  Event resumed_;
  Event finished_;
};

}  // namespace slabcache::testing

#endif  // SLABCACHE_TESTS_SHARING_INTERRUPTED_WRITE_H_
