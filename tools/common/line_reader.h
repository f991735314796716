#ifndef SLABCACHE_TOOLS_COMMON_LINE_READER_H_
#define SLABCACHE_TOOLS_COMMON_LINE_READER_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "tools/common/decompressor.h"

namespace slabcache::tools {

// Streams the lines of a text file as people save it: LF or CRLF, with or
// without a byte-order mark or a final newline. UTF-16, other binary input and
// a line past the limit are refused by name. Memory is bounded by that limit.
//
//   LineReader lines(path, kLongestLine);
//   while (std::optional<std::string_view> line = lines.Next()) {
//     if (IsBad(*line)) return lines.Error("the reason");
//   }
//   return lines.status();
class LineReader {
 public:
  // "-" is standard input. A file that cannot be opened shows in status().
  LineReader(const std::string& path, size_t longest_line);
  LineReader(const LineReader&) = delete;
  LineReader& operator=(const LineReader&) = delete;
  ~LineReader();

  // Before the first read: if the input is compressed, reads what it holds.
  void Decompress();

  // The next line without its ending, or nothing at the end or after an error.
  // The view lasts until the next read.
  std::optional<std::string_view> Next();

  // Next(), passing over blank lines and the blanks around a line.
  std::optional<std::string_view> NextTrimmed();

  // Whether the line that Next() last returned ended in CRLF.
  bool had_carriage_return() const { return had_carriage_return_; }

  // For data between lines. Up to `limit` bytes as they are, and none at the
  // end or after an error. The view lasts until the next read.
  std::string_view NextBytes(size_t limit);
  // The next byte, left unread.
  std::optional<char> Peek();
  // The next `count` bytes, left unread, or fewer at the end. At most 64 KiB.
  std::string_view PeekBytes(size_t count);

  // `hook` runs before each read that may block: the moment to flush replies
  // or show progress.
  void BeforeWaiting(std::function<void()> hook) { hook_ = std::move(hook); }

  // Ends the input here. status() keeps the first error.
  std::nullopt_t Stop(absl::Status status);

  // Names the input and the line that Next() last returned.
  absl::Status Error(std::string_view reason) const {
    return Error(line_number_, reason);
  }
  absl::Status Error(uint64_t line_number, std::string_view reason) const;

  const absl::Status& status() const { return status_; }
  const std::string& name() const { return name_; }
  uint64_t line_number() const { return line_number_; }
  bool is_terminal() const;
  // The share of a regular file that has been read; nothing for a stream.
  std::optional<double> progress() const;

 private:
  std::string_view Buffered() const {
    return {buffer_.data() + begin_, end_ - begin_};
  }
  bool Fill();
  absl::StatusOr<size_t> Read(std::span<char> room);

  const std::string name_;
  const size_t longest_line_;
  const bool owns_descriptor_;
  int descriptor_;
  std::optional<Decompressor> decompressor_;
  std::function<void()> hook_;
  std::vector<char> buffer_;
  size_t begin_ = 0;
  size_t end_ = 0;
  bool finished_ = false;
  bool had_carriage_return_ = false;
  uint64_t line_ends_ = 0;  // Passed so far, those within data included.
  uint64_t line_number_ = 0;
  absl::Status status_;
};

}  // namespace slabcache::tools

#endif  // SLABCACHE_TOOLS_COMMON_LINE_READER_H_
