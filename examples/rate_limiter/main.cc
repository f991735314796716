// Allows each client three requests a minute. Each line of input names the
// client of one request. All workers that share the file share the limits.
#include <chrono>
#include <iostream>
#include <string>

#include "slabcache/cache.h"

int main(int argc, char** argv) {
  constexpr uint64_t kLimit = 3;
  constexpr std::chrono::minutes kWindow(1);
  auto cache =
      argc > 1 ? slabcache::Cache::OpenFile(argv[1]) : slabcache::Cache::Open();
  if (!cache) {
    std::cerr << cache.status().message() << "\n";
    return 1;
  }
  for (std::string client; std::getline(std::cin, client);) {
    // The first request starts the counter and its window in one step, so no
    // race or crash can leave a counter that never expires.
    const auto count = cache->Increment("rate:" + client, 1, {.ttl = kWindow});
    if (!count) {
      std::cout << "500 " << count.status().message() << "\n";
    } else {
      std::cout << (*count <= kLimit ? "200\n" : "429\n");
    }
  }
}
