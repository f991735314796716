#include "tools/keys/key_groups.h"

#include <map>
#include <random>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "doctest/doctest.h"

namespace slabcache::testing {
namespace {

// In a form, N stands for a number, and each H, L or B for a random hexadecimal
// digit, letter or character of base64.
std::string MakeKey(std::string_view form, std::mt19937& random) {
  const std::map<char, std::string_view> alphabets = {
      {'H', "0123456789abcdef"},
      {'L', "abcdefghijklmnopqrstuvwxyz"},
      {'B',
       "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"}};
  std::string key;
  for (const char byte : form) {
    if (byte == 'N') {
      key += std::to_string(random() % 1'000'000);
    } else if (const auto found = alphabets.find(byte);
               found != alphabets.end()) {
      key += found->second[random() % found->second.size()];
    } else {
      key += byte;
    }
  }
  return key;
}

// The patterns of fresh keys, after learning from so many of each form.
std::string Patterns(const std::vector<std::string>& forms, int count) {
  std::mt19937 random(1);
  std::vector<std::string> keys;
  for (const std::string& form : forms) {
    for (int i = 0; i < count; ++i) keys.push_back(MakeKey(form, random));
  }
  std::vector<tools::keys::Example> examples;
  for (const std::string& key : keys) examples.push_back({key, 100});
  const tools::keys::KeyGroups groups(examples);
  std::vector<std::string> patterns;
  for (const std::string& form : forms) {
    std::map<std::string, int> met;
    for (int i = 0; i < 1000; ++i)
      ++met[groups.Pattern(groups.GroupOf(MakeKey(form, random)))];
    for (const auto& [pattern, times] : met) patterns.push_back(pattern);
  }
  return absl::StrJoin(patterns, " ");
}

TEST_CASE("names are told from identifiers, alone and among other families") {
  const std::pair<std::string, std::string> families[] = {
      {"user:N:profile", "user:*:profile"},
      {"user:N:posts:N", "user:*:posts:*"},
      {"session:HHHHHHHH-HHHH-HHHH-HHHH-HHHHHHHHHHHH", "session:*"},
      {"token_BBBBBBBBBBBBBBBBBBBBBB", "token_*"},
      {"rate-limit/N.N.N.N", "rate-limit/*"},
      {"name.LLLLLL.avatar", "name.*.avatar"},
      {"price|LL|N", "price|*"},
      {"itemN", "item*"},
      {"lockHHHHHHHHHHHH", "lock*"},
      {"tenantN:N:quota", "tenant*:quota"},
      {":1:views.page.HHHHHHHHHHHHHHHH", ":1:views.page.*"},
      {"s3:v2:N", "s3:v2:*"},
      {"\x01\x02LLLLLL", "\\x01\\x02*"},
      {std::string(230, 'x') + ":N", std::string(230, 'x') + ":*"},
      {"N:cart", "*:cart"},
      {"a*\n:N", "a\\x2a\\n:*"},
      {"HH/HH/HHHHHHHH", "*"},
      {"LLLLLLLL:N", "*"}};
  std::vector<std::string> forms;
  std::vector<std::string> patterns;
  for (const auto& [form, pattern] : families) {
    for (const int count : {300, 8000}) {
      CAPTURE(count);
      CHECK(Patterns({form}, count) == pattern);
    }
    forms.push_back(form);
    patterns.push_back(pattern);
  }
  CHECK(Patterns(forms, 500) == absl::StrJoin(patterns, " "));
}

TEST_CASE("a few keys are grouped too") {
  CHECK(Patterns({"user:N", "page:LLLL", "N"}, 1) == "user:* page:* *");
  CHECK(Patterns({"db1:N", "db2:N"}, 5) == "db1:* db2:*");
  CHECK(Patterns({"user:N"}, 0) == "*");
}

TEST_CASE("an application may have dozens of families") {
  std::vector<std::string> forms;
  for (char letter = 'a'; letter <= 'z'; ++letter) {
    forms.push_back(std::string("app:") + letter + "x:N");
  }
  CHECK(Patterns(forms, 100).ends_with(" app:yx:* app:zx:*"));
}

}  // namespace
}  // namespace slabcache::testing
