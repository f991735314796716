// A new file, in the stored format alone, that holds a cache's items. It has no
// name until it is published, and its first open builds its index.
#ifndef SLABCACHE_ENGINE_STORAGE_COPY_H_
#define SLABCACHE_ENGINE_STORAGE_COPY_H_

#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "engine/layout/core.h"
#include "engine/operations/listing.h"
#include "engine/storage/image.h"
#include "platform/file.h"

namespace slabcache::internal {

class Copy {
 public:
  // In the folder of `path`. It takes space only as it is filled.
  static absl::StatusOr<std::unique_ptr<Copy>> Create(const Plan& plan,
                                                      const std::string& path);

  const File& file() const { return file_; }
  Image& image() { return *image_; }

  // Replaces its items with the source's, while the source's writers carry on.
  // Returns 1 if they fit, and otherwise roughly the share of them that do.
  absl::StatusOr<double> Fill(Core& source);
  // Whether the items surely leave enough pages for their index.
  bool HasRoomForIndex() const;

  // Drops the items whose keys have left the source since they were copied.
  absl::Status DropDeparted(Core& source);

  // Seals it, and writes it to disk. `boot` is ThisBoot().
  absl::Status Finish(const Core& source, uint64_t boot);

 private:
  explicit Copy(File file) : file_(std::move(file)) {}

  // False if there is no room.
  absl::StatusOr<bool> Add(Session& session, const Listed& listed, ClassId id);
  absl::Status ReserveNextPage();

  const File file_;
  Participant builder_;  // No one else can reach the file.
  std::unique_ptr<Image> image_;
  PageId reserved_end_ = 0;
  uint64_t items_ = 0;
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_STORAGE_COPY_H_
