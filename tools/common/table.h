#ifndef SLABCACHE_TOOLS_COMMON_TABLE_H_
#define SLABCACHE_TOOLS_COMMON_TABLE_H_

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

  explicit Table(std::vector<Column> columns);

  // A short row leaves its last columns empty.
  void AddRow(std::vector<std::string> cells);

  // A line of headings, unless all are empty, and then a line for each row.
  std::string ToString() const;

 private:
  std::vector<Column> columns_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace slabcache::tools

#endif  // SLABCACHE_TOOLS_COMMON_TABLE_H_
