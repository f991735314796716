#include "engine/storage/cache_file.h"

#include <optional>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "engine/status_macros.h"
#include "platform/path.h"
#include "platform/process.h"

namespace slabcache::internal {
namespace {

constexpr uint32_t kOwnerOnly = 0600;
constexpr uint32_t kWithGroup = 0660;
constexpr uint32_t kWritableByOthers = 0022;
constexpr uint32_t kRoot = 0;

absl::Status Unsafe(std::string_view reason) {
  return absl::PermissionDeniedError(absl::StrCat(
      reason,
      ", so its contents cannot be trusted; pass --allow-other-users "
      "to share it on purpose"));
}

absl::Status CheckOwner(const File& file) {
  SLABCACHE_ASSIGN_OR_RETURN(const File::Facts facts, file.Examine());
  if (facts.owner != EffectiveUser()) {
    return Unsafe(
        absl::StrCat("it belongs to another user (", facts.owner, ")"));
  }
  if ((facts.permissions & kWritableByOthers) != 0) {
    return Unsafe(absl::StrFormat("other users can write to it (mode %04o)",
                                  facts.permissions));
  }
  return absl::OkStatus();
}

// A link that someone else planted could point at any file of ours.
absl::StatusOr<File::Mode> ModeFor(const std::string& path, Access access) {
  const std::optional<uint32_t> owner = OwnerOfLink(path);
  if (!owner) return File::Mode::kWriteUnlessLink;
  if (access.allow_other_users || owner == EffectiveUser() || owner == kRoot) {
    return File::Mode::kWrite;
  }
  return Unsafe("it is a symbolic link that belongs to another user");
}

}  // namespace

absl::StatusOr<LockedFile> LockFile(const std::string& path, Access access) {
  // It goes round again only if the file was removed or replaced meanwhile.
  for (;;) {
    SLABCACHE_ASSIGN_OR_RETURN(const File::Mode mode, ModeFor(path, access));
    absl::StatusOr<File> file = File::Open(path, mode);
    const bool create = absl::IsNotFound(file.status()) && access.create &&
                        mode == File::Mode::kWriteUnlessLink;
    if (create) {
      SLABCACHE_RETURN_IF_ERROR(MakeFolders(path, access.allow_other_users));
      file = File::Open(path, File::Mode::kCreate);
    }
    if (absl::IsAlreadyExists(file.status())) continue;
    SLABCACHE_RETURN_IF_ERROR(file.status());
    // The umask may have taken away even the owner's access.
    if (create) SLABCACHE_RETURN_IF_ERROR(Restrict(*file, /*shared=*/false));

    // Checked before the open lock, which a stranger could hold for ever.
    if (!access.allow_other_users) SLABCACHE_RETURN_IF_ERROR(CheckOwner(*file));
    auto participant = std::make_unique<Participant>(*std::move(file), path);
    absl::StatusOr<Participant::OpenLock> open_lock =
        Participant::OpenLock::Take(*participant);
    // Without /proc, taking the lock fails if the path names another file.
    if (!participant->file().IsAt(path)) continue;
    SLABCACHE_RETURN_IF_ERROR(open_lock.status());
    return LockedFile{std::move(participant), *std::move(open_lock), create};
  }
}

absl::Status MakeFolders(const std::string& path, bool shared) {
  return MakeFoldersFor(path, shared ? 0770 : 0700);
}

absl::Status Restrict(const File& file, bool shared) {
  const absl::Status status =
      file.SetPermissions(shared ? kWithGroup : kOwnerOnly);
  // Only the owner may change the mode, and a shared file may be someone
  // else's.
  return shared ? absl::OkStatus() : status;
}

}  // namespace slabcache::internal
