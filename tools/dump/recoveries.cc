#include "tools/dump/recoveries.h"

#include <ctime>
#include <utility>

#include "absl/strings/str_cat.h"
#include "tools/common/escape.h"

namespace slabcache::tools::dump {
namespace {

std::pair<std::string_view, std::string_view> NameAndMeaning(
    RecoveryReason reason) {
  switch (reason) {
    case RecoveryReason::kNone:
      break;
    case RecoveryReason::kWriterDied:
      return {"writer_died", "a process died in the middle of a write"};
    case RecoveryReason::kLastUserDied:
      return {"last_user_died",
              "the last user ended without closing the cache"};
    case RecoveryReason::kMachineStopped:
      return {"machine_stopped",
              "the machine stopped, so the items were dropped"};
    case RecoveryReason::kInconsistent:
      return {"inconsistent", "a consistency check failed"};
    case RecoveryReason::kHolderUnknown:
      return {"holder_unknown",
              "a lock stayed held, and its holder could not be checked"};
    case RecoveryReason::kTokensExhausted:
      return {"tokens_exhausted", "CAS tokens ran out, and were renumbered"};
    case RecoveryReason::kBookkeepingChanged:
      return {"bookkeeping_changed",
              "the closed file's index or free lists failed their checksum"};
  }
  return {"unknown", "no reason was recorded"};
}

std::string UtcTime(int64_t unix_ms) {
  const std::time_t seconds = unix_ms / 1000;
  std::tm fields = {};
  gmtime_r(&seconds, &fields);
  char text[64];
  return {text,
          std::strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%SZ", &fields)};
}

}  // namespace

RecoveryWords WordsFor(const inspection::Recovery& recovery) {
  const auto [name, meaning] = NameAndMeaning(recovery.reason);
  const std::string place = EscapeForTerminal(recovery.place);
  return {UtcTime(recovery.unix_ms), name, place,
          absl::StrCat(meaning, place.empty() ? "" : " at ", place)};
}

}  // namespace slabcache::tools::dump
