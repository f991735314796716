#include "tests/sharing/child.h"

#include <sys/prctl.h>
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

namespace slabcache::testing {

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
  for (;;) raise(SIGKILL);
}

Child::Child(const std::function<void()>& body) {
  constexpr unsigned kLongestLifeSeconds = 600;
  std::fflush(nullptr);
  pid_ = fork();
  Expect(pid_ >= 0, "fork succeeds");
  if (pid_ > 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  alarm(kLongestLifeSeconds);
  try {
    body();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "in a child process, %s\n", error.what());
    _exit(1);
  }
  _exit(kSucceeded);
}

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
