#include "tools/bench/system.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>

#include "slabcache/options.h"
#include "tools/bench/require.h"

namespace slabcache::tools {
namespace {

// Adds `weight` where each mapping starts, and takes it away where it ends.
void AddMappings(int weight, std::map<uintptr_t, int>& edges) {
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    uintptr_t start = 0, end = 0;
    char dash;
    std::istringstream(line) >> std::hex >> start >> dash >> end;
    edges[start] += weight;
    edges[end] -= weight;
  }
}

}  // namespace

void Channel::SendBytes(const void* bytes, size_t size) const {
  Require(send(descriptor_, bytes, size, MSG_NOSIGNAL) > 0,
          "a worker process has gone");
}

void Channel::ReceiveBytes(void* bytes, size_t size) const {
  Require(recv(descriptor_, bytes, size, 0) > 0, "a worker process has gone");
}

void Channel::Close() const { close(descriptor_); }

Child::Child(absl::FunctionRef<void(const Channel&)> body) {
  int ends[2];
  Require(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0,
          "cannot make a socket pair");
  std::fflush(stdout);
  pid_ = fork();
  Require(pid_ >= 0, "cannot fork");
  const bool is_child = pid_ == 0;
  channel_ = Channel(ends[is_child]);
  close(ends[!is_child]);
  if (!is_child) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  body(channel_);
  std::fflush(stdout);
  std::_Exit(EXIT_SUCCESS);
}

Child::~Child() {
  if (pid_ != 0) {
    kill(pid_, SIGKILL);
    Wait();
  }
  channel_.Close();
}

int Child::Wait() {
  int status = 0;
  waitpid(pid_, &status, 0);
  pid_ = 0;
  return status;
}

// The kernel lists adjacent mappings as one, so lines cannot be compared.
void AdviseNewMappings(int advice, absl::FunctionRef<void()> map) {
  std::map<uintptr_t, int> edges;
  AddMappings(-1, edges);
  map();
  AddMappings(1, edges);
  uintptr_t start = 0;
  int depth = 0;
  for (const auto& [address, change] : edges) {
    if (depth > 0) {
      madvise(reinterpret_cast<void*>(start), address - start, advice);
    }
    start = address;
    depth += change;
  }
}

std::string SiblingProgram(const std::string& name) {
  return std::filesystem::read_symlink("/proc/self/exe").replace_filename(name);
}

uint64_t ReadProcBytes(const std::string& path, const std::string& field) {
  std::ifstream file(path);
  uint64_t kibibytes = 0;
  for (std::string word; file >> word;) {
    if (word == field + ":") file >> kibibytes;
  }
  return kibibytes * kKiB;
}

}  // namespace slabcache::tools
