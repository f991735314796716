#include "tools/dump/report.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "tools/common/units.h"

namespace slabcache::tools::dump {
namespace {

Usage UsageSince(const Usage& earlier, const Usage& later) {
  Usage rise;
  for (const Figure& figure : kFigures) {
    if (!figure.is_counter) continue;
    rise.*figure.member =
        Increase(earlier.*figure.member, later.*figure.member);
  }
  return rise;
}

// `bare` is the unit of a number that has no suffix, for the option in
// question.
std::string FormatSize(uint64_t size, uint64_t bare) {
  for (const auto& [unit, suffix] :
       {std::pair{kGiB, "g"}, {kMiB, "m"}, {kKiB, "k"}}) {
    if (size % unit != 0) continue;
    return absl::StrCat(size / unit, unit == bare ? "" : suffix);
  }
  return absl::StrCat(size, bare == 1 ? "" : "b");
}

}  // namespace

Change Compare(const Survey& earlier, const Survey& later,
               std::chrono::duration<double> between) {
  Change change = {between.count(), Increase(earlier.misses, later.misses),
                   UsageSince(earlier.total, later.total)};
  for (const ClassUsage& usage : later.classes) {
    const auto before =
        std::ranges::find(earlier.classes, usage.id, &ClassUsage::id);
    change.classes.push_back(UsageSince(
        before == earlier.classes.end() ? ClassUsage{} : *before, usage));
  }
  return change;
}

std::string Report::Diagnosis() const {
  const Usage& total = survey.total;
  if (total.evictions == 0 && total.refusals == 0) return "";
  std::string what =
      total.evictions > 0 ? "Items were evicted" : "Writes were refused";
  if (survey.eviction_age_ms != 0) {
    what += " at an age of " +
            FormatDuration(std::chrono::milliseconds(survey.eviction_age_ms));
  }
  auto share = [&](Use use) {
    return Share(total.memory[use], survey.settings.memory_limit);
  };
  constexpr double kNotable = 0.1;
  const double spare = share(kUnusedPages) + share(kExpired);
  if (spare > kNotable) {
    return absl::StrCat(what, " while the cache was full; ",
                        FormatPercent(spare, 0), " of it is spare now.");
  }
  const double lost = share(kSlack) + share(kFreeChunks);
  if (lost > kNotable) {
    return absl::StrCat(what, ": the cache is full, and ",
                        FormatPercent(lost, 0), " is slack or free chunks.");
  }
  return absl::StrCat(what,
                      ": live items fill the cache. To keep more, raise -m.");
}

std::string Report::Recommendation() const {
  if (!advice) return "";
  if (!advice->is_change()) {
    return "No other -f and -n would hold 1% more items like these.";
  }
  return absl::StrFormat("-f %.15g -n %d would hold %s more items like these.",
                         advice->growth_factor, advice->min_chunk_size,
                         FormatPercent(advice->gain()));
}

metrics::Metrics Report::ToMetrics() const {
  metrics::Metrics metrics = {
      .file = path,
      .condition = ConditionName(survey.condition),
      .eviction = EvictionName(survey.settings.eviction),
      .memory_limit = survey.settings.memory_limit,
      .has_counters = survey.has_counters,
      .misses = survey.misses,
      .eviction_age_ms = survey.eviction_age_ms,
      .total = survey.total};
  for (const ClassUsage& usage : survey.classes) {
    metrics.classes.push_back({usage.id, usage.chunk_size, usage});
  }
  for (int use = 0; use < kUseCount; ++use) {
    metrics.memory.emplace_back(kUseNames[use], survey.total.memory[use]);
  }
  return metrics;
}

std::string_view ConditionName(inspection::Condition condition) {
  constexpr std::string_view kNames[] = {"live", "closed", "snapshot",
                                         "crashed"};
  return kNames[static_cast<int>(condition)];
}

std::string FormatOptions(const inspection::Settings& settings) {
  return absl::StrFormat(
      "-m %s -f %.15g -n %d -I %s --page-size %s --eviction=%s",
      FormatSize(settings.memory_limit, kMiB), settings.growth_factor,
      settings.min_chunk_size, FormatSize(settings.max_value_size, 1),
      FormatSize(settings.page_size, 1), EvictionName(settings.eviction));
}

}  // namespace slabcache::tools::dump
