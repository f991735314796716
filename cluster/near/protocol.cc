#include "cluster/near/protocol.h"

#include <libmemcached/memcached.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <ctime>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "slabcache/cache.h"
#include "slabcache/options.h"
#include "slabcache/slabcache.h"
#include "slabcache/status.h"

namespace slabcache::internal {

Status CheckClientVersion() {
  const char* const version = memcached_lib_version();
  std::array<int, 3> parts = {};
  std::sscanf(version, "%d.%d.%d", &parts[0], &parts[1], &parts[2]);
  if (parts >= std::array{1, 1, 2}) return {};
  return {SLABCACHE_CONFLICT,
          std::string("the near cache needs libmemcached 1.1.2 or later, and "
                      "this process has loaded ") +
              version};
}

Status CheckKey(std::string_view key) {
  if (key.empty() || key.size() > SLABCACHE_MAX_MEMCACHED_KEY_SIZE) {
    return {SLABCACHE_INVALID_ARGUMENT, "a key must be 1 to 250 bytes"};
  }
  if (std::ranges::any_of(
          key, [](unsigned char c) { return c <= ' ' || c == 0x7f; })) {
    return {SLABCACHE_INVALID_ARGUMENT,
            "memcached's protocol cannot carry a key with a space or a control "
            "character"};
  }
  return {};
}

Status CheckValue(std::string_view value) {
  if (value.size() <= kGiB) return {};
  return {SLABCACHE_TOO_LARGE, "memcached takes no value over 1 GiB"};
}

time_t Expiration(Duration ttl) {
  using std::chrono::seconds;
  if (ttl == kForever) return 0;
  if (ttl < kForever) return -1;
  // A server's clock ticks in whole seconds, so N lasts as little as N - 1.
  const seconds lifetime = std::chrono::ceil<seconds>(ttl) + seconds(1);
  if (lifetime <= std::chrono::days(30)) return lifetime.count();
  // Anything longer has to be sent as a date. One past 2038 would wrap.
  const seconds date =
      std::chrono::ceil<seconds>(
          std::chrono::system_clock::now().time_since_epoch()) +
      lifetime;
  return date.count() <= std::numeric_limits<int32_t>::max() ? date.count() : 0;
}

uint64_t Token(uint64_t cas) {
  // libmemcached has room for 19 digits. It leaves 0 out of the command, and
  // the server then runs the value as a command. No server issues 0, or a token
  // this large.
  constexpr uint64_t kUnissued = 9'999'999'999'999'999'999U;
  return cas == 0 ? kUnissued : std::min(cas, kUnissued);
}

memcached_return_t Gets(memcached_st* client,
                        std::span<const std::string_view> keys,
                        ItemsByKey& found) {
  found.clear();
  std::vector<const char*> starts;
  std::vector<size_t> sizes;
  for (const std::string_view key : keys) {
    starts.push_back(key.data());
    sizes.push_back(key.size());
  }
  memcached_return_t reply =
      memcached_mget(client, starts.data(), sizes.data(), keys.size());
  memcached_result_st storage;
  const std::unique_ptr<memcached_result_st, void (*)(memcached_result_st*)>
      result(memcached_result_create(client, &storage), memcached_result_free);
  while (reply == MEMCACHED_SUCCESS &&
         memcached_fetch_result(client, result.get(), &reply) != nullptr) {
    Item& item = found[{memcached_result_key_value(result.get()),
                        memcached_result_key_length(result.get())}];
    item.value.assign(memcached_result_value(result.get()),
                      memcached_result_length(result.get()));
    item.flags = memcached_result_flags(result.get());
    item.cas = memcached_result_cas(result.get());
  }
  // libmemcached returns many a failed read as a miss, but records the cause.
  const memcached_return_t cause = memcached_last_error(client);
  if (memcached_failed(cause)) return cause;
  if (reply != MEMCACHED_END && reply != MEMCACHED_NOTFOUND) return reply;
  return MEMCACHED_SUCCESS;
}

}  // namespace slabcache::internal
