// Interrupts a call at a known point, with no hook in the library.
#ifndef SLABCACHE_TESTS_SHARING_TRIPWIRE_H_
#define SLABCACHE_TESTS_SHARING_TRIPWIRE_H_

#include <cstddef>
#include <functional>
#include <string_view>

namespace slabcache::testing {

// A buffer whose second half is protected. The first access to that half raises
// SIGSEGV, whose handler lifts the protection and runs the action. If the
// action returns, the access goes on. A process may have one tripwire at a
// time.
class Tripwire {
 public:
  // The contents must fit two pages.
  Tripwire(std::string_view contents, std::function<void()> action);
  Tripwire(const Tripwire&) = delete;
  Tripwire& operator=(const Tripwire&) = delete;
  ~Tripwire();

  char* data() const { return pages_ + page_size_ - size_ / 2; }
  size_t size() const { return size_; }
  bool tripped() const;

 private:
  static void OnFault(int);

  const std::function<void()> action_;
  const size_t size_;
  const size_t page_size_;
  char* const pages_;
};

}  // namespace slabcache::testing

#endif  // SLABCACHE_TESTS_SHARING_TRIPWIRE_H_
