// A tour of the session store: expiry, a CAS conflict, -M and eviction.
#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <iomanip>
#include <iostream>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "examples/session_store/session_store.h"
#include "slabcache/cache.h"

namespace {

using slabcache::Cache;
using std::chrono::minutes;

constexpr int kThreads = 4;

// Lets the demo skip ahead instead of waiting.
struct SkippingClock : slabcache::Clock {
  slabcache::Duration Now() noexcept override { return now; }
  slabcache::Duration now{0};
};

// Prints a claim, and stops the demo if it is false.
template <typename... Words>
void Show(bool holds, const Words&... words) {
  ((std::cout << (holds ? "  " : "  NOT SO: ")) << ... << words) << std::endl;
  if (!holds) std::exit(EXIT_FAILURE);
}

template <typename Work>
void OnEachThread(Work work) {
  std::vector<std::jthread> threads;
  for (int thread = 0; thread < kThreads; ++thread) {
    threads.emplace_back(work, thread);
  }
}

void ShowExpiry() {
  std::cout << "Expiry: sessions end after 30 idle minutes\n";
  SkippingClock clock;
  Cache cache = Cache::Open({}, &clock).value();
  SessionStore store(cache);
  Show(store.LogIn("active", "user=1") && store.LogIn("idle", "user=2"),
       "09:00  two users log in");
  clock.now += minutes(20);
  Show(store.Find("active").ok(), "09:20  the first comes back");
  clock.now += minutes(20);
  Show(store.Find("active") && !store.Find("idle"),
       "09:40  the first is still logged in, and the second is not");
}

void ShowConflict() {
  std::cout << "\nCAS: requests that change one session lose nothing\n";
  Cache cache = Cache::Open().value();
  SessionStore store(cache);
  store.LogIn("shopper", "cart:");
  int attempts = 0;
  store.Update("shopper", [&](std::string& data) {
    if (++attempts == 1) {
      store.Update("shopper", [](std::string& other) { other += " tea"; });
    }
    data += " milk";
  });
  const std::string cart = store.Find("shopper")->value;
  Show(attempts == 2,
       "one tab adds tea while another adds milk, which has to try again");
  Show(cart == "cart: tea milk", "the session holds \"", cart, "\"");

  constexpr int kClicks = 10'000;
  std::atomic<int> tries = 0;
  store.LogIn("clicker", "0");
  OnEachThread([&](int) {
    for (int click = 0; click < kClicks; ++click) {
      store.Update("clicker", [&](std::string& clicks) {
        ++tries;
        clicks = std::to_string(std::stoi(clicks) + 1);
      });
    }
  });
  const int clicks = std::stoi(store.Find("clicker")->value);
  Show(clicks == kThreads * kClicks, kThreads, " threads click ", kClicks,
       " times each: ", clicks, " counted, after ", tries - clicks,
       " conflicts");
}

constexpr int kUsers = 100'000;

// Every user logs in, with one of a few sizes. Returns how many were let in.
int RushHour(SessionStore& store) {
  constexpr size_t kSizes[] = {60, 60, 60, 150, 150, 400, 1000};
  std::atomic<int> admitted = 0;
  OnEachThread([&](int thread) {
    for (int user = thread; user < kUsers; user += kThreads) {
      const std::string data(kSizes[user % std::size(kSizes)], 'x');
      if (store.LogIn(std::to_string(user), data)) ++admitted;
    }
  });
  return admitted;
}

int CountLoggedIn(SessionStore& store) {
  int count = 0;
  for (int user = 0; user < kUsers; ++user) {
    if (store.Find(std::to_string(user))) ++count;
  }
  return count;
}

void ShowNoEviction() {
  std::cout << "\n-m 8 -M: a full cache refuses new sessions\n";
  Cache cache = Cache::Open({.memory_limit = 8 * slabcache::kMiB,
                             .eviction = slabcache::Eviction::kNone})
                    .value();
  SessionStore store(cache);
  const int admitted = RushHour(store);
  Show(admitted < kUsers, admitted, " of ", kUsers, " users get in");
  Show(CountLoggedIn(store) == admitted, "none of them is logged out");
  const slabcache::Status late = store.LogIn("late", std::string(100'000, 'x'));
  Show(late == SLABCACHE_NO_MEMORY, "the next is told: ", late.message());
}

template <typename First, typename... Rest>
void PrintRow(First first, Rest... rest) {
  std::cout << std::setw(7) << first;
  ((std::cout << std::setw(13) << rest), ...);
  std::cout << "\n";
}

void PrintSlabTable(const Cache& cache) {
  std::cout << "\nIts slabs\n";
  PrintRow("class", "chunk_size", "total_pages", "used_chunks", "free_chunks");
  const uint64_t class_count = cache.GetSettings()->class_count;
  for (uint32_t number = 1; number <= class_count; ++number) {
    const auto slabs = cache.GetClassStatistics(number).value();
    if (slabs.total_pages == 0) continue;
    PrintRow(number, slabs.chunk_size, slabs.total_pages, slabs.used_chunks,
             slabs.free_chunks);
  }
}

void ShowEviction() {
  std::cout << "\n-m 8: a full cache evicts old sessions\n";
  Cache cache = Cache::Open({.memory_limit = 8 * slabcache::kMiB}).value();
  SessionStore store(cache);
  Show(RushHour(store) == kUsers, "all ", kUsers, " users get in");
  const int kept = CountLoggedIn(store);
  const uint64_t evicted = cache.GetStatistics()->evictions;
  Show(kept + evicted == kUsers, kept, " are still logged in, and ", evicted,
       " were evicted");
  PrintSlabTable(cache);
}

}  // namespace

int main() {
  ShowExpiry();
  ShowConflict();
  ShowNoEviction();
  ShowEviction();
}
