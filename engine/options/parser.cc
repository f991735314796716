#include "engine/options/parser.h"

#include <new>
#include <optional>
#include <utility>

#include "CLI/CLI.hpp"
#include "absl/status/status.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace slabcache::internal {
namespace {

// Far above any limit, and small enough for a double to hold exactly.
constexpr double kLargestSize = 0x1p52;

void AddSize(CLI::App& app, const char* name, uint64_t default_unit,
             std::optional<uint64_t>& size, const char* help) {
  auto assign = [name, default_unit, &size](const std::string& text) {
    const absl::StatusOr<uint64_t> parsed = ParseSize(text, default_unit);
    if (!parsed.ok()) {
      throw CLI::ValidationError(name, std::string(parsed.status().message()));
    }
    size = *parsed;
  };
  app.add_option_function<std::string>(name, assign, help)->type_name("SIZE");
}

void SetEviction(Options& options, const std::string& name) {
  for (Eviction mode :
       {Eviction::kSegmented, Eviction::kLru, Eviction::kNone}) {
    if (!absl::EqualsIgnoreCase(name, EvictionName(mode))) continue;
    if (options.eviction.value_or(mode) != mode) {
      throw CLI::ValidationError("-M", "contradicts --eviction");
    }
    options.eviction = mode;
    return;
  }
  throw CLI::ValidationError(
      "--eviction", absl::StrCat("'", name, "' is not segmented, lru or none"));
}

}  // namespace

absl::StatusOr<uint64_t> ParseSize(std::string_view text,
                                   uint64_t default_unit) {
  const std::string lower = absl::AsciiStrToLower(text);
  std::string_view number = lower;
  uint64_t unit = default_unit;
  for (const auto& [letter, bytes] :
       {std::pair{"k", kKiB}, {"m", kMiB}, {"g", kGiB}, {"b", 1}}) {
    if (absl::ConsumeSuffix(&number, absl::StrCat(letter, "ib")) ||
        absl::ConsumeSuffix(&number, absl::StrCat(letter, "b")) ||
        absl::ConsumeSuffix(&number, letter)) {
      unit = bytes;
      break;
    }
  }
  double count = 0;
  const bool parsed = absl::SimpleAtod(number, &count);
  const double size = count * static_cast<double>(unit);
  if (!parsed || !(size >= 0 && size <= kLargestSize)) {
    return absl::InvalidArgumentError(absl::StrCat(
        "'", text, "' is not a size, such as 64, 512k, 100m or 2g"));
  }
  return static_cast<uint64_t>(size);
}

void AddCacheOptions(CLI::App& app, Options& options) {
  AddSize(app, "-m", kMiB, options.memory_limit,
          "Limit on all the cache's memory: MiB, or with a k/m/g suffix");
  app.add_option_function<double>(
         "-f", [&options](double factor) { options.growth_factor = factor; },
         "Growth factor between chunk sizes")
      ->type_name("FACTOR");
  AddSize(app, "-n", 1, options.min_chunk_size,
          "Smallest chunk, header included");
  AddSize(app, "--page-size", 1, options.page_size, "Size of a slab page");
  AddSize(app, "-I", 1, options.max_value_size, "Largest value");
  app.add_flag_callback(
      "-M", [&options] { SetEviction(options, "none"); },
      "Never evict a live item; same as --eviction=none");
  app.add_option_function<std::string>(
         "--eviction",
         [&options](const std::string& name) { SetEviction(options, name); },
         "segmented (the default), lru or none")
      ->type_name("POLICY");
  app.add_flag("--allow-other-users", options.allow_other_users,
               "Accept a cache file that another user owns or can write");
}

absl::StatusOr<Options> ParseOptions(const std::string& text) {
  constexpr size_t kLongestText = 4096;
  if (text.size() > kLongestText) {
    return absl::InvalidArgumentError(
        absl::StrCat("options are longer than ", kLongestText, " bytes"));
  }
  Options options;
  CLI::App app;
  app.set_help_flag();
  AddCacheOptions(app, options);
  try {
    app.parse(text);
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    return absl::InvalidArgumentError(error.what());
  }
  return options;
}

}  // namespace slabcache::internal
