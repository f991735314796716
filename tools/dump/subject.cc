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
  SLABCACHE_ASSIGN_OR_RETURN(const uint64_t boot, internal::ThisBoot());
  Subject subject;
  SLABCACHE_ASSIGN_OR_RETURN(
      subject.file_, internal::File::Open(path, internal::File::Mode::kRead));
  SLABCACHE_ASSIGN_OR_RETURN(internal::StoredCache stored,
                             ReadStoredCache(subject.file_, boot));
  SLABCACHE_ASSIGN_OR_RETURN(
      internal::Mapping mapping,
      internal::Mapping::OfFile(subject.file_, stored.plan.file_size(),
                                /*writable=*/false));
  std::memcpy(&subject.first_header_, mapping.base(),
              sizeof subject.first_header_);
  subject.stored_ = std::make_unique<internal::StoredCache>(stored);
  subject.participant_ = std::make_unique<internal::Participant>();
  const bool is_current = stored.format_version == internal::kFormatVersion;
  subject.image_ = std::make_unique<internal::Image>(
      std::move(mapping), stored.plan, *subject.participant_,
      internal::ClockSource{}, is_current ? nullptr : &subject.stored_->header);
  const Core& core = subject.core();
  const internal::Header& header = core.header();

  // Whoever opens the file records the boot before the state.
  const bool is_open = subject.first_header_.state == FileState::kOpen;
  std::atomic_thread_fence(std::memory_order_acquire);
  if (is_open && header.boot != boot) {
    return absl::DataLossError(
        "the cache is unsound: it was left open before a reboot or on another "
        "machine, so opening it here will empty it");
  }
  SLABCACHE_RETURN_IF_ERROR(CheckFlushState(header));
  subject.has_users_ = internal::Participant::HasUsers(subject.file_);
  subject.now_ = EstimateTime(header, {}, boot);

  const bool is_sealed = !is_open && IsRuntimeSealed(core);
  subject.has_runtime_ =
      header.runtime_signature == core.runtime_layout.signature;
  if (!subject.IsUndisturbed()) {
    subject.condition_ = Condition::kLive;
  } else if (is_open) {
    subject.condition_ = Condition::kCrashed;
  } else {
    subject.condition_ = header.runtime_signature == 0 ? Condition::kSnapshot
                                                       : Condition::kClosed;
    subject.has_runtime_ = is_sealed;
  }
  return subject;
}

// Whoever came and went meanwhile has moved the header's clock and tokens.
bool Subject::IsUndisturbed() const {
  return !internal::Participant::HasUsersOrOpener(file_) &&
         std::memcmp(reinterpret_cast<const char*>(&first_header_),
                     core().At({}), sizeof first_header_) == 0;
}

absl::Status Subject::CheckSeal() const {
  if (condition_ == Condition::kLive || condition_ == Condition::kCrashed) {
    return absl::OkStatus();
  }
  const absl::Status status = CheckStoredSeal(core(), stored_->format_version);
  return IsUndisturbed() ? status : absl::OkStatus();
}

}  // namespace slabcache::tools::dump
