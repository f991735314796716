#include "engine/api/handles.h"

#include <memory>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "engine/error.h"
#include "engine/storage/open.h"

namespace slabcache::internal {
namespace {

// It changes under the ProcessLock. The numbers lie above every address, so
// that no language's runtime takes one for a pointer of its own.
constinit uintptr_t next_number = uintptr_t{1} << 48;
constinit std::atomic<NumberedHandle*> handles_to_close = nullptr;

// False if the table is full.
bool Register(NumberedHandle& handle) {
  const ProcessLock lock;
  for (uintptr_t place = 0; place < kMostHandles; ++place) {
    if (open_handles[place] != nullptr) continue;
    handle.number = (next_number += kMostHandles) + place;
    open_handles[place] = &handle;
    return true;
  }
  return false;
}

// Null if someone else has closed it.
NumberedHandle* Unregister(slabcache_t* cache) {
  NumberedHandle* handle = FindHandle(cache);
  return handle != nullptr && open_handles[handle->number % kMostHandles]
                                  .compare_exchange_strong(handle, nullptr)
             ? handle
             : nullptr;
}

void CloseAndRetire(NumberedHandle* handle, Connection::Marking marking) {
  handle->Close(marking);
  Retirable::Retire(std::unique_ptr<Retirable>(handle));
}

void FinishEarlierCloses() {
  for (NumberedHandle* next = handles_to_close.exchange(nullptr);
       next != nullptr;) {
    NumberedHandle* const handle = std::exchange(next, next->next_to_close);
    // The caller's clock may be gone by now.
    CloseAndRetire(handle, handle->core().clock.source().function == nullptr
                               ? Connection::Marking::kIfLast
                               : Connection::Marking::kNever);
  }
  Retirable::FreeRetired();
}

}  // namespace

slabcache_status RenewView(slabcache_t* cache, const Core& view) {
  Handle* const handle = FindHandle(cache);
  if (handle == nullptr) return SLABCACHE_CLOSED;
  const absl::Status status = handle->Renew(view);
  if (absl::IsCancelled(status)) return SLABCACHE_CLOSED;
  Retirable::FreeRetired();
  return ToStatus(status);
}

slabcache_status AboutFile(const char* path, const absl::Status& status) {
  if (status.ok()) return SLABCACHE_OK;
  return ToStatus({status.code(), absl::StrCat(absl::Utf8SafeCHexEscape(path),
                                               ": ", status.message())});
}

slabcache_status OpenHandle(const char* path, const Options& options,
                            const ClockSource& clock, slabcache_t** cache) {
  if (path != nullptr && *path == '\0') {
    return Fail(SLABCACHE_INVALID_ARGUMENT,
                "the path is empty; a private cache takes a null one");
  }
  const NoCancellation no_cancellation;
  FinishEarlierCloses();
  absl::StatusOr<Opened> opened = path != nullptr
                                      ? OpenShared(path, options, clock)
                                      : OpenPrivate(options, clock);
  if (!opened.ok()) {
    return path != nullptr ? AboutFile(path, opened.status())
                           : ToStatus(opened.status());
  }
  auto* handle = new NumberedHandle(*std::move(opened), options);
  if (!Register(*handle)) {
    CloseAndRetire(handle, Connection::Marking::kIfLast);
    return Fail(SLABCACHE_NO_MEMORY,
                absl::StrCat("the process has ", kMostHandles, " caches open"));
  }
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  *cache = reinterpret_cast<slabcache_t*>(handle->number);
  Retirable::FreeRetired();
  return SLABCACHE_OK;
}

void CloseHandle(slabcache_t* cache) {
  NumberedHandle* const handle = Unregister(cache);
  if (handle != nullptr) CloseAndRetire(handle, Connection::Marking::kIfLast);
  FinishEarlierCloses();
}

// It takes no lock, whose holder could be waiting for the interrupted call.
void CloseHandleLater(slabcache_t* cache) {
  NumberedHandle* const handle = Unregister(cache);
  if (handle == nullptr) return;
  handle->BeginClosing();
  while (!handles_to_close.compare_exchange_weak(handle->next_to_close, handle))
    continue;
}

}  // namespace slabcache::internal
