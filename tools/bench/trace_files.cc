#include "tools/bench/trace_files.h"

#include <set>

#include "tools/bench/require.h"
#include "tools/common/escape.h"
#include "tools/common/output.h"
#include "tools/testbed/subprocess.h"

namespace slabcache::tools {
namespace {

namespace fs = std::filesystem;

void Decompress(const fs::path& from, const fs::path& to) {
  const testing::Outcome xz =
      testing::RunProgram({"xz", "--decompress", "--stdout", "--", from});
  if (xz.exit_code != 0) Fail(xz.errors);
  const absl::Status written = WriteFile(to, xz.output);
  if (!written.ok()) Fail(written.message());
}

}  // namespace

void ForEachTraceFile(
    const fs::path& folder, const fs::path& scratch,
    absl::FunctionRef<void(const std::string& name, const std::string& path)>
        visit) {
  std::set<fs::path> paths;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.path().extension() == ".xz") paths.insert(entry.path());
  }
  if (paths.empty()) Fail(folder.string() + " has no .xz file");
  for (const fs::path& path : paths) {
    const fs::path plain = scratch / path.stem();
    Decompress(path, plain);
    visit(EscapeForTerminal(plain.stem().string()), plain);
    fs::remove(plain);
  }
}

}  // namespace slabcache::tools
