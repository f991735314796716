#include "platform/epoch.h"

#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <new>
#include <utility>

#include "platform/fence.h"
#include "platform/fork.h"

namespace slabcache::internal {
namespace {

// Blocks are never freed, so any thread may read any announcement at any time.
struct Block {
  Announcement announcements[63];
  Block* next;
};

// Both change under the ProcessLock.
constinit Block* first_block = nullptr;
constinit Retirable* first_retired = nullptr;

template <typename Visit>
void ForEachAnnouncement(const ProcessLocked&, Visit visit) {
  for (Block* block = first_block; block != nullptr; block = block->next) {
    std::ranges::for_each(block->announcements, visit);
  }
}

// It uses no heap, since a thread's first call may come from a signal handler.
Announcement* TakeAnnouncement(const ProcessLocked& lock) {
  Announcement* found = nullptr;
  ForEachAnnouncement(lock, [&found](Announcement& announcement) {
    if (!announcement.is_taken) found = &announcement;
  });
  if (found == nullptr) {
    void* memory = mmap(nullptr, sizeof(Block), PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) return nullptr;
    first_block = new (memory) Block{.next = first_block};
    found = first_block->announcements;
  }
  found->is_taken = true;
  return found;
}

// It takes the key's value, for the reason in platform/thread.cc.
void GiveAnnouncementBack(void* announcement) {
  const ProcessLock lock;
  this_thread.announcement = &no_announcement;
  *static_cast<Announcement*>(announcement) = {};
}

constinit pthread_key_t key = {};
constinit bool has_key = false;

// Early, as platform/thread.cc explains.
[[gnu::constructor(101)]] void CreateKey() {
  has_key = pthread_key_create(&key, GiveAnnouncementBack) == 0;
}

uint64_t OldestEpochInUse(const ProcessLocked& lock) {
  uint64_t oldest = UINT64_MAX;
  auto note = [&oldest](const uint64_t& word) {
    if (const uint64_t epoch = LoadAcquire(word))
      oldest = std::min(oldest, epoch);
  };
  bool has_fenced = false;
  ForEachAnnouncement(lock, [&](const Announcement& announcement) {
    if (!announcement.is_taken) return;
    // An epoch can move between the two words, so outer_call is read both
    // before and after call.
    if (&announcement != this_thread.announcement) {
      if (!std::exchange(has_fenced, true)) HeavyFence();
      note(announcement.outer_call);
      note(announcement.call);
    }
    note(announcement.outer_call);
  });
  return oldest;
}

}  // namespace

bool LibraryCall::RegisterThread() {
  if (IsInCall()) return false;
  const ProcessLock lock;
  // A signal handler may have done this meanwhile.
  if (this_thread.announcement != &no_announcement) return true;
  Announcement* const announcement = TakeAnnouncement(lock);
  if (announcement == nullptr) return false;
  this_thread.announcement = announcement;
  if (has_key) pthread_setspecific(key, this_thread.announcement);
  return true;
}

void Retirable::Retire(std::unique_ptr<Retirable> object) {
  const ProcessLock lock;
  object->last_epoch_ = current_epoch;
  StoreRelease(current_epoch, current_epoch + 1);
  object->next_ = first_retired;
  first_retired = object.release();
}

void Retirable::FreeRetired() {
  Retirable* unused = nullptr;
  {
    const ProcessLock lock;
    if (first_retired == nullptr) return;
    // The list has the latest epoch first.
    const uint64_t oldest = OldestEpochInUse(lock);
    Retirable** link = &first_retired;
    while (*link != nullptr && (*link)->last_epoch_ >= oldest) {
      link = &(*link)->next_;
    }
    unused = std::exchange(*link, nullptr);
  }
  while (unused != nullptr) delete std::exchange(unused, unused->next_);
}

void ForgetOtherThreads(const ProcessLocked& lock) {
  ForEachAnnouncement(lock, [](Announcement& announcement) {
    if (&announcement != this_thread.announcement) announcement = {};
  });
}

}  // namespace slabcache::internal
