#ifndef SLABCACHE_TESTS_SUPPORT_SCRATCH_H_
#define SLABCACHE_TESTS_SUPPORT_SCRATCH_H_

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <string_view>
#include <system_error>

namespace slabcache::testing {

inline std::string ReadFile(const std::string& path) {
  std::ostringstream contents;
  contents << std::ifstream(path, std::ios::binary).rdbuf();
  return contents.str();
}

// A new, private folder that goes with this object.
class ScratchFolder {
 public:
  ScratchFolder() : ScratchFolder(std::filesystem::temp_directory_path()) {}
  explicit ScratchFolder(const std::filesystem::path& parent)
      : path_(parent / "slabcache-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr) {
      throw std::system_error(errno, std::generic_category(), "mkdtemp");
    }
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  std::string Path(std::string_view name) const {
    return std::filesystem::path(path_) / name;
  }

  // Returns the path of the file, which only its owner can use.
  std::string Write(std::string_view name, std::string_view contents) const {
    using std::filesystem::perms;
    std::string path = Path(name);
    std::filesystem::remove(path);  // Overwriting would wait for the disk.
    std::ofstream(path, std::ios::binary) << contents;
    std::filesystem::permissions(path, perms::owner_read | perms::owner_write);
    return path;
  }

  std::string Read(std::string_view name) const { return ReadFile(Path(name)); }

 private:
  std::string path_;
};

}  // namespace slabcache::testing

#endif  // SLABCACHE_TESTS_SUPPORT_SCRATCH_H_
