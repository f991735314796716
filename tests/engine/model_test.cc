// Seeded random operations, on a cache and on a plain map. The cache may
// differ only by losing items, and only as many as it counts as evictions.
#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "tests/engine/test_cache.h"

namespace slabcache::testing {
namespace {

struct Expected {
  std::string value;
  uint32_t flags = 0;
  std::optional<Duration> deadline;
  uint64_t cas = 0;  // 0 until it has been read.
  std::vector<std::string> tags;
  Duration stale = 0ms;
};

class Comparison {
 public:
  Comparison(const std::string& options, Memory memory, uint64_t seed)
      : cache_(options, memory),
        evicts_(cache_.Group("settings")["evictions"] == "on"),
        largest_(cache_.Setting("item_size_max")),
        largest_chunk_(cache_.Setting("slab_chunk_max")),
        random_(seed) {}

  void Run(uint64_t steps) {
    constexpr uint64_t kStepsPerPhase = 2500;
    for (uint64_t step = 0; step < steps; ++step) {
      CAPTURE(step);
      if (step % kStepsPerPhase == 0) ChangePhase();
      Step();
      if (step % 500 == 0) REQUIRE(cache_.Check() == SLABCACHE_OK);
    }
    CompareAll();
  }

 private:
  uint64_t Below(uint64_t bound) { return random_() % bound; }

