// Copies single items out of a cache. A cache in use is read through its index,
// so a key that is there throughout is found, once, however writers move it.
#ifndef SLABCACHE_TOOLS_DUMP_RECORDS_H_
#define SLABCACHE_TOOLS_DUMP_RECORDS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "slabcache/slabcache.h"
#include "tools/dump/subject.h"

namespace slabcache::tools::dump {

// An item that is alive.
struct Record {
  std::string key;
  slabcache_item item;
  ClassId id;
  uint32_t chunk_size;
  // Where it starts.
  PageId page;
  uint32_t position;
  std::optional<std::string> value;
};

enum class Values { kOmitted, kIncluded };

// Stops early once `visit` returns false.
absl::Status ListRecords(const Subject& subject, std::string_view prefix,
                         Values values,
                         absl::FunctionRef<bool(const Record&)> visit);

absl::StatusOr<Record> FindRecord(const Subject& subject, std::string_view key,
                                  Values values);

}  // namespace slabcache::tools::dump

#endif  // SLABCACHE_TOOLS_DUMP_RECORDS_H_
