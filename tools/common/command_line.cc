#include "tools/common/command_line.h"

#include <charconv>
#include <string_view>
#include <vector>

#include "CLI/CLI.hpp"

namespace slabcache::tools {
namespace {

// CLI11 reads "[[aa]]" as "[a]", drops "++", and gives "--tag=" the argument
// after it. A NUL at the end, which no argument can hold, prevents each.
bool HasSpecialMeaning(std::string_view argument) {
  return argument.ends_with("]]") || argument == "++" ||
         (argument.starts_with("--") &&
          argument.find('=') == argument.size() - 1);
}

void StripNuls(CLI::App& app) {
  for (CLI::Option* option : app.get_options()) {
    option->transform([](const std::string& text) {
      return text.substr(0, text.find('\0'));
    });
  }
  for (CLI::App* command : app.get_subcommands({})) StripNuls(*command);
}

// CLI11 reports what is missing before what it did not know, which is the
// cause.
void ThrowIfUnknown(const CLI::App& app) {
  for (const std::string& argument : app.remaining(/*recurse=*/true)) {
    if (argument == "--") return;
    const std::string quoted =
        "'" + argument.substr(0, argument.find('\0')) + "'";
    if (argument.starts_with('-')) {
      throw CLI::ValidationError(
          "there is no option " + quoted +
          "; put -- before an argument that begins with a dash");
    }
    if (app.get_subcommands().empty()) {
      throw CLI::ValidationError("there is no command " + quoted);
    }
  }
}

}  // namespace

void ParseVerbatim(CLI::App& app, int argc, char** argv) {
  StripNuls(app);
  std::vector<std::string> last_first;
  for (int i = argc - 1; i > 0; --i) {
    std::string& argument = last_first.emplace_back(argv[i]);
    if (HasSpecialMeaning(argument)) argument += '\0';
  }
  try {
    app.parse(last_first);
  } catch (const CLI::RequiredError&) {
    ThrowIfUnknown(app);
    throw;
  } catch (const CLI::ExtrasError&) {
    ThrowIfUnknown(app);
    throw;
  }
}

void DecodeHexArgument(const char* name, std::string& text) {
  // The abseil of many systems has no way to refuse bad digits.
  std::string bytes;
  for (size_t i = 0; i < text.size(); i += 2) {
    const char* const digits = text.data() + i;
    unsigned char byte = 0;
    if (i + 1 == text.size() ||
        std::from_chars(digits, digits + 2, byte, 16).ptr != digits + 2) {
      throw CLI::ValidationError(name, "with --hex, give two digits a byte");
    }
    bytes += static_cast<char>(byte);
  }
  text = bytes;
}

}  // namespace slabcache::tools
