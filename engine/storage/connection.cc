#include "engine/storage/connection.h"

#include <string_view>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "engine/recovery/recovery.h"
#include "engine/status_macros.h"
#include "engine/storage/seal.h"
#include "engine/storage/space.h"
#include "engine/storage/stored_cache.h"
#include "engine/write/session.h"
#include "sync/racy.h"

namespace slabcache::internal {
namespace {

absl::Status InUse(std::string_view how) {
  return absl::FailedPreconditionError(
      absl::StrCat("the cache is in use ", how));
}

void Detach(Image& image) {
  // ThreadSanitizer takes a new mapping for a write, which readers race with.
  const RacyReads racy;
  image.mapping.Detach();
}

absl::Status MarkOpen(Core& core) {
  FileState& state = core.header().state;
  if (Load(state) == FileState::kOpen) return absl::OkStatus();
  StoreRelease(state, FileState::kOpen);
  return core.participant.file().Sync();
}

absl::Status MarkClosed(Core& core) {
  Header& header = core.header();
  const File& file = core.participant.file();
  SLABCACHE_ASSIGN_OR_RETURN(const File::Facts facts, file.Examine());
  // If this participant lost its lock, the others may have closed the file.
  if (!facts.has_name || header.state != FileState::kOpen)
    return absl::OkStatus();
  // A late writer of this process may have lost the file with its slot held.
  core.writer_slots.ReleaseDeadHolders();
  core.writer_slots.ReleaseAll();
  const Time now = core.clock.Precise();
  try {
    // Another user may have died in the middle of a change.
    ExclusiveSession session(core, now);
    RecoverAndFlushIfDue(session);
  } catch (const Abandoned&) {
    return absl::DataLossError("the cache is damaged beyond recovery");
  }
  core.thread_rows.FreeAll();
  if (core.tap.has_been_used()) {
    core.tap.Reset();
    SLABCACHE_RETURN_IF_ERROR(TrimFile(core));
  }
  AnchorTime(header, now);
  const FileState state = SealForClosing(core);
  SLABCACHE_RETURN_IF_ERROR(file.Sync());
  StoreRelease(header.state, state);
  return file.Sync();
}

}  // namespace

absl::Status CheckCanShare(const Core& core, const Header& header,
                           uint64_t boot) {
  if (header.boot != boot) {
    return InUse("on another machine, or its header is damaged");
  }
  if (header.runtime_signature != core.runtime_layout.signature) {
    return InUse(
        "by a build of the library with another runtime layout; stop its users "
        "first");
  }
  if (header.clock_source != core.clock.source().Identity(boot)) {
    return InUse("with another clock");
  }
  return absl::OkStatus();
}

Connection::Connection(std::unique_ptr<Participant> participant,
                       std::unique_ptr<Image> image, uint64_t boot)
    : participant_(std::move(participant)),
      boot_(boot),
      image_(std::move(image)) {
  StartListening(ProcessLock());
}

absl::Status Connection::Join(const Participant::OpenLock& open_lock) {
  SLABCACHE_RETURN_IF_ERROR(
      participant_->Join(open_lock, [this] { return Rejoin(); }));
  // The file may be marked closed although it has a user: one that had lost its
  // lock, and has since forked a child with a new one.
  SLABCACHE_RETURN_IF_ERROR(MarkOpen(core()));
  // A restarted worker need not wait for a write to meet its old locks.
  core().writer_slots.ReleaseDeadHolders();
  return absl::OkStatus();
}

// Any thread of the participant may call this, with the open lock.
absl::Status Connection::Rejoin() {
  Core& latest = [this]() -> Core& {
    const ProcessLock lock;
    return core();
  }();
  // FollowGrowth() makes the same check, before the cache can be used again.
  if (!latest.IsSuperseded()) {
    SLABCACHE_RETURN_IF_ERROR(CheckCanShare(latest, latest.header(), boot_));
  }
  latest.thread_rows.ForgetOwn();
  return MarkOpen(latest);
}

void Connection::Publish(const ProcessLocked&, std::atomic<Core*>& place,
                         UseObserver* observer) {
  place_ = &place;
  observer_ = observer;
  core().clock.set_observer(observer);
  place = &core();
}

std::unique_ptr<Image> Connection::Switch(const ProcessLocked& lock,
                                          std::unique_ptr<Image> image) {
  image_.swap(image);
  if (place_ != nullptr) Publish(lock, *place_, observer_);
  return image;
}

absl::StatusOr<std::unique_ptr<Image>> Connection::MapAgain() {
  SLABCACHE_ASSIGN_OR_RETURN(const StoredCache stored, ReadMappedCache(core()));
  SLABCACHE_ASSIGN_OR_RETURN(Mapping mapping, image_->MapLonger(stored.plan));
  auto image = std::make_unique<Image>(std::move(mapping), stored.plan,
                                       *participant_, core().clock.source());
  SLABCACHE_RETURN_IF_ERROR(CheckCanShare(image->core, stored.header, boot_));
  return image;
}

absl::StatusOr<Participant::ResizeLock> Connection::TakeResizeLock() {
  SLABCACHE_ASSIGN_OR_RETURN(Participant::ResizeLock lock,
                             Participant::ResizeLock::Take(*participant_));
  if (participant_->is_closing()) return absl::CancelledError();
  SLABCACHE_RETURN_IF_ERROR(FollowGrowth());
  return lock;
}

absl::Status Connection::FollowGrowth() {
  if (!core().IsSuperseded()) return absl::OkStatus();
  SLABCACHE_ASSIGN_OR_RETURN(std::unique_ptr<Image> image, MapAgain());
  image = Switch(ProcessLock(), std::move(image));
  Retire(std::move(image));
  return absl::OkStatus();
}

void Connection::Close(Marking marking) {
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
    Detach(*image_);
    participant_->Leave();
    open_lock.reset();
    participant_->Disconnect();
  };
  if (participant_->is_private() || marking == Marking::kNever) return;
  if (auto taken = Participant::OpenLock::Take(*participant_); taken.ok()) {
    open_lock = *std::move(taken);
    if (participant_->IsAlone(*open_lock).value_or(false))
      CloseFile().IgnoreError();
  }
}

