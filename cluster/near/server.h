#ifndef SLABCACHE_CLUSTER_NEAR_SERVER_H_
#define SLABCACHE_CLUSTER_NEAR_SERVER_H_

#include <libmemcached/memcached.h>

#include <array>
#include <atomic>
#include <memory>

#include "absl/functional/function_ref.h"
#include "slabcache/cache.h"
#include "slabcache/near_cache.h"
#include "slabcache/routing.h"
#include "slabcache/status.h"

namespace slabcache::internal {

// Whether a request may go again when it is unknown if the server ran it.
enum class Resend { kSafe, kNever };

// One memcached server: its connections, and whether it is worth calling.
//
// A connection is a libmemcached client that knows this server alone, so
// libmemcached never routes, and one server's trouble cannot reach another's
// keys. It has no lock, so a slow call blocks no other and a fork is safe.
class Server {
 public:
  // Sends one command and reads its whole reply.
  using Request = absl::FunctionRef<memcached_return_t(memcached_st*)>;

  // The node, the options and their clock must outlive the server.
  Server(const Node& node, const NearOptions& options)
      : node_(node), options_(options) {}
  ~Server() { CloseIdle(); }

  // SLABCACHE_IO_ERROR if the server failed, in this call or shortly before.
  Status Call(Resend resend, Request request);

 private:
  class Connection;

  static constexpr Duration kHealthy = Duration::min();

  bool ShouldTry();
  std::unique_ptr<Connection> TakeIdle();
  void KeepIdle(std::unique_ptr<Connection> connection);
  void CloseIdle();

  const Node& node_;
  const NearOptions& options_;
  // When it last failed or was probed, or kHealthy if it has answered since.
  std::atomic<Duration> failed_at_ = kHealthy;
  // A slot owns its connection. Any beyond these are closed after use.
  std::array<std::atomic<Connection*>, 128> idle_ = {};
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_CLUSTER_NEAR_SERVER_H_
