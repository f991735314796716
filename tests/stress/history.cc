#include "tests/stress/history.h"

#include <algorithm>
#include <optional>
#include <set>

namespace slabcache::testing {
namespace {

// The status that the call gets from a key that holds `held`.
slabcache_status Answer(const Call& call, Version held) {
  const bool present = held != kAbsent;
  switch (call.verb) {
    case Verb::kSet:
    case Verb::kCount:
    case Verb::kInvalidate:
      return SLABCACHE_OK;
    case Verb::kAdd:
      return present ? SLABCACHE_NOT_STORED : SLABCACHE_OK;
    case Verb::kReplace:
      return present ? SLABCACHE_OK : SLABCACHE_NOT_STORED;
    case Verb::kCas:
      if (present && held != call.expected) return SLABCACHE_EXISTS;
      break;
    case Verb::kGet:
    case Verb::kDelete:
      break;
  }
  return present ? SLABCACHE_OK : SLABCACHE_NOT_FOUND;
}

// What the key holds after the call, or nothing if it cannot have come next.
std::optional<Version> Apply(const Call& call, Version held, bool evicts) {
  const slabcache_status answer = Answer(call, held);
  const bool refused =
      !evicts && answer == SLABCACHE_OK && call.status == SLABCACHE_NO_MEMORY;
  if (refused) return held;
  if (call.status != answer) {
    // An eviction can always be put off until a call depends on it.
    if (evicts && held != kAbsent) return Apply(call, kAbsent, evicts);
    return std::nullopt;
  }
  if (answer != SLABCACHE_OK) return held;
  if (call.verb == Verb::kGet && call.version != held) return std::nullopt;
  if (call.verb == Verb::kCount && call.version != held + 1 &&
      !(evicts && call.version == 1)) {
    return std::nullopt;
  }
  const bool removes =
      call.verb == Verb::kDelete || call.verb == Verb::kInvalidate;
  return removes ? kAbsent : call.version;
}

struct State {
  std::vector<size_t> done;  // How many of each caller's calls have a moment.
  Version held = kAbsent;

  auto operator<=>(const State&) const = default;
};

}  // namespace

// A depth-first search of the orders, which visits each state once.
bool IsLinearizable(const History& history, bool evicts) {
  std::vector<State> pending = {{std::vector<size_t>(history.size())}};
  std::set<State> seen;
  while (!pending.empty()) {
    const State state = std::move(pending.back());
    pending.pop_back();
    std::vector<size_t> waiting;
    uint64_t first_end = UINT64_MAX;
    for (size_t caller = 0; caller < history.size(); ++caller) {
      if (state.done[caller] == history[caller].size()) continue;
      waiting.push_back(caller);
      first_end = std::min(first_end, history[caller][state.done[caller]].end);
    }
    if (waiting.empty()) return true;

    for (const size_t caller : waiting) {
      const Call& call = history[caller][state.done[caller]];
      if (call.start > first_end) continue;
      const std::optional<Version> held = Apply(call, state.held, evicts);
      if (!held) continue;
      State next = {state.done, *held};
      ++next.done[caller];
      if (seen.insert(next).second) pending.push_back(std::move(next));
    }
  }
  return false;
}

}  // namespace slabcache::testing