  // Each phase favours other sizes, so that pages and the index must move.
  void ChangePhase() {
    CompareAll();
    constexpr uint64_t kUsualSizes[] = {8, 100, 1500, 6000, 20'000};
    usual_size_ = kUsualSizes[Below(std::size(kUsualSizes))];
    key_count_ = 20 << Below(8);
  }

  std::string AnyKey() {
    const uint64_t number = Below(key_count_);
    const size_t longest = number % 64 == 0 ? SLABCACHE_MAX_KEY_SIZE : 300;
    const size_t size = number % 16 == 0 ? 6 + number * 37 % (longest - 5) : 6;
    return Key(static_cast<char>('a' + number % 20), number, size);
  }

  std::string AnyValue() {
    const uint64_t kind = Below(400);
    if (kind < 40) return std::to_string(random_() >> Below(64));
    uint64_t size = usual_size_ / 2 + Below(usual_size_);
    if (kind < 50) {
      size = 0;
    } else if (kind < 80) {
      size = Below(uint64_t{2} << Below(14));
    } else if (kind < 84) {
      size = largest_chunk_ * (1 + Below(3)) - Below(80);
    } else if (kind == 84) {
      size = Below(2) == 0 ? Below(largest_) : largest_ + Below(2);
    }
    return MakeValue("", random_(), size);
  }

  Duration AnyTtl() {
    const uint64_t kind = Below(40);
    if (kind == 0) return -1ms;
    return kind < 24 ? kForever : Duration(1 + Below(2 << Below(14)));
  }

  std::string AnyTag() { return Key('t', Below(30)); }

  void Step() {
    key_ = AnyKey();
    const uint64_t choice = Below(10'000);
    if (choice < 4300) return Store();
    if (choice < 4800) return Load();
    if (choice < 4950) return Update();
    if (choice < 4980) return SetMany();
    if (choice < 5000) return Invalidate();
    if (choice < 5300) return GetRange();
    if (choice < 6400) return Get();
    if (choice < 6500) return GetMany();
    if (choice < 7300) return Extend();
    if (choice < 8100) return Adjust();
    if (choice < 8700) return Touch();
    if (choice < 9400) return Delete();
    if (choice < 9994) return Wait();
    if (choice < 9998) return DeletePrefix();
    Flush();
  }

  // The model's item, once the cache has said whether it has one.
  Expected* Reconcile(const std::string& key, bool present) {
    auto found = model_.find(key);
    if (found == model_.end() || HasExpired(found->second)) {
      REQUIRE_FALSE(present);
      return nullptr;
    }
    if (present) return &found->second;
    AcceptLoss(key);
    return nullptr;
  }

  void AcceptLoss(const std::string& key) {
    // One eviction, of a tag's record, may take many tagged items.
    const bool is_tagged = !model_.extract(key).mapped().tags.empty();
    if (is_tagged && evicts_ && cache_.Count("evictions") > 0) return;
    if (++lost_ > evictions_) evictions_ = cache_.Count("evictions");
    REQUIRE(evicts_);
    REQUIRE(lost_ <= evictions_);
  }

  bool IsFresh(const std::string& key) const {
    return model_.contains(key) && !HasExpired(model_.at(key));
  }
  // A set that is refused leaves only a fresh value, and only with -M.
  void RefuseSet(const std::string& key) {
    if (evicts_ || !IsFresh(key)) model_.erase(key);
  }

  bool HasExpired(const Expected& item) const {
    return item.deadline && now_ >= *item.deadline;
  }
  Duration TimeLeft(const Expected& item) const {
    return item.deadline ? *item.deadline - now_ : kForever;
  }
  void SetTtl(Expected& item, Duration ttl) const {
    item.deadline = ttl == kForever ? std::nullopt : std::optional(now_ + ttl);
    if (ttl < 0ms) item.stale = 0ms;
  }

  // A token is steady until the next change, and is never seen again after.
  template <typename Found>
  void CompareAttributes(const Found& found, Expected& expected) {
    REQUIRE(found.flags == expected.flags);
    REQUIRE(found.ttl.count() == TimeLeft(expected).count());
    if (expected.cas == 0) {
      REQUIRE(tokens_.insert(found.cas).second);
      expected.cas = found.cas;
    }
    REQUIRE(found.cas == expected.cas);
  }
  void Compare(const std::string& key, const Item* item) {
    Expected* expected = Reconcile(key, item != nullptr);
    if (expected == nullptr) return;
    REQUIRE((item->value == expected->value));
    CompareAttributes(*item, *expected);
  }

  void CompareAll() {
    std::set<std::string> listed;
    REQUIRE(cache_.ForEachKey("", [&](const KeyInfo& info) {
      REQUIRE(listed.emplace(info.key).second);
      Expected& expected = *Reconcile(std::string(info.key), true);
      REQUIRE(info.size == expected.value.size());
      CompareAttributes(info, expected);
    }));
    for (auto next = model_.begin(); next != model_.end();) {
      const std::string key = (next++)->first;
      Reconcile(key, listed.contains(key));
    }
  }

  void Get() {
    const Result<Item> item = cache_.Get(key_);
    REQUIRE_FALSE(item.status().is_error());
    Compare(key_, item ? &*item : nullptr);
  }

  void GetRange() {
    const uint64_t offset = Below(uint64_t{2} << Below(16)),
                   size = Below(20'000);
    const Result<Range> range = cache_.GetRange(key_, offset, size);
    Expected* expected = Reconcile(key_, range.ok());
    if (expected == nullptr) return;
    const std::string& whole = expected->value;
    REQUIRE(range->whole_size == whole.size());
    REQUIRE((range->item.value ==
             whole.substr(std::min(offset, whole.size()), size)));
    CompareAttributes(range->item, *expected);
  }

  void SetMany() {
    std::vector<std::pair<std::string, std::string>> pairs(Below(40));
    std::vector<slabcache_assignment> batch;
    for (auto& [key, value] : pairs) {
      key = AnyKey();
      value = AnyValue();
      batch.push_back({key.data(), key.size(), value.data(), value.size()});
    }
    slabcache_set_many(cache_.handle(), batch.data(), batch.size());
    for (size_t i = 0; i < pairs.size(); ++i) {
      const auto& [key, value] = pairs[i];
      if (!WasRefused(Status(batch[i].status), value.size())) {
        model_[key] = {value};
      } else {
        RefuseSet(key);
      }
    }
  }

  void Invalidate() {
    const std::string tag = AnyTag();
    REQUIRE(cache_.Invalidate(tag));
    std::erase_if(model_, [&tag](const auto& entry) {
      return std::ranges::count(entry.second.tags, tag) != 0;
    });
  }

  void GetMany() {
    std::vector<std::string> keys(Below(70));
    std::ranges::generate(keys, [this] { return AnyKey(); });
    const std::vector<std::string_view> views(keys.begin(), keys.end());
    const std::vector<std::optional<Item>> items = *cache_.GetMany(views);
    for (size_t i = 0; i < keys.size(); ++i) {
      Compare(keys[i], items[i] ? &*items[i] : nullptr);
    }
  }

  // The key's current token or, as often, one that is not.
  uint64_t AnyToken() {
    Get();
    return IsFresh(key_) ? model_[key_].cas + Below(2) : Below(3);
  }

  // Whether a write of that size was refused, as only some may be.
  bool WasRefused(const Status& status, uint64_t size) const {
    REQUIRE((status == SLABCACHE_TOO_LARGE) == (size > largest_));
    if (status == SLABCACHE_NO_MEMORY) REQUIRE_FALSE(evicts_);
    return status == SLABCACHE_TOO_LARGE || status == SLABCACHE_NO_MEMORY;
  }

  void Store() {
    enum Command { kAdd, kReplace, kCas, kSet };
    const auto command = static_cast<Command>(std::min<int>(Below(10), kSet));
    const std::string value = AnyValue();
    Attributes attributes = {
        AnyTtl(), Below(2) == 0 ? 0 : static_cast<uint32_t>(random_())};
    while (Below(6) == 0) attributes.tags.push_back(AnyTag());
    const size_t cut = Below(value.size() + 1);
    const uint64_t token = command == kCas ? AnyToken() : 0;
    const Status status =
        command == kAdd       ? cache_.Add(key_, value, attributes)
        : command == kReplace ? cache_.Replace(key_, value, attributes)
        : command == kCas
            ? cache_.CompareAndSwap(key_, value, token, attributes)
        : Below(4) == 0
            ? cache_.SetParts(key_, {value.substr(0, cut), value.substr(cut)},
                              attributes)
            : cache_.Set(key_, value, attributes);
    if (WasRefused(status, value.size())) {
      if (command == kSet) RefuseSet(key_);
      return Get();
    }
    if (command == kSet) {
      REQUIRE(status == SLABCACHE_OK);
    } else if (command == kCas) {
      const Expected* old = Reconcile(key_, status != SLABCACHE_NOT_FOUND);
      if (old == nullptr) return;
      REQUIRE(status == (old->cas == token ? SLABCACHE_OK : SLABCACHE_EXISTS));
    } else {
      if (!status) REQUIRE(status == SLABCACHE_NOT_STORED);
      Reconcile(key_, status.ok() == (command == kReplace));
    }
    if (status)
      SetTtl(model_[key_] = {value, attributes.flags, {}, 0, attributes.tags},
             attributes.ttl);
  }

  // A key always has the same tags, as it would in a program.
  void Load() {
    Attributes attributes = {.ttl = Duration(1 + Below(200)),
                             .flags = 5,
                             .stale = Duration(Below(3) * 1000)};
    if (key_.back() < '3') attributes.tags = {Key('t', key_.back() - '0')};
    const std::optional<std::string> source =
        Below(3) == 0 ? std::nullopt : std::optional(AnyValue());
    bool has_run = false;
    auto load = [&] {
      has_run = true;
      return source;
    };
    const Result<Item> item = cache_.GetOrLoad(key_, load, attributes);
    if (!has_run) return Compare(key_, &item.value());
    Reconcile(key_, false);
    if (!source) return CompareStale(item, attributes.stale);
    REQUIRE((item->value == *source));
    // Only -M may refuse a value of a legal size.
    const bool is_stored = cache_.Get(key_).ok();
    REQUIRE((is_stored ? source->size() <= largest_
                       : source->size() > largest_ || !evicts_));
    if (!is_stored) return;
    model_[key_] = {*source, attributes.flags, {},
                    0,       attributes.tags,  attributes.stale};
    SetTtl(model_[key_], attributes.ttl);
  }

  void CompareStale(const Result<Item>& item, Duration wanted) {
    const auto old = model_.find(key_);
    if (old == model_.end() ||
        now_ >= *old->second.deadline + std::min(old->second.stale, wanted)) {
      REQUIRE(item.status() == SLABCACHE_LOAD_FAILED);
    } else if (item) {
      REQUIRE((item->value == old->second.value && item->ttl < 0ms));
    } else {
      AcceptLoss(key_);
    }
  }

  void Update() {
    const std::string value = AnyValue();
    Get();
    const Status status = cache_.Update(key_, [&](const std::string& old) {
      REQUIRE((IsFresh(key_) && old == model_[key_].value));
      return value;
    });
    Expected* item = Reconcile(key_, status != SLABCACHE_NOT_FOUND);
    if (item == nullptr || WasRefused(status, value.size())) return;
    REQUIRE(status == SLABCACHE_OK);
    item->value = value;
    item->cas = 0;
  }

  void Extend() {
    const std::string more = AnyValue();
    const bool front = Below(2) == 0;
    const Status status =
        front ? cache_.Prepend(key_, more) : cache_.Append(key_, more);
    if (more.size() > largest_) {
      REQUIRE(status == SLABCACHE_TOO_LARGE);
      return;
    }
    Expected* item = Reconcile(key_, status != SLABCACHE_NOT_STORED);
    if (item == nullptr) return;
    if (WasRefused(status, item->value.size() + more.size())) return;
    REQUIRE(status == SLABCACHE_OK);
    item->value.insert(front ? 0 : item->value.size(), more);
    item->cas = 0;
  }

  // Digits that fit 64 bits, after any blanks and sign and before any blank.
  static std::optional<uint64_t> NumberIn(const std::string& text) {
    constexpr std::string_view kBlanks = " \t\n\v\f\r";
    size_t at = std::min(text.find_first_not_of(kBlanks), text.size());
    const char sign = text[at];
    if (sign == '+' || sign == '-') ++at;
    const size_t first = at;
    unsigned __int128 number = 0;
    for (; text[at] >= '0' && text[at] <= '9'; ++at) {
      number = number * 10 + (text[at] - '0');
      if (number > UINT64_MAX) return std::nullopt;
    }
    const bool ends =
        at == text.size() || kBlanks.find(text[at]) != kBlanks.npos;
    if (at == first || !ends || (sign == '-' && number != 0)) {
      return std::nullopt;
    }
    return static_cast<uint64_t>(number);
  }

  void Adjust() {
    const uint64_t delta = random_() >> Below(64);
    const bool up = Below(2) == 0;
    const CounterStart start = {Below(100), 1h, 7};
    const bool starts = Below(4) == 0;
    if (starts) Get();
    const bool is_new = starts && !IsFresh(key_);
    const Result<uint64_t> result =
        starts ? (up ? cache_.Increment(key_, delta, start)
                     : cache_.Decrement(key_, delta, start))
               : (up ? cache_.Increment(key_, delta)
                     : cache_.Decrement(key_, delta));
    if (is_new && WasRefused(result.status(), 0)) return;
    if (is_new)
      SetTtl(model_[key_] = {std::to_string(start.initial), start.flags},
             start.ttl);
    Expected* item = Reconcile(key_, result.status() != SLABCACHE_NOT_FOUND);
    if (item == nullptr) return;
    const std::optional<uint64_t> old = NumberIn(item->value);
    REQUIRE((result.status() == SLABCACHE_NOT_A_NUMBER) == !old);
    if (!old || WasRefused(result.status(), 0)) return;
    REQUIRE(*result == (up ? *old + delta : *old > delta ? *old - delta : 0));
    item->value = std::to_string(*result);
    item->cas = 0;
  }

  void Touch() {
    const Duration ttl = AnyTtl();
    if (Below(2) == 0) {
      Expected* item = Reconcile(key_, cache_.Touch(key_, ttl).ok());
      if (item != nullptr) SetTtl(*item, ttl);
    } else {
      const Result<Item> found = cache_.GetAndTouch(key_, ttl);
      Expected* item = Reconcile(key_, found.ok());
      if (item == nullptr) return;
      SetTtl(*item, ttl);
      REQUIRE((found->value == item->value));
      CompareAttributes(*found, *item);
    }
  }

  void Delete() {
    const bool by_token = Below(3) == 0;
    const uint64_t token = by_token ? AnyToken() : 0;
    const Status status =
        by_token ? cache_.Delete(key_, token) : cache_.Delete(key_);
    const Expected* item = Reconcile(key_, status != SLABCACHE_NOT_FOUND);
    if (item == nullptr && !by_token) model_.erase(key_);
    if (item == nullptr) return;
    REQUIRE(status ==
            (by_token && token != item->cas ? SLABCACHE_EXISTS : SLABCACHE_OK));
    if (status) model_.erase(key_);
  }

  void DeletePrefix() {
    CompareAll();
    const std::string prefix = key_.substr(0, 1 + Below(4));
    size_t erased = 0;
    std::erase_if(model_, [&](const auto& entry) {
      if (!entry.first.starts_with(prefix)) return false;
      erased += HasExpired(entry.second) ? 0 : 1;
      return true;
    });
    REQUIRE(*cache_.DeletePrefix(prefix) == erased);
  }

  void Flush() {
    const Duration delay(Below(2) * Below(1000));
    REQUIRE(cache_.FlushAll(delay));
    flush_at_ = now_ + delay;
    Pass(0ms);
  }

  void Wait() { Pass(Duration(Below(20))); }
  void Pass(Duration time) {
    cache_.Advance(time);
    now_ += time;
    if (now_ < flush_at_) return;
    model_.clear();
    flush_at_ = Duration::max();
  }

  TestCache cache_;
  const bool evicts_;
  const uint64_t largest_;
  const uint64_t largest_chunk_;
  std::mt19937_64 random_;
  uint64_t usual_size_ = 0;
  uint64_t key_count_ = 0;
  std::string key_;  // The one that this step is about.

  std::map<std::string, Expected> model_;
  std::set<uint64_t> tokens_;
  Duration now_ = 0ms;
  Duration flush_at_ = Duration::max();
  uint64_t lost_ = 0;
  uint64_t evictions_ = 0;  // As last read.
};

// doctest's --rand-seed=N gives other runs.
void RunInEveryMode(const std::string& shape, Memory memory) {
  uint64_t seed = std::hash<std::string>()(shape) +
                  doctest::getContextOptions()->rand_seed * std::size(kModes);
  for (const std::string& mode : kModes) {
    const std::string options = shape + " " + mode;
    CAPTURE(options);
    Comparison(options, memory, seed++).Run(Scaled(24'000));
  }
}

TEST_CASE("a private cache agrees with a map") {
  for (const char* shape : {
           "-m 1",
           "-m 4 -I 2m",
           "-m 1 -f 1.01 -n 16 --page-size 4k",
           "-m 1 -f 10000 -I 70000",
           "-m 1 --page-size 128k -I 100k",
           "-m 1500k -f 1.7 -n 333 --page-size 16k",
           "-m 2 -n 4096 --page-size 4096",
           "-m 16 -f 2 --page-size 1m",
       }) {
    RunInEveryMode(shape, Memory::kPrivate);
  }
}

TEST_CASE("a cache in a file agrees with a map") {
  RunInEveryMode("-m 1 -f 1.25", Memory::kFile);
}

}  // namespace
}  // namespace slabcache::testing
