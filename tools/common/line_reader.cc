#include "tools/common/line_reader.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"

namespace slabcache::tools {
namespace {

constexpr size_t kReadSize = size_t{64} * 1024;
constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

// Why an input with this first line cannot be read as text; empty if it can.
std::string WhyNotText(std::string_view line) {
  if (const char* program = Decompressor::ProgramFor(line)) {
    return absl::StrCat("is compressed; pipe it through ", program, " -dc");
  }
  constexpr const char* kWide = "is UTF-16 or UTF-32; save it as UTF-8";
  constexpr std::pair<std::string_view, const char*> kSignatures[] = {
      {"\xff\xfe", kWide},
      {"\xfe\xff", kWide},
      {"PK\x03\x04", "is a zip archive or a spreadsheet; save it as text"}};
  for (const auto& [signature, reason] : kSignatures) {
    if (line.starts_with(signature)) return reason;
  }
  if (line.find('\0') != line.npos)
    return "is binary or UTF-16, not UTF-8 text";
  if (line.find_first_not_of('\r', line.find('\r')) != line.npos) {
    return "ends its lines with CR alone; save it with LF or CRLF";
  }
  return {};
}

}  // namespace

LineReader::LineReader(const std::string& path, size_t longest_line)
    : name_(path == "-" ? "standard input" : path),
      longest_line_(longest_line),
      owns_descriptor_(path != "-"),
      buffer_(longest_line + kReadSize) {
  descriptor_ = owns_descriptor_ ? open(path.c_str(), O_RDONLY | O_CLOEXEC)
                                 : STDIN_FILENO;
  if (descriptor_ < 0) {
    const int error = errno;
    Stop(absl::ErrnoToStatus(error, absl::StrCat("cannot open ", name_)));
  }
}

LineReader::~LineReader() {
  if (owns_descriptor_ && descriptor_ >= 0) close(descriptor_);
}

void LineReader::Decompress() {
  const char* program =
      Decompressor::ProgramFor(PeekBytes(Decompressor::kSignatureSize));
  if (program == nullptr) return;
  decompressor_.emplace(program, Buffered(), descriptor_);
  begin_ = end_;
  finished_ = false;
}

std::optional<std::string_view> LineReader::Next() {
  const size_t longest_raw = kByteOrderMark.size() + longest_line_ + 1;
  size_t length = Buffered().find('\n');
  while (length == std::string_view::npos) {
    const size_t searched = Buffered().size();
    if (searched > longest_raw || !Fill()) break;
    length = Buffered().find('\n', searched);
  }
  if (Buffered().empty()) return std::nullopt;
  std::string_view line = Buffered().substr(0, length);
  begin_ = std::min(begin_ + line.size() + 1, end_);
  line_number_ = ++line_ends_;

  had_carriage_return_ = line.ends_with('\r');
  if (had_carriage_return_) line.remove_suffix(1);
  if (line_number_ == 1) {
    if (const std::string reason = WhyNotText(line); !reason.empty()) {
      return Stop(absl::InvalidArgumentError(absl::StrCat(name_, " ", reason)));
    }
    if (line.starts_with(kByteOrderMark)) {
      line.remove_prefix(kByteOrderMark.size());
    }
  }
  if (line.size() > longest_line_) {
    return Stop(Error(
        absl::StrCat("the line is longer than ", longest_line_, " bytes")));
  }
  return line;
}

std::optional<std::string_view> LineReader::NextTrimmed() {
  while (const std::optional<std::string_view> line = Next()) {
    const std::string_view text = absl::StripAsciiWhitespace(*line);
    if (!text.empty()) return text;
  }
  return std::nullopt;
}

std::string_view LineReader::NextBytes(size_t limit) {
  if (Buffered().empty()) Fill();
  const std::string_view bytes = Buffered().substr(0, limit);
  begin_ += bytes.size();
  for (size_t at = 0; (at = bytes.find('\n', at)) != bytes.npos; ++at) {
    ++line_ends_;
  }
  return bytes;
}

std::optional<char> LineReader::Peek() {
  if (Buffered().empty() && !Fill()) return std::nullopt;
  return Buffered().front();
}

std::string_view LineReader::PeekBytes(size_t count) {
  while (Buffered().size() < count && Fill()) {
  }
  return Buffered().substr(0, count);
}

absl::Status LineReader::Error(uint64_t line_number,
                               std::string_view reason) const {
  return absl::InvalidArgumentError(
      absl::StrCat(name_, ", line ", line_number, ": ", reason));
}

bool LineReader::is_terminal() const { return isatty(descriptor_) == 1; }

std::optional<double> LineReader::progress() const {
  struct stat file;
  if (fstat(descriptor_, &file) != 0 || !S_ISREG(file.st_mode) ||
      file.st_size == 0) {
    return std::nullopt;
  }
  return static_cast<double>(lseek(descriptor_, 0, SEEK_CUR)) /
         static_cast<double>(file.st_size);
}

// Adds whatever one read() gives, so a writer that awaits a reply gets it.
bool LineReader::Fill() {
  if (finished_) return false;
  if (begin_ > 0) {
    std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
    end_ -= std::exchange(begin_, 0);
  }
  if (hook_) hook_();
  if (finished_) return false;
  const absl::StatusOr<size_t> count =
      Read({buffer_.data() + end_, std::min(kReadSize, buffer_.size() - end_)});
  if (!count.ok()) {
    Stop(count.status());
    return false;
  }
  end_ += *count;
  finished_ = *count == 0;
  return !finished_;
}

absl::StatusOr<size_t> LineReader::Read(std::span<char> room) {
  if (decompressor_) {
    const absl::StatusOr<size_t> count = decompressor_->Read(room);
    if (count.ok()) return *count;
    return absl::Status(count.status().code(),
                        absl::StrCat(name_, ": ", count.status().message()));
  }
  while (true) {
    const ssize_t count = read(descriptor_, room.data(), room.size());
    if (count >= 0) return count;
    const int error = errno;
    if (error == EAGAIN) {  // The parent left the pipe non-blocking.
      pollfd readable = {descriptor_, POLLIN};
      poll(&readable, 1, -1);
    } else if (error != EINTR) {
      return absl::ErrnoToStatus(error, absl::StrCat("cannot read ", name_));
    }
  }
}

std::nullopt_t LineReader::Stop(absl::Status status) {
  status_.Update(std::move(status));
  finished_ = true;
  begin_ = end_;
  return std::nullopt;
}

}  // namespace slabcache::tools
