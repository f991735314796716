// Each recovery is shown, with its time and its reason.
#include <regex>
#include <string>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "engine/write/tokens.h"
#include "tests/dump/fixture.h"
#include "tests/sharing/child.h"
#include "tests/sharing/interrupted_write.h"
#include "tests/support/printers.h"

namespace slabcache::testing {
namespace {

using absl::StrContains;

constexpr Options kSmall = {.memory_limit = kMiB};

void KillLastUser(const Specimen& file) {
  Child user([&file] {
    const Cache cache = file.Open(kSmall);
    Die();
  });
  REQUIRE(user.Wait() == Child::kKilled);
}

// Returns the summary.
Document CheckOneRecovery(const Specimen& file, std::string_view reason,
                          std::string_view words) {
  const Document summary = file.Json();
  CHECK(summary["/recoveries/count"] == 1);
  CHECK(!summary.Has("/recoveries/latest/1/reason"));
  CHECK(summary.Text("/recoveries/latest/0/reason") == reason);
  CHECK((summary.Text("/recoveries/latest/0/place") != "null") ==
        (reason == "inconsistent"));

  const std::string& time = summary.Text("/recoveries/latest/0/time");
  absl::Time parsed;
  REQUIRE(absl::ParseTime(absl::RFC3339_sec, time, &parsed, nullptr));
  CHECK(absl::AbsDuration(absl::Now() - parsed) < absl::Minutes(5));
  CHECK(StrContains(file.Dump(),
                    absl::StrCat("\nRecoveries: 1\n  ", time, "  ", words)));
  return summary;
}

TEST_CASE("a cache that was only closed and reopened shows no recovery") {
  const Specimen file;
  file.Open(kSmall);
  const Cache cache = file.Open();
  CHECK(file.Json()["/recoveries/count"] == 0);
  CHECK(StrContains(file.Dump({"--json"}), R"("latest":[])"));
  CHECK(!StrContains(file.Dump(), "Recoveries"));
}

TEST_CASE("a recovery from a writer that was killed beside a survivor") {
  const Specimen file;
  Cache survivor = file.Open(kSmall);
  const PausedWrite write;
  Child writer([&] { write.Run(file.Open()); });
  write.Kill(writer);
  REQUIRE(survivor.Set(kContestedKey, "value"));
  CheckOneRecovery(file, "writer_died", "a process died");
}

TEST_CASE("a recovery from the last user's death, still shown once closed") {
  const Specimen file;
  KillLastUser(file);
  file.Open();
  const Document summary =
      CheckOneRecovery(file, "last_user_died", "the last user ended");
  CHECK(summary.Text("/condition") == "closed");
}

TEST_CASE("a recovery from a power loss") {
  const Specimen file;
  KillLastUser(file);
  file.Map()->core.header().boot += 1;
  const Cache cache = file.Open();
  CheckOneRecovery(file, "machine_stopped", "the machine stopped");
}

TEST_CASE("a recovery from damaged runtime state names the check that failed") {
  const Specimen file;
  Cache cache = file.Open(kSmall);
  REQUIRE(cache.Set("first", "value"));
  const auto image = file.Map();
  internal::WriterSlots& slots = image->core.writer_slots;
  for (uint32_t number = 0; number < slots.count(); ++number) {
    slots.ChunkCachesOf(number)[1].free = {.head = UINT32_MAX, .count = 1};
  }
  REQUIRE(cache.Set("second", "value"));
  const std::string place =
      CheckOneRecovery(file, "inconsistent", "a consistency check failed at ")
          .Text("/recoveries/latest/0/place");
  CHECK(std::regex_match(place, std::regex(R"(\w+\.(h|cc):\d+)")));
  CHECK(StrContains(file.Dump(), place + "\n"));
}

TEST_CASE("a recovery from running out of tokens") {
  const Specimen file;
  Cache cache = file.Open(kSmall);
  file.Map()->core.header().cas_ceiling = internal::kLastTokenCeiling;
  REQUIRE(cache.Set("key", "value"));
  CheckOneRecovery(file, "tokens_exhausted", "CAS tokens ran out");
}

TEST_CASE("all recoveries are counted, and the newest are listed first") {
  const Specimen file;
  Cache cache = file.Open(kSmall);
  for (int i = 1; i <= 11; ++i) {
    RecoverAsInconsistent(file, cache, absl::StrCat("source", i));
  }
  const Document summary = file.Json();
  CHECK(summary["/recoveries/count"] == 11);
  CHECK(summary.Text("/recoveries/latest/0/place") == "source11:7");
  CHECK(summary.Text("/recoveries/latest/7/place") == "source4:7");
  CHECK(!summary.Has("/recoveries/latest/8/place"));
  const std::string text = file.Dump();
  CHECK(StrContains(text, "Recoveries: 11\n"));
  CHECK(text.ends_with("source9:7\n"));
}

TEST_CASE("a place that a damaged file gives is escaped, and has an end") {
  const Specimen file;
  Cache cache = file.Open(kSmall);
  RecoverAsInconsistent(file, cache, "\x1b[2J\xff\n" + std::string(99, 'x'));
  const std::string shown = R"(\x1b[2J\xff\n)" + std::string(41, 'x') + ":7";
  CHECK(file.Json().Text("/recoveries/latest/0/place") == shown);
  CHECK(file.Dump().ends_with(shown + "\n"));
}

}  // namespace
}  // namespace slabcache::testing
