#include "tools/bench/contestant.h"

#include <array>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "tools/bench/require.h"

namespace slabcache::tools {
namespace {

template <typename T>
T ValueOf(Result<T> result) {
  if (!result) Fail(result.status().message());
  return std::move(result).value();
}

}  // namespace

Slabcache::Slabcache(const Options& options, const std::string& path)
    : cache_(ValueOf(path.empty() ? Cache::Open(options)
                                  : Cache::OpenFile(path, options))) {}

slabcache_status Slabcache::Get(std::string_view key, std::span<char> buffer,
                                slabcache_item& item) {
  return slabcache_get(cache_.handle(), key.data(), key.size(), buffer.data(),
                       buffer.size(), &item);
}

slabcache_status Slabcache::Set(std::string_view key, std::string_view value,
                                int64_t ttl_ms) {
  return slabcache_set(cache_.handle(), key.data(), key.size(), value.data(),
                       value.size(), 0, ttl_ms);
}

uint64_t Slabcache::Stat(const std::string& name) const {
  return ValueOf(cache_.Stat(name));
}

void RequireFairPlay(const Entrant& entrant) {
  const std::unique_ptr<Contestant> cache =
      entrant.open({16 * kMiB, 1000, 20, 100});
  auto expect = [&](std::string_view key,
                    std::optional<std::string_view> expected) {
    std::array<char, 64> buffer;
    slabcache_item item;
    std::optional<std::string_view> found;
    if (cache->Get(key, buffer, item) == SLABCACHE_OK) {
      found.emplace(buffer.data(), item.size);
    }
    if (found != expected) {
      Fail(absl::StrCat(entrant.name, " returned ", found.value_or("nothing"),
                        " in place of ", expected.value_or("nothing")));
    }
  };
  constexpr std::string_view kKey = "longer than sixteen bytes: 1";
  for (std::string_view value : {"first", "other", "a longer value"}) {
    RequireOk(cache->Set(kKey, value, kTtlMs));
    expect(kKey, value);
  }
  expect("longer than sixteen bytes: 2", std::nullopt);
  RequireOk(cache->Set(kKey, "expired", -1));
  expect(kKey, std::nullopt);
  RequireOk(cache->SetAfterMiss(kKey, "loaded", kTtlMs));
  expect(kKey, "loaded");
}

}  // namespace slabcache::tools
