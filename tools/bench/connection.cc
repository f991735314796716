#include "tools/bench/connection.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tools/bench/require.h"

namespace slabcache::tools {

Connection::Connection(int port)
    : descriptor_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  const sockaddr_in address = {.sin_family = AF_INET,
                               .sin_port = htons(port),
                               .sin_addr = {htonl(INADDR_LOOPBACK)}};
  Require(connect(descriptor_, reinterpret_cast<const sockaddr*>(&address),
                  sizeof address) == 0,
          "cannot connect to the server");
  const int on = 1;
  setsockopt(descriptor_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

Connection::~Connection() { close(descriptor_); }

std::string Connection::ReadLine() {
  constexpr std::string_view kLineEnd = "\r\n";
  size_t end = 0;
  while ((end = unread_.find(kLineEnd)) == std::string::npos) {
    Flush();
    char buffer[4096];
    const ssize_t count = recv(descriptor_, buffer, sizeof buffer, 0);
    Require(count > 0, "the server has gone");
    unread_.append(buffer, count);
  }
  std::string line = unread_.substr(0, end);
  unread_.erase(0, end + kLineEnd.size());
  return line;
}

void Connection::Flush() {
  for (std::string_view rest = unsent_; !rest.empty();) {
    const ssize_t count =
        send(descriptor_, rest.data(), rest.size(), MSG_NOSIGNAL);
    Require(count > 0, "the server has gone");
    rest.remove_prefix(count);
  }
  unsent_.clear();
}

}  // namespace slabcache::tools
