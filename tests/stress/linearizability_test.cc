// Records what threads and processes see of a few contended keys, while the
// cache evicts, moves pages, and resizes itself and its index. It then checks
// each key's history.
#include <atomic>
#include <cstdio>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include "tests/sharing/cache_path.h"
#include "tests/sharing/child.h"
#include "tests/sharing/namespaces.h"
#include "tests/stress/churn.h"
#include "tests/stress/history.h"
#include "tests/stress/scale.h"
#include "tests/support/printers.h"
#include "tests/support/values.h"

namespace slabcache::testing {
namespace {

constexpr int kCallers = 4;
constexpr int kCallsEach = 6000;
// The hot keys race with each other's calls, and the rest, which live long
// enough to be evicted and moved, with the cache's own work.
constexpr int kHotKeys = 4;
constexpr int kCounter = 3;
constexpr int kKeys = 200;

bool IsTagged(int key) { return key % 4 == 1; }
int TagOf(int key) { return key / 16; }

struct Recording {
  std::atomic<uint64_t> time;
  Churn churn;
  struct {
    int key;
    Call call;
  } calls[kCallers][kCallsEach];
};

class Caller {
 public:
  Caller(Cache& cache, Recording& recording, uint64_t seed)
      : cache_(cache), recording_(recording), random_(seed) {}

  void Record(int caller) {
    for (auto& [key, call] : recording_.calls[caller]) {
      key =
          static_cast<int>(random_() % (random_() % 4 != 0 ? kHotKeys : kKeys));
      call = Make(key);
      recording_.churn.Step(cache_);
      if (random_() % 1000 == 0) Resize();
    }
  }

 private:
  // By little, so that the cache stays full.
  void Resize() {
    const Status status = cache_.Resize(kMiB + random_() % (256 * kKiB));
    if (status != SLABCACHE_NO_MEMORY) Must(status);
  }

  Call Count() {
    Call call = {random_() % 8 == 0 ? Verb::kDelete : Verb::kCount};
    call.start = ++recording_.time;
    if (call.verb == Verb::kDelete) {
      call.status = cache_.Delete("counter").code();
    } else {
      const Result<uint64_t> count = cache_.Increment("counter", 1, {});
      call.status = count.status().code();
      call.version = count ? *count : kAbsent;
    }
    call.end = ++recording_.time;
    return call;
  }

  Call Make(int number) {
    if (number == kCounter) return Count();
    // One key in four is long, and has a tag that some of the others share.
    const bool tagged = IsTagged(number);
    const std::string key =
        std::string(tagged ? 300 : 3, 'k') + std::to_string(number);
    const uint64_t choice = random_() % 12;
    Call call = {choice < 6   ? static_cast<Verb>(choice)
                 : choice < 8 ? Verb::kSet
                              : Verb::kGet};
    std::string value;
    if (call.verb != Verb::kGet && call.verb != Verb::kDelete) {
      // Mostly of one size, which is overwritten in place. One key is a chain.
      const size_t usual = number == 0         ? 12'000
                           : number < kHotKeys ? 3500
                                               : 500;
      call.version = ++recording_.time;
      value = MakeValue(key, call.version,
                        random_() % 4 != 0 ? usual : 16 + random_() % usual);
    }
    if (tagged && call.verb == Verb::kDelete && random_() % 2 == 0)
      call.verb = Verb::kInvalidate;
    Attributes attributes;
    if (tagged) attributes.tags = {std::to_string(TagOf(number))};
    LastRead& last = last_reads_[number];
    call.expected = last.version;
    slabcache_item item = {};

    call.start = ++recording_.time;
    call.status = Perform(call.verb, key, value, attributes, last.cas, item);
    call.end = ++recording_.time;

    if (call.verb == Verb::kGet && call.status == SLABCACHE_OK) {
      call.version = VersionOf(key, {buffer_, item.size}).value_or(kTorn);
      last = {call.version, item.cas};
    }
    return call;
  }

  slabcache_status Perform(Verb verb, const std::string& key,
                           std::string_view value, const Attributes& attributes,
                           uint64_t cas, slabcache_item& item) {
    switch (verb) {
      case Verb::kSet:
        if (value.size() % 3 == 0)
          return cache_
              .SetParts(key, {value.substr(0, 9), value.substr(9)}, attributes)
              .code();
        if (value.size() % 3 == 1 && attributes.tags.empty())
          return cache_.SetMany({{key, value}}).code();
        return cache_.Set(key, value, attributes).code();
      case Verb::kAdd:
        return cache_.Add(key, value, attributes).code();
      case Verb::kReplace:
        return cache_.Replace(key, value, attributes).code();
      case Verb::kCas:
        return cache_.CompareAndSwap(key, value, cas, attributes).code();
      case Verb::kInvalidate:
        return cache_.Invalidate(attributes.tags[0]).code();
      case Verb::kDelete:
        return cache_.Delete(key).code();
      case Verb::kGet:
      case Verb::kCount:
        break;
    }
    if (random_() % 4 == 0) return GetInTwoRanges(key, item);
    return slabcache_get(cache_.handle(), key.data(), key.size(), buffer_,
                         sizeof buffer_, &item);
  }

