#include "sync/participant.h"

#include <cerrno>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "platform/process.h"
#include "platform/system_error.h"

namespace slabcache::internal {
namespace {

// The bytes of the file that are locked. Users of format 1 all lock byte 1,
// which no id equals, and they take the same open lock.
constexpr uint64_t kOpenLockByte = 0;
constexpr ByteRange kUserBytes = {1, uint64_t{UINT32_MAX} + 1};
constexpr uint64_t kTrialByte = kUserBytes.last + 1;

ParticipantId NewId() {
  return static_cast<ParticipantId>(RandomNumber()) | 0x80000001;
}

// Locks the byte of a new id. Returns the id, or 0.
ParticipantId LockNewId(const File& file, LockOwner owner) {
  // An id is hardly ever in use, so another failure has another cause.
  for (int tries = 0; tries < 3; ++tries) {
    const ParticipantId id = NewId();
    if (file.TryLock(id, owner)) return id;
  }
  return 0;
}

}  // namespace

absl::StatusOr<Participant::OpenLock> Participant::OpenLock::Take(
    Participant& participant) {
  {
    const ProcessLock lock;
    if (!participant.RestoreDescriptors()) {
      return SystemError("open the file again");
    }
  }
  if (!participant.lock_file().Lock(kOpenLockByte, participant.owner_)) {
    return SystemError("lock the file");
  }
  return OpenLock(participant);
}

void Participant::OpenLock::Release::operator()(
    Participant* participant) const {
  const ProcessLock lock;
  const File& file = participant->lock_file();
  if (file.IsIntact()) file.Unlock(kOpenLockByte, participant->owner_);
}

Participant::Participant() : Participant(File(), "") {}

Participant::Participant(File file, const std::string& path)
    : id_(NewId()),
      path_(file.is_open() ? AbsolutePath(path) : ""),
      file_(std::move(file)) {
  StartListening(ProcessLock());
}

Participant::~Participant() { Disconnect(); }

bool Participant::HasUsers(const File& file) {
  return file.IsLocked(kUserBytes).value_or(true);
}

bool Participant::HasUsersOrOpener(const File& file) {
  return file.IsLocked({kOpenLockByte, kUserBytes.last}).value_or(true);
}

Liveness Participant::LivenessOf(ParticipantId other) {
  if (other == id_) return Liveness::kAlive;
  // Private memory names another participant only in a copy made by fork().
  if (is_private()) return Liveness::kDead;
  const ProcessLock lock;
  if (has_joined_ && !file_.IsIntact()) RestoreDescriptors();
  const std::optional<bool> is_locked =
      file_.IsIntact() ? file_.IsLocked({other, other}) : std::nullopt;
  if (!is_locked) return Liveness::kUnknown;
  return *is_locked ? Liveness::kAlive : Liveness::kDead;
}

absl::StatusOr<bool> Participant::IsAlone(const OpenLock&) const {
  const std::optional<bool> below = file_.IsLocked({kUserBytes.first, id_ - 1});
  const std::optional<bool> above =
      file_.IsLocked({uint64_t{id_} + 1, kUserBytes.last});
  if (!below || !above) return SystemError("test the file's locks");
  return !*below && !*above;
}

absl::Status Participant::Join(const OpenLock&, Rejoin rejoin) {
  rejoin_ = std::move(rejoin);
  const ProcessLock lock;
  pin_keeps_lock_ = DoesPinKeepLock();
  id_ = LockNewId(own_file_, owner_);
  if (id_ == 0) return SystemError("lock the file");
  PinLock();
  has_joined_ = true;
  is_counted_ = true;
  return absl::OkStatus();
}

void Participant::Leave() {
  const ProcessLock lock;
  if (has_joined_ && lock_file().IsIntact()) lock_file().Unlock(id_, owner_);
  has_joined_ = false;
  pin_ = {};
}

void Participant::Disconnect() {
  Leave();
  const ProcessLock lock;
  StopListening(lock);
  own_file_.Close();
  // Closing it would also end the lock of any other handle that this process
  // inherited on the same file.
  if (owner_ == LockOwner::kProcess) file_.Leak();
  file_.Close();
}

absl::Status Participant::Verify() {
  // Threads share the open lock's description, so it cannot keep them apart.
  for (Backoff backoff;; backoff.Wait()) {
    if (HoldsLock() && is_counted_) return absl::OkStatus();
    if (!is_rejoining_.exchange(true)) break;
  }
  const absl::Cleanup finish = [this] { is_rejoining_ = false; };
  const NoCancellation no_cancellation;
  is_counted_ = false;
  const absl::StatusOr<OpenLock> open_lock = OpenLock::Take(*this);
  if (!open_lock.ok()) return open_lock.status();
  if (!pin_.exists() && !lock_file().TryLock(id_, owner_)) {
    return SystemError("lock the file");
  }
  absl::Status status = rejoin_(*open_lock);
  const ProcessLock lock;
  if (status.ok()) PinLock();
  is_counted_ = status.ok();
  return status;
}

bool Participant::HoldsLock() const {
  return lock_file().IsIntact() && (owner_ == LockOwner::kDescription ||
                                    file_.IsLocked({id_, id_}) == true);
}

bool Participant::RestoreDescriptors() {
  if (!file_.IsIntact()) {
    File file = file_.Reopen(path_);
    if (!file.is_open()) return false;
    file_ = std::move(file);
  }
  if (lock_file().IsIntact()) return true;
  // The new description holds no lock yet.
  if (is_fragile()) is_counted_ = false;
  own_file_ = file_.Reopen(path_);
  return own_file_.is_open();
}

// File systems differ, so this tries it.
bool Participant::DoesPinKeepLock() const {
  File trial = file_.Reopen(path_);
  if (!trial.TryLock(kTrialByte, LockOwner::kDescription)) return false;
  const Pin pin(trial);
  trial.Close();
  return file_.IsLocked({kTrialByte, kTrialByte}) == true;
}

void Participant::PinLock() {
  if (!pin_.exists() && pin_keeps_lock_ && own_file_.is_open()) {
    pin_ = Pin(own_file_);
  }
  is_fragile_ = !pin_.exists();
}

// The child has its lock by the time fork() returns in the parent. So a parent
// that closes or exits at once cannot be taken for the last user.
void Participant::BeforeFork() {
  if (!has_joined_) return;
  if (owner_ == LockOwner::kDescription) {
    child_file_ = file_.Reopen(path_);
    child_id_ = LockNewId(child_file_, owner_);
  }
  if (child_id_ == 0) child_has_lock_.emplace();
}

void Participant::AfterForkInParent() {
  if (child_has_lock_) child_has_lock_->Await();
  child_has_lock_.reset();
  child_file_.Close();
  child_id_ = 0;
}

void Participant::AfterForkInChild() {
  pin_.Forget();
  own_file_.Close();
  is_rejoining_ = false;
  if (!has_joined_) {
    id_ = NewId();
    return;
  }
  is_counted_ = child_id_ != 0 && !is_fragile();
  own_file_ = std::move(child_file_);
  id_ = std::exchange(child_id_, 0);
  if (id_ == 0) {
    // The descriptor that was just closed may have been all that it lacked.
    own_file_ = file_.Reopen(path_);
    owner_ =
        own_file_.is_open() ? LockOwner::kDescription : LockOwner::kProcess;
    if (lock_file().IsIntact()) id_ = LockNewId(lock_file(), owner_);
    child_has_lock_->Send();
    child_has_lock_.reset();
  }
  if (id_ != 0) PinLock();
  if (!is_counted_) is_fragile_ = true;
  if (id_ == 0) id_ = NewId();
}

}  // namespace slabcache::internal
