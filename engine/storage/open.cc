#include "engine/storage/open.h"

#include <memory>
#include <optional>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "engine/status_macros.h"
#include "engine/storage/cache_file.h"
#include "engine/storage/plan.h"
#include "engine/storage/reconfigure.h"
#include "engine/storage/resize.h"
#include "engine/storage/space.h"
#include "engine/storage/stored_cache.h"
#include "engine/storage/take_over.h"
#include "platform/path.h"

namespace slabcache::internal {
namespace {

// One open of a file. From Connect() on, it holds the open lock.
class Opener {
 public:
  Opener(const std::string& path, const Options& options,
         const ClockSource& clock)
      : path_(path), options_(options), clock_(clock) {}
  Opener(const Opener&) = delete;
  Opener& operator=(const Opener&) = delete;
  ~Opener() {
    locked_.reset();
    if (connection_ != nullptr) connection_->Close();
  }

  absl::Status Connect(bool may_create) {
    SLABCACHE_ASSIGN_OR_RETURN(boot_, ThisBoot());
    SLABCACHE_ASSIGN_OR_RETURN(
        locked_, LockFile(path_, {may_create, options_.allow_other_users}));
    const File& file = locked_->file();
    SLABCACHE_ASSIGN_OR_RETURN(is_alone_, locked_->IsAlone());
    SLABCACHE_ASSIGN_OR_RETURN(const bool unfinished, IsUnfinished(file));
    SLABCACHE_RETURN_IF_ERROR(
        may_create && is_alone_ && unfinished ? Create(file) : Find(file));
    connection_ = std::make_unique<Connection>(std::move(locked_->participant),
                                               std::move(image_), boot_);
    return connection_->Join(locked_->open_lock);
  }

  // Returns whether a new file has taken the path.
  absl::StatusOr<bool> ApplyOptions() {
    if (origin_ == SLABCACHE_CREATED) return false;
    if (is_alone_) {
      return ReconfigureAlone(*connection_, locked_->open_lock, options_,
                              boot_);
    }
    // Reserving space is slow, and need not hold up other opens.
    locked_.reset();
    if (options_.memory_limit > found_.limits.memory_limit ||
        (HasExcessSpace(core()) && !core().participant.IsAnotherResizing())) {
      // If the file system is full, the cache serves as it is.
      Resize(*connection_, options_.memory_limit.value_or(kSmallestLimit),
             Resizing::kOnlyUp)
          .IgnoreError();
    }
    return false;
  }

  const Core& core() const { return connection_->core(); }
  const Plan& found() const { return found_; }
  uint32_t changes() const {
    return was_open_at_reboot_ ? SLABCACHE_REBOOTED : 0;
  }
  slabcache_origin origin() const { return origin_; }
  Opened Take() { return {std::move(connection_), origin_}; }

 private:
  absl::Status Find(const File& file) {
    SLABCACHE_ASSIGN_OR_RETURN(StoredCache stored,
                               ReadStoredCache(file, boot_));
    if (!is_alone_ && stored.format_version != kFormatVersion) {
      return absl::FailedPreconditionError(absl::StrCat(
          "the cache is in use by an earlier release of the library, in "
          "format ",
          stored.format_version,
          "; stop those users first, and the next open will migrate it"));
    }
    found_ = stored.plan;
    was_open_at_reboot_ =
        stored.header.state == FileState::kOpen && stored.header.boot != boot_;
    SLABCACHE_RETURN_IF_ERROR(CheckOptions(options_, found_));
    SLABCACHE_RETURN_IF_ERROR(Map(file));
    if (!is_alone_) {
      origin_ = SLABCACHE_JOINED;
      return CheckCanShare(image_->core, stored.header, boot_);
    }
    SLABCACHE_ASSIGN_OR_RETURN(origin_,
                               Resume(*image_, std::move(stored), boot_));
    return absl::OkStatus();
  }

