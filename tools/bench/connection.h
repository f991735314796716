#ifndef SLABCACHE_TOOLS_BENCH_CONNECTION_H_
#define SLABCACHE_TOOLS_BENCH_CONNECTION_H_

#include <string>
#include <string_view>

namespace slabcache::tools {

// A buffered TCP connection to a loopback port, for a protocol of lines.
class Connection {
 public:
  explicit Connection(int port);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  // Nothing is sent until ReadLine() has to wait.
  void Write(std::string_view bytes) { unsent_ += bytes; }
  // The next line, without its CRLF.
  std::string ReadLine();

 private:
  void Flush();

  const int descriptor_;
  std::string unsent_;
  std::string unread_;
};

}  // namespace slabcache::tools

#endif  // SLABCACHE_TOOLS_BENCH_CONNECTION_H_
