#include "cluster/member.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace slabcache::internal {
namespace {

constexpr size_t kMaxHostSize = 255;

absl::Status Refuse(std::string_view text, std::string_view cause) {
  return absl::InvalidArgumentError(
      absl::StrCat("node \"", absl::CHexEscape(text.substr(0, kMaxHostSize)),
                   "\": ", cause));
}

bool IsHost(std::string_view host, std::string_view punctuation) {
  return !host.empty() && host.size() <= kMaxHostSize &&
         std::ranges::all_of(host, [punctuation](char c) {
           return absl::ascii_isalnum(c) || absl::StrContains(punctuation, c);
         });
}

absl::StatusOr<Member> ParseMember(std::string_view text) {
  // The colons inside brackets belong to the address.
  const bool bracketed = text.starts_with('[');
  const std::string_view written =
      text.substr(0, text.find(':', bracketed ? text.find(']') : 0));
  // This text starts at the colon after the host, so the first field is empty.
  const std::vector<std::string_view> fields =
      absl::StrSplit(text.substr(written.size()), ':');
  if (fields.size() > 3 || (written.empty() && fields.size() > 1) ||
      (bracketed && !written.ends_with(']'))) {
    return Refuse(text,
                  "expected HOST[:PORT[:WEIGHT]], with an IPv6 address in "
                  "brackets");
  }

  Member member;
  member.host = bracketed ? written.substr(1, written.size() - 2) : written;
  if (!IsHost(member.host, bracketed ? ".-_:%" : ".-_")) {
    return Refuse(text,
                  "a host is 1 to 255 letters, digits, dots, hyphens and "
                  "underscores");
  }
  uint32_t port = kDefaultPort;
  if (fields.size() > 1 && (!absl::SimpleAtoi(fields[1], &port) || port == 0 ||
                            port > std::numeric_limits<uint16_t>::max())) {
    return Refuse(text, "the port must be a whole number from 1 to 65535");
  }
  if (fields.size() > 2 &&
      (!absl::SimpleAtoi(fields[2], &member.weight) || member.weight == 0)) {
    return Refuse(text,
                  "the weight must be a whole number from 1 to 4294967295");
  }
  member.port = static_cast<uint16_t>(port);
  member.name = absl::StrCat(written, ":", port);
  return member;
}

}  // namespace

absl::StatusOr<std::vector<Member>> ParseMembers(
    std::span<const char* const> texts) {
  if (texts.empty()) {
    return absl::InvalidArgumentError("the list of nodes is empty");
  }
  std::vector<Member> members;
  std::unordered_set<std::string> names;
  for (const char* text : texts) {
    if (text == nullptr) return absl::InvalidArgumentError("a node is NULL");
    absl::StatusOr<Member> member =
        ParseMember(absl::StripAsciiWhitespace(std::string_view(text)));
    if (!member.ok()) return member.status();
    // Host names that differ only in case reach the same server.
    if (!names.insert(absl::AsciiStrToLower(member->name)).second) {
      return Refuse(text,
                    absl::StrCat("duplicate of an earlier ", member->name));
    }
    members.push_back(*std::move(member));
  }
  return members;
}

}  // namespace slabcache::internal
