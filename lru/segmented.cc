#include "lru/segmented.h"

#include <algorithm>
#include <bit>
#include <optional>

#include "platform/prefetch.h"

namespace slabcache::internal {
namespace {

// One call moves the hand no further, so that classes take turns often.
constexpr uint32_t kMarksPerMove = 2048;

// A class is large if it gives this many victims at a time, and has so many
// chunks that Victims::kMost at once would be only a few in a hundred.
constexpr size_t kLargeBatch = 16;
constexpr size_t kLargeClass = 32 * Victims::kMost;

// Multiplying by it spreads consecutive numbers evenly over 32 bits.
constexpr uint32_t kGoldenRatio = 0x9E3779B9;

constexpr uint32_t kMarksPerWord = sizeof(uint64_t);
constexpr uint64_t kEveryByte = 0x0101010101010101;
constexpr uint64_t kTopBits = kEveryByte << 7;

static_assert(std::endian::native == std::endian::little);

}  // namespace

// One move of a class's hand, which stays within a page. It begins under the
// class's lock.
class Segmented::HandMove {
 public:
  HandMove(Segmented& policy, const ClassLock& lock, Victims& victims)
      : policy_(policy),
        id_(lock.id()),
        page_id_(policy.state_.hands[id_].pages.first),
        page_(policy.state_.pages[page_id_]),
        cut_(policy.slabs_.CutChunks(page_id_)),
        start_(page_.position),
        position_(start_),
        phase_(page_.phase),
        aging_share_(policy.tuning_.aging_share()),
        victims_(victims) {}

  uint32_t position() const { return position_; }
  uint32_t EndAfter(uint32_t marks) const {
    return std::min(start_ + marks, cut_);
  }

  // Judges the marks up to `end`, or until there are victims enough. Marks are
  // hints that race, so this needs no lock.
  void Sweep(uint32_t end) {
    while (position_ < end && !victims_.is_full()) PassEightMarks(end);
    Tuning& tuning = policy_.tuning_;
    tuning.NoteSweep(id_, position_ - start_, items_passed_);
    tuning.NoteVictims(Segment::kProbation, probation_victims_);
    tuning.NoteVictims(Segment::kMain, main_victims_);
  }

  void PutHandAt(const ClassLock&, uint32_t position) {
    Hand& hand = policy_.state_.hands[id_];
    const uint64_t now = policy_.clock_.bytes();
    if (start_ == 0) page_.visit.began = now;
    Store(page_.visit.ended, now);
    Store(page_.position, position < cut_ ? position : 0);
    if (position < cut_) {
      const auto [began, ended] = hand.last_visit;
      Store(hand.passed_at, began + (ended - began) / cut_ * position);
      return;
    }
    page_.phase += aging_share_;
    hand.pages.Remove(policy_.state_.links, page_id_);
    hand.pages.Append(policy_.state_.links, page_id_);
    policy_.StartOnFirstPage(hand);
  }

  // How many marks would have given that many victims, going by this sweep.
  uint32_t LengthFor(uint32_t victims) const {
    return (position_ - start_) * (victims + 1) /
           (victims_.chunks().size() + 1);
  }

  // A class of large items gives too few victims at a time to hide each other's
  // cache misses, so the likely ones are fetched a turn ahead.
  void PrefetchNextVictims() const {
    const uint8_t* marks = policy_.marks_.OfPage(page_id_);
    const uint32_t end =
        std::min<uint32_t>(position_ + victims_.chunks().size() * 3 / 2, cut_);
    Prefetch(marks + end + kMarksPerWord);
    for (uint32_t position = position_; position < end; ++position) {
      if (Load(marks[position]) != kNewProbation) continue;
      PrefetchForWrite(policy_.slabs_.Address(
          policy_.slabs_.ChunkAt(page_id_, id_, position)));
    }
  }

 private:
  // The word's marks from the hand up to `end`, and zeros for the rest.
  uint64_t MaskToRange(uint64_t word, uint32_t first, uint32_t end) const {
    return word & ~uint64_t{0} << 8 * (position_ - first) &
           ~uint64_t{0} >> 8 * (first + kMarksPerWord - end);
  }

  // Looks at eight marks at once. Shifts bring each bit of interest to the top
  // of its byte.
  void PassEightMarks(uint32_t limit) {
    const uint32_t first = position_ / kMarksPerWord * kMarksPerWord;
    uint32_t end = std::min(first + kMarksPerWord, limit);
    uint8_t* marks = policy_.marks_.OfPage(page_id_) + first;
    const uint64_t word =
        MaskToRange(Load(*reinterpret_cast<uint64_t*>(marks)), first, end);
    const bool ages_main =
        phase_ + (page_id_ + first / kMarksPerWord) * kGoldenRatio <=
        aging_share_;
    uint64_t due = (word | (ages_main ? word << 1 : 0) | word << 2) & kTopBits;
    if (((word | word << 1) & kTopBits) != 0 && due == 0) victims_.NoteKept();
    for (; due != 0 && !victims_.is_full(); due &= due - 1) {
      const uint32_t i = std::countr_zero(due) / 8;
      Judge(marks[i], word >> 8 * i,
            policy_.slabs_.ChunkAt(page_id_, id_, first + i));
      if (victims_.is_full()) end = first + i + 1;
    }
    const uint64_t items = MaskToRange(word | word << 1, first, end) & kTopBits;
    items_passed_ += (items >> 7) * kEveryByte >> 56;
    position_ = end;
  }

