// An open cache in this process, and how it ends.
//
// exit() destroys a static cache while other threads may still be using it, or
// from a signal handler that interrupted a write. So closing waits for this
// process's writes, and leaves the handle and its addresses valid, with zeros
// in place of the cache. Zeros read as a broken index, which sends every call
// to the slow path, where it learns that the handle is closed. A later open
// frees what is left.
#ifndef SLABCACHE_ENGINE_STORAGE_HANDLE_H_
#define SLABCACHE_ENGINE_STORAGE_HANDLE_H_

#include <memory>
#include <optional>

#include "engine/layout/core.h"
#include "engine/slots/writer_slots.h"
#include "engine/storage/image.h"
#include "platform/fork.h"
#include "slabcache/slabcache.h"
#include "sync/participant.h"

namespace slabcache::internal {

class Handle final : private ForkListener {
 public:
  // The participant must outlive the handle, unless it is given to Start().
  Handle(Mapping memory, const Plan& plan, Participant& participant,
         const ClockSource& clock)
      : image_(std::move(memory), plan, participant, clock) {}

  Core& core() { return image_.core; }
  Mapping& mapping() { return image_.mapping; }
  slabcache_origin origin() const { return origin_; }

  // Call once the cache is ready. From then on, only Close() may end it.
  void Start(std::unique_ptr<Participant> participant, slabcache_origin origin);

  // The last handle on a file marks it closed. If that fails, the file stays as
  // a crash would leave it, and the next open recovers it.
  void Close();
  // For a signal handler, which cannot wait for the call that it interrupted.
  // No write starts from now on, and the next open or close does the rest.
  void CloseLater();
  static void FinishLateCloses();
  // Frees the handles that this thread closed, and any that another closed over
  // a second ago. A more recent close may be part of an exit().
  static void FreeClosed();

 private:
  void BeforeFork(const ProcessLocked&) override;
  void AfterForkInParent(const ProcessLocked&) override;
  void AfterForkInChild(const ProcessLocked&) override;

  Image image_;
  std::unique_ptr<Participant> participant_;
  slabcache_origin origin_ = SLABCACHE_CREATED;
  bool is_closed_late_ = false;
  std::optional<AllSlotsLock> paused_for_fork_;
  uint64_t closing_thread_ = 0;
  int64_t closed_at_us_ = 0;
  Handle* next_ = nullptr;  // Once closing has begun.
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_STORAGE_HANDLE_H_
