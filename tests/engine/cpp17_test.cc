// The C++ headers, as the oldest and strictest of their users build them: C++17
// with no exceptions. That rules out the test framework.
#include <array>
#include <chrono>
#include <cstdio>
#include <optional>
#include <string>
#include <vector>

#include "slabcache/cache.h"
#include "slabcache/routing.h"

// The linter has one set of flags for all files.
#if !defined(__clang_analyzer__) && \
    (__cplusplus != 201703L || defined(__cpp_exceptions))
#error "This must be built as C++17, with no exceptions."
#endif

namespace {

using namespace std::chrono_literals;

struct Point {
  int x, y;
};

struct StoppedClock : slabcache::Clock {
  slabcache::Duration Now() noexcept override { return 0ms; }
};

int failures = 0;

void Check(bool holds, int line = __builtin_LINE()) {
  if (holds) return;
  std::printf("line %d failed\n", line);
  ++failures;
}

static_assert(slabcache::Period(1ns) == 1ms && slabcache::Period(-1ns) < 0ms);
static_assert(slabcache::Period(1.5s) == 1500ms &&
              slabcache::Period(0us) == 0ms);
static_assert(slabcache::Period(std::chrono::hours::max()) ==
              slabcache::Duration::max());
static_assert(!std::is_convertible_v<int, slabcache::Bytes>);
static_assert(!std::is_convertible_v<std::optional<Point>, slabcache::Bytes>);
static_assert(!std::is_convertible_v<std::string::iterator, slabcache::Bytes>);
static_assert(!std::is_convertible_v<Point*, slabcache::Bytes>);
static_assert(
    !std::is_convertible_v<std::vector<std::string_view>, slabcache::Bytes>);

}  // namespace

int main() {
  StoppedClock clock;
  slabcache::Cache cache = slabcache::Cache::Open({}, &clock).value();

  Check(cache.Set("bytes", std::vector<std::byte>(3, std::byte{'a'})).ok());
  Check(cache.Get("bytes")->value == "aaa");
  Check(cache.Set("array", std::array<int, 2>{1, 2}).ok());
  Check(cache.GetAs<Point>("array")->y == 2);
  Check(cache.GetAs<Point>("bytes").status() == SLABCACHE_INVALID_ARGUMENT);

  Check(cache.Set("point", Point{3, 4}, {90.5s, 7}).ok());
  Check(cache.Update("point", [](const std::string&) { return Point{5, 6}; })
            .ok());
  const slabcache::Item point = cache.Get("point").value();
  Check(point.As<Point>()->x == 5 && point.ttl == 90500ms && point.flags == 7);
  Check(cache.Update("absent", [](auto old) { return old; }) ==
        SLABCACHE_NOT_FOUND);
  Check(cache.Update("bytes", [](auto) { return std::optional<Point>(); }) !=
        SLABCACHE_OK);

  auto refuse = []() -> slabcache::Result<std::string> {
    return slabcache::Status(SLABCACHE_LOAD_FAILED, "the database is down");
  };
  Check(cache.GetOrLoad("row", refuse).status().message() ==
        "the database is down");
  Check(cache.GetOrLoad("row", [] { return std::optional("1"); })->value ==
        "1");

  Check(*cache.Increment("visits", 1, {10, 1min}) == 11);
  Check(*cache.Increment("visits", 1, {50, 1h}) == 12);
  Check(cache.Get("visits")->ttl == 1min);
  return failures;
}
