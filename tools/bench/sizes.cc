// Whether an operation costs more in a cache that holds more.
#include <algorithm>
#include <random>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "tools/bench/filler.h"
#include "tools/bench/report.h"
#include "tools/bench/suites.h"
#include "tools/bench/system.h"
#include "tools/bench/timing.h"
#include "tools/common/units.h"

namespace slabcache::tools {
namespace {

constexpr size_t kKeySize = Filler::kKeySize;
constexpr size_t kCalls = 1 << 18;

// Keys for one run, end to end.
std::string MakeKeys(absl::FunctionRef<uint64_t(size_t)> number) {
  std::string keys(kCalls * kKeySize, '\0');
  for (size_t i = 0; i < kCalls; ++i) {
    WriteKey(number(i), kKeySize, &keys[i * kKeySize]);
  }
  return keys;
}

template <typename Call>
double Nanoseconds(std::string_view keys, Call call) {
  const Stopwatch stopwatch;
  for (size_t i = 0; i < keys.size(); i += kKeySize) {
    call(std::string_view(&keys[i], kKeySize));
  }
  return 1e9 * stopwatch.seconds() * kKeySize / keys.size();
}

Row Measure(uint64_t limit, const Settings& settings) {
  constexpr uint64_t kFewKeys = 1000;
  constexpr uint64_t kUnusedNumber = uint64_t{1} << 39;
  Slabcache cache({.memory_limit = limit});
  Filler filler(cache);
  std::string value(100, 'v');
  filler.Fill(value);
  const uint64_t items = cache.Stat("curr_items");

  // Filling evicted only some of the oldest keys.
  const uint64_t first = filler.written() / 4;
  const uint64_t count = filler.written() - first;
  std::mt19937_64 random;
  auto any = [&](size_t) { return first + random() % count; };
  auto few = [&](size_t) {
    return first + random() % kFewKeys * (count / kFewKeys);
  };
  auto absent = [&](size_t) {
    return kUnusedNumber + random() % kUnusedNumber;
  };
  slabcache_item item;
  auto hit = [&](auto key) { RequireOk(cache.Get(key, value, item)); };
  auto miss = [&](auto key) {
    Require(cache.Get(key, value, item) == SLABCACHE_NOT_FOUND,
            "a key that was never stored was found");
  };
  auto set = [&](auto key) { RequireOk(cache.Set(key, value, kTtlMs)); };
  auto stats = [&](auto) { RequireOk(cache.cache().Stats().status().code()); };
  auto flush = [&](auto) { RequireOk(cache.cache().FlushAll().code()); };

  Row row = {FormatBytes(limit), FormatCount(items)};
  auto add = [&](absl::FunctionRef<double()> measure, int repetitions) {
    Samples samples;
    for (int i = 0; i < repetitions; ++i) samples.Add(measure());
    row.push_back(samples.ToString());
  };
  const int repetitions = settings.repetitions;
  const std::string once(kKeySize, '\0');
  add([&] { return Nanoseconds(MakeKeys(few), hit); }, repetitions);
  add([&] { return Nanoseconds(MakeKeys(any), hit); }, repetitions);
  add([&] { return Nanoseconds(MakeKeys(absent), miss); }, repetitions);
  add([&] { return Nanoseconds(MakeKeys(absent), set); }, repetitions);
  add([&] { return Nanoseconds(once, stats); }, repetitions);
  // Only the first flush finds the cache full.
  row.push_back(absl::StrCat(std::lround(Nanoseconds(once, flush))));
  return row;
}

}  // namespace

void RunSizes(const Settings& settings) {
  PrintHeading("Cost against size");
  std::vector<Row> rows = {{"Limit", "Items", "Get, among 1,000 keys",
                            "Get, any key", "Miss", "Evicting set", "Stats",
                            "Flush, once"}};
  for (const uint64_t limit : {kMiB, 64 * kMiB, kGiB, 8 * kGiB}) {
    if (limit + kGiB > ReadProcBytes("/proc/meminfo", "MemAvailable")) {
      PrintParagraph("Too little memory is free for " + FormatBytes(limit) +
                     ".");
      continue;
    }
    rows.push_back(Measure(limit, settings));
  }
  PrintParagraph(
      "Nanoseconds per call on one thread, in a cache full of 100 B values. "
      "Gets among 1,000 keys stay in the CPU's caches, so that column shows "
      "any cost that grows for another reason.");
  PrintTable(rows);
}

}  // namespace slabcache::tools
