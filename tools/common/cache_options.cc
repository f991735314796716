#include "tools/common/cache_options.h"

#include <string>

#include "CLI/CLI.hpp"
#include "absl/status/status.h"
#include "engine/options/table.h"

namespace slabcache::tools {

CLI::Option* DeclareCacheOption(CLI::App& command, const char* name,
                                Options& options) {
  const internal::OptionDefinition& option = *internal::FindOption(name);
  auto set = [name, &options](const std::string& value) {
    SetCacheOption(name, value, options);
  };
  if (option.is_flag()) {
    return command.add_flag_callback(name, [set] { set(""); }, option.help);
  }
  return command.add_option_function<std::string>(name, set, option.help)
      ->type_name(option.value_name);
}

void DeclareCacheOptions(CLI::App& command, Options& options) {
  for (const internal::OptionDefinition& option : internal::OptionTable()) {
    DeclareCacheOption(command, option.name, options);
  }
}

void SetCacheOption(const char* name, std::string_view value,
                    Options& options) {
  const absl::Status status = internal::FindOption(name)->set(value, options);
  if (!status.ok()) {
    throw CLI::ValidationError(name, std::string(status.message()));
  }
}

}  // namespace slabcache::tools
