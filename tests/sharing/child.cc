#include "tests/sharing/child.h"

#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdio>
#include <future>
#include <list>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>

namespace slabcache::testing {
namespace {

// A child's alarm follows its parent's, so that a short one covers the family.
unsigned SecondsForChild() {
  constexpr unsigned kLongestLifeSeconds = 600;
  itimerval timer = {};
  getitimer(ITIMER_REAL, &timer);
  return timerisset(&timer.it_value) ? timer.it_value.tv_sec + 2
                                     : kLongestLifeSeconds;
}

}  // namespace

void Expect(bool holds, std::string_view claim) {
  if (!holds) throw std::runtime_error("expected: " + std::string(claim));
}

void Await(const std::function<bool()>& condition, std::string_view what) {
  using std::chrono::steady_clock;
  const auto limit = steady_clock::now() + std::chrono::minutes(1);
  while (!condition()) {
    Expect(steady_clock::now() < limit, what);
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
}

void Die() {
  raise(SIGKILL);
  // The first process of a PID namespace cannot kill itself.
  _exit(Child::kKilled);
}

pid_t ForkSurvivor(const std::function<void()>& body) {
  const unsigned seconds = SecondsForChild();
  std::fflush(nullptr);
  const pid_t pid = fork();
  Expect(pid >= 0, "fork succeeds");
  if (pid > 0) return pid;
  alarm(seconds);
  try {
    body();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "in a child process, %s\n", error.what());
    _exit(1);
  }
  _exit(Child::kSucceeded);
}

void AdoptOrphans() {
  Expect(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0, "orphans can be adopted");
}

Child::Child(const std::function<void()>& body)
    : pid_(ForkSurvivor([&] {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        body();
      })) {}

Child::Child(pid_t orphan) : pid_(orphan) {
  siginfo_t ignored;
  Expect(waitid(P_PID, pid_, &ignored, WEXITED | WNOHANG | WNOWAIT) == 0,
         "the orphan is our child");
}

Child::Child(Child&& other) noexcept
    : pid_(other.pid_), exit_code_(std::exchange(other.exit_code_, kKilled)) {}

int Child::Wait() {
  while (exit_code_ == kRunning) {
    int status = 0;
    if (TEMP_FAILURE_RETRY(waitpid(pid_, &status, 0)) < 0) return 1;
    if (WIFEXITED(status)) exit_code_ = WEXITSTATUS(status);
    if (WIFSIGNALED(status)) exit_code_ = 128 + WTERMSIG(status);
  }
  return exit_code_;
}

int Child::Kill() {
  if (exit_code_ == kRunning) kill(pid_, SIGKILL);
  return Wait();
}

void Child::Stop() const {
  kill(pid_, SIGSTOP);
  AwaitStop();
}

void Child::AwaitStop() const {
  siginfo_t change = {};
  TEMP_FAILURE_RETRY(
      waitid(P_PID, pid_, &change, WSTOPPED | WEXITED | WNOWAIT));
  Expect(change.si_code == CLD_STOPPED, "the child stops, and has not ended");
}

void Child::Continue() const { kill(pid_, SIGCONT); }

void InProcesses(int count, const std::function<void(int)>& body) {
  std::list<Child> children;
  for (int i = 0; i < count; ++i) children.emplace_back([&] { body(i); });
  for (Child& child : children) {
    Expect(child.Wait() == Child::kSucceeded, "every child succeeds");
  }
}

void InThreads(int count, const std::function<void(int)>& body) {
  std::list<std::future<void>> threads;
  for (int i = 0; i < count; ++i) {
    threads.push_back(std::async(std::launch::async, body, i));
  }
  for (std::future<void>& thread : threads) thread.get();
}

}  // namespace slabcache::testing
