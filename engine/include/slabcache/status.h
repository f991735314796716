#ifndef SLABCACHE_STATUS_H_
#define SLABCACHE_STATUS_H_

#include <cstdio>
#include <cstdlib>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "slabcache/slabcache.h"

namespace slabcache {
namespace detail {

// For a failure that cannot be returned.
template <typename Exception>
[[noreturn]] void Throw(const Exception& exception) {
#ifdef __cpp_exceptions
  throw exception;
#else
  std::fprintf(stderr, "slabcache: %s\n", exception.what());
  std::abort();
#endif
}

}  // namespace detail

// The outcome of a call: true only for SLABCACHE_OK. Compare it with the other
// codes in slabcache.h to tell a miss from a refusal.
class Status {
 public:
  Status() = default;
  // Takes the status of a C call that this thread has just made.
  explicit Status(slabcache_status code) : code_(code) {
    if (is_error()) message_ = slabcache_message(code);
  }
  Status(slabcache_status code, std::string message)
      : code_(code), message_(std::move(message)) {}

  bool ok() const { return code_ == SLABCACHE_OK; }
  explicit operator bool() const { return ok(); }
  // False for ordinary outcomes, such as a miss or a lost CAS race.
  bool is_error() const { return code_ >= SLABCACHE_INVALID_ARGUMENT; }
  slabcache_status code() const { return code_; }
  std::string_view message() const {
    return message_ ? std::string_view(*message_) : slabcache_message(code_);
  }

  bool operator==(slabcache_status code) const { return code_ == code; }
  bool operator!=(slabcache_status code) const { return code_ != code; }
  friend bool operator==(slabcache_status code, const Status& status) {
    return status == code;
  }
  friend bool operator!=(slabcache_status code, const Status& status) {
    return status != code;
  }

 private:
  slabcache_status code_ = SLABCACHE_OK;
  std::optional<std::string> message_;
};

// A value, or the status that says why there is none.
template <typename T>
class [[nodiscard]] Result {
 public:
  // Both are implicit, so that a function can return either.
  // NOLINTNEXTLINE(google-explicit-constructor)
  Result(T value) : value_(std::move(value)) {}
  // NOLINTNEXTLINE(google-explicit-constructor)
  Result(Status status) : status_(std::move(status)) {}

  bool ok() const { return value_.has_value(); }
  explicit operator bool() const { return ok(); }
  const Status& status() const { return status_; }

  // With no value, these throw std::runtime_error with the status's message, or
  // abort where exceptions are off.
  T& value() & { return Checked(*this); }
  const T& value() const& { return Checked(*this); }
  T value() && { return std::move(Checked(*this)); }
  T& operator*() & { return value(); }
  const T& operator*() const& { return value(); }
  T operator*() && { return std::move(value()); }
  T* operator->() { return &value(); }
  const T* operator->() const { return &value(); }

 private:
  // It has the library fill value_ in place.
  friend class Cache;

  // As "= default", GCC would zero all of it, with a slow string instruction.
  Result() {}  // NOLINT(modernize-use-equals-default)
  void Fail(Status status) {
    value_.reset();
    status_ = std::move(status);
  }

  template <typename Self>
  static auto& Checked(Self& self) {
    if (self.value_) return *self.value_;
    detail::Throw(std::runtime_error(std::string(self.status_.message())));
  }

  Status status_;
  std::optional<T> value_;
};

}  // namespace slabcache

#endif  // SLABCACHE_STATUS_H_
