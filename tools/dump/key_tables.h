// The groups of keys and the largest items, as text.
#ifndef SLABCACHE_TOOLS_DUMP_KEY_TABLES_H_
#define SLABCACHE_TOOLS_DUMP_KEY_TABLES_H_

#include <cstddef>
#include <cstdint>

#include "tools/common/table.h"
#include "tools/dump/key_census.h"

namespace slabcache::tools::dump {

// Keys come last in a row, and are cut where it would pass `columns`.
struct TableLimits {
  size_t rows = SIZE_MAX;
  size_t columns = SIZE_MAX;
};

// If the rows are too few, the smallest groups share the last.
Table GroupTable(const KeyUsage& usage, TableLimits limits);
Table LargestTable(const KeyUsage& usage, TableLimits limits);

}  // namespace slabcache::tools::dump

#endif  // SLABCACHE_TOOLS_DUMP_KEY_TABLES_H_
