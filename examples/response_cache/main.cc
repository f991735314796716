// A cache of HTTP responses. Each line of input is a request, such as
//
//   GET /reports/2026 bytes=0-11
//   PURGE /reports
//
// A response is tagged with the first part of its path, so one purge drops a
// whole section of the site, in every worker that shares the file.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <iostream>
#include <optional>
#include <sstream>
#include <string>

#include "slabcache/cache.h"

namespace {

using namespace std::chrono_literals;

std::string SectionOf(const std::string& url) {
  return url.substr(0, url.find_first_of("/?", 1));
}

// Stands in for the application, which may be slow or down.
std::optional<std::string> Render(const std::string& url) {
  std::cout << "(rendering " << url << ")\n";
  return "<h1>" + url + "</h1>";
}

void Get(slabcache::Cache& cache, const std::string& url,
         const std::string& range) {
  size_t first = 0, last = SIZE_MAX - 1;
  const bool is_partial =
      std::sscanf(range.c_str(), "bytes=%zu-%zu", &first, &last) >= 1;
  if (last < first) {
    std::cout << "416\n";
    return;
  }
  const char* const success = is_partial ? "206 " : "200 ";
  // A hit copies only the bytes that were asked for.
  if (const auto part = cache.GetRange(url, first, last - first + 1)) {
    std::cout << success << part->item.value << "\n";
    return;
  }
  // One worker renders. For an hour, the others get the old page meanwhile.
  const auto page =
      cache.GetOrLoad(url, [&] { return Render(url); },
                      {.ttl = 1min, .stale = 1h, .tags = {SectionOf(url)}});
  if (!page) {
    std::cout << "502 " << page.status().message() << "\n";
    return;
  }
  std::cout << success
            << page->value.substr(std::min(first, page->value.size()),
                                  last - first + 1)
            << "\n";
}

}  // namespace

int main(int argc, char** argv) {
  auto cache =
      argc > 1 ? slabcache::Cache::OpenFile(argv[1]) : slabcache::Cache::Open();
  if (!cache) {
    std::cerr << cache.status().message() << "\n";
    return 1;
  }
  for (std::string line; std::getline(std::cin, line);) {
    std::string method, url, range;
    std::istringstream(line) >> method >> url >> range;
    if (method == "GET") {
      Get(*cache, url, range);
    } else {
      std::cout << (method == "PURGE" && cache->Invalidate(SectionOf(url))
                        ? "204\n"
                        : "400\n");
    }
  }
}
