#ifndef SLABCACHE_TOOLS_COMMON_DECOMPRESSOR_H_
#define SLABCACHE_TOOLS_COMMON_DECOMPRESSOR_H_

#include <sys/types.h>

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace slabcache::tools {

// Unpacks a stream with the system's own program, which runs as a child and
// sees only pipes. Requires that SIGPIPE is ignored.
class Decompressor {
 public:
  static constexpr size_t kSignatureSize = 10;

  // The program for a stream that begins with these bytes, or null.
  static const char* ProgramFor(std::string_view start);

  // The stream is `start`, and then the rest of `source`, which stays the
  // caller's.
  Decompressor(const char* program, std::string_view start, int source);
  Decompressor(const Decompressor&) = delete;
  Decompressor& operator=(const Decompressor&) = delete;
  ~Decompressor();

  // As read(). It gives 0 only once the program has found the stream whole.
  absl::StatusOr<size_t> Read(std::span<char> buffer);

 private:
  absl::Status Start();
  absl::Status Feed();
  void ReadErrorText();
  absl::Status Finish();

  const std::string program_;
  const int source_;
  std::string pending_;  // Read from the source, and not yet fed.
  std::string error_text_;
  pid_t child_ = 0;
  // Our ends of the child's three streams, each -1 once it is closed.
  int input_ = -1;
  int output_ = -1;
  int errors_ = -1;
  absl::Status status_;
};

}  // namespace slabcache::tools

#endif  // SLABCACHE_TOOLS_COMMON_DECOMPRESSOR_H_
