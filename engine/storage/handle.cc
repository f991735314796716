#include "engine/storage/handle.h"

#include <mutex>
#include <utility>

#include "platform/clock.h"

namespace slabcache::internal {

Handle::Handle(Opened opened, const Options& options)
    : options_(options),
      origin_(opened.origin),
      changes_(opened.changes),
      connection_(std::move(opened.connection)) {
  const bool is_private = connection_->participant().is_private();
  connection_->Publish(ProcessLock(), core_,
                       is_private ? nullptr : static_cast<UseObserver*>(this));
}

absl::Status Handle::Renew(const Core& view) {
  const NoCancellation no_cancellation;
  for (Backoff backoff; &core() == &view; backoff.Wait()) {
    if (view.participant.is_closing()) {
      // A move closes the old connection only after it has published the new.
      return &core() != &view ? absl::OkStatus() : absl::CancelledError();
    }
    if (const std::unique_lock lock(mutex_, std::try_to_lock); lock) {
      return connection_->FollowGrowth();
    }
  }
  return absl::OkStatus();
}

absl::Status Handle::WithConnection(
    absl::FunctionRef<absl::Status(Connection&)> change) {
  // This may move to another cache, and must hold no lock.
  core().clock.Precise();
  const std::lock_guard lock(mutex_);
  return change(*connection_);
}

void Handle::Close(Connection::Marking marking) {
  BeginClosing();
  const std::lock_guard lock(mutex_);
  connection_->Close(marking);
}

void Handle::OnUse() {
  core().tap.DropDeadListeners();
  if (!core().participant.IsReplaced()) return;
  const std::unique_lock lock(mutex_, std::try_to_lock);
  const int64_t start = MonotonicMicroseconds();
  if (!lock || start < next_move_us_) return;
  Participant& participant = connection_->participant();
  if (participant.is_closing() || !participant.IsReplaced()) return;

  const NoCancellation no_cancellation;
  absl::StatusOr<Opened> opened =
      OpenAsItIs(participant.path(), options_, core().clock.source());
  if (!opened.ok()) {
    // A large file that is damaged is slow to refuse.
    constexpr int64_t kPausePerTry = 10;
    next_move_us_ = start + kPausePerTry * (MonotonicMicroseconds() - start);
    return;
  }
  {
    const ProcessLock process_lock;
    connection_->StopPublishing(process_lock);
    connection_.swap(opened->connection);
    connection_->Publish(process_lock, core_, this);
  }
  changes_ |= SLABCACHE_MOVED;
  opened->connection->Close();
  Retire(std::move(opened->connection));
}

}  // namespace slabcache::internal
