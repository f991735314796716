#include "cluster/near/server.h"

#include <libmemcached/memcached.h>

#include <atomic>
#include <cstring>
#include <memory>
#include <new>
#include <string>
#include <tuple>
#include <utility>

#include "platform/process.h"
#include "slabcache/cache.h"
#include "slabcache/routing.h"
#include "slabcache/slabcache.h"
#include "slabcache/status.h"

namespace slabcache::internal {
namespace {

Status Error(slabcache_status code, const Node& node, const char* cause) {
  return {code, "server " + std::string(node.name) + ": " + cause};
}

}  // namespace

// Connects on first use.
class Server::Connection {
 public:
  Connection(const Node& node, Duration timeout)
      : node_(node), client_(memcached_create(nullptr)) {
    if (client_ == nullptr) throw std::bad_alloc();
    memcached_behavior_set(client_, MEMCACHED_BEHAVIOR_SUPPORT_CAS, 1);
    memcached_behavior_set(client_, MEMCACHED_BEHAVIOR_TCP_NODELAY, 1);
    memcached_behavior_set(client_, MEMCACHED_BEHAVIOR_CONNECT_TIMEOUT,
                           timeout.count());
    memcached_behavior_set(client_, MEMCACHED_BEHAVIOR_POLL_TIMEOUT,
                           timeout.count());
    memcached_server_add(client_, std::string(node.host).c_str(), node.port);
  }
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  // Freeing an inherited client would shut down the socket in the parent too.
  ~Connection() {
    if (!inherited()) memcached_free(client_);
  }

  bool inherited() const { return process_ != ProcessId(); }
  bool timed_out() const { return reply_ == MEMCACHED_TIMEOUT; }

  // After SLABCACHE_IO_ERROR the stream may be out of step, and must be closed.
  Status Run(Request request) {
    reply_ = request(client_);
    switch (reply_) {
      case MEMCACHED_SUCCESS:
        return {};
      case MEMCACHED_NOTFOUND:
        return Status(SLABCACHE_NOT_FOUND);
      case MEMCACHED_NOTSTORED:
        return Status(SLABCACHE_NOT_STORED);
      case MEMCACHED_DATA_EXISTS:
        return Status(SLABCACHE_EXISTS);
      case MEMCACHED_E2BIG:
        return Error(SLABCACHE_TOO_LARGE, node_, "the value exceeds its -I");
      case MEMCACHED_SERVER_MEMORY_ALLOCATION_FAILURE:
        return Error(SLABCACHE_NO_MEMORY, node_, "out of memory");
      case MEMCACHED_CLIENT_ERROR:
        if (std::strstr(memcached_last_error_message(client_), "non-numeric") !=
            nullptr) {
          return Error(SLABCACHE_NOT_A_NUMBER, node_,
                       "the value is not a number");
        }
        [[fallthrough]];
      default:
        return Error(SLABCACHE_IO_ERROR, node_,
                     memcached_strerror(client_, reply_));
    }
  }

 private:
  const Node& node_;
  memcached_st* const client_;
  const int64_t process_ = ProcessId();
  memcached_return_t reply_ = MEMCACHED_SUCCESS;
};

Status Server::Call(Resend resend, Request request) {
  if (!ShouldTry()) {
    return Error(SLABCACHE_IO_ERROR, node_,
                 "not tried, because it failed a moment ago");
  }
  std::unique_ptr<Connection> connection = TakeIdle();
  Status status;
  if (connection) {
    status = connection->Run(request);
    // A connection that broke while idle says nothing about the server now: it
    // may have restarted. Only a new connection, or silence, marks it failed.
    if (status == SLABCACHE_IO_ERROR && !connection->timed_out()) {
      connection.reset();
      CloseIdle();
      if (resend == Resend::kNever) return status;
    }
  }
  if (!connection) {
    connection = std::make_unique<Connection>(node_, options_.timeout);
    status = connection->Run(request);
  }
  if (status == SLABCACHE_IO_ERROR) {
    failed_at_ = options_.clock->Now();
    CloseIdle();
  } else {
    if (failed_at_.load() != kHealthy) failed_at_ = kHealthy;
    KeepIdle(std::move(connection));
  }
  return status;
}

// One caller in each retry_delay probes a failed server; the rest do not wait.
bool Server::ShouldTry() {
  Duration failed_at = failed_at_;
  if (failed_at == kHealthy) return true;
  const Duration now = options_.clock->Now();
  return now - failed_at >= options_.retry_delay &&
         failed_at_.compare_exchange_strong(failed_at, now);
}

std::unique_ptr<Server::Connection> Server::TakeIdle() {
  for (std::atomic<Connection*>& slot : idle_) {
    if (slot.load(std::memory_order_relaxed) == nullptr) continue;
    std::unique_ptr<Connection> connection(slot.exchange(nullptr));
    // On a socket shared with the parent, each would read the other's replies.
    if (connection && !connection->inherited()) return connection;
  }
  return nullptr;
}

void Server::KeepIdle(std::unique_ptr<Connection> connection) {
  for (std::atomic<Connection*>& slot : idle_) {
    Connection* empty = nullptr;
    if (slot.compare_exchange_strong(empty, connection.get())) {
      std::ignore = connection.release();
      return;
    }
  }
}

void Server::CloseIdle() {
  for (std::atomic<Connection*>& slot : idle_) delete slot.exchange(nullptr);
}

}  // namespace slabcache::internal
