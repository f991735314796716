#include "tools/common/units.h"

#include <cmath>
#include <span>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace slabcache::tools {
namespace {

struct Unit {
  const char* name;
  double size;
};

// In the largest of the ascending `units` that the amount fills.
std::string FormatIn(std::span<const Unit> units, double amount) {
  Unit chosen = units.front();
  for (const Unit& unit : units) {
    if (std::abs(amount) >= unit.size) chosen = unit;
  }
  const double count = amount / chosen.size;
  return std::abs(count) >= 100
             ? absl::StrFormat("%.0f %s", count, chosen.name)
             : absl::StrFormat("%.3g %s", count, chosen.name);
}

}  // namespace

std::string FormatBytes(uint64_t bytes) {
  constexpr Unit kUnits[] = {{"B", 1},
                             {"KiB", 0x1p10},
                             {"MiB", 0x1p20},
                             {"GiB", 0x1p30},
                             {"TiB", 0x1p40}};
  return FormatIn(kUnits, static_cast<double>(bytes));
}

std::string FormatCount(uint64_t count) {
  std::string digits = absl::StrCat(count);
  for (size_t end = digits.size(); end > 3; end -= 3) {
    digits.insert(end - 3, 1, ',');
  }
  return digits;
}

std::string FormatPercent(double share, int decimals) {
  return absl::StrFormat("%.*f%%", decimals, 100 * share);
}

std::string FormatDuration(std::chrono::duration<double> duration) {
  constexpr Unit kUnits[] = {
      {"ms", 1e-3}, {"s", 1}, {"min", 60}, {"h", 3600}, {"d", 86400}};
  return FormatIn(kUnits, duration.count());
}

}  // namespace slabcache::tools
