#include "platform/mapping.h"

#include <sys/mman.h>

#include <cerrno>
#include <cstdint>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "platform/bits.h"
#include "platform/thread.h"

namespace slabcache::internal {
namespace {

constexpr int kZeros = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

// Smaller caches fit the TLB anyway, and programs may hold many of them.
constexpr size_t kSmallestHugeMapping = 4 * kHugePage;

absl::Status MapError(size_t size) {
  const absl::Status cause = absl::ErrnoToStatus(
      errno, absl::StrCat("cannot map the cache's ", size, " bytes (-m)"));
  return absl::IsResourceExhausted(cause)
             ? cause
             : absl::UnavailableError(cause.message());
}

}  // namespace

void Unmap::operator()(void* start) const { munmap(start, size); }

Pin::Pin(const File& file) {
  void* start = mmap(nullptr, 1, PROT_NONE, MAP_SHARED, file.descriptor(), 0);
  if (start == MAP_FAILED) return;
  mapping_ = {start, Unmap{1}};
  if (madvise(start, 1, MADV_DONTFORK) != 0) mapping_.reset();
}

void Pin::SetInherited(bool inherited) {
  madvise(mapping_.get(), 1, inherited ? MADV_DOFORK : MADV_DONTFORK);
}

void SyncStartOfMapping(void* base) {
  const NoCancellation no_cancellation;
  msync(base, 1, MS_SYNC);
}

absl::StatusOr<Mapping> Mapping::Private(size_t size) {
  const size_t reserved = kHugePage + size + kMargin;
  void* start = mmap(nullptr, reserved, PROT_READ | PROT_WRITE, kZeros, -1, 0);
  if (start == MAP_FAILED) return MapError(size);
  Mapping mapping;
  mapping.size_ = size;
  mapping.reservation_ = {start, Unmap{reserved}};
  const auto address = reinterpret_cast<uintptr_t>(start);
  mapping.base_ =
      static_cast<char*>(start) + (RoundUp(address, kHugePage) - address);
  // A huge page that straddled either end would break the memory limit.
  madvise(start, reserved, MADV_NOHUGEPAGE);
  return mapping;
}

void Mapping::PreferHugePages() const {
  if (size_ >= kSmallestHugeMapping) madvise(base_, size_, MADV_HUGEPAGE);
}

void Mapping::MakeHugePages() const {
  // MADV_COLLAPSE, from Linux 6.1. If it fails, the cache is only slower.
  constexpr int kCollapse = 25;
  if (size_ >= kSmallestHugeMapping) madvise(base_, size_, kCollapse);
}

void Mapping::Detach() {
  static_cast<void>(
      mmap(base_, size_, PROT_READ | PROT_WRITE, kZeros | MAP_FIXED, -1, 0));
}

absl::StatusOr<Mapping> Mapping::OfFile(const File& file, size_t size,
                                        bool writable) {
  absl::StatusOr<Mapping> mapping = Private(size);
  if (mapping.ok() &&
      mmap(mapping->base_, size, PROT_READ | (writable ? PROT_WRITE : 0),
           MAP_SHARED | MAP_FIXED, file.descriptor(), 0) == MAP_FAILED) {
    return MapError(size);
  }
  return mapping;
}

}  // namespace slabcache::internal