  // Parts with one token must be of one value.
  slabcache_status GetInTwoRanges(const std::string& key,
                                  slabcache_item& item) {
    const size_t cut = random_() % 12'000;
    for (;;) {
      slabcache_item start;
      size_t copied = 0;
      slabcache_status status =
          slabcache_get_range(cache_.handle(), key.data(), key.size(), 0,
                              buffer_, cut, &copied, &start);
      if (status == SLABCACHE_OK) {
        status = slabcache_get_range(cache_.handle(), key.data(), key.size(),
                                     cut, buffer_ + cut, sizeof buffer_ - cut,
                                     &copied, &item);
      }
      if (status != SLABCACHE_OK || start.cas == item.cas) return status;
    }
  }

  Cache& cache_;
  Recording& recording_;
  std::mt19937_64 random_;
  struct LastRead {
    Version version = kAbsent;
    uint64_t cas = 0;
  } last_reads_[kKeys];
  char buffer_[16 * 1024];
};

// Like InProcesses(), but all except the first have namespaces of their own.
void InContainers(int count, const std::function<void(int)>& body) {
  std::vector<Child> children;
  for (int i = 0; i < count; ++i) {
    auto call = [&] { body(i); };
    children.push_back(i == 0 ? Child(call) : StartContainer(call));
  }
  for (Child& child : children) REQUIRE(child.Wait() == Child::kSucceeded);
}

// Returns whether the cache did all that the churn is meant to cause.
bool CheckRound(Cache cache, const CachePath& file, Crew crew, Eviction mode,
                uint64_t seed) {
  const Shared<Recording> recording;
  std::atomic<uint64_t>& time = recording->time;
  crew(kCallers, [&](int caller) {
    ++time;
    Await([&] { return time >= kCallers; }, "every caller starts");
    // A container may inherit its handle, or open the file for itself.
    if (crew == InContainers && caller % 2 == 1) cache = file.Open();
    Caller(cache, *recording, seed * kCallers + caller).Record(caller);
  });
  std::vector<History> histories(kKeys, History(kCallers));
  for (int caller = 0; caller < kCallers; ++caller) {
    for (const auto& [key, call] : recording->calls[caller]) {
      if (call.verb != Verb::kInvalidate) {
        histories[key][caller].push_back(call);
        continue;
      }
      for (int other = 0; other < kKeys; ++other) {
        if (IsTagged(other) && TagOf(other) == TagOf(key))
          histories[other][caller].push_back(call);
      }
    }
  }
  for (int key = 0; key < kKeys; ++key) {
    REQUIRE_MESSAGE(IsLinearizable(histories[key], mode != Eviction::kNone),
                    "the history of key ", key, " is not linearizable");
  }
  CHECK(cache.Check());
  return recording->churn.HasCovered(cache);
}

void CheckHistories(Crew crew, const char* callers) {
  const int rounds = IsLongRun() ? 60 : 1;
  for (const Eviction mode : kModes) {
    CAPTURE(mode);
    int covered = 0;
    for (int round = 0; round < rounds; ++round) {
      const CachePath file;
      Cache cache = crew != InThreads || round % 2 == 1
                        ? file.Open(Small(mode))
                        : Cache::Open(Small(mode)).value();
      covered +=
          CheckRound(std::move(cache), file, crew, mode, Seed() * 100 + round);
    }
    CHECK(covered > rounds / 2);
    std::printf("%-9s %d calls from %s are linearizable\n", EvictionName(mode),
                rounds * kCallers * kCallsEach, callers);
  }
}

TEST_CASE("histories from threads") { CheckHistories(InThreads, "threads"); }

TEST_CASE("histories from processes") {
  CheckHistories(InProcesses, "processes");
}

TEST_CASE("histories from containers" * doctest::skip(!CanStartContainers())) {
  CheckHistories(InContainers, "containers");
}

TEST_CASE("the checker tells possible histories from impossible ones") {
  constexpr slabcache_status kOk = SLABCACHE_OK;
  const std::vector<Call> writer = {{Verb::kSet, kOk, 1, 10, 20},
                                    {Verb::kSet, kOk, 2, 30, 60}};
  auto allows = [&](const std::vector<Call>& other, bool evicts = false) {
    return IsLinearizable({writer, other}, evicts);
  };
  auto get = [](Version version, uint64_t start) {
    return Call{Verb::kGet, version == kAbsent ? SLABCACHE_NOT_FOUND : kOk,
                version, start, start + 1};
  };
  CHECK(allows({get(kAbsent, 15), get(1, 40), get(2, 50)}));
  CHECK_FALSE(allows({get(2, 40), get(1, 50)}));
  CHECK_FALSE(allows({get(2, 25)}));
  CHECK_FALSE(allows({get(1, 70)}));
  CHECK_FALSE(allows({get(kTorn, 40)}, true));

  CHECK_FALSE(allows({get(kAbsent, 70)}));
  CHECK(allows({get(kAbsent, 70)}, true));
  CHECK_FALSE(allows({get(kAbsent, 70), get(2, 80)}, true));

  CHECK(allows({{Verb::kCas, kOk, 3, 40, 50, 1}}));
  CHECK_FALSE(allows({{Verb::kCas, kOk, 3, 70, 80, 1}}, true));
  CHECK(allows({{Verb::kCount, kOk, 3, 70, 80}}));
  CHECK_FALSE(allows({{Verb::kCount, kOk, 2, 70, 80}}, true));
  CHECK_FALSE(allows({{Verb::kAdd, kOk, 3, 70, 80}}));
  CHECK_FALSE(allows({{Verb::kDelete, kOk, 0, 70, 80}, get(2, 90)}, true));
}

}  // namespace
}  // namespace slabcache::testing
