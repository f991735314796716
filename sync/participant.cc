#include "sync/participant.h"

#include <cerrno>
#include <utility>

#include "platform/path.h"
#include "platform/process.h"
#include "platform/system_error.h"

namespace slabcache::internal {
namespace {

// The bytes of the file that are locked. Users of format 1 all lock byte 1,
// which no id equals, and they take the same open lock.
constexpr uint64_t kOpenLockByte = 0;
constexpr ByteRange kUserBytes = {1, uint64_t{UINT32_MAX} + 1};
constexpr uint64_t kTrialByte = kUserBytes.last + 1;
constexpr uint64_t kResizeLockByte = kTrialByte + 1;

// A lockless participant's id has no kHasLock. It has the family bits of the id
// whose lock it shares, and then its process id.
constexpr ParticipantId kHasLock = 0x80000000;
constexpr ParticipantId kProcessBits = 2 * kProcessIdLimit - 1;
constexpr ParticipantId kFamilyBits = ~kHasLock & ~kProcessBits;

ParticipantId NewId() {
  return static_cast<ParticipantId>(RandomNumber()) | kHasLock | 1;
}

ParticipantId LocklessId(ParticipantId relative) {
  return (relative & kFamilyBits) | ProcessId() << 1 | 1;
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
  participant.open_mutex_.lock();
  OpenLock open_lock(participant);
  absl::Status status = participant.LockByte(kOpenLockByte);
  if (!status.ok()) return status;
  return open_lock;
}

void Participant::OpenLock::Release::operator()(
    Participant* participant) const {
  participant->UnlockByte(kOpenLockByte);
  participant->open_mutex_.unlock();
}

absl::StatusOr<Participant::ResizeLock> Participant::ResizeLock::Take(
    Participant& participant) {
  absl::Status status = participant.LockByte(kResizeLockByte);
  if (!status.ok()) return status;
  return ResizeLock(participant);
}

void Participant::ResizeLock::Release::operator()(
    Participant* participant) const {
  participant->UnlockByte(kResizeLockByte);
}

absl::Status Participant::LockByte(uint64_t byte) {
  if (is_private()) return absl::OkStatus();
  {
    const ProcessLock lock;
    if (stage_ == Stage::kLeft) return absl::CancelledError();
    if (!RestoreDescriptors(lock))
      return SystemError(
          "open the file again, after its descriptors were closed");
  }
  return lock_file().Lock(byte, owner_) ? absl::OkStatus()
                                        : SystemError("lock the file");
}

void Participant::UnlockByte(uint64_t byte) {
  const ProcessLock lock;
  if (lock_file().IsIntact()) lock_file().Unlock(byte, owner_);
}

Participant::Participant() : Participant(File(), "") {}

Participant::Participant(File file, const std::string& path)
    : id_(NewId()),
      path_(file.is_open() ? AbsolutePath(path) : ""),
      is_on_disk_(file.is_open() && !file.IsInMemory()),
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

bool Participant::IsReplaced() const {
  if (is_private()) return false;
  const std::optional<FileId> found = IdOfFileAt(path_);
  const ProcessLock lock;
  return found && found != file_.id();
}

absl::StatusOr<Mapping> Participant::MapFile(size_t size) {
  const ProcessLock lock;
  if (stage_ == Stage::kJoined && !file_.IsIntact()) RestoreDescriptors(lock);
  if (!file_.IsIntact()) return SystemError("open the file again, to map it");
  return Mapping::OfFile(file_, size, /*writable=*/true);
}

Liveness Participant::LivenessOf(ParticipantId other) {
  if (other == id()) return Liveness::kAlive;
  // Private memory names another participant only in a copy made by fork().
  if (is_private()) return Liveness::kDead;
  const ProcessLock lock;
  const bool has_lock = (other & kHasLock) != 0;
  if (!has_lock && is_lockless() && ((other ^ id_) & kFamilyBits) == 0) {
    return HasProcessEnded((other & kProcessBits) >> 1) ? Liveness::kDead
                                                        : Liveness::kAlive;
  }
  if (stage_ == Stage::kJoined && !file_.IsIntact()) RestoreDescriptors(lock);
  if (!file_.IsIntact()) return Liveness::kUnknown;
  const ParticipantId family = kHasLock | (other & kFamilyBits);
  const std::optional<bool> is_locked =
      file_.IsLocked(has_lock ? ByteRange{other, other}
                              : ByteRange{family, family | kProcessBits});
  if (is_locked == false) return Liveness::kDead;
  return is_locked == true && has_lock ? Liveness::kAlive : Liveness::kUnknown;
}

bool Participant::IsAnotherResizing() const {
  return file_.IsLocked({kResizeLockByte, kResizeLockByte}) == true;
}

absl::StatusOr<bool> Participant::IsAlone(const OpenLock&) const {
  if (is_lockless()) return false;
  const std::optional<bool> below = file_.IsLocked({kUserBytes.first, id_ - 1});
  const std::optional<bool> above =
      file_.IsLocked({uint64_t{id_} + 1, kUserBytes.last});
  if (!below || !above) return SystemError("test the file's locks");
  return !*below && !*above;
}

absl::Status Participant::Join(const OpenLock&, Rejoin rejoin) {
  rejoin_ = std::move(rejoin);
  const ProcessLock lock;
  pin_keeps_lock_ = DoesPinKeepLock(lock);
  id_ = LockNewId(own_file_, owner_);
  if (id_ == 0) return SystemError("lock the file");
  PinLock(lock);
  stage_ = Stage::kJoined;
  is_known_alive_ = true;
  return absl::OkStatus();
}

void Participant::Leave() {
  const ProcessLock lock;
  if (stage_ == Stage::kJoined && !is_lockless() && lock_file().IsIntact()) {
    lock_file().Unlock(id_, owner_);
  }
  stage_ = Stage::kLeft;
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
  if (HoldsLock() && is_known_alive_) return absl::OkStatus();
  const NoCancellation no_cancellation;
  const absl::StatusOr<OpenLock> open_lock = OpenLock::Take(*this);
  if (!open_lock.ok()) return open_lock.status();
  // Another thread may have done it meanwhile.
  if (HoldsLock() && is_known_alive_) return absl::OkStatus();
  if (is_closing_) return absl::CancelledError();
  is_known_alive_ = false;
  // It waits only if its parent has yet to close its copy of the lost lock.
  if (!pin_.exists() && !lock_file().Lock(id_, owner_)) {
    return SystemError("lock the file");
  }
  absl::Status status = rejoin_();
  const ProcessLock lock;
  if (status.ok()) PinLock(lock);
  is_known_alive_ = status.ok();
  return status;
}

bool Participant::is_lockless() const {
  return stage_ == Stage::kJoined && (id_ & kHasLock) == 0;
}

bool Participant::HoldsLock() const {
  return lock_file().IsIntact() && (owner_ == LockOwner::kDescription ||
                                    file_.IsLocked({id_, id_}) == true);
}

bool Participant::RestoreDescriptors(const ProcessLocked&) {
  if (!file_.IsIntact()) {
    File file = file_.Reopen(path_);
    if (!file.is_open()) return false;
    file_ = std::move(file);
  }
  if (lock_file().IsIntact()) return true;
  // The new description holds no lock yet.
  if (is_fragile()) is_known_alive_ = false;
  own_file_ = file_.Reopen(path_);
  return own_file_.is_open();
}

// Whether a mapping keeps a description, and so its lock, depends on the file
// system. This finds out on a byte that serves no other purpose.
bool Participant::DoesPinKeepLock(const ProcessLocked&) const {
  File trial = file_.Reopen(path_);
  if (!trial.TryLock(kTrialByte, LockOwner::kDescription)) return false;
  const Pin pin(trial);
  trial.Close();
  return file_.IsLocked({kTrialByte, kTrialByte}) == true;
}

void Participant::PinLock(const ProcessLocked&) {
  if (!pin_.exists() && pin_keeps_lock_ && own_file_.is_open()) {
    pin_ = Pin(own_file_);
  }
  is_fragile_ = !pin_.exists();
}

// The child has its lock by the time fork() returns in the parent. So a parent
// that closes or exits at once cannot be taken for the last user.
void Participant::BeforeFork(const ProcessLocked& lock) {
  child_lock_ =
      stage_ == Stage::kJoined ? PrepareChildLock(lock) : ChildLock::kNone;
}

Participant::ChildLock Participant::PrepareChildLock(const ProcessLocked&) {
  if (owner_ == LockOwner::kDescription) {
    child_file_ = file_.Reopen(path_);
    child_id_ = LockNewId(child_file_, owner_);
    if (child_id_ != 0) return ChildLock::kPrepared;
    child_file_.Close();
  }
  if (file_.IsIntact() || !pin_.exists()) {
    child_has_lock_.emplace();
    return ChildLock::kTakenByChild;
  }
  Store(id_, LocklessId(id_));
  pin_.SetInherited(true);
  return ChildLock::kSharedPin;
}

void Participant::AfterForkInParent(const ProcessLocked&) {
  if (child_lock_ == ChildLock::kSharedPin) pin_.SetInherited(false);
  if (child_lock_ == ChildLock::kTakenByChild) child_has_lock_->Await();
  child_has_lock_.reset();
  child_file_.Close();
}

void Participant::AfterForkInChild(const ProcessLocked& lock) {
  own_file_.Close();
  if (child_lock_ != ChildLock::kSharedPin) pin_.Forget();
  switch (child_lock_) {
    case ChildLock::kNone:
      id_ = NewId();
      return;
    case ChildLock::kPrepared:
      is_known_alive_ = !is_fragile();
      own_file_ = std::move(child_file_);
      id_ = child_id_;
      PinLock(lock);
      break;
    case ChildLock::kTakenByChild:
      TakeOwnLockInChild(lock);
      break;
    case ChildLock::kSharedPin:
      SharePinInChild();
      break;
  }
  if (!is_known_alive_) is_fragile_ = true;
}

void Participant::TakeOwnLockInChild(const ProcessLocked& lock) {
  is_known_alive_ = false;
  // If the parent was out of descriptors, closing its own has freed one here.
  own_file_ = file_.Reopen(path_);
  owner_ = own_file_.is_open() ? LockOwner::kDescription : LockOwner::kProcess;
  id_ = lock_file().IsIntact() ? LockNewId(lock_file(), owner_) : 0;
  child_has_lock_->Send();
  child_has_lock_.reset();
  if (id_ != 0) {
    PinLock(lock);
  } else {
    id_ = NewId();
  }
}

void Participant::SharePinInChild() {
  if (IsInParentsPidNamespace()) {
    pin_.SetInherited(false);
    id_ = LocklessId(id_);
    return;
  }
  // No one could tell whether it is alive, so it must get a lock before it
  // writes.
  pin_ = {};
  is_known_alive_ = false;
  id_ = NewId();
}

}  // namespace slabcache::internal