  void Judge(uint8_t& place, uint8_t mark, Chunk chunk) {
    if (!victims_.MayAdd(chunk)) return;
    if (mark == kNewProbation || mark == kRenewedProbation ||
        mark == kColdMain) {
      ++(mark == kColdMain ? main_victims_ : probation_victims_);
      return victims_.Add(chunk);
    }
    victims_.NoteKept();
    if ((mark & kExtraLap) != 0) {
      Store(place, mark & ~kExtraLap);
    } else if ((mark & kMain) != 0) {
      Store(place, mark + 1);
    } else if ((mark & kSecondLap) != 0) {
      Store(place, kColdMain);
    } else {
      Store(place,
            kRenewedProbation | (GetsExtraLap(mark, chunk) ? kExtraLap : 0));
    }
  }

  // Picks some of the items whose probation is being renewed to wait one more
  // lap. If all stayed for exactly two, items that are read once would leave
  // in bursts, and every other lap would be too short for that one read.
  //
  // The chance is 1 - 0.4 * the aging share after two hits, and a quarter of
  // that after one. It falls as aging speeds up, since new items are then short
  // of room. Below a half, the bursts would return.
  bool GetsExtraLap(uint8_t mark, Chunk chunk) const {
    const uint32_t odds = UINT32_MAX - aging_share_ / 5 * 2;
    const bool had_two_hits = (mark & kUnusedHitsMask) == 0;
    return (chunk + phase_) * kGoldenRatio <= (had_two_hits ? odds : odds / 4);
  }

  Segmented& policy_;
  const ClassId id_;
  const PageId page_id_;
  Page& page_;
  const uint32_t cut_;
  const uint32_t start_;
  uint32_t position_;
  const uint32_t phase_;
  const uint32_t aging_share_;
  Victims& victims_;
  uint32_t items_passed_ = 0;
  uint32_t probation_victims_ = 0;
  uint32_t main_victims_ = 0;
};

void Segmented::Reset(const WritersStopped& stopped) {
  tuning_.Reset(stopped);
  std::fill_n(state_.hands, slabs_.classes().table_size(), Hand{});
  for (PageId page = 0; page < slabs_.untouched(); ++page) {
    const ClassId id = slabs_.ClassOfPage(page);
    if (slabs_.classes().HoldsItems(id)) Enqueue(id, page);
  }
}

[[gnu::flatten]] void Segmented::FindVictims(Locker& locker, ClassId id,
                                             Victims& victims) {
  std::optional<ClassLock> lock(std::in_place, locker, slabs_, id);
  if (state_.hands[id].pages.first != kNoPage) {
    HandMove move(*this, *lock, victims);
    const uint32_t wanted = victims.wanted();
    if (wanted < kLargeBatch || slabs_.allocated_chunks(id) < kLargeClass) {
      move.Sweep(move.EndAfter(kMarksPerMove));
      move.PutHandAt(*lock, move.position());
      lock.reset();
      move.PrefetchNextVictims();
    } else {
      // The hand goes on ahead, so that other writers can sweep meanwhile.
      uint32_t& length = victims.search_length();
      length = std::clamp<uint32_t>(length, wanted, Victims::kMost);
      const uint32_t end = move.EndAfter(length);
      move.PutHandAt(*lock, end);
      lock.reset();
      victims.AcceptAll();
      move.Sweep(end);
      length = std::min(2 * length, move.LengthFor(wanted));
    }
  }
  // Time must pass even if nothing can be allocated yet. Otherwise every hand
  // would soon be of the same age, and one of them would take all the turns.
  if (victims.chunks().empty()) clock_.Nudge();
}

const char* Segmented::FindFault(ClassId id) const {
  uint32_t queued = 0;
  const bool is_sound = state_.hands[id].pages.IsSound(
      state_.links, slabs_.geometry().page_count, [&](PageId page) {
        ++queued;
        return slabs_.ClassOfPage(page) == id;
      });
  return is_sound && queued == slabs_.pages(id)
             ? nullptr
             : "its clock hand would not visit all of its pages";
}

void Segmented::AddPage(const ClassLock& lock, PageId page) {
  Enqueue(lock.id(), page);
}

void Segmented::RemovePage(const ClassLock& lock, PageId page) {
  Hand& hand = state_.hands[lock.id()];
  const bool was_first = hand.pages.first == page;
  hand.pages.Remove(state_.links, page);
  if (was_first && hand.pages.first != kNoPage) StartOnFirstPage(hand);
}

// A new page counts as one that the hand has just left.
void Segmented::Enqueue(ClassId id, PageId page) {
  Store(state_.pages[page].position, 0);
  Visit& visit = state_.pages[page].visit;
  visit.began = clock_.bytes();
  Store(visit.ended, visit.began);
  Hand& hand = state_.hands[id];
  hand.pages.Append(state_.links, page);
  if (hand.pages.first == page) StartOnFirstPage(hand);
}

void Segmented::StartOnFirstPage(Hand& hand) {
  hand.last_visit = state_.pages[hand.pages.first].visit;
  Store(hand.passed_at, hand.last_visit.began);
}

}  // namespace slabcache::internal
