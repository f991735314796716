#include "tools/manage/arguments.h"

#include <chrono>
#include <optional>

#include "CLI/CLI.hpp"
#include "absl/time/time.h"
#include "tools/common/cache_options.h"

namespace slabcache::tools::manage {

namespace {

std::optional<absl::Duration> ParsePeriod(std::string text) {
  const size_t unit = text.find_first_not_of("0123456789.");
  if (unit == std::string::npos) text += 's';
  // abseil's longest unit is the hour.
  absl::Duration days;
  if (unit != std::string::npos && text[unit] == 'd') {
    if (!absl::ParseDuration(text.substr(0, unit) + "h", &days))
      return std::nullopt;
    text = unit + 1 == text.size() ? "0" : text.substr(unit + 1);
  }
  absl::Duration rest;
  if (!absl::ParseDuration(text, &rest) || rest < absl::ZeroDuration())
    return std::nullopt;
  return 24 * days + rest;
}

}  // namespace

void DeclareFile(CLI::App& command, FileArguments& arguments) {
  command
      .add_option("FILE", arguments.path, "A cache file, which may be in use")
      ->required();
  DeclareCacheOption(command, "--allow-other-users", arguments.options);
}

void DeclarePeriod(CLI::App& command, const char* name, Period& period,
                   const char* help) {
  auto set = [name, &period](const std::string& text) {
    const std::optional<absl::Duration> duration = ParsePeriod(text);
    if (!duration) {
      throw CLI::ValidationError(
          name, "give seconds, or a time such as 500ms, 1h30m or 7d");
    }
    period = std::chrono::duration<double, std::milli>(
        absl::ToDoubleMilliseconds(*duration));
  };
  command.add_option_function<std::string>(name, set, help)->type_name("TIME");
}

}  // namespace slabcache::tools::manage
