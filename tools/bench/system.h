// What the benchmark needs of the operating system.
#ifndef SLABCACHE_TOOLS_BENCH_SYSTEM_H_
#define SLABCACHE_TOOLS_BENCH_SYSTEM_H_

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <string>

#include "absl/functional/function_ref.h"

namespace slabcache::tools {

// One end of a socket that carries plain structures.
class Channel {
 public:
  explicit Channel(int descriptor = -1) : descriptor_(descriptor) {}

  template <typename Message>
  void Send(const Message& message) const {
    SendBytes(&message, sizeof message);
  }
  template <typename Message>
  Message Receive() const {
    Message message;
    ReceiveBytes(&message, sizeof message);
    return message;
  }
  void Close() const;

 private:
  void SendBytes(const void* bytes, size_t size) const;
  void ReceiveBytes(void* bytes, size_t size) const;

  int descriptor_;
};

// A forked process. SIGKILL ends it with this object, or with its parent.
class Child {
 public:
  explicit Child(absl::FunctionRef<void(const Channel&)> body);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  const Channel& channel() const { return channel_; }
  // Returns the status as waitpid() gives it.
  int Wait();

 private:
  pid_t pid_;
  Channel channel_;
};

// Calls madvise() on all the memory that `map` maps. It reaches into a library
// that has no option for the purpose.
void AdviseNewMappings(int advice, absl::FunctionRef<void()> map);

// A program that is installed beside this one.
std::string SiblingProgram(const std::string& name);

// Reads a size from a file such as /proc/meminfo. 0 if there is none.
uint64_t ReadProcBytes(const std::string& path, const std::string& field);

}  // namespace slabcache::tools

#endif  // SLABCACHE_TOOLS_BENCH_SYSTEM_H_
