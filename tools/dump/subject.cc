#include "tools/dump/subject.h"

#include <atomic>
#include <cstring>

#include "engine/status_macros.h"
#include "engine/storage/seal.h"

namespace slabcache::tools::dump {

using internal::FileState;

std::string_view ConditionName(Condition condition) {
  constexpr std::string_view kNames[] = {"live", "closed", "snapshot",
                                         "crashed"};
  return kNames[static_cast<int>(condition)];
}

absl::StatusOr<Subject> Subject::Open(const std::string& path) {
  SLABCACHE_ASSIGN_OR_RETURN(const internal::Host host, internal::ThisHost({}));
  SLABCACHE_ASSIGN_OR_RETURN(internal::CacheFile file,
                             internal::CacheFile::OpenReadOnly(path));
  SLABCACHE_ASSIGN_OR_RETURN(const internal::Plan plan, ReadPlan(file));
  Subject subject;
  SLABCACHE_ASSIGN_OR_RETURN(subject.image_,
                             MapImage(file, plan, {}, /*writable=*/false));
  const Core& core = subject.core();
  const internal::Header& header = *core.header;
  std::memcpy(&subject.first_header_, &header, sizeof header);

  // Whoever opens the file records the boot before the state.
  const bool is_open = subject.first_header_.state == FileState::kOpen;
  std::atomic_thread_fence(std::memory_order_acquire);
  if (is_open && header.host.boot != host.boot) {
    return absl::DataLossError(
        "the cache is unsound: it was left open before a reboot or on another "
        "machine, so opening it here will empty it");
  }
  SLABCACHE_RETURN_IF_ERROR(CheckFlushState(header));
  SLABCACHE_ASSIGN_OR_RETURN(const bool alone, subject.image_->file.IsAlone());
  subject.has_users_ = !alone;
  subject.now_ = core.clock.Estimate(host.clock_source);

  const bool is_sealed = !is_open && IsRuntimeSealed(core);
  subject.has_runtime_ = header.runtime_version == internal::kRuntimeVersion;
  if (!subject.IsUndisturbed()) {
    subject.condition_ = Condition::kLive;
  } else if (is_open) {
    subject.condition_ = Condition::kCrashed;
  } else {
    subject.condition_ =
        header.runtime_version == 0 ? Condition::kSnapshot : Condition::kClosed;
    subject.has_runtime_ = is_sealed;
  }
  return subject;
}

// Whoever came and went meanwhile has moved the header's clock and tokens.
bool Subject::IsUndisturbed() const {
  return image_->file.IsIdle().value_or(false) &&
         std::memcmp(reinterpret_cast<const char*>(&first_header_),
                     core().base(), sizeof first_header_) == 0;
}

absl::Status Subject::CheckSeal() const {
  if (condition_ == Condition::kLive || condition_ == Condition::kCrashed) {
    return absl::OkStatus();
  }
  const absl::Status status = CheckStoredSeal(core());
  return IsUndisturbed() ? status : absl::OkStatus();
}

}  // namespace slabcache::tools::dump
