// What it costs to read and write parts of a large value.
#include <string>

#include "tools/bench/driver.h"
#include "tools/bench/report.h"
#include "tools/bench/require.h"
#include "tools/bench/suites.h"
#include "tools/bench/timing.h"

namespace slabcache::tools {

void RunLargeValues(const Settings& settings) {
  constexpr size_t kPart = 64 * kKiB;
  constexpr size_t kParts = 320;
  const std::string value(kPart * kParts, 'v');
  Cache cache = Cache::Open({.memory_limit = 256 * kMiB}).value();
  RequireOk(cache.Set("key", value).code());  // Touches the memory.
  Samples sets, appends, ranges;
  for (int round = 0; round < settings.repetitions; ++round) {
    cache.Delete("key");
    const Stopwatch setting;
    RequireOk(cache.Set("key", value).code());
    sets.Add(1e6 * setting.seconds());

    RequireOk(cache.Set("key", "").code());
    const Stopwatch appending;
    for (size_t i = 0; i < kParts; ++i) {
      RequireOk(cache.Append("key", {&value[i * kPart], kPart}).code());
    }
    appends.Add(1e6 * appending.seconds());

    const Stopwatch reading;
    for (size_t i = 0; i < kParts; ++i) {
      const size_t scattered = i * 97 % kParts;
      Require(
          cache.GetRange("key", scattered * kPart, kPart)->item.value.size() ==
              kPart,
          "a range was cut short");
    }
    ranges.Add(1e6 * reading.seconds() / kParts);
  }
  PrintHeading("Large values");
  PrintParagraph(
      "Microseconds through C++, for a value of 20 MiB and parts of 64 KiB.");
  PrintTable({{"One set", "The same by appends", "One range"},
              {sets.ToString(), appends.ToString(), ranges.ToString()}});
}

}  // namespace slabcache::tools
