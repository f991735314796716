#ifndef SLABCACHE_TOOLS_TESTBED_MEMCACHED_H_
#define SLABCACHE_TOOLS_TESTBED_MEMCACHED_H_

#include <optional>
#include <string>
#include <vector>

#include "tools/testbed/subprocess.h"

namespace slabcache::testing {

// A real memcached of the caller's own, on a free loopback port. It is
// listening once the constructor or Restart() returns; both throw if it cannot
// start.
class Memcached {
 public:
  static constexpr char kHost[] = "127.0.0.1";

  // `options` are memcached's, such as {"-m", "64"}.
  explicit Memcached(std::vector<std::string> options = {});

  int port() const { return port_; }
  // "127.0.0.1:PORT"
  std::string address() const;

  void Kill() { server_.reset(); }
  // Starts it again, empty, on the same port.
  void Restart();
  // A paused server accepts connections and never answers.
  void Pause();
  void Resume();

 private:
  const std::vector<std::string> options_;
  int port_ = -1;  // To memcached, -1 means any free port.
  std::optional<Subprocess> server_;
};

}  // namespace slabcache::testing

#endif  // SLABCACHE_TOOLS_TESTBED_MEMCACHED_H_
