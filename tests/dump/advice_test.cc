// Applies the advice, and measures what it gains.
#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <random>
#include <string>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "tests/dump/fixture.h"
#include "tests/support/printers.h"

namespace slabcache::testing {
namespace {

using Mix = std::function<size_t(std::mt19937&)>;

enum class Until { kFull, kTurnedOver };

// Writes new keys, and returns the bytes of items that the cache then holds.
double Fill(Cache& cache, const Mix& mix, Until until, int seed) {
  static const std::string kBytes(kMiB, 'v');
  std::mt19937 random(seed);
  int written = 0;
  auto write = [&](int count) {
    bool stored = true;
    for (; count > 0 && stored; --count) {
      stored = cache
                   .Set(absl::StrCat(10'000'000 + written++),
                        {kBytes.data(), mix(random)})
                   .ok();
    }
    return stored;
  };
  while (write(1 + written / 1000) && cache.Stat("evictions").value() == 0)
    continue;
  if (until == Until::kTurnedOver) write(2 * written);
  return cache.Stat("bytes").value();
}

void CheckAdvice(const std::string& name, Options options, const Mix& mix,
                 Until until = Until::kFull) {
  options.memory_limit = options.memory_limit.value_or(8 * kMiB);
  const Specimen file;
  Cache cache = file.Open(options);
  const double before = Fill(cache, mix, until, 1);
  const Document summary = file.Json();
  const double predicted = std::stod(summary.Text("/advice/gain"));

  options.growth_factor = std::stod(summary.Text("/advice/growth_factor"));
  options.min_chunk_size = summary["/advice/min_chunk_size"];
  Cache advised = Cache::Open(options).value();
  // Other items than those that the advice was fitted to.
  const double gained = Fill(advised, mix, until, 2) / before - 1;
  const std::string flags = absl::StrFormat(
      "-f %g -n %d", *options.growth_factor, *options.min_chunk_size);
  MESSAGE(absl::StrFormat("%s: %s, predicted %.1f%%, gained %.1f%%", name,
                          flags, 100 * predicted, 100 * gained));
  CHECK(predicted > 0.04);
  CHECK(std::abs(gained - predicted) <= 0.03);
  CHECK(summary["/advice/capacity"] ==
        doctest::Approx(summary["/items"]).epsilon(0.03));
  CHECK(absl::StrContains(file.Dump(), "Advice: " + flags + " would hold"));
}

Mix LogNormal(double median, double sigma) {
  return [=](std::mt19937& random) {
    return std::min(
        std::lognormal_distribution(std::log(median), sigma)(random), 1e5);
  };
}

TEST_CASE("the gain is within 3 points of the prediction") {
  CheckAdvice("one size", {.growth_factor = 1.25},
              [](std::mt19937&) { return 250; });
  CheckAdvice("three sizes",
              {.memory_limit = 16 * kMiB,
               .growth_factor = 1.25,
               .eviction = Eviction::kLru},
              [](std::mt19937& random) {
                return std::array{90, 300, 1500}[random() % 3];
              });
  CheckAdvice("log-normal", {.growth_factor = 1.5}, LogNormal(400, 0.8));
  CheckAdvice("log-normal, evicting", {.growth_factor = 2}, LogNormal(400, 1),
              Until::kTurnedOver);
  CheckAdvice("uniform, -M", {.growth_factor = 2, .eviction = Eviction::kNone},
              [](std::mt19937& random) { return 100 + random() % 900; });
  CheckAdvice(
      "too many classes",
      {.memory_limit = 4 * kMiB, .growth_factor = 1.01, .min_chunk_size = 24},
      LogNormal(200, 1));
  CheckAdvice("chained", {.memory_limit = 16 * kMiB, .growth_factor = 2},
              [](std::mt19937& random) { return 9000 + random() % 2000; });
}

TEST_CASE("settings that suit are left alone, and no items give no advice") {
  const Specimen file;
  Cache cache = file.Open({.memory_limit = 4 * kMiB, .min_chunk_size = 128});
  CHECK(file.Json().Text("/advice") == "null");
  REQUIRE(cache.Set("key", std::string(128 - 19, 'v')));
  const Document summary = file.Json();
  CHECK(summary["/advice/min_chunk_size"] == 128);
  CHECK(summary["/advice/advised_capacity"] == summary["/advice/capacity"]);
  CHECK(absl::StrContains(file.Dump(), "No other -f and -n"));
}

}  // namespace
}  // namespace slabcache::testing
