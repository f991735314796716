#include "engine/storage/handle.h"

#include <utility>

#include "absl/cleanup/cleanup.h"
#include "engine/recovery/recovery.h"
#include "engine/status_macros.h"
#include "engine/storage/seal.h"
#include "engine/write/session.h"
#include "platform/clock.h"
#include "sync/racy.h"

namespace slabcache::internal {
namespace {

// Lists of handles, under the ProcessLock.
constinit Handle* closed_handles = nullptr;
constinit Handle* handles_to_close = nullptr;

absl::Status MarkClosed(Core& core) {
  Header& header = core.header();
  // If this participant lost its lock, the others may have closed the file, and
  // another build may have used it since.
  if (header.state != FileState::kOpen ||
      header.runtime_signature != core.runtime_layout.signature) {
    return absl::OkStatus();
  }
  const Time now = core.clock.Precise();
  try {
    // Another user may have died in the middle of a change.
    ExclusiveSession session(core, now);
    RecoverAndFlushIfDue(session);
  } catch (const Abandoned&) {
    return absl::DataLossError("the cache is damaged beyond recovery");
  }
  core.read_counters.FreeAllRows();
  AnchorTime(header, now);
  SealStored(core);
  SealRuntime(core);
  const File& file = core.participant.file();
  SLABCACHE_RETURN_IF_ERROR(file.Sync());
  StoreRelease(header.state, FileState::kClosed);
  return file.Sync();
}

}  // namespace

void Handle::Start(std::unique_ptr<Participant> participant,
                   slabcache_origin origin) {
  participant_ = std::move(participant);
  origin_ = origin;
  StartListening(ProcessLock());
}

void Handle::Close() {
  const NoCancellation no_cancellation;
  participant_->BeginClosing();
  participant_->AwaitRejoin();
  core().writer_slots.AwaitOwnWriters();
  StopListening(ProcessLock());

  std::optional<Participant::OpenLock> open_lock;
  // In this order, so that no thread can reach the file once the others take
  // this participant for dead, and so that the next to close is alone.
  const absl::Cleanup finish = [&] {
    // A late writer takes a slot only to find the handle closing, but a slot
    // that was left held would pass for a death.
    core().writer_slots.AwaitOwnWriters();
    {
      // ThreadSanitizer takes a new mapping for a write, which readers race
      // with.
      const RacyReads racy;
      image_.mapping.Detach();
    }
    participant_->Leave();
    open_lock.reset();
    participant_->Disconnect();
    this_thread.Identify();
    closing_thread_ = this_thread.token;
    closed_at_us_ = MonotonicMicroseconds();
    const ProcessLock lock;
    next_ = std::exchange(closed_handles, this);
  };
  // The caller's clock may be gone by the time of a late close.
  if (participant_->is_private() ||
      (is_closed_late_ && core().clock.source().function != nullptr)) {
    return;
  }
  if (auto taken = Participant::OpenLock::Take(*participant_); taken.ok()) {
    open_lock = *std::move(taken);
    if (participant_->IsAlone(*open_lock).value_or(false)) {
      MarkClosed(core()).IgnoreError();
    }
  }
}

void Handle::CloseLater() {
  participant_->BeginClosing();
  is_closed_late_ = true;
  const ProcessLock lock;
  next_ = std::exchange(handles_to_close, this);
}

void Handle::FinishLateCloses() {
  for (;;) {
    Handle* handle = nullptr;
    {
      const ProcessLock lock;
      if (handles_to_close == nullptr) return;
      handle = std::exchange(handles_to_close, handles_to_close->next_);
    }
    handle->Close();
  }
}

void Handle::FreeClosed() {
  constexpr int64_t kGraceMicroseconds = 1'000'000;
  const int64_t now = MonotonicMicroseconds();
  Handle* to_free = nullptr;
  {
    const ProcessLock lock;
    for (Handle* next = std::exchange(closed_handles, nullptr);
         next != nullptr;) {
      Handle* const handle = std::exchange(next, next->next_);
      const bool is_due = handle->closing_thread_ == this_thread.token ||
                          now - handle->closed_at_us_ > kGraceMicroseconds;
      handle->next_ = std::exchange(is_due ? to_free : closed_handles, handle);
    }
  }
  while (to_free != nullptr) delete std::exchange(to_free, to_free->next_);
}

// A private cache is copied into the child, where the other threads do not
// exist, so none of them may be in the middle of a change. A file needs no such
// care, since those threads finish in the parent.
void Handle::BeforeFork(const ProcessLocked&) {
  if (participant_->is_private() && !this_thread.in_call) {
    paused_for_fork_.emplace(core().writer_slots);
  }
}

void Handle::AfterForkInParent(const ProcessLocked&) {
  paused_for_fork_.reset();
}

void Handle::AfterForkInChild(const ProcessLocked&) {
  paused_for_fork_.reset();
  core().read_counters.ForgetOwnRows();
  // The fork came from a signal handler. If that returns, the parent and the
  // child must not both finish the interrupted write in one file. A private
  // copy needs only recovery, if another thread was writing too.
  if (this_thread.in_call && !participant_->is_private()) {
    participant_->BeginClosing();
    image_.mapping.Detach();
  }
}

}  // namespace slabcache::internal
