#include "tools/replay/trace_reader.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "engine/status_macros.h"
#include "tools/replay/fields.h"
#include "tools/replay/layout.h"
#include "tools/replay/oracle_general.h"

namespace slabcache::tools::replay {
namespace {

// Long enough for each of several caches to run with warm processor caches.
constexpr size_t kBatchSize = 16384;
// Enough to see past a title and a header, and what each column is like.
constexpr size_t kSampleLines = 256;
constexpr size_t kSampleRecords = 256;
// The sample's keys must fit in the first batch.
constexpr size_t kBatchKeyBytes = 2 * kSampleLines * SLABCACHE_MAX_KEY_SIZE;

}  // namespace

TraceReader::TraceReader(LineReader& input, TraceOptions options)
    : input_(input), options_(std::move(options)) {
  keys_.reserve(kBatchKeyBytes);
}

absl::StatusOr<std::span<const Request>> TraceReader::NextBatch() {
  batch_.clear();
  keys_.clear();
  if (!std::exchange(started_, true)) SLABCACHE_RETURN_IF_ERROR(Start());
  SLABCACHE_RETURN_IF_ERROR(parser_ || recording_ ? ReadRows() : ReadRecords());
  if (!recording_) GiveTtlsToGets();
  return batch_;
}

std::vector<std::string> TraceReader::Notes() const {
  std::vector<std::string> notes = notes_;
  if (empty_records_ > 0) {
    notes.push_back(absl::StrCat(
        "skipped the records of size 0, as libCacheSim does: ", empty_records_,
        " of ", records_));
  }
  if (recording_) {
    if (std::optional<std::string> note = recording_->Note())
      notes.push_back(*std::move(note));
  } else if (has_unfilled_get_ && !has_filled_get_) {
    notes.emplace_back(
        "no get has a size, so only the trace's writes stored anything");
  }
  return notes;
}

absl::Status TraceReader::Start() {
  input_.Decompress();
  const bool is_binary = options_.format == TraceFormat::kOracleGeneral ||
                         (options_.format == TraceFormat::kAuto &&
                          LooksLikeOracleGeneral(input_.PeekBytes(
                              kSampleRecords * OracleRecord::kSize)));
  if (!is_binary) return ReadSample();
  if (options_.chooses_columns() || options_.separator) {
    return Error("it has oracleGeneral records, and so no columns to choose");
  }
  return absl::OkStatus();
}

absl::Status TraceReader::ReadSample() {
  std::vector<std::string> lines;
  std::vector<uint64_t> numbers;
  while (lines.size() < kSampleLines) {
    const std::optional<std::string_view> line = NextLine();
    if (!line) break;
    lines.emplace_back(*line);
    numbers.push_back(input_.line_number());
  }
  SLABCACHE_RETURN_IF_ERROR(input_.status());
  SLABCACHE_ASSIGN_OR_RETURN(const size_t headings, ChooseParser(lines));
  for (size_t i = headings; i < lines.size(); ++i) {
    SLABCACHE_RETURN_IF_ERROR(AddRow(lines[i], numbers[i]));
  }
  return absl::OkStatus();
}

absl::StatusOr<size_t> TraceReader::ChooseParser(
    const std::vector<std::string>& lines) {
  for (size_t i = 0; i < lines.size() && !options_.chooses_columns(); ++i) {
    recording_ = RecordingParser::ForHeader(lines[i]);
    if (!recording_) continue;
    header_ = lines[i];
    return i + 1;
  }
  const absl::StatusOr<Layout> layout = FindLayout(lines, options_);
  if (!layout.ok()) return Error(std::string(layout.status().message()));
  notes_ = layout->notes;
  if (layout->headings > 0 && layout->width > 1) {
    header_ = lines[layout->headings - 1];
  }
  parser_.emplace(*layout, options_.value_size);
  return layout->headings;
}

absl::Status TraceReader::ReadRows() {
  while (!IsBatchFull()) {
    const std::optional<std::string_view> line = NextLine();
    if (!line) break;
    SLABCACHE_RETURN_IF_ERROR(AddRow(*line, input_.line_number()));
  }
  return input_.status();
}

absl::Status TraceReader::ReadRecords() {
  while (!IsBatchFull()) {
    const std::string_view bytes = input_.PeekBytes(OracleRecord::kSize);
    if (bytes.empty()) break;
    ++records_;
    if (bytes.size() < OracleRecord::kSize) {
      return Error(absl::StrCat("it is truncated: record ", records_, " has ",
                                bytes.size(), " of its ", OracleRecord::kSize,
                                " bytes"));
    }
    const std::optional<OracleRecord> record =
        OracleRecord::Decode(input_.NextBytes(OracleRecord::kSize));
    if (!record) {
      return Error(absl::StrCat("record ", records_, " is not oracleGeneral"));
    }
    if (record->size == 0) {
      ++empty_records_;
    } else {
      Add({absl::StrCat(record->object), record->size});
    }
  }
  return input_.status();
}

std::optional<std::string_view> TraceReader::NextLine() {
  std::optional<std::string_view> line = input_.Next();
  while (line && IsEmptyRow(*line)) line = input_.Next();
  return line;
}

absl::Status TraceReader::AddRow(std::string_view line, uint64_t line_number) {
  if (line == header_) return absl::OkStatus();
  std::optional<Request> request(std::in_place);
  const absl::Status status = recording_ ? recording_->Parse(line, request)
                                         : parser_->Parse(line, *request);
  if (!status.ok()) {
    return input_.Error(line_number, std::string(status.message()));
  }
  if (request) Add(*request);
  return absl::OkStatus();
}

void TraceReader::Add(Request request) {
  has_unfilled_get_ |= request.operation == Operation::kGet;
  has_filled_get_ |= request.operation == Operation::kGetOrSet;
  const size_t start = keys_.size();
  keys_.append(request.key);
  request.key = std::string_view(keys_).substr(start);
  batch_.push_back(request);
}

bool TraceReader::IsBatchFull() const {
  return batch_.size() >= kBatchSize ||
         keys_.size() + SLABCACHE_MAX_KEY_SIZE > kBatchKeyBytes;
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

absl::Status TraceReader::Error(std::string_view reason) const {
  return absl::InvalidArgumentError(input_.name() + ": " + std::string(reason));
}

}  // namespace slabcache::tools::replay
