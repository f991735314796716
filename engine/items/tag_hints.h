// What allocation knows about tags without looking at items: which pages may
// have items that an invalidation has hidden, and which tags' records to keep
// or to collect. Tags are known by a few bits of their digests, so a hint may
// name more than it should, and never less.
#ifndef SLABCACHE_ENGINE_ITEMS_TAG_HINTS_H_
#define SLABCACHE_ENGINE_ITEMS_TAG_HINTS_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "engine/format/header.h"
#include "engine/items/extension.h"
#include "platform/atomic.h"
#include "slab/slabs.h"
#include "sync/lock.h"

namespace slabcache::internal {

// A Bloom filter with one bit for each tag.
using TagFilter = uint64_t;
inline constexpr TagFilter kEveryTag = ~TagFilter{0};

inline TagFilter FilterOf(const TagDigest& digest) {
  return TagFilter{1} << digest[0] % 64;
}

class TagHints {
 public:
  struct State {
    TagFilter removed;  // Since the sweep for dead items began its lap.
    // Only a -M cache counts these two.
    uint32_t possibly_unused;  // Tags that may have no items left.
    uint32_t collections;      // Searches for such tags.
    uint32_t loads[512];       // In flight, by the digests of their tags.
  };

  struct Regions {
    TagFilter* of_page;  // One for each page.
    State* state;
  };

  TagHints(const Regions& regions, const Settings& settings)
      : of_page_(regions.of_page),
        state_(*regions.state),
        collects_(settings.eviction == Eviction::kNone) {}

  void Reset(const WritersStopped&) {
    // A write that saw the count of collections must not see it again.
    state_ = {.collections = collections()};
  }

  // ---- Hidden items. The fences are as in ExpiryHints::NoteStored(). ----

  void NoteInPage(PageId page, TagFilter tags) { Add(of_page_[page], tags); }
  TagFilter of_page(PageId page) const { return Load(of_page_[page]); }
  void ClearPage(PageId page) { Take(of_page_[page]); }

  void NoteRemoved(TagFilter tags) { Add(state_.removed, tags); }
  TagFilter TakeRemoved() { return Take(state_.removed); }

  // ---- Records that a load needs. ----

  void CountLoad(const Extension& extension, int change) {
    for (size_t number = 0; number < extension.tag_count(); ++number) {
      FetchAdd(LoadsOf(extension.tag(number).digest), change);
    }
  }
  bool MayBeLoading(const TagDigest& digest) const {
    return Load(LoadsOf(digest)) != 0;
  }

  // ---- Records that no item needs. ----

  void NotePossiblyUnused(uint32_t count) {
    if (collects_ && count > 0) FetchAdd(state_.possibly_unused, count);
  }
  uint32_t possibly_unused() const { return Load(state_.possibly_unused); }
  void BeginCollection(const WritersStopped&) {
    FetchAdd(state_.collections, 1U);
    Store(state_.possibly_unused, 0);
  }
  uint32_t collections() const { return Load(state_.collections); }

 private:
  static void Add(TagFilter& filter, TagFilter tags) {
    FullFence();
    Update(filter, [tags](TagFilter before) { return before | tags; });
  }
  static TagFilter Take(TagFilter& filter) {
    TagFilter taken = 0;
    Update(filter, [&taken](TagFilter before) {
      taken = before;
      return TagFilter{0};
    });
    FullFence();
    return taken;
  }
  uint32_t& LoadsOf(const TagDigest& digest) const {
    return state_.loads[digest[1] % std::size(state_.loads)];
  }

  TagFilter* of_page_;
  State& state_;
  bool collects_;
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_ITEMS_TAG_HINTS_H_
