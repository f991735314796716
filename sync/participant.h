// Who is using a cache, and whether they are still alive.
//
// A participant is one open handle in one process. It draws a random id, and
// holds an advisory lock on the byte of the cache's file that has that number.
// Lock words, leases and rows of counters name their owner by that id. To learn
// whether an owner is alive, anyone asks the kernel whether its byte is locked.
// That involves no process id, so it works between containers.
//
// A live participant must never seem dead, so the lock has to outlast what a
// host program may do by accident:
//
//  - Closing every descriptor. A Pin keeps the lock. Where that does not work,
//    as on overlayfs, the lock is "fragile" and is verified before each write.
//  - Forking. The child is a new participant, whose lock the parent takes just
//    before the fork. A child that can get no description of its own, as after
//    its parent dropped root, takes a fragile lock that belongs to the process.
#ifndef SLABCACHE_SYNC_PARTICIPANT_H_
#define SLABCACHE_SYNC_PARTICIPANT_H_

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "platform/file.h"
#include "platform/fork.h"
#include "platform/mapping.h"
#include "sync/lock.h"

namespace slabcache::internal {

enum class Liveness {
  kAlive,
  kDead,
  kUnknown,  // This process has lost its descriptors, and cannot reopen them.
};

class Participant final : private ForkListener {
 public:
  // Holds the file's open lock, which lets one process at a time open or close
  // the cache. The lock ends with its holder's death.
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

  // The only participant of a cache in private memory.
  Participant();
  // One that does not count as a user of the file until it has called Join().
  Participant(File file, const std::string& path);
  ~Participant();

  // For one who only looks. Both are true if the answer cannot be had.
  static bool HasUsers(const File& file);
  static bool HasUsersOrOpener(const File& file);

  ParticipantId id() const { return id_; }
  bool is_private() const { return path_.empty(); }
  // Its descriptor is intact just after OpenLock::Take().
  const File& file() const { return file_; }

  Liveness LivenessOf(ParticipantId other);

  // Whether no other participant has joined.
  absl::StatusOr<bool> IsAlone(const OpenLock&) const;
  // `rejoin` is called if others may have counted this participant out. It must
  // make the cache fit to use again, as the last of them may have closed it.
  using Rejoin = std::function<absl::Status(const OpenLock&)>;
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
  void BeginClosing() { is_closing_ = true; }

 private:
  void BeforeFork() override;
  void AfterForkInParent() override;
  void AfterForkInChild() override;

  // These three require the ProcessLock.
  bool RestoreDescriptors();
  bool DoesPinKeepLock() const;
  void PinLock();

  bool HoldsLock() const;
  const File& lock_file() const {
    return owner_ == LockOwner::kDescription ? own_file_ : file_;
  }

  ParticipantId id_;
  std::atomic<bool> is_fragile_ = false;
  std::atomic<bool> is_closing_ = false;
  // False while the others may have counted it out.
  std::atomic<bool> is_counted_ = false;
  std::atomic<bool> is_rejoining_ = false;
  const std::string path_;
  Rejoin rejoin_;

  // The rest change only under the ProcessLock.
  bool has_joined_ = false;
  bool pin_keeps_lock_ = false;
  LockOwner owner_ = LockOwner::kDescription;
  File file_;      // Children inherit it, so its description holds no lock.
  File own_file_;  // The description that holds this participant's locks.
  Pin pin_;
  // During a fork, what the child will take over.
  ParticipantId child_id_ = 0;
  File child_file_;
  // Or, if the child must take its own lock, its word that it has.
  std::optional<ForkSignal> child_has_lock_;
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_SYNC_PARTICIPANT_H_
