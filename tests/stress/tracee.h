// A child process that moves only when told to, so that it can be killed at any
// instruction without the engine knowing of tests.
#ifndef SLABCACHE_TESTS_STRESS_TRACEE_H_
#define SLABCACHE_TESTS_STRESS_TRACEE_H_

#include <functional>

#include "tests/sharing/child.h"

namespace slabcache::testing {

class Tracee {
 public:
  // Runs the body at full speed up to its first Checkpoint().
  explicit Tracee(const std::function<void()>& body);

  // For the body, before and after the part that is of interest.
  static void Checkpoint();

  // Runs one instruction. False if that was the next Checkpoint().
  bool Step();
  // Runs until it is about to make that system call.
  void RunToSystemCall(long number);

  void Kill() { child_.Kill(); }

 private:
  void AwaitReturn();
  // Returns the signal that stopped it.
  int AwaitStop();

  Child child_;
};

}  // namespace slabcache::testing

#endif  // SLABCACHE_TESTS_STRESS_TRACEE_H_
