#include "tools/manage/arguments.h"

#include <chrono>

#include "CLI/CLI.hpp"
#include "absl/time/time.h"
#include "tools/common/cache_options.h"

namespace slabcache::tools::manage {

void DeclareFile(CLI::App& command, FileArguments& arguments) {
  command
      .add_option("FILE", arguments.path, "A cache file, which may be in use")
      ->required();
  DeclareCacheOption(command, "--allow-other-users", arguments.options);
}

void DeclarePeriod(CLI::App& command, const char* name, Period& period,
                   const char* help) {
  auto set = [name, &period](const std::string& text) {
    absl::Duration duration;
    const bool is_bare = text.find_first_not_of("0123456789.") == text.npos;
    if (!absl::ParseDuration(is_bare ? text + "s" : text, &duration) ||
        duration < absl::ZeroDuration()) {
      throw CLI::ValidationError(
          name, "give seconds, or a time such as 500ms, 10m or 1h30m");
    }
    period = std::chrono::duration<double, std::milli>(
        absl::ToDoubleMilliseconds(duration));
  };
  command.add_option_function<std::string>(name, set, help)->type_name("TIME");
}

}  // namespace slabcache::tools::manage
