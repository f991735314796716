// One participant's use of one cache, from joining it to leaving it.
//
// Other threads may still be in calls when it closes. So closing waits for this
// process's writes, and then puts zeros in the cache's place. Zeros read as a
// broken index, which sends every call to the slow path, where it returns
// SLABCACHE_CLOSED.
#ifndef SLABCACHE_ENGINE_STORAGE_CONNECTION_H_
#define SLABCACHE_ENGINE_STORAGE_CONNECTION_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>

#include "absl/status/status.h"
#include "engine/layout/core.h"
#include "engine/storage/image.h"
#include "platform/epoch.h"
#include "platform/fork.h"
#include "sync/participant.h"

namespace slabcache::internal {

// Users share the runtime state and the clock, so they must agree on both.
absl::Status CheckCanShare(const Core& core, const Header& header,
                           uint64_t boot);

// One thread at a time may call its methods.
class Connection final : public Retirable, private ForkListener {
 public:
  // The cache must be ready for use. `boot` is ThisBoot().
  Connection(std::unique_ptr<Participant> participant,
             std::unique_ptr<Image> image, uint64_t boot);
  ~Connection() override { StopListening(ProcessLock()); }

  Participant& participant() { return *participant_; }
  Image& image() { return *image_; }
  Core& core() { return image_->core; }

  // Becomes a user of the file.
  absl::Status Join(const Participant::OpenLock& open_lock);

  // From now on, `place` points to the latest view, whose clock has `observer`.
  void Publish(const ProcessLocked&, std::atomic<Core*>& place,
               UseObserver* observer);
  void StopPublishing(const ProcessLocked&) { place_ = nullptr; }
  // Takes up a later image of the same cache, and returns the one before. No
  // new call reaches that, so the caller should retire it.
  std::unique_ptr<Image> Switch(const ProcessLocked&,
                                std::unique_ptr<Image> image);
  // Maps the file again if someone else has made it grow.
  absl::Status FollowGrowth();
  // Also follows any growth that came before. While the lock is held, no one
  // else changes the plan, or moves or releases the ring of events.
  absl::StatusOr<Participant::ResizeLock> TakeResizeLock();

  // The last user of a file marks it closed. If that fails, the file stays as a
  // crash would leave it, and the next open recovers it.
  enum class Marking { kIfLast, kNever };
  void Close(Marking marking = Marking::kIfLast);

 private:
  absl::Status Rejoin();
  // A second image of the file, as it now is.
  absl::StatusOr<std::unique_ptr<Image>> MapAgain();
  absl::Status CloseFile();

  void BeforeFork(const ProcessLocked&) override;
  void AfterForkInParent(const ProcessLocked&) override;
  void AfterForkInChild(const ProcessLocked&) override;

  const std::unique_ptr<Participant> participant_;
  const uint64_t boot_;
  // These change only under the ProcessLock.
  std::unique_ptr<Image> image_;
  std::atomic<Core*>* place_ = nullptr;
  UseObserver* observer_ = nullptr;
  std::optional<AllSlotsLock> paused_for_fork_;
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_STORAGE_CONNECTION_H_
