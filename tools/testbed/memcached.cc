#include "tools/testbed/memcached.h"

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <thread>
#include <utility>

namespace slabcache::testing {

Memcached::Memcached(std::vector<std::string> options)
    : options_(std::move(options)) {
  Restart();
}

std::string Memcached::address() const {
  return std::string(kHost) + ":" + std::to_string(port_);
}

void Memcached::Restart() {
  Kill();
  // memcached renames this file into place once it listens, so the port in it
  // is certain to be this server's.
  static std::atomic<int> starts = 0;
  const std::filesystem::path port_file =
      std::filesystem::temp_directory_path() /
      ("memcached-" + std::to_string(getpid()) + "-" +
       std::to_string(starts++));
  // It wants -u when run by root. A change of user would stop it from dying
  // with its parent, and any other user's -u is ignored.
  std::vector<std::string> arguments = {
      "env",       "MEMCACHED_PORT_FILENAME=" + port_file.string(),
      "memcached", "--user=root",
      "--listen",  kHost,
      "--port",    std::to_string(port_)};
  arguments.insert(arguments.end(), options_.begin(), options_.end());
  std::filesystem::remove(port_file);
  server_.emplace(std::move(arguments));

  for (int waited_ms = 0; waited_ms < 20'000; waited_ms += 2) {
    std::string protocol;
    std::string family;
    if (std::ifstream(port_file) >> protocol >> family >> port_) {
      std::filesystem::remove(port_file);
      return;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  server_->Signal(SIGKILL);
  throw std::runtime_error("memcached did not start: " +
                           server_->Finish().errors);
}

void Memcached::Pause() {
  if (server_) server_->Pause();
}

void Memcached::Resume() {
  if (server_) server_->Signal(SIGCONT);
}

}  // namespace slabcache::testing
