#include "platform/mapping.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <span>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "platform/bits.h"
#include "platform/pages.h"
#include "platform/thread.h"

namespace slabcache::internal {
namespace {

constexpr int kZeros = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

// Smaller caches fit the TLB anyway, and programs may hold many of them.
constexpr size_t kSmallestHugeMapping = 4 * kHugePage;

size_t SystemPageSize() { return getpagesize(); }

// The whole pages within a range, as its start and end.
std::pair<uintptr_t, uintptr_t> WholePages(uintptr_t start, size_t size) {
  const uintptr_t first = RoundUp(start, SystemPageSize());
  const uintptr_t end = start + size - (start + size) % SystemPageSize();
  return {first, std::max(first, end)};
}

void MoveMemory(char* from, char* to, size_t size) {
  if (size == 0 || MovePageTables(from, to, size)) return;
  static_cast<void>(
      mmap(to, size, PROT_READ | PROT_WRITE, kZeros | MAP_FIXED, -1, 0));
  for (size_t done = 0; done < size; done += kHugePage) {
    const size_t slice = std::min(kHugePage, size - done);
    std::memcpy(to + done, from + done, slice);
    DiscardMemory(from + done, slice);
  }
}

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
  if (!SetPagesInherited(start, 1, false)) mapping_.reset();
}

void Pin::SetInherited(bool inherited) {
  SetPagesInherited(mapping_.get(), 1, inherited);
}

bool SyncRange(void* start, size_t size) {
  const NoCancellation no_cancellation;
  const size_t skew = reinterpret_cast<uintptr_t>(start) % SystemPageSize();
  return msync(static_cast<char*>(start) - skew, size + skew, MS_SYNC) == 0;
}

void DiscardMemory(char* start, size_t size) {
  const auto address = reinterpret_cast<uintptr_t>(start);
  const auto [first, end] = WholePages(address, size);
  char* const pages = start + std::min(first - address, size);
  const bool is_gone = DiscardPages(pages, end - first);
  auto clear = [](char* from, char* to) {
    for (char& byte : std::span(from, to)) Store(byte, 0);
  };
  clear(start, pages);
  clear(is_gone ? pages + (end - first) : pages, start + size);
}

void Preload(const char* start, size_t size) {
  // One call reads no more than the disk's read-ahead, which is at least this.
  constexpr size_t kSlice = size_t{128} << 10;
  const size_t skew = reinterpret_cast<uintptr_t>(start) % SystemPageSize();
  for (size_t done = 0; done < size + skew; done += kSlice) {
    madvise(const_cast<char*>(start) - skew + done,
            std::min(kSlice, size + skew - done), MADV_WILLNEED);
  }
}

absl::StatusOr<Mapping> Mapping::Private(size_t size) {
  const size_t reserved = kHugePage + size + kMargin;
  void* start = mmap(nullptr, reserved, PROT_READ | PROT_WRITE, kZeros, -1, 0);
  if (start == MAP_FAILED) return MapError(size);
  Mapping mapping;
  mapping.size_ = mapping.size_before_margin_ = size;
  mapping.reservation_ = {start, Unmap{reserved}};
  const auto address = reinterpret_cast<uintptr_t>(start);
  mapping.base_ =
      static_cast<char*>(start) + (RoundUp(address, kHugePage) - address);
  // A huge page that straddled either end would break the memory limit.
  AdviseHugePages(start, reserved, false);
  return mapping;
}

absl::Status Mapping::PutMarginAt(size_t file_size) {
  size_before_margin_ = RoundUp(file_size, SystemPageSize());
  return mmap(base_ + size_before_margin_, kMargin, PROT_READ | PROT_WRITE,
              kZeros | MAP_FIXED, -1, 0) != MAP_FAILED
             ? absl::OkStatus()
             : MapError(size_);
}

absl::StatusOr<Mapping> Mapping::Lengthened(size_t size) const {
  absl::StatusOr<Mapping> mapping = Private(size);
  if (!mapping.ok()) return mapping;
  auto map_again = [&] { return DuplicatePages(base_, mapping->base_, size); };
  // Moving the page tables saves both tearing them down and filling new ones.
  if (!map_again() ||
      (!MovePageTables(base_, mapping->base_, size_before_margin_) &&
       !map_again())) {
    return MapError(size);
  }
  return mapping;
}

void Mapping::TakeContentsOf(Mapping& other) {
  other.boundaries_.insert(RoundUp(other.size_, SystemPageSize()));
  size_t start = 0;
  for (const size_t end : other.boundaries_) {
    MoveMemory(other.base_ + start, base_ + start, end - start);
    start = end;
  }
  boundaries_.merge(other.boundaries_);
}

void Mapping::PreferHugePages(size_t offset, size_t size, bool prefer) {
  if (size_ < kSmallestHugeMapping) return;
  const auto [first, end] = WholePages(offset, size);
  boundaries_.insert({first, end});
  AdviseHugePages(base_ + first, end - first, prefer);
}

void Mapping::MakeHugePages(size_t offset, size_t size) const {
  const auto [first, end] = WholePages(offset, size);
  if (size_ >= kSmallestHugeMapping) CollapsePages(base_ + first, end - first);
}

void Mapping::AllowReadAhead() const { madvise(base_, size_, MADV_NORMAL); }

void Mapping::Detach() {
  static_cast<void>(
      mmap(base_, size_, PROT_READ | PROT_WRITE, kZeros | MAP_FIXED, -1, 0));
}

absl::StatusOr<Mapping> Mapping::OfFile(const File& file, size_t size,
                                        bool writable) {
  absl::StatusOr<Mapping> mapping = Private(size);
  if (!mapping.ok()) return mapping;
  if (mmap(mapping->base_, size, PROT_READ | (writable ? PROT_WRITE : 0),
           MAP_SHARED | MAP_FIXED, file.descriptor(), 0) == MAP_FAILED) {
    return MapError(size);
  }
  // The kernel reads ahead in blocks of up to megabytes, and then writes a
  // whole block back for each byte that changes in it.
  if (!file.IsInMemory()) madvise(mapping->base_, size, MADV_RANDOM);
  return mapping;
}

}  // namespace slabcache::internal
