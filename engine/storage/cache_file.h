// Gets hold of a cache's file, if it is safe to trust.
#ifndef SLABCACHE_ENGINE_STORAGE_CACHE_FILE_H_
#define SLABCACHE_ENGINE_STORAGE_CACHE_FILE_H_

#include <memory>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "sync/participant.h"

namespace slabcache::internal {

struct Access {
  bool create = false;
  bool allow_other_users = false;
};

// A file that nobody else is opening or closing.
struct LockedFile {
  std::unique_ptr<Participant> participant;  // It has not joined yet.
  Participant::OpenLock open_lock;
  bool was_created;

  const File& file() const { return participant->file(); }
  absl::StatusOr<bool> IsAlone() const {
    return participant->IsAlone(open_lock);
  }
};

// Opens the file for writing, and waits for its open lock. Errors name the
// cause, and leave the path to the caller.
absl::StatusOr<LockedFile> LockFile(const std::string& path, Access access);

// Makes the path's missing folders, for this user and with `shared` its group.
absl::Status MakeFolders(const std::string& path, bool shared);

// Lets the file's owner use it, and with `shared` its group.
absl::Status Restrict(const File& file, bool shared);

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_STORAGE_CACHE_FILE_H_
