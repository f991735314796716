#include "tools/replay/fills.h"

#include <algorithm>

namespace slabcache::tools::replay {
namespace {

bool Stores(const Request& request) {
  return request.operation == Operation::kSet ||
         request.operation == Operation::kAdd;
}

}  // namespace

void Fills::GiveTtls(std::span<Request> batch) {
  if (!latest_ttl_) {
    const auto first = std::ranges::find_if(batch, Stores);
    if (first != batch.end()) latest_ttl_ = first->ttl;
  }
  for (Request& request : batch) {
    if (Stores(request)) {
      has_several_ttls_ |= request.ttl != latest_ttl_;
      latest_ttl_ = request.ttl;
    }
    has_plain_get_ |= request.operation == Operation::kGet;
    if (request.operation != Operation::kGetOrSet) continue;
    has_filling_get_ = true;
    if (request.ttl != kForever) continue;
    (latest_ttl_ ? has_borrowed_ : had_none_to_borrow_) = true;
    request.ttl = latest_ttl_.value_or(kForever);
  }
}

void Fills::AddNotes(std::vector<std::string>& notes) const {
  if (has_plain_get_ && !has_filling_get_) {
    notes.emplace_back(
        "no get has a size, so only the trace's writes stored anything");
  }
  if (has_borrowed_ && has_several_ttls_) {
    notes.emplace_back(
        "the writes have several TTLs, and what a missed get stored took the "
        "latest one");
  }
  if (had_none_to_borrow_ && (has_several_ttls_ || latest_ttl_ > kForever)) {
    notes.emplace_back(
        "the first write comes late, so what the earliest gets stored had no "
        "TTL");
  }
}

}  // namespace slabcache::tools::replay
