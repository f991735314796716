// get, set and delete.
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "CLI/CLI.hpp"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "engine/inspection/inspector.h"
#include "tools/common/command_line.h"
#include "tools/common/escape.h"
#include "tools/common/line_reader.h"
#include "tools/common/units.h"
#include "tools/manage/arguments.h"
#include "tools/manage/manage.h"

namespace slabcache::tools::manage {
namespace {

struct ItemArguments : FileArguments {
  std::optional<std::string> key;
  std::optional<std::string> prefix;
  std::optional<std::string> value;
  Attributes attributes;
  bool is_hex = false;
};

CLI::Option* DeclareBytes(CLI::App& command, const char* name,
                          std::optional<std::string>& bytes, const char* help) {
  return command.add_option_function<std::string>(
      name, [&bytes](const std::string& text) { bytes = text; }, help);
}

CLI::Option* DeclareTags(CLI::App& command, ItemArguments& arguments,
                         const char* help) {
  auto add = [&arguments](const std::string& tag) {
    arguments.attributes.tags.push_back(tag);
  };
  // As an option that takes a list, it would read "[a,b]" as two tags.
  return command.add_option_function<std::string>("--tag", add, help)
      ->type_name("TAG")
      ->trigger_on_parse();
}

void Decode(const char* name, std::string& text, bool is_hex) {
  if (is_hex) DecodeHexArgument(name, text);
  // An empty prefix, as from an unset variable, would delete everything.
  if (text.empty() || text.size() > SLABCACHE_MAX_KEY_SIZE) {
    throw CLI::ValidationError(
        name, absl::StrCat("it has ", text.size(), " bytes, not 1 to ",
                           SLABCACHE_MAX_KEY_SIZE));
  }
}

// Declares the file and the key, and returns the key's option.
CLI::Option* DeclareItem(CLI::App& command, ItemArguments& arguments) {
  DeclareFile(command, arguments);
  command.add_flag("--hex", arguments.is_hex,
                   "Keys, prefixes and tags are hexadecimal");
  command.footer("Put -- before a key or value that begins with a dash.");
  command.callback([&arguments] {
    if (!arguments.key && !arguments.prefix &&
        arguments.attributes.tags.empty()) {
      throw CLI::RequiredError("KEY, --prefix or --tag");
    }
    if (arguments.key) Decode("KEY", *arguments.key, arguments.is_hex);
    if (arguments.prefix)
      Decode("--prefix", *arguments.prefix, arguments.is_hex);
    for (std::string& tag : arguments.attributes.tags) {
      Decode("--tag", tag, arguments.is_hex);
    }
  });
  return DeclareBytes(command, "KEY", arguments.key, "The item's key");
}

absl::Status ToKeyStatus(const Status& status, const ItemArguments& arguments) {
  if (status != SLABCACHE_NOT_FOUND) return ToStatus(status);
  return absl::NotFoundError(absl::StrCat(arguments.path, ": there is no key '",
                                          *arguments.key, "'",
                                          HintIfPasted(*arguments.key)));
}

absl::Status PrintValue(std::string_view value, Output& output) {
  output.WriteUserBytes(value);
  if (output.is_terminal()) output.Write("\n");
  return absl::OkStatus();
}

absl::Status Get(const ItemArguments& arguments, Cache& cache, Output& output) {
  const Result<Item> item = cache.Get(*arguments.key);
  return item ? PrintValue(item->value, output)
              : ToKeyStatus(item.status(), arguments);
}

absl::Status GetFromSnapshot(const ItemArguments& arguments,
                             const inspection::Inspector& snapshot,
                             Output& output) {
  const absl::StatusOr<inspection::Record> record =
      snapshot.FindRecord(*arguments.key, inspection::Values::kIncluded);
  if (record.ok()) return PrintValue(*record->value, output);
  return {record.status().code(),
          absl::StrCat(arguments.path, ": ", record.status().message(),
                       HintIfPasted(*arguments.key))};
}

absl::Status Set(const ItemArguments& arguments, Cache& cache, Output&) {
  const uint64_t largest = cache.GetSettings()->max_value_size;
  std::string value = arguments.value.value_or("");
  if (!arguments.value) {
    LineReader input("-", 0);
    if (input.is_terminal()) Warn("type the value, and then Ctrl-D");
    while (value.size() <= largest && input.Peek()) {
      value += input.NextBytes(largest + 1);
    }
    SLABCACHE_RETURN_IF_ERROR(input.status());
  }
  // The library would drop the old value too.
  if (value.size() > largest) {
    return absl::InvalidArgumentError(
        "the value is larger than this cache's -I of " + FormatBytes(largest));
  }
  return ToStatus(cache.Set(*arguments.key, value, arguments.attributes));
}

absl::Status Delete(const ItemArguments& arguments, Cache& cache,
                    Output& output) {
  if (arguments.key)
    return ToKeyStatus(cache.Delete(*arguments.key), arguments);
  if (arguments.prefix) {
    const Result<uint64_t> count = cache.DeletePrefix(*arguments.prefix);
    if (!count) return ToStatus(count.status());
    output.Print("deleted ", *count, *count == 1 ? " key\n" : " keys\n");
    const std::string_view hint = HintIfPasted(*arguments.prefix);
    if (*count == 0 && !hint.empty()) {
      Warn(absl::StrCat("no key has that prefix", hint));
    }
  }
  for (const std::string& tag : arguments.attributes.tags) {
    SLABCACHE_RETURN_IF_ERROR(ToStatus(cache.Invalidate(tag)));
  }
  return absl::OkStatus();
}

}  // namespace

Action DeclareGet(CLI::App& command) {
  auto arguments = std::make_shared<ItemArguments>();
  DeclareItem(command, *arguments)->required();
  return [arguments, get = OnFile(arguments, Get)](Output& output) {
    if (const auto file = inspection::Inspector::Open(arguments->path);
        file.ok() && file->condition() == inspection::Condition::kSnapshot) {
      return GetFromSnapshot(*arguments, *file, output);
    }
    return get(output);
  };
}

Action DeclareSet(CLI::App& command) {
  auto arguments = std::make_shared<ItemArguments>();
  DeclareItem(command, *arguments)->required();
  DeclareBytes(command, "VALUE", arguments->value,
               "If it is left out, all of standard input");
  DeclarePeriod(command, "--ttl", arguments->attributes.ttl,
                "Seconds until it expires, or a time such as 10m");
  // CLI11 would read 016 as octal.
  auto set_flags = [&flags =
                        arguments->attributes.flags](const std::string& text) {
    if (!absl::SimpleAtoi(text, &flags))
      throw CLI::ValidationError("--flags", "give 0 to 4294967295");
  };
  command
      .add_option_function<std::string>(
          "--flags", set_flags,
          "The item's flags; with 16, Python reads it as a str")
      ->type_name("N");
  DeclareTags(command, *arguments, "A tag for the item; may be repeated");
  return OnFile(arguments, Set);
}

Action DeclareDelete(CLI::App& command) {
  auto arguments = std::make_shared<ItemArguments>();
  CLI::Option* key = DeclareItem(command, *arguments);
  CLI::Option* prefix = DeclareBytes(command, "--prefix", arguments->prefix,
                                     "Every key that starts with TEXT")
                            ->type_name("TEXT")
                            ->excludes(key);
  DeclareTags(command, *arguments, "Every item with this tag; may be repeated")
      ->excludes(key, prefix);
  return OnFile(arguments, Delete);
}

}  // namespace slabcache::tools::manage
