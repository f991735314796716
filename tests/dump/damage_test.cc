// Files that are not as they should be.
#include <filesystem>
#include <optional>
#include <random>
#include <string>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "tests/command/failure.h"
#include "tests/dump/fixture.h"
#include "tests/support/printers.h"

namespace slabcache::testing {
namespace {

using absl::StrContains;

Cache Fill(const Specimen& file) {
  Cache cache = file.Open({.memory_limit = kMiB});
  for (int i = 0; i < 2000; ++i) {
    REQUIRE(cache.Set(absl::StrCat("key", i),
                      std::string(i % 400 ? i % 200 : 20'000, 'v')));
  }
  return cache;
}

TEST_CASE("a file that is no sound cache gets one line that says why") {
  const Specimen file;
  CheckFails(file.Run(), "No such file");
  CHECK(!std::filesystem::exists(file.path()));
  CheckFails(RunSlabcache({"dump", "."}), "not a regular file");
  file.SetBytes("some other program's data");
  CheckFails(file.Run(), "not a slabcache file");
  file.SetBytes("");
  CheckFails(file.Run(), "it is empty");

  const Specimen original;
  const Cache cache = Fill(original);
  const std::string left_open = original.Bytes();
  file.SetBytes(left_open.substr(0, kMiB / 2));
  CheckFails(file.Run(), "truncated");
  file.SetBytes(left_open);
  file.Map()->core.header().settings.growth_factor += 1;
  CheckFails(file.Run(), "header is damaged");
  file.SetBytes(left_open);
  file.Map()->core.header().boot += 1;
  CheckFails(file.Run({"--check"}), "unsound");
}

TEST_CASE("a file that shrinks under the dump ends it with one line") {
  const Specimen file;
  Fill(file);
  Subprocess dump({kCommandPath, "dump", file.path(), "--keys", "--values"});
  // Most of the output cannot be written until this side reads on.
  dump.ReadUntil("\n");
  std::filesystem::resize_file(file.path(), 0);
  const Outcome outcome = dump.Finish();
  CHECK(outcome.exit_code == 1);
  CHECK(StrContains(outcome.errors, "truncated"));
}

TEST_CASE("damage is named by its page and chunk, closed or live") {
  for (const bool is_live : {false, true}) {
    CAPTURE(is_live);
    const Specimen file;
    std::optional<Cache> cache = Fill(file);
    if (!is_live) cache.reset();
    CHECK(StrContains(file.Dump({"--check"}), "skipped") == is_live);
    const Document found = file.Json({"--key", "key150"});
    const std::string page = found.Text("/page");
    const std::string place =
        absl::StrCat("page ", page, ", chunk ", found.Text("/chunk"));
    const auto image = file.Map();
    char* item = image->core.items.Start(ChunkOf(image->core, "key150"));
    auto with_flipped = [](char& byte, auto check) {
      byte ^= 0x46;
      check();
      byte ^= 0x46;
    };

    with_flipped(item[8], [&] {
      CheckFails(file.Run({"--check"}), place + " is damaged: it is not a tag");
      CheckFails(file.Run(), place);
      const Outcome map = file.Run({"--page", page});
      CHECK(map.exit_code == 1);
      CHECK(StrContains(map.output, "1  ! damaged"));
    });
    with_flipped(item[internal::Item::kHeaderSize],
                 [&] { CheckFails(file.Run({"--check"}), place); });
    with_flipped(
        image->core.At(
            image->core.regions
                .page_records)[found["/page"] * sizeof(internal::PageRecord)],
        [&] {
          CheckFails(file.Run({"--check"}), "page " + page + " is damaged");
          CheckFails(file.Run({"--json"}), "page " + page + " is damaged");
        });
    if (is_live) continue;
    with_flipped(item[100], [&] {
      CheckFails(file.Run({"--check"}), "changed since it was closed");
      CheckFails(file.Run({"--key", "key150", "--value"}), "damaged");
    });
  }
}

TEST_CASE("ruined runtime state is never trusted") {
  const Specimen original;
  std::optional<Cache> cache = Fill(original);
  const std::string open = original.Bytes();
  cache.reset();

  for (const std::string& bytes : {open, original.Bytes()}) {
    const Specimen file;
    file.SetBytes(bytes);
    const auto image = file.Map();
    internal::Core& core = image->core;
    std::mt19937 random(2);
    for (size_t i = 0; i < core.runtime_layout.size; ++i) {
      core.At(core.regions.runtime)[i] = static_cast<char>(random());
    }
    const Document summary = file.Json();
    CHECK(summary["/items"] == 2000);
    CHECK(summary.Sum("/memory/") == kMiB);
    CHECK(Lines(file.Dump()).size() < 40);
    CHECK(Lines(file.Dump({"--keys"})).size() == 2000);
    if (summary.Text("/condition") == "closed") {
      CheckFails(file.Run({"--check"}), "bookkeeping is damaged");
    }

    core.header().runtime_signature += 2;
    CHECK(file.Json().Text("/hits") == "null");
    CHECK(StrContains(file.Dump({"--check"}), "skipped: the index"));
  }
}

TEST_CASE("random damage to a crashed file never crashes the dump") {
  const Specimen original;
  const Cache cache = Fill(original);
  const std::string sound = original.Bytes();
  std::mt19937 random(3);
  int refused = 0;
  for (int round = 0; round < 10; ++round) {
    std::string bytes = sound;
    for (int i = 0; i < 4 << round; ++i) {
      bytes[random() % bytes.size()] = static_cast<char>(random());
    }
    const Specimen file;
    file.SetBytes(bytes);
    for (const Arguments& view : std::vector<Arguments>{
             {"--html"}, {"--check"}, {"--keys", "--values"}}) {
      const Outcome outcome = file.Run(view);
      CHECK(outcome.exit_code <= 1);
      CHECK(Lines(outcome.errors).size() ==
            static_cast<size_t>(outcome.exit_code));
      refused += outcome.exit_code;
    }
  }
  CHECK(refused > 0);
}

}  // namespace
}  // namespace slabcache::testing
