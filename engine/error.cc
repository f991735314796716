#include "engine/error.h"

#include <algorithm>
#include <bit>
#include <iterator>

#include "platform/thread.h"

namespace slabcache::internal {
namespace {

struct LastError {
  slabcache_status status;
  // Room for the longest path, and the cause after it.
  char message[kThreadBufferSize - sizeof status];
};

LastError* ThreadError(bool create) {
  return static_cast<LastError*>(ThreadBuffer(create));
}

constexpr const char* kMeanings[] = {
    "ok",
    "the key is not in the cache",
    "the condition of the write did not hold",
    "the item changed since its CAS token was read",
    "the buffer is smaller than the value",
    "the caller holds the lease on loading the key",
    "another caller is loading the key",
    "invalid argument",
    "the value is larger than the cache's limit (-I)",
    "out of memory",
    "the value is not an unsigned 64-bit decimal number",
    "the operating system refused",
    "the file is not a sound cache",
    "another user owns the file or can write to it",
    "the file has other settings",
    "the loader failed",
    "a signal handler called the cache while its thread was already in a call",
    "the cache has been closed",
};
static_assert(std::size(kMeanings) == SLABCACHE_CLOSED + 1);

}  // namespace

slabcache_status Fail(slabcache_status status,
                      std::string_view message) noexcept {
  if (LastError* error = ThreadError(/*create=*/true)) {
    error->status = status;
    const size_t size = std::min(message.size(), sizeof error->message - 1);
    // The message may be this thread's previous one.
    std::char_traits<char>::move(error->message, message.data(), size);
    error->message[size] = '\0';
  }
  return status;
}

slabcache_status ToStatus(const absl::Status& status) noexcept {
  switch (status.code()) {
    case absl::StatusCode::kOk:
      return SLABCACHE_OK;
    case absl::StatusCode::kInvalidArgument:
      return Fail(SLABCACHE_INVALID_ARGUMENT, status.message());
    case absl::StatusCode::kResourceExhausted:
      return Fail(SLABCACHE_NO_MEMORY, status.message());
    case absl::StatusCode::kFailedPrecondition:
      return Fail(SLABCACHE_CONFLICT, status.message());
    case absl::StatusCode::kDataLoss:
      return Fail(SLABCACHE_BAD_FILE, status.message());
    case absl::StatusCode::kPermissionDenied:
      return Fail(SLABCACHE_UNSAFE_FILE, status.message());
    default:
      return Fail(SLABCACHE_IO_ERROR, status.message());
  }
}

}  // namespace slabcache::internal

const char* slabcache_message(slabcache_status status) {
  using slabcache::internal::kMeanings;
  // C may pass any number, which C++ must not read as the enumeration.
  const auto index = std::bit_cast<unsigned>(status);
  if (index >= std::size(kMeanings)) return "unknown status";
  // The last two have no details, and a signal handler may be asking.
  if (status >= SLABCACHE_INVALID_ARGUMENT && status < SLABCACHE_REENTERED) {
    const auto* error = slabcache::internal::ThreadError(/*create=*/false);
    if (error != nullptr && error->status == status) return error->message;
  }
  return kMeanings[index];
}
