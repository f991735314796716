// The share of the limit that holds keys and values, for large values.
#include <algorithm>
#include <cmath>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "tools/bench/filler.h"
#include "tools/bench/report.h"
#include "tools/bench/suites.h"
#include "tools/common/units.h"

namespace slabcache::tools {
namespace {

constexpr uint64_t kLimit = 64 * kMiB;
constexpr size_t kSmallest = 1000;
constexpr size_t kLargest = kMiB;
constexpr double kStep = 1.03;

class Survey {
 public:
  double ShareOf(size_t size) {
    const auto [known, is_new] = shares_.try_emplace(size);
    if (!is_new) return known->second;
    Slabcache cache({.memory_limit = kLimit});
    Filler(cache).Write({bytes_.data(), size}, kLimit / size * 5 / 4);
    const uint64_t items = cache.Stat("curr_items");
    return known->second = 1.0 * items * (Filler::kKeySize + size) / kLimit;
  }

  // The share falls where a value first needs more room. This closes in on the
  // largest such fall between two sizes.
  void FindFall(size_t low, size_t high) {
    while (high - low > std::max<size_t>(1, high / 1000)) {
      const size_t middle = (low + high) / 2;
      (ShareOf(middle) > (ShareOf(low) + ShareOf(high)) / 2 ? low : high) =
          middle;
    }
  }

  const std::map<size_t, double>& shares() const { return shares_; }

 private:
  const std::string bytes_ = std::string(kLargest, 'v');
  std::map<size_t, double> shares_;
};

}  // namespace

void RunPayload(const Settings&) {
  constexpr size_t kFallsExamined = 12;
  std::vector<size_t> sizes;
  for (size_t size = kSmallest; size < kLargest; size *= kStep) {
    sizes.push_back(size);
  }
  sizes.push_back(kLargest);
  Survey survey;
  std::multimap<double, size_t> falls;  // From the share, to its index.
  for (size_t i = 1; i < sizes.size(); ++i) {
    const double share = survey.ShareOf(sizes[i]);
    if (share < survey.ShareOf(sizes[i - 1])) falls.emplace(share, i);
  }
  for (size_t examined = 0; const auto& [share, i] : falls) {
    if (examined++ < kFallsExamined) survey.FindFall(sizes[i - 1], sizes[i]);
  }

  std::vector<Row> rows = {{"Value size"}, {"Payload"}};
  for (size_t size = kKiB; size <= kLargest; size *= 4) {
    rows[0].push_back(FormatBytes(size));
    rows[1].push_back(FormatPercent(survey.ShareOf(size)));
  }
  const auto [worst_size, worst_share] = *std::ranges::min_element(
      survey.shares(), {}, [](const auto& entry) { return entry.second; });
  Targets targets;
  targets.AtLeast(
      absl::StrCat("Percent, at the worst of ", survey.shares().size(),
                   " sizes (", FormatCount(worst_size), " B)"),
      100 * worst_share, 80, 1);
  PrintHeading("Payload");
  PrintParagraph(absl::StrFormat(
      "The share of `-m %d` that holds keys and values when all values have "
      "one size. Sizes from %d B to %s are tried %.0f%% apart, and then more "
      "finely around the worst.",
      kLimit / kMiB, kSmallest, FormatBytes(kLargest), 100 * (kStep - 1)));
  PrintTable(rows);
  targets.Print();
}

}  // namespace slabcache::tools
