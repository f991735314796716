#ifndef SLABCACHE_EXAMPLES_SESSION_STORE_SESSION_STORE_H_
#define SLABCACHE_EXAMPLES_SESSION_STORE_SESSION_STORE_H_

#include <chrono>
#include <string>
#include <string_view>

#include "slabcache/cache.h"

// Login sessions that end after half an hour without use. Any number of threads
// may share one store.
class SessionStore {
 public:
  static constexpr std::chrono::minutes kIdleLimit{30};

  explicit SessionStore(slabcache::Cache& cache) : cache_(cache) {}

  // Add, not Set, so that a repeated token cannot take over a live session.
  slabcache::Status LogIn(std::string_view token, std::string_view data) {
    return cache_.Add(Key(token), data, {.ttl = kIdleLimit});
  }

  // Each use restarts the idle time.
  slabcache::Result<slabcache::Item> Find(std::string_view token) {
    return cache_.GetAndTouch(Key(token), kIdleLimit);
  }

  // Calls `change` on the session's data, and again on newer data if another
  // request saved first, so that no change is lost.
  template <typename Change>
  slabcache::Status Update(std::string_view token, Change change) {
    for (;;) {
      slabcache::Result<slabcache::Item> session = cache_.Get(Key(token));
      if (!session) return session.status();
      change(session->value);
      slabcache::Status saved = cache_.CompareAndSwap(
          Key(token), session->value, session->cas, {.ttl = kIdleLimit});
      if (saved != SLABCACHE_EXISTS) return saved;
    }
  }

 private:
  static std::string Key(std::string_view token) {
    return std::string("session:").append(token);
  }

  slabcache::Cache& cache_;
};

#endif  // SLABCACHE_EXAMPLES_SESSION_STORE_SESSION_STORE_H_
