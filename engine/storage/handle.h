// What a caller holds: a cache, through every change of its size or its file.
#ifndef SLABCACHE_ENGINE_STORAGE_HANDLE_H_
#define SLABCACHE_ENGINE_STORAGE_HANDLE_H_

#include <atomic>
#include <cstdint>
#include <memory>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "engine/layout/core.h"
#include "engine/storage/connection.h"
#include "engine/storage/open.h"
#include "platform/epoch.h"
#include "slabcache/options.h"
#include "slabcache/slabcache.h"
#include "sync/local_mutex.h"

namespace slabcache::internal {

class Handle : public Retirable, private UseObserver {
 public:
  Handle(Opened opened, const Options& options);

  // The latest view. It lasts until the end of the present call.
  Core& core() const { return *core_.load(std::memory_order_acquire); }
  slabcache_origin origin() const { return origin_; }
  uint32_t changes() const { return changes_; }

  // For a call that `view` refused with SLABCACHE_CLOSED. Succeeds if core() is
  // now a later view, in which the call should be made again.
  absl::Status Renew(const Core& view);

  // Runs a change that may be slow, such as a resize, while no other thread of
  // the process makes one.
  absl::Status WithConnection(
      absl::FunctionRef<absl::Status(Connection&)> change);

  // No write starts from now on. A signal handler may call it.
  void BeginClosing() { core().participant.BeginClosing(); }
  void Close(Connection::Marking marking);

 private:
  // Drops dead listeners, and moves to another cache if one has taken the path.
  void OnUse() final;

  std::atomic<Core*> core_;
  const Options options_;
  const slabcache_origin origin_;
  std::atomic<uint32_t> changes_;

  LocalMutex mutex_;  // Guards the rest.
  std::unique_ptr<Connection> connection_;
  int64_t next_move_us_ = 0;
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_STORAGE_HANDLE_H_
