#include "lru/lru.h"

#include <algorithm>
#include <bit>
#include <span>
#include <utility>
#include <vector>

namespace slabcache::internal {
namespace {

constexpr uint8_t kUnlisted = 0;
// A new item, which joins its list when its queue is applied.
constexpr uint8_t kQueued = 255;

// A mark holds the tick modulo 254, so a very old item would seem new again.
// To prevent that, every page is visited once in kTurnoversPerCapping, and its
// ages are capped at kGreatestAge.
constexpr uint64_t kMarkValues = 254;
constexpr uint64_t kTurnoversPerCapping = 2;
constexpr uint64_t kGreatestAge = 5 * AllocationClock::kTicksPerTurnover;
static_assert(kGreatestAge +
                  kTurnoversPerCapping * AllocationClock::kTicksPerTurnover <
              kMarkValues - 16);

bool IsListed(uint8_t mark) { return mark != kUnlisted && mark != kQueued; }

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

  // The chunk was just used, so only its neighbours miss the CPU's cache. Those
  // are only stored to, which does not hold up the next.
  void NoteUse(Chunk chunk) {
    // It may have been freed since, and its page given to another class.
    if (!IsInClass(chunk)) return;
    uint8_t& mark = MarkOf(chunk);
    const uint8_t before = LoadAcquire(mark);
    if (before == kUnlisted) return;
    if (before != kQueued) Unlink(chunk);
    MakeNewest(chunk, mark);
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

void Lru::Reset(const WritersStopped& stopped) {
  *state_.pages_capped = 0;
  for (List& list : std::span(state_.lists, slabs_.classes().table_size())) {
    list.ends = {};
    list.found_empty_at = 0;
  }
  queues_.Reset(stopped);
}

void Lru::Hit(Locker& locker, Use use) {
  queues_.Add(locker, use, [&](auto uses) { Apply(locker, uses); });
}

void Lru::ApplyAll(Locker& locker) {
  queues_.ApplyAll(locker, [&](auto uses) { Apply(locker, uses); });
}

// Order matters only within a class. So the uses are first linked by class, and
// each class is usually locked once.
[[gnu::flatten]] void Lru::Apply(Locker& locker, std::span<const Use> uses) {
  constexpr uint32_t kGroups = 64;
  constexpr uint8_t kEnd = UseQueues::kQueueSize;
  uint8_t first[kGroups];
  uint8_t next[UseQueues::kQueueSize];
  std::ranges::fill(first, kEnd);
  uint64_t groups = 0;
  for (size_t place = uses.size(); place-- > 0;) {
    const uint32_t group = uses[place].id % kGroups;
    next[place] = std::exchange(first[group], place);
    groups |= uint64_t{1} << group;
  }
  for (; groups != 0; groups &= groups - 1) {
    for (size_t place = first[std::countr_zero(groups)]; place != kEnd;) {
      const ClassId id = uses[place].id;
      // The reader's page may have left the items' classes before it looked.
      if (!slabs_.classes().HoldsItems(id)) {
        place = next[place];
        continue;
      }
      Editor list(*this, locker, id);
      do {
        list.NoteUse(uses[place].chunk);
        place = next[place];
      } while (place != kEnd && uses[place].id == id);
    }
  }
}

void Lru::Insert(Locker& locker, Chunk chunk, ClassId id) {
  StoreRelease(marks_.Of(chunk, id), kQueued);
  if (!TryHit({chunk, id})) Hit(locker, {chunk, id});
}

[[gnu::flatten]] void Lru::Remove(Locker& locker, Chunk chunk, ClassId id) {
  Editor list(*this, locker, id);
  uint8_t& mark = list.MarkOf(chunk);
  if (Load(mark) != kQueued) list.Unlink(chunk);
  Store(mark, kUnlisted);
}

void Lru::Move(Locker& locker, Chunk from, Chunk to, ClassId id) {
  Editor list(*this, locker, id);
  if (Load(list.MarkOf(from)) == kQueued) list.NoteUse(from);
  const Links links = list.LinksOf(from);
  list.Join(links.newer, to);
  list.Join(to, links.older);
  Store(list.MarkOf(to), Load(list.MarkOf(from)));
  Store(list.MarkOf(from), kUnlisted);
}

void Lru::FindVictims(Locker& locker, ClassId id, Victims& victims) {
  List& state = state_.lists[id];
  const Chunk oldest = Load(state.ends.newer);
  auto mark_of_oldest = [&] {
    return slabs_.InBounds(oldest) && oldest != kNoChunk
               ? Load(marks_.Of(oldest, id))
               : kUnlisted;
  };
  const uint8_t used_at = mark_of_oldest();
  ApplyAll(locker);
  Editor list(*this, locker, id);
  // If a queued hit saved the oldest item, the classes must be compared again.
  // Not so if another thread has evicted it.
  const bool has_changed =
      state.ends.newer != oldest || mark_of_oldest() != used_at;
  if (has_changed && (oldest == kNoChunk || IsListed(mark_of_oldest())))
    return victims.NoteKept();

  // A class with few items may have new ones just behind its old ones. So a
  // batch takes only those within an eighth of the oldest's age.
  uint32_t least_age = 0;
  for (Chunk chunk = state.ends.newer;
       chunk != kNoChunk && !victims.is_full();) {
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
  std::vector<Chunk> queued;
  for (const Use& use : queues_.Waiting()) {
    if (use.id == id && is_item(use.chunk) &&
        Load(marks_.Of(use.chunk, id)) == kQueued) {
      queued.push_back(use.chunk);
    }
  }
  std::ranges::sort(queued);
  length += std::ranges::unique(queued).begin() - queued.begin();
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
  const double ticks = IsListed(mark) ? 1 + AgeOf(mark, MarkFor(now))
                                      : 0.01 + (now - found_empty_at);
  return ticks * clock_.bytes_per_tick();
}

void Lru::OnClockAdvanced(Locker& locker, bool ticked) {
  // A hit is stamped when it is applied, so none may wait long.
  if (ticked) {
    ApplyAll(locker);
    queues_.CloseAll();
  }
  const Geometry& geometry = slabs_.geometry();
  const auto due = static_cast<uint64_t>(
      clock_.turnovers() / kTurnoversPerCapping * geometry.page_count);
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
  Editor list(*this, locker, id);
  if (slabs_.ClassOfPage(page) != id) return;
  const uint8_t oldest = MarkFor(list.now() - 1 + kMarkValues - kGreatestAge);
  for (uint32_t position = 0; position < slabs_.CutChunks(page); ++position) {
    uint8_t& mark = marks_.OfPage(page)[position];
    const uint8_t used_at = Load(mark);
    if (used_at == kQueued) {
      // A process that was taken for dead may have spoilt its row's queue.
      list.NoteUse(slabs_.ChunkAt(page, id, position));
    } else if (used_at != kUnlisted &&
               AgeOf(used_at, list.now()) > kGreatestAge) {
      Store(mark, oldest);
    }
  }
}

}  // namespace slabcache::internal
