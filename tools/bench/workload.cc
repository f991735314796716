#include "tools/bench/workload.h"

#include <algorithm>
#include <cmath>
#include <new>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "slabcache/options.h"
#include "tools/common/units.h"

namespace slabcache::tools {
namespace {

constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;

}  // namespace

uint64_t Workload::memory_bytes() const {
  if (evicting_limit != 0) return evicting_limit;
  // The bulkiest peer's overhead, doubled for sparse tables and uneven shards.
  constexpr uint64_t kOverhead = 128;
  const uint64_t needed = keys * (max_key_size + value_size + kOverhead);
  return (2 * needed / kMiB + 16) * kMiB;
}

std::string Workload::Description() const {
  const std::string key_sizes =
      min_key_size == max_key_size
          ? absl::StrCat(min_key_size)
          : absl::StrCat(min_key_size, " to ", max_key_size);
  return absl::StrFormat(
      "%s %s of %s B, Zipf %g, %s values, %d%% writes, a limit of %s",
      FormatCount(keys), keys == 1 ? "key" : "keys", key_sizes, skew,
      FormatBytes(value_size), write_percent, FormatBytes(memory_bytes()));
}

std::vector<Workload> HeadlineWorkloads() {
  return {
      {.name = "reads-small", .keys = 20'000},
      {.name = "reads-large", .keys = 4'000'000},
      {.name = "writes-10", .keys = 1'000'000, .write_percent = 10},
      {.name = "writes-50", .keys = 200'000, .write_percent = 50},
      {.name = "evicting", .keys = 10'000'000, .evicting_limit = 64 * kMiB},
      {.name = "values-4k",
       .keys = 50'000,
       .write_percent = 10,
       .value_size = 4096},
  };
}

Zipf::Zipf(uint64_t count, double skew)
    : count_(static_cast<double>(count)),
      skew_(skew),
      area_(Integral(1.5) - 1, Integral(count_ + 0.5)) {}

uint64_t Zipf::operator()(std::mt19937_64& random) {
  while (true) {
    const double area = area_(random);
    const double x = InverseIntegral(area);
    const double rank = std::clamp(std::round(x), 1.0, count_);
    // The upper half of a rank's strip is always accepted.
    if (x >= rank || area >= Integral(rank + 0.5) - std::pow(rank, -skew_)) {
      return static_cast<uint64_t>(rank) - 1;
    }
  }
}

double Zipf::Integral(double x) const {
  return skew_ == 1 ? std::log(x) : std::pow(x, 1 - skew_) / (1 - skew_);
}

double Zipf::InverseIntegral(double area) const {
  return skew_ == 1 ? std::exp(area)
                    : std::pow(area * (1 - skew_), 1 / (1 - skew_));
}

void WriteKey(uint64_t number, size_t size, char* key) {
  constexpr std::string_view kPrefix = "user:session:id:";
  constexpr std::string_view kDigits = "0123456789abcdefghijklmnopqrstuv";
  constexpr size_t kDigitCount = 8;
  for (size_t i = 0; i < size - kDigitCount; ++i) {
    key[i] = kPrefix[i % kPrefix.size()];
  }
  // An odd factor keeps numbers distinct, and makes every digit vary.
  uint64_t scrambled = number * kGoldenRatio;
  for (size_t i = 1; i <= kDigitCount; ++i, scrambled /= kDigits.size()) {
    key[size - i] = kDigits[scrambled % kDigits.size()];
  }
}

std::string MakeKey(uint64_t number, size_t size) {
  std::string key(size, '\0');
  WriteKey(number, size, key.data());
  return key;
}

Values::Values(size_t size) : size_(size), bytes_(size + kWindows, '\0') {
  std::mt19937_64 random;
  for (char& byte : bytes_) byte = static_cast<char>(random());
}

Requests Requests::Sample(const Workload& workload, uint64_t seed) {
  const size_t count = std::clamp<size_t>(4 * workload.keys, 1 << 18, 1 << 23);
  Requests requests(workload, count);
  std::mt19937_64 random(seed);
  Zipf zipf(workload.keys, workload.skew);
  std::bernoulli_distribution is_write(workload.write_percent / 100.0);
  for (size_t i = 0; i < count; ++i) {
    const uint64_t rank = zipf(random);
    requests.Write(workload, i, rank, is_write(random));
  }
  return requests;
}

Requests Requests::EveryKey(const Workload& workload) {
  std::vector<uint32_t> ranks(workload.keys);
  std::iota(ranks.begin(), ranks.end(), 0);
  std::ranges::shuffle(ranks, std::mt19937_64());
  Requests requests(workload, ranks.size());
  for (size_t i = 0; i < ranks.size(); ++i) {
    requests.Write(workload, i, ranks[i], /*is_write=*/true);
  }
  return requests;
}

Requests::Requests(const Workload& workload, size_t count)
    : stride_(sizeof(Request) + workload.max_key_size +
              workload.max_key_size % alignof(Request)),
      bytes_(count * stride_) {}

void Requests::Write(const Workload& workload, size_t index, uint64_t rank,
                     bool is_write) {
  const uint64_t hash = (rank * kGoldenRatio) >> 32;
  const size_t key_size =
      workload.min_key_size +
      hash % (workload.max_key_size - workload.min_key_size + 1);
  char* place = &bytes_[index * stride_];
  new (place) Request{static_cast<uint16_t>(hash % Values::kWindows),
                      static_cast<uint8_t>(key_size), is_write};
  WriteKey(rank, key_size, place + sizeof(Request));
}

}  // namespace slabcache::tools
