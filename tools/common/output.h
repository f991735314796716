#ifndef SLABCACHE_TOOLS_COMMON_OUTPUT_H_
#define SLABCACHE_TOOLS_COMMON_OUTPUT_H_

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"

namespace slabcache::tools {

// Buffered writing to a descriptor. The first failure sticks and later writes
// are dropped, so a loop need only test ok() to stop early.
class Output {
 public:
  // The descriptor stays the caller's. `name` is for messages.
  Output(int descriptor, std::string name);
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;

  void Write(std::string_view bytes) {
    if (bytes.size() > buffer_.size() - used_) return WriteThrough(bytes);
    std::copy(bytes.begin(), bytes.end(), buffer_.data() + used_);
    used_ += bytes.size();
  }
  void Write(std::integral auto number) {
    const absl::AlphaNum digits(number);
    Write({digits.data(), digits.size()});
  }
  // Takes text and integers.
  template <typename... Pieces>
  void Print(const Pieces&... pieces) {
    (Write(pieces), ...);
  }

  // A key or a value: escaped on a terminal, and unchanged anywhere else.
  void WriteUserBytes(std::string_view bytes);

  // Destruction does not flush, since it could not report a failure.
  absl::Status Flush();

  bool ok() const { return status_.ok(); }
  bool is_terminal() const { return is_terminal_; }

 private:
  void WriteThrough(std::string_view bytes);
  void Send(std::string_view bytes);

  const int descriptor_;
  const std::string name_;
  const bool is_terminal_;
  std::vector<char> buffer_;
  size_t used_ = 0;
  absl::Status status_;
};

// Tells the user something on standard error, as one escaped line.
void Warn(std::string_view message);

// Creates or overwrites a file, such as a chart.
absl::Status WriteFile(const std::string& path, std::string_view contents);

}  // namespace slabcache::tools

#endif  // SLABCACHE_TOOLS_COMMON_OUTPUT_H_
