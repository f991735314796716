#include "lru/lru.h"

#include <algorithm>
#include <span>
#include <utility>

namespace slabcache::internal {
namespace {

constexpr uint8_t kUnlisted = 0;

// A mark holds the tick modulo 255, so a very old item would seem new again.
// To prevent that, every page is visited once in kTurnoversPerCapping, and its
// ages are capped at kGreatestAge.
constexpr uint64_t kMarkValues = 255;
constexpr uint64_t kTurnoversPerCapping = 2;
constexpr uint64_t kGreatestAge = 5 * AllocationClock::kTicksPerTurnover;
static_assert(kGreatestAge +
                  kTurnoversPerCapping * AllocationClock::kTicksPerTurnover <
              kMarkValues - 16);

uint8_t MarkFor(uint64_t tick) { return 1 + tick % kMarkValues; }

// In ticks. `now` is a mark too.
uint32_t AgeOf(uint8_t mark, uint8_t now) {
  return now >= mark ? now - mark : now + kMarkValues - mark;
}

}  // namespace

// One class's list, locked.
class Lru::Editor {
 public:
  Editor(Lru& lru, Locker& locker, ClassId id)
      : slabs_(lru.slabs_),
        arena_(lru.slabs_.arena()),
        marks_(lru.marks_),
        size_(slabs_.classes()[id]),
        first_chunk_(arena_.FirstChunkOf(slabs_.geometry().first_page)),
        chunk_range_(arena_.FirstChunkOf(slabs_.geometry().page_count) -
                     first_chunk_),
        list_(lru.state_.lists[id]),
        lock_(locker, lru.slabs_, id),
        now_(MarkFor(lru.clock_.ticks())) {}

  // A damaged link may lead anywhere in the pages, but not out of them.
  Links& LinksOf(Chunk chunk) {
    if (chunk - first_chunk_ < chunk_range_) [[likely]] {
      return RawLinks(chunk);
    }
    lock_.locker().Require(chunk == kNoChunk);
    return list_.ends;
  }
  uint8_t& MarkOf(Chunk chunk) {
    return marks_.OfPage(arena_.PageOf(chunk))[arena_.PositionIn(chunk, size_)];
  }
  uint8_t now() const { return now_; }

  void Join(Chunk newer, Chunk older) {
    Store(LinksOf(newer).older, older);
    Store(LinksOf(older).newer, newer);
  }
  void Unlink(Chunk chunk) {
    const Links links = RawLinks(chunk);
    Join(links.newer, links.older);
  }
  void MakeNewest(Chunk chunk, uint8_t& mark) {
    const Chunk second = list_.ends.older;
    RawLinks(chunk) = {kNoChunk, second};
    Store(LinksOf(second).newer, chunk);
    Store(list_.ends.older, chunk);
    Store(mark, now_);
  }

  // The chunks were just read, so only their neighbours miss the CPU's cache.
  // Those are only stored to, which does not hold up the next.
  void ApplyHits() {
    const uint32_t end = Load(list_.hits_queued);
    const uint32_t count = std::min(end - list_.hits_applied, kQueueSize);
    for (uint32_t turn = end - count; turn != end; ++turn) {
      Chunk& place = list_.hits[turn % kQueueSize];
      const Chunk chunk = Load(place);
      Store(place, kNoChunk);
      // It may have been freed since, and its page given to another class.
      if (!IsInClass(chunk)) continue;
      uint8_t& mark = MarkOf(chunk);
      if (Load(mark) == kUnlisted) continue;
      Unlink(chunk);
      MakeNewest(chunk, mark);
    }
    Store(list_.hits_applied, end);
  }

 private:
  bool IsInClass(Chunk chunk) const {
    return arena_.InBounds(chunk) &&
           slabs_.ClassOfPage(arena_.PageOf(chunk)) == lock_.id() &&
           arena_.IsChunkStart(chunk, size_);
  }
  Links& RawLinks(Chunk chunk) {
    return *reinterpret_cast<Links*>(arena_.Address(chunk));
  }

