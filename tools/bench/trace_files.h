// A folder of compressed traces.
#ifndef SLABCACHE_TOOLS_BENCH_TRACE_FILES_H_
#define SLABCACHE_TOOLS_BENCH_TRACE_FILES_H_

#include <filesystem>
#include <string>

#include "absl/functional/function_ref.h"

namespace slabcache::tools {

// Decompresses each .xz file of `folder` into `scratch`, in order of name, and
// calls visit() with a name to print and the path of the plain file.
void ForEachTraceFile(
    const std::filesystem::path& folder, const std::filesystem::path& scratch,
    absl::FunctionRef<void(const std::string& name, const std::string& path)>
        visit);

}  // namespace slabcache::tools

#endif  // SLABCACHE_TOOLS_BENCH_TRACE_FILES_H_
