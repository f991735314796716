#include "lru/exact.h"

#include <algorithm>

namespace slabcache::internal {
namespace {

constexpr uint8_t kUnlisted = 0;

uint8_t MarkFor(Tick now) { return now | 1; }

}  // namespace

// One class's list, locked. While it is, no page joins or leaves the class.
class Exact::Editor {
 public:
  Editor(const Exact& exact, Locker& locker, ClassId id)
      : slabs_(exact.slabs_),
        arena_(exact.slabs_.arena()),
        marks_(exact.marks_),
        size_(slabs_.classes()[id]),
        first_chunk_(arena_.FirstChunkOf(slabs_.geometry().first_page)),
        chunk_range_(arena_.FirstChunkOf(slabs_.geometry().page_count) -
                     first_chunk_),
        list_(exact.lists_[id]),
        locker_(locker),
        id_(id),
        lock_(locker, slabs_.lock(id)) {}

  // A damaged link may lead anywhere in the pages, but not out of them.
  Links& LinksOf(Chunk chunk) const {
    if (chunk - first_chunk_ < chunk_range_) [[likely]] {
      return RawLinks(chunk);
    }
    locker_.Require(chunk == kNoChunk);
    return list_.ends;
  }
  uint8_t& MarkOf(Chunk chunk) const {
    return marks_.OfPage(arena_.PageOf(chunk))[arena_.PositionIn(chunk, size_)];
  }

  void Join(Chunk newer, Chunk older) const {
    Store(LinksOf(newer).older, older);
    Store(LinksOf(older).newer, newer);
  }
  void Unlink(Chunk chunk) const {
    const Links links = RawLinks(chunk);
    Join(links.newer, links.older);
  }
  void MakeNewest(Chunk chunk, uint8_t& mark, Tick now) const {
    const Chunk second = list_.ends.older;
    RawLinks(chunk) = {kNoChunk, second};
    Store(LinksOf(second).newer, chunk);
    list_.ends.older = chunk;
    Store(mark, MarkFor(now));
  }

  // The chunks were just read, so only their neighbours miss the CPU's cache.
  // Those are only stored to, which does not hold up the next.
  void ApplyHits(Tick now) const {
    const uint32_t end = Load(list_.hits_queued);
    const uint32_t count = std::min(end - list_.hits_applied, kQueueSize);
    for (uint32_t turn = end - count; turn != end; ++turn) {
      Chunk& place = list_.hits[turn % kQueueSize];
      const Chunk chunk = Load(place);
      Store(place, kNoChunk);
      // It may have been freed since, and its page recut.
      if (!IsOurs(chunk)) continue;
      uint8_t& mark = MarkOf(chunk);
      if (Load(mark) == kUnlisted) continue;
      Unlink(chunk);
      MakeNewest(chunk, mark, now);
    }
    Store(list_.hits_applied, end);
  }

 private:
  bool IsOurs(Chunk chunk) const {
    return arena_.InBounds(chunk) &&
           slabs_.ClassOfPage(arena_.PageOf(chunk)) == id_ &&
           arena_.IsChunkStart(chunk, size_);
  }
  Links& RawLinks(Chunk chunk) const {
    return *reinterpret_cast<Links*>(arena_.Address(chunk));
  }

  const Slabs& slabs_;
  const Arena arena_;
  const Marks marks_;
  const SizeClasses::Class size_;
  const Chunk first_chunk_;
  const Chunk chunk_range_;
  List& list_;
  Locker& locker_;
  const ClassId id_;
  const Lock lock_;
};

Exact::Exact(Carver& carver, const Slabs& slabs, const Marks& marks,
             bool needed)
    : marks_(marks),
      slabs_(slabs),
      list_count_(needed ? slabs.classes().table_size() : 0),
      lists_(carver.Take<List>(list_count_)) {}

void Exact::Reset() {
  for (List& list : std::span(lists_, list_count_)) {
    list.ends = {};
    Store(list.hits_applied, Load(list.hits_queued));
  }
}

[[gnu::flatten]] void Exact::ApplyHits(Locker& locker, ClassId id,
                                       Tick now) const {
  Editor(*this, locker, id).ApplyHits(now);
}

[[gnu::flatten]] void Exact::Admit(Locker& locker, Chunk chunk, ClassId id,
                                   Tick now) const {
  const Editor list(*this, locker, id);
  list.ApplyHits(now);
  list.MakeNewest(chunk, list.MarkOf(chunk), now);
}

[[gnu::flatten]] void Exact::Forget(Locker& locker, Chunk chunk,
                                    ClassId id) const {
  const Editor list(*this, locker, id);
  list.Unlink(chunk);
  Store(list.MarkOf(chunk), kUnlisted);
}

void Exact::Move(Locker& locker, Chunk from, Chunk to, ClassId id,
                 Tick now) const {
  const Editor list(*this, locker, id);
  list.ApplyHits(now);
  const Links links = list.LinksOf(from);
  list.Join(links.newer, to);
  list.Join(to, links.older);
  Store(list.MarkOf(to), Load(list.MarkOf(from)));
  Store(list.MarkOf(from), kUnlisted);
}

size_t Exact::Victims(Locker& locker, ClassId id, std::span<Chunk> victims,
                      Tick now) const {
  const Editor list(*this, locker, id);
  list.ApplyHits(now);
  size_t found = 0;
  Chunk chunk = Oldest(id);
  for (; chunk != kNoChunk && found < victims.size(); ++found) {
    victims[found] = chunk;
    chunk = list.LinksOf(chunk).newer;
  }
  return found;
}

double Exact::Age(ClassId id, Tick now) const {
  const Chunk oldest = Oldest(id);
  if (oldest == kNoChunk || !slabs_.InBounds(oldest)) return 1e6;
  return 1 + static_cast<Tick>(MarkFor(now) - Load(marks_.Of(oldest, id)));
}

}  // namespace slabcache::internal
