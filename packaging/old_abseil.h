// Lets the sources pass std::string_view to an installed abseil whose
// absl::string_view is a class of its own, as Debian 12's and Ubuntu 24.04's
// is. The CMake build includes it in every file when abseil is the system's.
//
// It only adds overloads, and changes no definition, so it agrees with the
// installed binaries. With a newer abseil none of them is ever chosen.
#ifndef SLABCACHE_PACKAGING_OLD_ABSEIL_H_
#define SLABCACHE_PACKAGING_OLD_ABSEIL_H_

#include <concepts>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/numeric/int128.h"
#include "absl/status/status.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace slabcache::old_abseil {

template <typename T>
concept UnknownView = std::same_as<T, std::string_view> &&
                      !std::convertible_to<T, absl::string_view>;
template <typename T>
concept UnknownInteger =
    std::same_as<T, absl::int128> && !std::convertible_to<T, absl::AlphaNum>;

template <typename T>
decltype(auto) ToAbseil(const T& argument) {
  if constexpr (UnknownView<T>) {
    return absl::string_view(argument.data(), argument.size());
  } else if constexpr (UnknownInteger<T>) {
    return absl::StrFormat("%d", argument);
  } else {
    return argument;
  }
}

template <typename T>
concept Unknown = UnknownView<T> || UnknownInteger<T>;

template <typename T>
auto FromAbseil(T result) {
  if constexpr (std::same_as<T, absl::string_view>) {
    return std::string_view(result.data(), result.size());
  } else {
    return result;
  }
}

}  // namespace slabcache::old_abseil

namespace absl {

#define SLABCACHE_OVERLOAD(function)                              \
  template <typename... Arguments>                                \
    requires(slabcache::old_abseil::Unknown<Arguments> || ...)    \
  auto function(const Arguments&... arguments) {                  \
    return slabcache::old_abseil::FromAbseil(                     \
        function(slabcache::old_abseil::ToAbseil(arguments)...)); \
  }
SLABCACHE_OVERLOAD(AsciiStrToLower)
SLABCACHE_OVERLOAD(CHexEscape)
SLABCACHE_OVERLOAD(EqualsIgnoreCase)
SLABCACHE_OVERLOAD(SimpleAtob)
SLABCACHE_OVERLOAD(SimpleAtod)
SLABCACHE_OVERLOAD(SimpleAtoi)
SLABCACHE_OVERLOAD(StrCat)
SLABCACHE_OVERLOAD(StrContains)
SLABCACHE_OVERLOAD(StripAsciiWhitespace)
SLABCACHE_OVERLOAD(StripLeadingAsciiWhitespace)
SLABCACHE_OVERLOAD(StripSuffix)
SLABCACHE_OVERLOAD(UnknownError)
SLABCACHE_OVERLOAD(Utf8SafeCHexEscape)
#undef SLABCACHE_OVERLOAD

template <typename... Pieces>
  requires(slabcache::old_abseil::Unknown<Pieces> || ...)
void StrAppend(std::string* text, const Pieces&... pieces) {
  StrAppend(text, slabcache::old_abseil::ToAbseil(pieces)...);
}

template <slabcache::old_abseil::UnknownView View>
bool ConsumePrefix(View* text, std::string_view prefix) {
  if (!text->starts_with(prefix)) return false;
  text->remove_prefix(prefix.size());
  return true;
}

template <slabcache::old_abseil::UnknownView View>
bool ConsumeSuffix(View* text, std::string_view suffix) {
  if (!text->ends_with(suffix)) return false;
  text->remove_suffix(suffix.size());
  return true;
}

template <slabcache::old_abseil::UnknownView View>
std::vector<View> StrSplit(View text, char separator) {
  std::vector<View> parts;
  for (const string_view part :
       StrSplit(slabcache::old_abseil::ToAbseil(text), separator)) {
    parts.emplace_back(part.data(), part.size());
  }
  return parts;
}

template <slabcache::old_abseil::UnknownView View>
std::string StrReplaceAll(
    View text,
    std::initializer_list<std::pair<std::string_view, std::string_view>>
        replacements) {
  const std::vector<std::pair<std::string, std::string>> copies(
      replacements.begin(), replacements.end());
  return StrReplaceAll(slabcache::old_abseil::ToAbseil(text), copies);
}

}  // namespace absl

#endif  // SLABCACHE_PACKAGING_OLD_ABSEIL_H_
