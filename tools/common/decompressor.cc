#include "tools/common/decompressor.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <utility>

// NOLINTNEXTLINE(readability-redundant-declaration): only glibc declares it.
extern char** environ;

namespace slabcache::tools {
namespace {

constexpr size_t kFeedSize = size_t{64} * 1024;
constexpr size_t kLongestErrorText = 200;

void Close(int& descriptor) {
  if (descriptor >= 0) close(std::exchange(descriptor, -1));
}

bool MayRetry() { return errno == EINTR || errno == EAGAIN; }

// Returns 0, or the error's number.
int MakePipe(int& read_end, int& write_end) {
  int ends[2];
  if (pipe(ends) != 0) return errno;
  for (const int end : ends) fcntl(end, F_SETFD, FD_CLOEXEC);
  read_end = ends[0];
  write_end = ends[1];
  return 0;
}

}  // namespace

const char* Decompressor::ProgramFor(std::string_view start) {
  if (start.starts_with("\x1f\x8b\x08")) return "gzip";
  if (start.starts_with("\xfd\x37zXZ")) return "xz";
  // The second is a skippable frame, with which pzstd begins.
  if (start.starts_with("\x28\xb5\x2f\xfd") ||
      start.starts_with("\x50\x2a\x4d\x18")) {
    return "zstd";
  }
  if (start.starts_with("BZh") && start.find("1AY&SY", 4) == 4) return "bzip2";
  return nullptr;
}

Decompressor::Decompressor(const char* program, std::string_view start,
                           int source)
    : program_(program), source_(source), pending_(start) {
  status_ = Start();
}

Decompressor::~Decompressor() {
  for (int* descriptor : {&input_, &output_, &errors_}) Close(*descriptor);
  if (child_ == 0) return;
  kill(child_, SIGKILL);
  waitpid(child_, nullptr, 0);
}

absl::Status Decompressor::Start() {
  // If our parent ignored it, the child's exit code would be thrown away.
  std::signal(SIGCHLD, SIG_DFL);
  std::array<int, 3> streams = {-1, -1, -1};
  int error = MakePipe(streams[STDIN_FILENO], input_);
  if (error == 0) error = MakePipe(output_, streams[STDOUT_FILENO]);
  if (error == 0) error = MakePipe(errors_, streams[STDERR_FILENO]);
  if (error == 0) {
    fcntl(input_, F_SETFL, O_NONBLOCK);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
      posix_spawn_file_actions_adddup2(&actions, streams[stream], stream);
    }
    std::string name = program_;
    char flags[] = "-dc";
    char* const arguments[] = {name.data(), flags, nullptr};
    error = posix_spawnp(&child_, name.c_str(), &actions, nullptr, arguments,
                         environ);
    posix_spawn_file_actions_destroy(&actions);
  }
  for (int& stream : streams) Close(stream);
  if (error == 0) return absl::OkStatus();
  child_ = 0;
  return absl::ErrnoToStatus(
      error, "it is compressed, and " + program_ + " cannot be run");
}

absl::StatusOr<size_t> Decompressor::Read(std::span<char> buffer) {
  while (status_.ok() && child_ != 0) {
    pollfd ready[] = {pending_.empty() && input_ >= 0 ? pollfd{source_, POLLIN}
                                                      : pollfd{input_, POLLOUT},
                      {errors_, POLLIN},
                      {output_, POLLIN}};
    if (poll(ready, std::size(ready), -1) < 0) {
      if (!MayRetry()) status_ = absl::ErrnoToStatus(errno, "poll");
      continue;
    }
    if (ready[0].revents != 0) status_ = Feed();
    if (ready[1].revents != 0) ReadErrorText();
    if (ready[2].revents == 0) continue;
    const ssize_t count = read(output_, buffer.data(), buffer.size());
    if (count > 0) return count;
    if (count == 0 || !MayRetry()) status_.Update(Finish());
  }
  if (!status_.ok()) return status_;
  return 0;
}

// One read of the source, or one write to the child.
absl::Status Decompressor::Feed() {
  if (pending_.empty()) {
    pending_.resize(kFeedSize);
    const ssize_t count = read(source_, pending_.data(), pending_.size());
    if (count < 0 && !MayRetry()) return absl::ErrnoToStatus(errno, "read");
    pending_.resize(std::max<ssize_t>(count, 0));
    if (count == 0) Close(input_);
  } else if (const ssize_t count =
                 write(input_, pending_.data(), pending_.size());
             count >= 0) {
    pending_.erase(0, count);
  } else if (!MayRetry()) {
    Close(input_);  // The child has given up, and its exit code will say so.
  }
  return absl::OkStatus();
}

void Decompressor::ReadErrorText() {
  char bytes[kLongestErrorText];
  const ssize_t count = read(errors_, bytes, sizeof bytes);
  if (count > 0) {
    if (error_text_.size() < kLongestErrorText)
      error_text_.append(bytes, count);
  } else if (count == 0 || !MayRetry()) {
    Close(errors_);
  }
}

absl::Status Decompressor::Finish() {
  Close(input_);
  Close(output_);
  while (errors_ >= 0) ReadErrorText();
  int outcome = -1;
  while (waitpid(child_, &outcome, 0) < 0 && errno == EINTR) {
  }
  child_ = 0;
  if (outcome == 0) return absl::OkStatus();
  error_text_.erase(0, error_text_.find_first_not_of("\r\n "));
  error_text_.resize(std::min(error_text_.find('\n'), error_text_.size()));
  return absl::DataLossError(
      "the archive is truncated or damaged (" +
      (error_text_.empty() ? program_ + " failed" : error_text_) + ")");
}

}  // namespace slabcache::tools
