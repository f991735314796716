// Arguments that may be any bytes, as keys and values are.
#ifndef SLABCACHE_TOOLS_COMMON_COMMAND_LINE_H_
#define SLABCACHE_TOOLS_COMMON_COMMAND_LINE_H_

#include <string>

namespace CLI {
class App;
}

namespace slabcache::tools {

// app.parse(), except that each argument arrives as it was typed.
void ParseVerbatim(CLI::App& app, int argc, char** argv);

// Replaces the value of the option `name` with the bytes that it spells. Bad
// digits throw the error that main() reports as bad usage.
void DecodeHexArgument(const char* name, std::string& text);

}  // namespace slabcache::tools

#endif  // SLABCACHE_TOOLS_COMMON_COMMAND_LINE_H_
