#ifndef SLABCACHE_TOOLS_TESTBED_STOCK_CLIENT_H_
#define SLABCACHE_TOOLS_TESTBED_STOCK_CLIENT_H_

#include <libmemcached/memcached.h>

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace slabcache::testing {

// libmemcached as its users set it up: weighted ketama, and its own reading of
// each "HOST[:PORT[:WEIGHT]]". It connects only when it has a command to send.
class StockClient {
 public:
  explicit StockClient(const std::vector<std::string>& servers) {
    std::string text;
    for (const std::string& server : servers) {
      text.append(text.empty() ? "" : ",").append(server);
    }
    memcached_behavior_set(get(), MEMCACHED_BEHAVIOR_KETAMA_WEIGHTED, 1);
    memcached_server_st* list = memcached_servers_parse(text.c_str());
    memcached_server_push(get(), list);
    memcached_server_list_free(list);
  }

  memcached_st* get() const { return client_.get(); }

  size_t Route(std::string_view key) const {
    return memcached_generate_hash(get(), key.data(), key.size());
  }

  std::optional<std::string> Get(std::string_view key) {
    size_t size = 0;
    uint32_t flags = 0;
    memcached_return_t reply = MEMCACHED_FAILURE;
    const std::unique_ptr<char, decltype(&std::free)> value(
        memcached_get(get(), key.data(), key.size(), &size, &flags, &reply),
        &std::free);
    if (reply != MEMCACHED_SUCCESS) return std::nullopt;
    return std::string(value.get(), size);
  }

  bool Set(std::string_view key, std::string_view value) {
    return memcached_set(get(), key.data(), key.size(), value.data(),
                         value.size(), 0, 0) == MEMCACHED_SUCCESS;
  }

 private:
  std::unique_ptr<memcached_st, decltype(&memcached_free)> client_{
      memcached_create(nullptr), &memcached_free};
};

}  // namespace slabcache::testing

#endif  // SLABCACHE_TOOLS_TESTBED_STOCK_CLIENT_H_
