#include "engine/storage/stored_cache.h"

#include <array>
#include <bit>
#include <chrono>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "engine/migration/format1.h"
#include "engine/status_macros.h"
#include "engine/storage/plan.h"
#include "platform/clock.h"
#include "platform/process.h"
#include "sync/racy.h"
#include "xxhash.h"

namespace slabcache::internal {
namespace {

uint64_t PlanChecksum(const Header& header, std::span<const uint32_t> sizes) {
  const uint32_t encoding[] = {header.features, header.chunk_shift};
  uint64_t sum = XXH3_64bits(&header.limits, sizeof(Limits) + sizeof(Settings));
  sum = XXH3_64bits_withSeed(encoding, sizeof encoding, sum);
  sum = XXH3_64bits_withSeed(&header.sizing, sizeof header.sizing, sum);
  sum = XXH3_64bits_withSeed(&header.regions, sizeof header.regions, sum);
  return XXH3_64bits_withSeed(sizes.data(), sizes.size_bytes(), sum);
}

Plan PlanIn(const Header& header, std::vector<uint32_t> sizes) {
  return {header.settings, std::move(sizes), header.regions, header.limits,
          header.sizing};
}

void SetPlan(Header& header, const Plan& plan) {
  header.limits = plan.limits;
  header.settings = plan.settings;
  header.sizing = plan.sizing;
  header.regions = plan.regions;
  header.plan_checksum = PlanChecksum(header, plan.chunk_sizes);
}

absl::Status Damaged() {
  return absl::DataLossError("the cache file's header is damaged");
}

absl::Status Truncated(uint64_t size, std::string_view expected) {
  return absl::DataLossError(absl::StrCat(
      "the cache file is truncated: it has ", size, " bytes, of ", expected));
}

// Checks what every format has in the same place.
absl::StatusOr<Header> ReadHeader(const File& file) {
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
  if (header.format_version == 0 ||
      (header.state != FileState::kOpen && header.state != FileState::kClosed &&
       header.state != FileState::kIdle) ||
      header.settings.class_count > kMaxChunkSize / kChunkAlignment) {
    return Damaged();
  }
  return header;
}

// Empty if it fails its checksum.
std::optional<Header> InTodaysFormat(const Header& header,
                                     std::span<const uint32_t> sizes,
                                     uint64_t boot) {
  if (header.format_version == format1::kVersion) {
    return format1::Translate(header, sizes, boot);
  }
  if (PlanChecksum(header, sizes) != header.plan_checksum) return std::nullopt;
  return header;
}

absl::StatusOr<StoredCache> ReadOnce(const File& file, uint64_t boot) {
  SLABCACHE_ASSIGN_OR_RETURN(const Header found, ReadHeader(file));
  SLABCACHE_ASSIGN_OR_RETURN(const File::Facts facts, file.Examine());
  std::vector<uint32_t> sizes(found.settings.class_count);
  const size_t table_size = std::span(sizes).size_bytes();
  SLABCACHE_ASSIGN_OR_RETURN(const size_t table_read,
                             file.Read(sizeof found, sizes.data(), table_size));
  if (table_read < table_size) {
    return Truncated(facts.size, absl::StrCat(found.settings.size()));
  }

  std::optional<Header> header = InTodaysFormat(found, sizes, boot);
  if (!header) return Damaged();
  if (header->features != 0 || header->chunk_shift != kChunkShift) {
    return absl::DataLossError(
        "the cache file uses a part of its format that only a newer library "
        "can read");
  }
  Plan plan = PlanIn(*header, std::move(sizes));
  if (!IsSound(plan)) return Damaged();
  if (facts.size < plan.file_size()) {
    return Truncated(facts.size, absl::StrCat(plan.file_size()));
  }

  if (EnlargeRuntimeRegion(plan)) header->runtime_signature = 0;
  SetPlan(*header, plan);
  return StoredCache{*header, std::move(plan), found.format_version};
}

}  // namespace

absl::StatusOr<uint64_t> ThisBoot() {
  SLABCACHE_ASSIGN_OR_RETURN(const std::string id, BootId());
  ReadBootClockOffset();
  return XXH3_64bits(id.data(), id.size());
}

absl::StatusOr<bool> IsUnfinished(const File& file) {
  Header header = {};
  SLABCACHE_ASSIGN_OR_RETURN(const size_t size,
                             file.Read(0, &header, sizeof header));
  return size == 0 || (header.magic == kMagic && header.format_version != 0 &&
                       header.format_version <= kFormatVersion &&
                       header.state == FileState::kCreating);
}

absl::StatusOr<StoredCache> ReadStoredCache(const File& file, uint64_t boot) {
  // A user that is resizing the cache may be writing the header at this moment.
  constexpr std::chrono::milliseconds kPatience(50);
  for (Backoff backoff;; backoff.Wait()) {
    absl::StatusOr<StoredCache> stored = ReadOnce(file, boot);
    if (stored.status() != Damaged() || backoff.slept() > kPatience ||
        !Participant::HasUsers(file))
      return stored;
  }
}

absl::StatusOr<StoredCache> ReadMappedCache(const Core& core) {
  const std::vector<uint32_t> sizes = core.classes().chunk_sizes();
  // A resize may be writing the header at this moment.
  for (Backoff backoff; backoff.slept() < std::chrono::seconds(1);
       backoff.Wait()) {
    const RacyReads racy;
    const Header header = core.header();
    if (header.format_version == 0) return absl::CancelledError();  // Detached.
    if (PlanChecksum(header, sizes) == header.plan_checksum) {
      return StoredCache{header, PlanIn(header, sizes), kFormatVersion};
    }
  }
  return Damaged();
}

absl::Status WritePlan(const WritersStopped&, Core& core, const Plan& plan) {
  Header header = core.header();
  SetPlan(header, plan);
  header.runtime_signature = RuntimeLayout(plan).signature;
  if (!core.participant.is_private()) {
    return core.participant.file().Write(0, &header, sizeof header);
  }
  // Only the words that change, since readers are loading some of the others.
  using Words = std::array<uint64_t, sizeof header / sizeof(uint64_t)>;
  auto* place = reinterpret_cast<uint64_t*>(&core.header());
  for (const uint64_t word : std::bit_cast<Words>(header)) {
    if (Load(*place) != word) Store(*place, word);
    ++place;
  }
  return absl::OkStatus();
}

absl::Status CheckFlushState(const Header& header) {
  const uint64_t flushed_below = LoadAcquire(header.flushed_below);
  const uint64_t cas_ceiling = Load(header.cas_ceiling);
  const bool is_sound = flushed_below <= cas_ceiling &&
                        cas_ceiling < uint64_t{1} << kCasBits &&
                        Load(header.flush_at) <= kNever;
  return is_sound ? absl::OkStatus() : Damaged();
}

Header HeaderFor(const Plan& plan) {
  Header header = NewHeader();
  SetPlan(header, plan);
  return header;
}

void WriteChunkSizes(char* base, const Plan& plan) {
  std::memcpy(base + sizeof(Header), plan.chunk_sizes.data(),
              std::span(plan.chunk_sizes).size_bytes());
}

}  // namespace slabcache::internal
