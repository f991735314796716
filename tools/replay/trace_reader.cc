#include "tools/replay/trace_reader.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "engine/status_macros.h"
#include "tools/common/units.h"
#include "tools/replay/fields.h"

namespace slabcache::tools::replay {
namespace {

// Long enough for each of several caches to run with warm processor caches.
constexpr size_t kBatchSize = 16384;
// Enough to see past a title and a header, and what each column is like.
constexpr size_t kSampleLines = 256;
constexpr size_t kSampleBytes = 6144;  // Over a hundred binary records.
// The sample's keys must fit in the first batch.
constexpr size_t kBatchKeyBytes = 2 * kSampleLines * SLABCACHE_MAX_KEY_SIZE;

// Files that are easily given in place of a trace.
const char* OtherKindOfFile(std::string_view start) {
  constexpr size_t kTarSignature = 257;
  if (start.find("ustar") == kTarSignature &&
      start[kTarSignature - 1] == '\0') {
    return "it is a tar archive; unpack it, or pipe it through tar -xO";
  }
  return start.starts_with("\x89SLABC") ? "it is a cache, not a trace"
                                        : nullptr;
}

}  // namespace

TraceReader::TraceReader(LineReader& input, TraceOptions options)
    : input_(input), options_(std::move(options)) {
  keys_.reserve(kBatchKeyBytes);
}

absl::StatusOr<std::span<const Request>> TraceReader::NextBatch() {
  batch_.clear();
  keys_.clear();
  if (!std::exchange(started_, true)) SLABCACHE_RETURN_IF_ERROR(Start());
  SLABCACHE_RETURN_IF_ERROR(binary_ != nullptr ? ReadRecords() : ReadRows());
  if (recording_) return batch_;
  fills_.GiveTtls(batch_);
  if (const absl::Status status = timeline_.Add(batch_); !status.ok()) {
    return Error(std::string(status.message()));
  }
  return batch_;
}

std::vector<std::string> TraceReader::Notes() const {
  std::vector<std::string> notes = layout_.notes;
  if (layout_.Has(kTime) && !layout_.is_twitter) {
    notes.push_back("its times span " + FormatDuration(timeline_.span()) +
                    "; if not, give --time-unit");
  }
  if (empty_records_ > 0) {
    notes.push_back(absl::StrCat(
        "skipped the records of size 0, as libCacheSim does: ", empty_records_,
        " of ", records_));
  }
  if (recording_) {
    if (std::optional<std::string> note = recording_->Note())
      notes.push_back(*std::move(note));
  }
  fills_.AddNotes(notes);
  return notes;
}

absl::Status TraceReader::Start() {
  input_.Decompress();
  const std::string_view start = input_.PeekBytes(kSampleBytes);
  if (const char* kind = OtherKindOfFile(start)) return Error(kind);
  if (options_.format == TraceFormat::kOracleGeneral) binary_ = &kOracleGeneral;
  if (options_.format == TraceFormat::kAuto) binary_ = FindBinaryFormat(start);
  if (binary_ == nullptr) return ReadSample();
  if (options_.chooses_columns() || options_.separator) {
    return Error(absl::StrCat("it has ", binary_->name,
                              " records, and so no columns to choose"));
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
  layout_ = *layout;
  if (layout->preamble_lines > 0 && layout->width > 1) {
    header_ = lines[layout->preamble_lines - 1];
  }
  parser_.emplace(*layout, options_.value_size.value_or(kDefaultValueSize));
  return layout->preamble_lines;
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
  const size_t size = binary_->record_size;
  while (!IsBatchFull()) {
    const std::string_view bytes = input_.PeekBytes(size);
    if (bytes.empty()) break;
    ++records_;
    if (bytes.size() < size) {
      return Error(absl::StrCat("it is truncated: record ", records_, " has ",
                                bytes.size(), " of its ", size, " bytes"));
    }
    const std::optional<BinaryRecord> record =
        binary_->decode(input_.NextBytes(size));
    if (!record) {
      return Error(
          absl::StrCat("record ", records_, " is not ", binary_->name));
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
  if (IsCommentOrHeader(line)) return absl::OkStatus();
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
  const size_t start = keys_.size();
  keys_.append(request.key);
  request.key = std::string_view(keys_).substr(start);
  batch_.push_back(request);
}

bool TraceReader::IsBatchFull() const {
  return batch_.size() >= kBatchSize ||
         keys_.size() + SLABCACHE_MAX_KEY_SIZE > kBatchKeyBytes;
}

// A comment among a table's rows, or the header of a file that was joined on.
bool TraceReader::IsCommentOrHeader(std::string_view line) const {
  if (line.starts_with("\xef\xbb\xbf")) line.remove_prefix(3);
  return line == header_ ||
         (layout_.width > 1 && line.starts_with('#') &&
          line.find(layout_.separator) == std::string_view::npos);
}

absl::Status TraceReader::Error(std::string_view reason) const {
  return absl::InvalidArgumentError(input_.name() + ": " + std::string(reason));
}

}  // namespace slabcache::tools::replay
