#ifndef SLABCACHE_TOOLS_REPLAY_FILLS_H_
#define SLABCACHE_TOOLS_REPLAY_FILLS_H_

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tools/replay/request.h"

namespace slabcache::tools::replay {

// Gives a TTL to what a missed get stores. A TTL of 0 on a get means only that
// it is not a write. The application would store the value as it does others,
// so the get borrows the TTL of the latest write or, before any, that of the
// first write in its batch.
class Fills {
 public:
  void GiveTtls(std::span<Request> batch);

  // Says where the trace left this to a guess.
  void AddNotes(std::vector<std::string>& notes) const;

 private:
  std::optional<Duration> latest_ttl_;
  bool has_several_ttls_ = false;
  bool has_borrowed_ = false;
  bool had_none_to_borrow_ = false;
  bool has_filling_get_ = false;
  bool has_plain_get_ = false;
};

}  // namespace slabcache::tools::replay

#endif  // SLABCACHE_TOOLS_REPLAY_FILLS_H_
