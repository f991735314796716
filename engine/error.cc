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

struct CodePair {
  absl::StatusCode abseil;
  slabcache_status own;
};
constexpr CodePair kCodes[] = {
    {absl::StatusCode::kInvalidArgument, SLABCACHE_INVALID_ARGUMENT},
    {absl::StatusCode::kResourceExhausted, SLABCACHE_NO_MEMORY},
    {absl::StatusCode::kFailedPrecondition, SLABCACHE_CONFLICT},
    {absl::StatusCode::kDataLoss, SLABCACHE_BAD_FILE},
    {absl::StatusCode::kPermissionDenied, SLABCACHE_UNSAFE_FILE},
    {absl::StatusCode::kCancelled, SLABCACHE_CLOSED},
};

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
    "the file cannot be shared as was asked",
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
  if (status.ok()) return SLABCACHE_OK;
  const auto* pair =
      std::ranges::find(kCodes, status.code(), &CodePair::abseil);
  return Fail(pair != std::end(kCodes) ? pair->own : SLABCACHE_IO_ERROR,
              {status.message().data(), status.message().size()});
}

absl::Status FromStatus(slabcache_status status) {
  if (status == SLABCACHE_OK) return absl::OkStatus();
  const auto* pair = std::ranges::find(kCodes, status, &CodePair::own);
  return {
      pair != std::end(kCodes) ? pair->abseil : absl::StatusCode::kUnavailable,
      slabcache_message(status)};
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
