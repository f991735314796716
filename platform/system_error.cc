#include "platform/system_error.h"

#include <cerrno>

#include "absl/strings/str_cat.h"

namespace slabcache::internal {

absl::Status SystemError(std::string_view action) {
  const int error = errno;
  const absl::Status status =
      absl::ErrnoToStatus(error, absl::StrCat("cannot ", action));
  return error == ENOENT ? status : absl::UnavailableError(status.message());
}

}  // namespace slabcache::internal
