// Workloads, and the requests that they are made of.
#ifndef SLABCACHE_TOOLS_BENCH_WORKLOAD_H_
#define SLABCACHE_TOOLS_BENCH_WORKLOAD_H_

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <random>
#include <string>
#include <string_view>
#include <vector>

namespace slabcache::tools {

struct Workload {
  std::string name;
  uint64_t keys = 0;
  double skew = 0.99;  // Zipf's exponent. 0 is uniform.
  int write_percent = 0;
  size_t min_key_size = 18;
  size_t max_key_size = 22;
  size_t value_size = 100;
  uint64_t evicting_limit = 0;  // In bytes; 0 gives room for every key.

  size_t mean_key_size() const { return (min_key_size + max_key_size) / 2; }
  uint64_t memory_bytes() const;
  std::string Description() const;
};

// Those of the race against the peers.
std::vector<Workload> HeadlineWorkloads();

// Draws rank r of [0, count) in exact proportion to (r + 1)^-skew, by Hörmann
// and Derflinger's rejection-inversion, which needs no table.
class Zipf {
 public:
  Zipf(uint64_t count, double skew);
  uint64_t operator()(std::mt19937_64& random);

 private:
  double Integral(double x) const;
  double InverseIntegral(double area) const;

  const double count_;
  const double skew_;
  std::uniform_real_distribution<double> area_;
};

// Writes the key of this number, as text. Sizes start at 8, and numbers end at
// 2^40.
void WriteKey(uint64_t number, size_t size, char* key);
std::string MakeKey(uint64_t number, size_t size);

// Each key's value is a window on one run of random bytes. So no time goes into
// making values, and a reader knows what to expect.
class Values {
 public:
  static constexpr size_t kWindows = 4096;

  explicit Values(size_t size);

  size_t size() const { return size_; }
  std::string_view At(size_t window) const {
    return {bytes_.data() + window, size_};
  }
  // Compares the size and both ends. A comparison of every byte would cost
  // about as much as the copy that is being timed.
  bool Matches(size_t window, const char* value, size_t size) const {
    constexpr size_t kEnd = sizeof(uint64_t);
    const char* expected = bytes_.data() + window;
    if (size != size_) return false;
    if (size < kEnd) return std::memcmp(value, expected, size) == 0;
    return std::memcmp(value, expected, kEnd) == 0 &&
           std::memcmp(value + size - kEnd, expected + size - kEnd, kEnd) == 0;
  }

 private:
  size_t size_;
  std::string bytes_;
};

// Its key follows it in memory.
struct Request {
  uint16_t window;
  uint8_t key_size;
  bool is_write;

  std::string_view key() const {
    return {reinterpret_cast<const char*>(this + 1), key_size};
  }
};

// Requests made ahead of time and packed end to end, keys included, so that
// fetching the next is a sequential read.
class Requests {
 public:
  // A sample of the workload, long enough to stand for it when it is repeated.
  static Requests Sample(const Workload& workload, uint64_t seed);
  // A write to each key, in an order unrelated to popularity.
  static Requests EveryKey(const Workload& workload);

  size_t size() const { return bytes_.size() / stride_; }

  // Goes round the requests for ever.
  class Cursor {
   public:
    explicit Cursor(const Requests& requests)
        : begin_(requests.bytes_.data()),
          end_(begin_ + requests.bytes_.size()),
          stride_(requests.stride_) {}

    const Request& Next() {
      const auto& request = *reinterpret_cast<const Request*>(next_);
      next_ += stride_;
      if (next_ == end_) next_ = begin_;
      return request;
    }

   private:
    const char* begin_;
    const char* end_;
    size_t stride_;
    const char* next_ = begin_;
  };

 private:
  Requests(const Workload& workload, size_t count);
  void Write(const Workload& workload, size_t index, uint64_t rank,
             bool is_write);

  size_t stride_;
  std::vector<char> bytes_;
};

}  // namespace slabcache::tools

#endif  // SLABCACHE_TOOLS_BENCH_WORKLOAD_H_
