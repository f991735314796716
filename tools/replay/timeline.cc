#include "tools/replay/timeline.h"

#include <algorithm>
#include <chrono>

#include "absl/strings/str_cat.h"

namespace slabcache::tools::replay {
namespace {

// Traces merged from several servers step back a little, and now and then.
constexpr Duration kJitter = std::chrono::seconds(2);
constexpr uint64_t kFewLate = 10;
constexpr uint64_t kRequestsPerLate = 20;

}  // namespace

absl::Status Timeline::Add(std::span<const Request> batch) {
  for (const Request& request : batch) {
    if (!first_) first_ = request.time;
    if (request.ttl != kForever) ttl_ = request.ttl;
    latest_ = std::max(latest_, request.time);
    late_requests_ += ttl_ != kForever &&
                      latest_ - request.time > std::max(kJitter, ttl_ / 2);
  }
  requests_ += batch.size();
  if (late_requests_ <= std::max(kFewLate, requests_ / kRequestsPerLate)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      absl::StrCat(late_requests_, " of the first ", requests_,
                   " requests have a time well before that of an earlier one; "
                   "sort the trace by time, oldest first"));
}

}  // namespace slabcache::tools::replay
