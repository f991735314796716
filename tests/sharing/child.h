// Forked copies of the test program, and memory to share with them.
#ifndef SLABCACHE_TESTS_SHARING_CHILD_H_
#define SLABCACHE_TESTS_SHARING_CHILD_H_

#include <sys/mman.h>
#include <sys/types.h>

#include <atomic>
#include <functional>
#include <new>
#include <string_view>

namespace slabcache::testing {

// Throws unless the claim holds. doctest cannot hear a child's assertions.
void Expect(bool holds, std::string_view claim);

// Returns once the condition holds, and throws if that takes a minute.
void Await(const std::function<bool()>& condition, std::string_view what);

// Ends the process as a crash would, with nothing closed.
[[noreturn]] void Die();

// Runs a function in a process of its own, which dies with this object. One
// that hangs is ended by SIGALRM.
class Child {
 public:
  // Results of Wait(). An exception from the body is printed, and gives 1.
  static constexpr int kSucceeded = 0;
  static constexpr int kKilled = 128 + 9;

  explicit Child(const std::function<void()>& body);
  // Takes over a process from ForkSurvivor(), once its parent has been waited
  // for. This process must have called AdoptOrphans() before that parent ended.
  explicit Child(pid_t orphan);
  Child(Child&& other) noexcept;
  Child& operator=(const Child&) = delete;
  ~Child() { Kill(); }

  pid_t pid() const { return pid_; }
  // Both return the exit code, as a shell reports it.
  int Wait();
  int Kill();
  // Both return once the process has stopped. Only Stop() sends it SIGSTOP.
  void Stop() const;
  void AwaitStop() const;
  void Continue() const;

 private:
  static constexpr int kRunning = -1;

  pid_t pid_;
  int exit_code_ = kRunning;
};

// Starts a process that, unlike a Child, outlives its parent.
pid_t ForkSurvivor(const std::function<void()>& body);

// From now on, a descendant whose parent ends becomes this process's child.
void AdoptOrphans();

// Each calls body(0) to body(count - 1) at once, and throws if any fails.
using Crew = void (*)(int count, const std::function<void(int)>& body);
void InProcesses(int count, const std::function<void(int)>& body);
void InThreads(int count, const std::function<void(int)>& body);

// An object that children forked later share with their parent.
template <typename T>
class Shared {
 public:
  Shared() {
    void* memory = mmap(nullptr, sizeof(T), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    Expect(memory != MAP_FAILED, "there is memory to share");
    object_ = new (memory) T();
  }
  Shared(const Shared&) = delete;
  Shared& operator=(const Shared&) = delete;
  ~Shared() { munmap(object_, sizeof(T)); }

  T& operator*() const { return *object_; }
  T* operator->() const { return object_; }

 private:
  T* object_;
};

// Lets one process tell others that something has happened.
class Event {
 public:
  void Announce() const { *happened_ = true; }
  bool has_happened() const { return *happened_; }
  void Await(std::string_view what) const {
    testing::Await([this] { return has_happened(); }, what);
  }

 private:
  Shared<std::atomic<bool>> happened_;
};

}  // namespace slabcache::testing

#endif  // SLABCACHE_TESTS_SHARING_CHILD_H_
