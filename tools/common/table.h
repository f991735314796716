#ifndef SLABCACHE_TOOLS_COMMON_TABLE_H_
#define SLABCACHE_TOOLS_COMMON_TABLE_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace slabcache::tools {

// Text in aligned columns. Cells are ASCII, so escape users' bytes first.
class Table {
 public:
  enum Alignment { kLeft, kRight };
  struct Column {
    std::string heading;
    Alignment alignment = kRight;
  };

  // A line that would be longer than `width` has "..." for the middle of its
  // last cell. Requires a width of 20 or more.
  explicit Table(std::vector<Column> columns, size_t width = SIZE_MAX);

  // A short row leaves its last columns empty.
  void AddRow(std::vector<std::string> cells);

  // A line of headings, unless all are empty, and then a line for each row.
  std::string ToString() const;

 private:
  std::vector<Column> columns_;
  size_t width_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace slabcache::tools

#endif  // SLABCACHE_TOOLS_COMMON_TABLE_H_