  absl::Status Create(const File& file) {
    absl::Cleanup remove = [&] {
      if (locked_->was_created) RemoveFile(path_);
    };
    SLABCACHE_ASSIGN_OR_RETURN(found_, MakePlan(options_));
    const uint64_t size = found_.file_size();
    SLABCACHE_RETURN_IF_ERROR(Restrict(file, options_.allow_other_users));
    SLABCACHE_RETURN_IF_ERROR(file.Resize(0));
    SLABCACHE_RETURN_IF_ERROR(file.CheckFreeSpace(size));
    absl::Cleanup give_space_back = [&] { file.Resize(0).IgnoreError(); };
    // The header comes first, so that what a kill leaves is known to be ours.
    const Header header = HeaderFor(found_);
    SLABCACHE_RETURN_IF_ERROR(file.Write(0, &header, sizeof header));
    SLABCACHE_RETURN_IF_ERROR(file.Sync());
    SLABCACHE_RETURN_IF_ERROR(file.Resize(size));
    SLABCACHE_RETURN_IF_ERROR(Map(file));
    SLABCACHE_RETURN_IF_ERROR(Reserve(file, *image_, {{{0, size}}}));
    SLABCACHE_RETURN_IF_ERROR(StartEmpty(image_->core, found_, boot_));
    std::move(give_space_back).Cancel();
    std::move(remove).Cancel();
    return absl::OkStatus();
  }

  absl::Status Map(const File& file) {
    SLABCACHE_ASSIGN_OR_RETURN(
        Mapping mapping,
        Mapping::OfFile(file, found_.mapped_size(), /*writable=*/true));
    SLABCACHE_RETURN_IF_ERROR(mapping.PutMarginAt(found_.file_size()));
    image_ = std::make_unique<Image>(std::move(mapping), found_,
                                     *locked_->participant, clock_);
    return absl::OkStatus();
  }

  const std::string& path_;
  const Options& options_;
  const ClockSource& clock_;
  uint64_t boot_ = 0;
  std::optional<LockedFile> locked_;
  bool is_alone_ = false;
  bool was_open_at_reboot_ = false;
  Plan found_;
  slabcache_origin origin_ = SLABCACHE_CREATED;
  std::unique_ptr<Image> image_;  // Until there is a connection.
  std::unique_ptr<Connection> connection_;
};

}  // namespace

absl::StatusOr<Opened> OpenPrivate(const Options& options,
                                   const ClockSource& clock) {
  SLABCACHE_ASSIGN_OR_RETURN(const Plan plan, MakePlan(options));
  SLABCACHE_ASSIGN_OR_RETURN(Mapping mapping,
                             Mapping::Private(plan.mapped_size()));
  // Read now, since a later first reading would shift this cache's clock.
  ReadBootClockOffset();
  auto participant = std::make_unique<Participant>();
  auto image =
      std::make_unique<Image>(std::move(mapping), plan, *participant, clock);
  SLABCACHE_RETURN_IF_ERROR(StartEmpty(image->core, plan, /*boot=*/0));
  // Only now, which keeps an empty cache's footprint small.
  image->mapping.PreferHugePages(0, plan.file_size(), true);
  return Opened{std::make_unique<Connection>(std::move(participant),
                                             std::move(image), /*boot=*/0)};
}

absl::StatusOr<Opened> OpenShared(const std::string& path,
                                  const Options& options,
                                  const ClockSource& clock) {
  std::optional<Opener> opener(std::in_place, path, options, clock);
  SLABCACHE_RETURN_IF_ERROR(opener->Connect(/*may_create=*/true));
  const Plan before = opener->found();
  const slabcache_origin origin = opener->origin();
  const uint32_t changes = opener->changes();
  SLABCACHE_ASSIGN_OR_RETURN(const bool is_replaced, opener->ApplyOptions());
  if (is_replaced) {
    opener.emplace(path, options, clock);
    SLABCACHE_RETURN_IF_ERROR(opener->Connect(/*may_create=*/true));
  }
  SLABCACHE_ASSIGN_OR_RETURN(const StoredCache after,
                             ReadMappedCache(opener->core()));
  return Opened{opener->Take().connection, origin,
                changes | ChangesBetween(before, after.plan, options)};
}

absl::StatusOr<Opened> OpenAsItIs(const std::string& path,
                                  const Options& options,
                                  const ClockSource& clock) {
  const Options kept = {.eviction = options.eviction,
                        .allow_other_users = options.allow_other_users};
  Opener opener(path, kept, clock);
  SLABCACHE_RETURN_IF_ERROR(opener.Connect(/*may_create=*/false));
  return opener.Take();
}

}  // namespace slabcache::internal
