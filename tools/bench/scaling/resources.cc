#include "tools/bench/scaling/resources.h"

#include <algorithm>
#include <cstring>
#include <set>
#include <span>

#include "tools/bench/require.h"

namespace slabcache::tools {

using internal::kCacheLine;

WatchedLine::WatchedLine(const void* start)
    : start_(static_cast<const char*>(start)) {
  std::memcpy(last_seen_.data(), start_, kCacheLine);
}

void WatchedLine::Look(int thread) {
  if (std::memcmp(last_seen_.data(), start_, kCacheLine) == 0) return;
  std::memcpy(last_seen_.data(), start_, kCacheLine);
  if (last_writer_ >= 0 && last_writer_ != thread) ++transfers_;
  last_writer_ = thread;
}

uint64_t Resource::CountTransfers() const {
  uint64_t count = 0;
  for (const WatchedLine& line : lines) {
    count = locks.empty() ? std::max(count, line.transfers())
                          : count + line.transfers();
  }
  return count;
}

uint64_t Resource::CountHolds() const {
  uint64_t count = 0;
  for (const internal::LockWord* lock : locks) count += *lock / 2;
  return count;
}

bool Resource::IsHeld() const {
  return std::ranges::any_of(locks, [](const internal::LockWord* lock) {
    return internal::IsHeld(internal::Load(*lock));
  });
}

std::vector<Resource> FindResources(internal::Core& core,
                                    std::string_view hottest_key) {
  char* const runtime = core.At(core.regions.runtime);
  const internal::RuntimeRegions at =
      internal::RuntimeLayout::Locate(runtime, core.settings, core.classes());
  const size_t classes = core.classes().table_size();
  const size_t pages = core.settings.geometry.page_count;

  // A line belongs to the first resource that names it. The time is left out,
  // since it changes with each tick, however many requests there are.
  std::set<const char*> taken = {reinterpret_cast<char*>(at.latest_time)};
  auto watch = [&taken]<typename T>(Resource& resource, const T* first,
                                    size_t count) {
    const auto* line = reinterpret_cast<const char*>(first);
    line -= reinterpret_cast<uintptr_t>(line) % kCacheLine;
    for (; line < reinterpret_cast<const char*>(first + count);
         line += kCacheLine) {
      if (taken.insert(line).second) resource.lines.emplace_back(line);
    }
  };

  // Each workload has items of about one size.
  Resource of_classes = {"The classes' locks"};
  for (const auto& state : std::span(at.slabs.classes, classes))
    of_classes.locks.push_back(&state.lock);
  watch(of_classes, at.slabs.classes, classes);
  watch(of_classes, at.slabs.pages, pages);
  watch(of_classes, at.slabs.links, pages);
  if (core.settings.eviction == Eviction::kLru) {
    watch(of_classes, at.policy.lru.lists, classes);
  } else {
    watch(of_classes, at.policy.segmented.hands, classes);
    watch(of_classes, at.policy.segmented.pages, pages);
    watch(of_classes, at.policy.segmented.links, pages);
  }

  Resource of_upkeep = {"The other locks",
                        {&at.slabs.pool->lock, &at.rebalancer->lock,
                         &at.expiry.sweep->lock, at.index.resize_lock}};
  for (const internal::LockWord* lock : of_upkeep.locks)
    watch(of_upkeep, lock, 1);

  Resource unlocked = {"The busiest line with no lock"};
  watch(unlocked, runtime, core.runtime_layout.marks_offset);
  watch(unlocked, &core.header(), 1);

  const internal::Probe probe = core.index.Locate(core.items.Hash(hottest_key));
  const internal::BucketSlot slot =
      core.index.Find(*probe.home, probe.hash, [&](internal::Chunk chunk) {
        return core.items.At(chunk).HasKey(hottest_key);
      });
  Require(static_cast<bool>(slot), "the hottest key is absent");
  Resource of_key = {"The hottest key", {&probe.home->version}};
  watch(of_key, probe.home, 1);
  // The item's lines are fetched together, so the first stands for them all.
  watch(of_key, core.items.Start(slot.chunk()), 1);

  return {of_classes, of_upkeep, unlocked, of_key};
}

}  // namespace slabcache::tools
