#include "tools/common/output.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <utility>

#include "tools/common/escape.h"

namespace slabcache::tools {
namespace {

constexpr size_t kBufferSize = size_t{64} * 1024;

absl::Status WriteError(std::string_view name) {
  const int error = errno;
  return absl::ErrnoToStatus(error, absl::StrCat("cannot write to ", name));
}

}  // namespace

Output::Output(int descriptor, std::string name)
    : descriptor_(descriptor),
      name_(std::move(name)),
      is_terminal_(isatty(descriptor) == 1),
      buffer_(kBufferSize) {}

void Output::WriteUserBytes(std::string_view bytes) {
  is_terminal_ ? Write(EscapeForTerminal(bytes)) : Write(bytes);
}

absl::Status Output::Flush() {
  Send({buffer_.data(), std::exchange(used_, 0)});
  return status_;
}

void Output::WriteThrough(std::string_view bytes) {
  Flush().IgnoreError();
  if (bytes.size() > buffer_.size()) return Send(bytes);
  used_ = bytes.copy(buffer_.data(), bytes.size());
}

void Output::Send(std::string_view bytes) {
  while (!bytes.empty() && ok()) {
    const ssize_t count = write(descriptor_, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(count);
    } else if (errno == EAGAIN) {  // The parent left the pipe non-blocking.
      pollfd writable = {descriptor_, POLLOUT};
      poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      status_ = WriteError(name_);
    }
  }
}

void Warn(std::string_view message) {
  std::fprintf(stderr, "slabcache: %s\n", EscapeForTerminal(message).c_str());
}

absl::Status WriteFile(const std::string& path, std::string_view contents) {
  const int descriptor =
      open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  if (descriptor < 0) return WriteError(path);
  Output file(descriptor, path);
  file.Write(contents);
  absl::Status status = file.Flush();
  if (close(descriptor) != 0) status.Update(WriteError(path));
  return status;
}

}  // namespace slabcache::tools
