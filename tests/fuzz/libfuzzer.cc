// Runs the target that FUZZ_TARGET names, after putting its seeds in the folder
// FUZZ_CORPUS, if that is set.
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>

#include "tests/fuzz/target.h"

namespace {

slabcache::testing::FuzzTarget target;

void WriteSeeds(const std::filesystem::path& corpus) {
  for (size_t i = 0; i < target.seeds.size(); ++i) {
    std::ofstream(corpus / std::to_string(i), std::ios::binary)
        << target.seeds[i];
  }
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  const char* chosen = std::getenv("FUZZ_TARGET");
  for (const auto& [name, make] : slabcache::testing::kFuzzTargets) {
    if (chosen == nullptr || std::string_view(chosen) != name) continue;
    target = make();
    if (const char* corpus = std::getenv("FUZZ_CORPUS")) WriteSeeds(corpus);
    return 0;
  }
  std::cerr << "FUZZ_TARGET names no target\n";
  std::exit(2);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  target.run({reinterpret_cast<const char*>(data), size});
  return 0;
}