// Other threads may still be reading, and so counting. That would break the
// seal, so they lose their way to the file first.
absl::Status Connection::CloseFile() {
  const absl::StatusOr<std::unique_ptr<Image>> image = MapAgain();
  // With no address space for that, a broken seal costs only a rebuild.
  if (!image.ok() && !core().IsSuperseded()) {
    SLABCACHE_RETURN_IF_ERROR(CheckCanShare(core(), core().header(), boot_));
    return MarkClosed(core());
  }
  SLABCACHE_RETURN_IF_ERROR(image.status());
  core().writer_slots.AwaitOwnWriters();
  Detach(*image_);
  return MarkClosed((*image)->core);
}

// A private cache is copied into the child, where the other threads do not
// exist, so none of them may be in the middle of a change. A file needs no such
// care, since those threads finish in the parent.
void Connection::BeforeFork(const ProcessLocked&) {
  if (participant_->is_private() && !IsInCall()) {
    paused_for_fork_.emplace(core().writer_slots);
  }
}

void Connection::AfterForkInParent(const ProcessLocked&) {
  paused_for_fork_.reset();
}

void Connection::AfterForkInChild(const ProcessLocked&) {
  paused_for_fork_.reset();
  core().thread_rows.ForgetOwn();
  // The listeners are the parent's. Any that the child uses start again.
  if (participant_->is_private() && core().tap.has_been_used())
    core().tap.Reset();
  // The fork came from a signal handler. If that returns, the parent and the
  // child must not both finish the interrupted write in one file. A private
  // copy needs only recovery, if another thread was writing too.
  if (IsInCall() && !participant_->is_private()) {
    participant_->BeginClosing();
    Detach(*image_);
  }
}

}  // namespace slabcache::internal
