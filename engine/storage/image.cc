#include "engine/storage/image.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "absl/strings/str_cat.h"
#include "engine/status_macros.h"
#include "xxhash.h"

namespace slabcache::internal {
namespace {

uint64_t Checksum(const Plan& plan) {
  return XXH3_64bits_withSeed(
      plan.chunk_sizes.data(), plan.chunk_sizes.size() * sizeof(uint32_t),
      XXH3_64bits(&plan.settings, sizeof plan.settings));
}

absl::Status Truncated(uint64_t size, std::string_view expected) {
  return absl::DataLossError(absl::StrCat(
      "the cache file is truncated: it has ", size, " bytes, of ", expected));
}

// 0 on a kernel that lacks this kind of namespace.
uint64_t NamespaceIdentity(const char* link) {
  struct stat status;
  return stat(link, &status) == 0 ? status.st_ino : 0;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Image>> MapImage(CacheFile& file,
                                                const Plan& plan,
                                                const ClockSource& clock,
                                                bool writable) {
  const uint64_t size = plan.settings.size();
  SLABCACHE_ASSIGN_OR_RETURN(
      Mapping mapping, file.is_open()
                           ? Mapping::OfFile(file.descriptor(), size, writable)
                           : Mapping::Private(size));
  return std::make_unique<Image>(std::move(file), std::move(mapping), plan,
                                 clock);
}

absl::StatusOr<bool> IsUnfinished(const CacheFile& file) {
  Header header = {};
  SLABCACHE_ASSIGN_OR_RETURN(const size_t size,
                             file.Read(0, &header, sizeof header));
  return size == 0 ||
         (header.magic == kMagic && header.format_version == kFormatVersion &&
          header.state == FileState::kCreating);
}

absl::StatusOr<Plan> ReadPlan(const CacheFile& file) {
  Header header = {};
  SLABCACHE_ASSIGN_OR_RETURN(const size_t read,
                             file.Read(0, &header, sizeof header));
  if (header.magic != kMagic) {
    return absl::DataLossError(read == 0 ? "not a slabcache file: it is empty"
                                         : "not a slabcache file");
  }
  if (read < sizeof header) return Truncated(read, "a longer header");
  if (header.format_version > kFormatVersion) {
    return absl::DataLossError(absl::StrCat(
        "the cache file has format version ", header.format_version,
        ", which is newer than this library's version ", kFormatVersion));
  }
  if (header.state == FileState::kCreating) {
    return absl::DataLossError("the cache file's creation has not finished");
  }

  const absl::Status damaged =
      absl::DataLossError("the cache file's header is damaged");
  if (header.format_version != kFormatVersion ||
      (header.state != FileState::kOpen &&
       header.state != FileState::kClosed) ||
      header.settings.class_count > kMaxChunkSize / kChunkAlignment) {
    return damaged;
  }
  Plan plan = {header.settings,
               std::vector<uint32_t>(header.settings.class_count)};
  const size_t table_size = plan.chunk_sizes.size() * sizeof(uint32_t);
  SLABCACHE_ASSIGN_OR_RETURN(
      const size_t table_read,
      file.Read(sizeof header, plan.chunk_sizes.data(), table_size));
  const bool intact =
      Checksum(plan) == header.settings_checksum && IsSound(plan);
  if (!intact && table_read == table_size) return damaged;
  SLABCACHE_ASSIGN_OR_RETURN(const uint64_t size, file.Size());
  if (!intact || size < plan.settings.size()) {
    return Truncated(size, absl::StrCat(plan.settings.size()));
  }
  return plan;
}

absl::Status CheckFlushState(const Header& header) {
  const uint64_t flushed_below = LoadAcquire(header.flushed_below);
  const uint64_t cas_ceiling = Load(header.cas_ceiling);
  if (flushed_below > cas_ceiling ||
      cas_ceiling >= uint64_t{1} << Item::kCasBits ||
      Load(header.flush_at) > kNever) {
    return absl::DataLossError("the cache file's header is damaged");
  }
  return absl::OkStatus();
}

Header NewHeader(const Plan& plan) {
  Header header;
  std::memset(&header, 0, sizeof header);
  header.magic = kMagic;
  header.format_version = kFormatVersion;
  header.state = FileState::kCreating;
  header.settings = plan.settings;
  header.settings_checksum = Checksum(plan);
  header.flush_at = kNever;
  return header;
}

void Format(const Core& core, const Plan& plan) {
  const Header header = NewHeader(plan);
  std::memcpy(core.header, &header, sizeof header);
  std::ranges::copy(plan.chunk_sizes, core.stored_chunk_sizes);
}

absl::StatusOr<Host> ThisHost(const ClockSource& clock) {
  constexpr char kBootId[] = "/proc/sys/kernel/random/boot_id";
  const absl::StatusOr<CacheFile> file = CacheFile::OpenReadOnly(kBootId);
  std::array<char, 64> text = {};
  const absl::Status status =
      file.ok() ? file->Read(0, text.data(), text.size()).status()
                : file.status();
  if (!status.ok()) {
    return absl::UnavailableError(
        absl::StrCat(kBootId, ": ", status.message()));
  }
  const uint64_t boot = XXH3_64bits(text.data(), text.size());
  constexpr uint64_t kCallersClock = 1;
  return Host{boot, NamespaceIdentity("/proc/self/ns/pid"),
              clock.function != nullptr
                  ? kCallersClock
                  : boot + NamespaceIdentity("/proc/self/ns/time")};
}

}  // namespace slabcache::internal