  const Slabs& slabs_;
  const Arena arena_;
  const Marks marks_;
  const SizeClasses::Class size_;
  const Chunk first_chunk_;
  const Chunk chunk_range_;
  List& list_;
  const ClassLock lock_;
  const uint8_t now_;
};

void Lru::Reset(const WritersStopped&) {
  *state_.pages_capped = 0;
  for (List& list : std::span(state_.lists, slabs_.classes().table_size())) {
    list.ends = {};
    list.found_empty_at = 0;
    Store(list.hits_applied, Load(list.hits_queued));
  }
}

[[gnu::flatten]] void Lru::ApplyHits(Locker& locker, ClassId id) {
  Editor(*this, locker, id).ApplyHits();
}

[[gnu::flatten]] void Lru::Insert(Locker& locker, Chunk chunk, ClassId id) {
  Editor list(*this, locker, id);
  list.ApplyHits();
  list.MakeNewest(chunk, list.MarkOf(chunk));
}

[[gnu::flatten]] void Lru::Remove(Locker& locker, Chunk chunk, ClassId id) {
  Editor list(*this, locker, id);
  list.Unlink(chunk);
  Store(list.MarkOf(chunk), kUnlisted);
}

void Lru::Move(Locker& locker, Chunk from, Chunk to, ClassId id) {
  Editor list(*this, locker, id);
  list.ApplyHits();
  const Links links = list.LinksOf(from);
  list.Join(links.newer, to);
  list.Join(to, links.older);
  Store(list.MarkOf(to), Load(list.MarkOf(from)));
  Store(list.MarkOf(from), kUnlisted);
}

void Lru::FindVictims(Locker& locker, ClassId id, Victims& victims) {
  Editor list(*this, locker, id);
  List& state = state_.lists[id];
  const Chunk oldest = state.ends.newer;
  auto mark_of_oldest = [&] {
    return slabs_.InBounds(oldest) && oldest != kNoChunk
               ? Load(list.MarkOf(oldest))
               : kUnlisted;
  };
  const uint8_t used_at = mark_of_oldest();
  list.ApplyHits();
  // If a queued hit saved the oldest item, the classes must be compared again.
  if (state.ends.newer != oldest || mark_of_oldest() != used_at)
    return victims.NoteKept();

  // A class with few items may have new ones just behind its old ones. So a
  // batch takes only those within an eighth of the oldest's age.
  uint32_t least_age = 0;
  for (Chunk chunk = oldest; chunk != kNoChunk && !victims.is_full();) {
    const Chunk newer = list.LinksOf(chunk).newer;
    const uint32_t age = AgeOf(Load(list.MarkOf(chunk)), list.now());
    if (age < least_age) break;
    if (victims.MayAdd(chunk)) {
      if (!victims.met_items()) least_age = age - age / 8;
      victims.Add(chunk);
    }
    chunk = newer;
  }
  if (!victims.met_items()) Store(state.found_empty_at, clock_.ticks());
}

const char* Lru::FindFault(ClassId id, uint64_t items,
                           absl::FunctionRef<bool(Chunk)> is_item) const {
  const Links& ends = state_.lists[id].ends;
  Chunk newer = kNoChunk;
  uint64_t length = 0;
  for (Chunk chunk = ends.older; chunk != kNoChunk; ++length) {
    if (!is_item(chunk)) return "its order of use has a chunk with no item";
    const auto* links = reinterpret_cast<const Links*>(slabs_.Address(chunk));
    if (links->newer != newer) return "its order of use has a broken link";
    newer = std::exchange(chunk, links->older);
  }
  return length == items && ends.newer == newer
             ? nullptr
             : "its order of use omits items";
}

double Lru::Staleness(ClassId id, ProtectedItems protected_items) const {
  const List& list = state_.lists[id];
  const Chunk oldest = Load(list.ends.newer);
  const bool has_victim =
      oldest != kNoChunk && slabs_.InBounds(oldest) &&
      !(IsProtected(oldest, protected_items) &&
        IsProtected(Load(list.ends.older), protected_items));
  // Read before the clock, so that neither can be ahead of it.
  const uint64_t found_empty_at = Load(list.found_empty_at);
  const uint8_t mark = has_victim ? Load(marks_.Of(oldest, id)) : kUnlisted;
  const uint64_t now = clock_.ticks();
  // A class with no victim may still own free chunks that writers have kept.
  // Its age counts from when it was last found empty, so that those are
  // collected too, but far less often than victims are taken.
  const double ticks = mark != kUnlisted ? 1 + AgeOf(mark, MarkFor(now))
                                         : 0.01 + (now - found_empty_at);
  return ticks * clock_.bytes_per_tick();
}

void Lru::OnClockAdvanced(Locker& locker, bool ticked) {
  // A hit is stamped when it is applied, so none may wait long.
  for (ClassId id = 1; ticked && id <= slabs_.classes().count(); ++id) {
    const List& list = state_.lists[id];
    if (Load(list.hits_queued) != Load(list.hits_applied))
      ApplyHits(locker, id);
  }
  const Geometry& geometry = slabs_.geometry();
  const uint64_t due =
      clock_.bytes() / (kTurnoversPerCapping * geometry.page_size);
  // One visit to every page settles any backlog.
  const uint64_t first = due - std::min<uint64_t>(due, geometry.page_count);
  for (uint64_t done = 0; (done = Load(*state_.pages_capped)) < due;) {
    const uint64_t turn = std::max(done, first);
    if (CompareExchange(*state_.pages_capped, done, turn + 1)) {
      CapAges(locker, turn % geometry.page_count);
    }
  }
}

void Lru::CapAges(Locker& locker, PageId page) {
  const ClassId id = slabs_.ClassOfPage(page);
  if (!slabs_.classes().HoldsItems(id)) return;
  const ClassLock lock(locker, slabs_, id);
  if (slabs_.ClassOfPage(page) != id) return;
  const uint64_t ticks = clock_.ticks();
  const uint8_t now = MarkFor(ticks);
  const uint8_t oldest = MarkFor(ticks + kMarkValues - kGreatestAge);
  for (uint8_t& mark : std::span(marks_.OfPage(page), slabs_.CutChunks(page))) {
    const uint8_t used_at = Load(mark);
    if (AgeOf(used_at, now) > kGreatestAge && used_at != kUnlisted) {
      Store(mark, oldest);
    }
  }
}

}  // namespace slabcache::internal
