#include "tools/testbed/subprocess.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <system_error>
#include <utility>

namespace slabcache::testing {
namespace {

constexpr int kPatienceMs = 120'000;

int Checked(int result, const char* call) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), call);
  return result;
}

void Close(int& descriptor) {
  if (descriptor >= 0) close(std::exchange(descriptor, -1));
}

// The two ends of the child's standard input, output and error.
struct Streams {
  std::array<int, 3> parent;
  std::array<int, 3> child;
};

Streams OpenPipes() {
  Streams streams;
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    int ends[2];
    Checked(pipe2(ends, O_CLOEXEC), "pipe2");
    streams.parent[stream] = ends[stream == STDIN_FILENO ? 1 : 0];
    streams.child[stream] = ends[stream == STDIN_FILENO ? 0 : 1];
  }
  return streams;
}

Streams OpenTerminal() {
  constexpr int kFlags = O_RDWR | O_NOCTTY | O_CLOEXEC;
  const int outer = Checked(posix_openpt(kFlags), "posix_openpt");
  Checked(unlockpt(outer), "unlockpt");
  const int inner = Checked(open(ptsname(outer), kFlags), "open");
  termios mode;
  Checked(tcgetattr(inner, &mode), "tcgetattr");
  cfmakeraw(&mode);
  Checked(tcsetattr(inner, TCSANOW, &mode), "tcsetattr");
  auto copy = [](int from) { return fcntl(from, F_DUPFD_CLOEXEC, 0); };
  return {{outer, copy(outer), -1}, {inner, copy(inner), copy(inner)}};
}

void Collect(const pollfd& polled, int& descriptor, std::string& text) {
  if (polled.revents == 0) return;
  char buffer[1 << 16];
  const ssize_t count = read(descriptor, buffer, sizeof buffer);
  if (count > 0) {
    text.append(buffer, count);
  } else {
    Close(descriptor);
  }
}

}  // namespace

Subprocess::Subprocess(std::vector<std::string> arguments,
                       Attachment attachment) {
  std::vector<char*> pointers;
  pointers.reserve(arguments.size() + 1);
  for (std::string& argument : arguments) pointers.push_back(argument.data());
  pointers.push_back(nullptr);
  Streams streams = attachment == kPipes ? OpenPipes() : OpenTerminal();
  std::signal(SIGPIPE, SIG_IGN);

  pid_ = Checked(fork(), "fork");
  if (pid_ == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    std::signal(SIGPIPE, SIG_DFL);
    for (int stream = 0; stream < 3; ++stream) {
      dup2(streams.child[stream], stream);
    }
    execvp(pointers[0], pointers.data());
    std::perror(pointers[0]);
    _exit(127);
  }
  for (int& descriptor : streams.child) Close(descriptor);
  input_ = streams.parent[STDIN_FILENO];
  output_ = streams.parent[STDOUT_FILENO];
  errors_ = streams.parent[STDERR_FILENO];
  Checked(fcntl(input_, F_SETFL, O_NONBLOCK), "fcntl");
}

Subprocess::~Subprocess() {
  if (pid_ > 0) {
    Signal(SIGKILL);
    waitpid(pid_, nullptr, 0);
  }
  for (int* descriptor : {&input_, &output_, &errors_}) Close(*descriptor);
}

void Subprocess::Write(std::string_view input) {
  while (!input.empty() && input_ >= 0) Exchange(input);
}

std::string Subprocess::ReadUntil(std::string_view ending) {
  std::string& output = outcome_.output;
  std::string_view no_input;
  size_t found = output.find(ending);
  while (found == std::string::npos) {
    if (output_ < 0) return std::exchange(output, {});
    Exchange(no_input);
    found = output.find(ending);
  }
  std::string text = output.substr(0, found + ending.size());
  output.erase(0, text.size());
  return text;
}

void Subprocess::CloseOutput() { Close(output_); }

void Subprocess::Signal(int signal) const {
  if (pid_ > 0) kill(pid_, signal);
}

void Subprocess::Pause() const {
  Signal(SIGSTOP);
  siginfo_t change;
  Checked(waitid(P_PID, pid_, &change, WSTOPPED | WEXITED | WNOWAIT), "waitid");
}

Outcome Subprocess::Finish() {
  Close(input_);
  std::string_view no_input;
  while (output_ >= 0 || errors_ >= 0) Exchange(no_input);
  int status = 0;
  Checked(waitpid(std::exchange(pid_, 0), &status, 0), "waitpid");
  outcome_.exit_code =
      WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  return std::move(outcome_);
}

// Waits until some stream is ready, and moves what it can.
void Subprocess::Exchange(std::string_view& input) {
  pollfd polled[] = {{input.empty() ? -1 : input_, POLLOUT},
                     {output_, POLLIN},
                     {errors_, POLLIN}};
  const int ready = poll(polled, std::size(polled), kPatienceMs);
  if (ready < 0 && errno == EINTR) return;
  if (Checked(ready, "poll") == 0) {
    throw std::runtime_error("the child process is stuck");
  }
  if (polled[0].revents != 0) {
    const ssize_t count = write(input_, input.data(), input.size());
    if (count >= 0) {
      input.remove_prefix(count);
    } else if (errno != EAGAIN) {
      Close(input_);
    }
  }
  Collect(polled[1], output_, outcome_.output);
  Collect(polled[2], errors_, outcome_.errors);
}

Outcome RunProgram(std::vector<std::string> arguments, std::string_view input) {
  Subprocess program(std::move(arguments));
  program.Write(input);
  return program.Finish();
}

Outcome RunSlabcache(std::vector<std::string> arguments,
                     std::string_view input) {
  arguments.insert(arguments.begin(), kCommandPath);
  return RunProgram(std::move(arguments), input);
}

}  // namespace slabcache::testing
