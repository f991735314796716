// Files of format 1, which the inspector reads without migrating them.
#include <fcntl.h>
#include <unistd.h>

#include <chrono>
#include <string>

#include "engine/inspection/inspector.h"
#include "tests/command/failure.h"
#include "tests/dump/fixture.h"
#include "tests/sharing/handmade_file.h"
#include "tests/sharing/layout.h"
#include "tests/support/printers.h"

namespace slabcache::testing::handmade {
namespace {

using namespace std::chrono_literals;
using inspection::Inspector;

// It is 0 only in a snapshot.
constexpr size_t kRuntimeVersion = 112;

// In the second, today's runtime state would lie past the file's end.
constexpr Design kDesigns[] = {{1}, {1, 1}};

// A crashed file ran on its own clock, so the inspector goes by this instead.
void AnchorToWallClock(File& made) {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  made.Put(layout::kAnchor, Bytes(kNow, int64_t{now / 1ms}));
}

Contents Listed(const Inspector& inspector) {
  Contents contents;
  auto add = [&contents](const inspection::Record& record) {
    CHECK(contents.emplace(record.key, *record.value).second);
    return true;
  };
  const absl::Status status =
      inspector.ListRecords("", inspection::Values::kIncluded, add);
  CHECK_MESSAGE(status.ok(), status.ToString());
  return contents;
}

TEST_CASE("a format 1 file is read in each condition, and left as it was") {
  for (const Design& design : kDesigns) {
    for (const Eviction mode : kModes) {
      for (const std::string condition : {"closed", "snapshot", "crashed"}) {
        CAPTURE(design.first_page);
        CAPTURE(mode);
        CAPTURE(condition);
        const bool crashed = condition == "crashed";
        File made(mode, design);
        AnchorToWallClock(made);
        made.Put(kRuntimeVersion, Bytes(condition == "snapshot" ? 0U : 1U));
        const Contents expected =
            crashed ? made.AddUnfinishedChanges() : File::Expected();
        const std::string bytes = crashed ? made.Crashed() : made.Closed(1h);
        const Specimen file;
        file.SetBytes(bytes);

        const Document summary = file.Json();
        CHECK(summary.Text("/condition") == condition);
        CHECK(summary["/items"] - summary["/expired_items"] == expected.size());
        CHECK(summary.Sum("/memory/") == kMiB);
        CHECK(summary.Text("/hits") == "null");
        CHECK(file.Dump().ends_with("Recoveries: 7\n"));
        CHECK(file.Dump({"--check"}).starts_with("ok"));
        CHECK(Listed(Inspector::Open(file.path()).value()) == expected);
        CHECK((file.Bytes() == bytes));
      }
    }
  }
}

TEST_CASE("a format 1 file in use is read by its header as that changes") {
  for (const Design& design : kDesigns) {
    CAPTURE(design.first_page);
    File made(Eviction::kSegmented, design);
    AnchorToWallClock(made);
    const CachePath file;
    file.Write(made.Crashed());
    // Each of that release's users holds a shared lock on byte 1.
    const int user = open(file.path().c_str(), O_RDWR);
    flock lock = {
        .l_type = F_RDLCK, .l_whence = SEEK_SET, .l_start = 1, .l_len = 1};
    REQUIRE(fcntl(user, F_OFD_SETLK, &lock) == 0);
    const Inspector inspector = Inspector::Open(file.path()).value();
    CHECK(inspector.condition() == inspection::Condition::kLive);

    Contents expected = File::Expected();
    made.Put(layout::kCasCeiling, Bytes(kCeiling + 1024));
    made.Add({"later", expected["later"] = "a new token", kCeiling});
    file.Patch(0, made.Crashed());
    CHECK(Listed(inspector) == expected);
    CHECK(inspector.Check().ok());

    file.Patch(layout::kFlushAt, Bytes(kNow));
    CHECK(Listed(inspector).empty());
    file.Patch(layout::kFlushedBelow, Bytes(kCeiling + 1024, kNever));
    CHECK(Listed(inspector).empty());
    close(user);
  }
}

TEST_CASE("damage that leads past the end of a format 1 file is named") {
  File made(Eviction::kSegmented, {1, 1});
  constexpr uint32_t kLastPage = 127;
  made.Put(384 + 8 * kLastPage, Bytes(128U, kPageSize / 128));
  // The sizes of a chain follow its key, which here is longer than the chunk.
  made.Put(kMiB - 128,
           Record{std::string(250, 'k')}.Lead(0xffff).substr(0, 16));
  const Specimen file;
  file.SetBytes(made.Crashed());
  CheckFails(file.Run(), "page 127, chunk 63 is damaged");
}

}  // namespace
}  // namespace slabcache::testing::handmade
