// Who is using a cache, and whether they are still alive.
//
// A participant is one open handle in one process. It draws a random id, and
// holds an advisory lock on the byte of the cache's file that has that number.
// Lock words, leases and rows of counters name their owner by that id. To learn
// whether an owner is alive, anyone asks the kernel whether its byte is locked.
// That normally involves no process id, so it works between containers.
//
// A live participant must never seem dead, so the lock has to outlast what a
// host program may do by accident:
//
//  - Closing every descriptor. A Pin keeps the lock, except on overlayfs.
//  - Forking. The child is a new participant, whose lock the parent takes just
//    before the fork. A child that can get no description of its own, as after
//    its parent dropped root, takes a lock that belongs to the process.
//  - Both, if the file can no longer be opened. The child then inherits its
//    parent's Pin, so the file stays in use. That lock no longer tells of
//    either one's death, so both become "lockless": their ids hold their
//    process ids, which only those who share the Pin may look up.
//
// A lock that no Pin keeps is "fragile": closing a descriptor may end it. It is
// therefore verified before each write, and taken again if it was lost.
#ifndef SLABCACHE_SYNC_PARTICIPANT_H_
#define SLABCACHE_SYNC_PARTICIPANT_H_

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "platform/file.h"
#include "platform/fork.h"
#include "platform/mapping.h"
#include "sync/local_mutex.h"
#include "sync/lock.h"

namespace slabcache::internal {

enum class Liveness {
  kAlive,
  kDead,
  // This process has lost its descriptors and cannot reopen them, or the other
  // is lockless and shares no Pin with this one.
  kUnknown,
};

class Participant final : private ForkListener {
 public:
  // Holds the file's open lock, which lets one thread on the host at a time
  // open or close the cache. The lock ends with its holder's death.
  class OpenLock {
   public:
    static absl::StatusOr<OpenLock> Take(Participant& participant);

   private:
    struct Release {
      void operator()(Participant* participant) const;
    };
    explicit OpenLock(Participant& participant) : participant_(&participant) {}

    std::unique_ptr<Participant, Release> participant_;
  };

  // The same for resizing, among participants. It may be taken with the open
  // lock held, and holds up no other open.
  class ResizeLock {
   public:
    static absl::StatusOr<ResizeLock> Take(Participant& participant);

   private:
    struct Release {
      void operator()(Participant* participant) const;
    };
    explicit ResizeLock(Participant& participant)
        : participant_(&participant) {}

    std::unique_ptr<Participant, Release> participant_;
  };

  // The only participant of a cache in private memory.
  Participant();
  // One that does not count as a user of the file until it has called Join().
  Participant(File file, const std::string& path);
  ~Participant();

  // For an inspector, which never joins. Both are true if the answer cannot be
  // had.
  static bool HasUsers(const File& file);
  static bool HasUsersOrOpener(const File& file);

  ParticipantId id() const { return Load(id_); }
  bool is_private() const { return path_.empty(); }
  // Whether the file can outlast a reboot.
  bool is_on_disk() const { return is_on_disk_; }
  const std::string& path() const { return path_; }
  // Whether the path now leads to some other file.
  bool IsReplaced() const;
  // Its descriptor is intact just after either lock is taken.
  const File& file() const { return file_; }
  // Maps the file for writing, after opening it again if need be.
  absl::StatusOr<Mapping> MapFile(size_t size);

  Liveness LivenessOf(ParticipantId other);

  bool IsAnotherResizing() const;
  // Whether no other participant has joined.
  absl::StatusOr<bool> IsAlone(const OpenLock&) const;
  // `rejoin` is called if others may have taken this participant for dead. It
  // must make the cache fit to use again, as the last of them may have closed
  // it.
  using Rejoin = std::function<absl::Status()>;
  absl::Status Join(const OpenLock&, Rejoin rejoin);
  // Ends its lock, and with that its leases.
  void Leave();
  // Leaves, and closes its descriptors. Requires that it has no OpenLock.
  void Disconnect();

  // While it is fragile, call Verify() before taking any lock in the cache.
  bool is_fragile() const {
    return is_fragile_.load(std::memory_order_relaxed);
  }
  absl::Status Verify();

  // Once it is closing, its threads must start no change to the cache.
  bool is_closing() const { return is_closing_; }
  bool may_write_at_once() const { return !is_fragile() && !is_closing(); }
  void BeginClosing() { is_closing_ = true; }
  // Call after BeginClosing(). Returns once no Verify() can touch the cache.
  void AwaitRejoin() { const std::lock_guard lock(open_mutex_); }

 private:
  enum class Stage { kOpening, kJoined, kLeft };
  // How the child of the fork that is under way gets its lock.
  enum class ChildLock { kNone, kPrepared, kTakenByChild, kSharedPin };

  void BeforeFork(const ProcessLocked&) override;
  void AfterForkInParent(const ProcessLocked&) override;
  void AfterForkInChild(const ProcessLocked&) override;

  absl::Status LockByte(uint64_t byte);
  void UnlockByte(uint64_t byte);
  bool RestoreDescriptors(const ProcessLocked&);
  bool DoesPinKeepLock(const ProcessLocked&) const;
  void PinLock(const ProcessLocked&);

  ChildLock PrepareChildLock(const ProcessLocked&);
  void TakeOwnLockInChild(const ProcessLocked&);
  void SharePinInChild();
  bool is_lockless() const;

  bool HoldsLock() const;
  const File& lock_file() const {
    return owner_ == LockOwner::kDescription ? own_file_ : file_;
  }

  ParticipantId id_;
  std::atomic<bool> is_fragile_ = false;
  std::atomic<bool> is_closing_ = false;
  // False while the others may have taken it for dead.
  std::atomic<bool> is_known_alive_ = false;
  // Threads share the open lock's description, so it cannot keep them apart.
  LocalMutex open_mutex_;
  const std::string path_;
  const bool is_on_disk_;
  Rejoin rejoin_;

  // The rest change only under the ProcessLock.
  Stage stage_ = Stage::kOpening;
  bool pin_keeps_lock_ = false;
  LockOwner owner_ = LockOwner::kDescription;
  File file_;      // Children inherit it, so its description holds no lock.
  File own_file_;  // The description that holds this participant's locks.
  Pin pin_;
  // During a fork.
  ChildLock child_lock_ = ChildLock::kNone;
  ParticipantId child_id_ = 0;               // With kPrepared.
  File child_file_;                          // With kPrepared.
  std::optional<ForkLatch> child_has_lock_;  // With kTakenByChild.
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_SYNC_PARTICIPANT_H_
