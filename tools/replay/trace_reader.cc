#include "tools/replay/trace_reader.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "engine/status_macros.h"
#include "tools/common/key_list.h"

namespace slabcache::tools::replay {
namespace {

// Long enough for each of several caches to run with warm processor caches.
constexpr size_t kBatchSize = 16384;
// Enough to see past a title and a header.
constexpr size_t kFirstLines = 16;

size_t CountKeyHeadings(std::span<const std::string> lines) {
  const auto line = std::ranges::find_if_not(lines, MayBeTitle);
  return line != lines.end() && IsKeyHeader(*line) ? line - lines.begin() + 1
                                                   : 0;
}

}  // namespace

TraceReader::TraceReader(LineReader& lines, TraceOptions options)
    : lines_(lines), options_(options) {
  keys_.reserve(kBatchSize * SLABCACHE_MAX_MEMCACHED_KEY_SIZE);
}

absl::StatusOr<std::span<const Request>> TraceReader::NextBatch() {
  batch_.clear();
  keys_.clear();
  if (!started_) {
    started_ = true;
    SLABCACHE_RETURN_IF_ERROR(ReadFirstLines());
  }
  while (batch_.size() < kBatchSize) {
    const std::optional<std::string_view> line = lines_.NextTrimmed();
    if (!line) break;
    SLABCACHE_RETURN_IF_ERROR(Add(*line, lines_.line_number()));
  }
  SLABCACHE_RETURN_IF_ERROR(lines_.status());
  if (layout_) GiveTtlsToGets();
  return batch_;
}

// A TTL of 0 on a get means only that it is not a write. If it misses here, the
// application would store the value as it does others, so the get takes the TTL
// of the latest write, or at the start that of the first.
void TraceReader::GiveTtlsToGets() {
  auto stores = [](const Request& request) {
    return request.operation == Operation::kSet ||
           request.operation == Operation::kAdd;
  };
  if (!latest_ttl_) {
    const auto first = std::ranges::find_if(batch_, stores);
    if (first == batch_.end()) return;
    latest_ttl_ = first->ttl;
  }
  for (Request& request : batch_) {
    if (stores(request)) latest_ttl_ = request.ttl;
    if (request.operation == Operation::kGetOrSet && request.ttl == kForever) {
      request.ttl = *latest_ttl_;
    }
  }
}

absl::Status TraceReader::ReadFirstLines() {
  if (options_.format == TraceFormat::kKeys) return absl::OkStatus();
  std::vector<std::string> first;
  std::vector<uint64_t> numbers;
  while (first.size() < kFirstLines) {
    const std::optional<std::string_view> line = lines_.NextTrimmed();
    if (!line) break;
    first.emplace_back(*line);
    numbers.push_back(lines_.line_number());
  }

  layout_ = TwitterLayout::Detect(first);
  if (!layout_ && options_.format == TraceFormat::kTwitter) layout_.emplace();
  if (layout_) {
    while (headings_ < first.size() && layout_->ReadHeading(first[headings_])) {
      ++headings_;
    }
    // With no row in sight, they were something else: let them be reported.
    if (headings_ == first.size() && headings_ > 1) headings_ = 0;
  } else {
    headings_ = CountKeyHeadings(first);
  }

  for (size_t i = headings_; i < first.size(); ++i) {
    SLABCACHE_RETURN_IF_ERROR(Add(first[i], numbers[i]));
  }
  return absl::OkStatus();
}

absl::Status TraceReader::Add(std::string_view line, uint64_t line_number) {
  Request request = {line, options_.value_size};
  if (layout_) {
    if (layout_->IsEmptyRow(line)) return absl::OkStatus();
    const absl::StatusOr<Request> row = layout_->Parse(line);
    if (!row.ok()) return lines_.Error(line_number, row.status().message());
    request = *row;
  }
  const size_t size = request.key.size();
  if (size == 0 || size > SLABCACHE_MAX_MEMCACHED_KEY_SIZE) {
    return lines_.Error(line_number,
                        absl::StrCat("the key has ", size, " bytes, not 1 to ",
                                     SLABCACHE_MAX_MEMCACHED_KEY_SIZE));
  }
  keys_.append(request.key);
  request.key = std::string_view(keys_).substr(keys_.size() - size);
  batch_.push_back(request);
  return absl::OkStatus();
}

}  // namespace slabcache::tools::replay
