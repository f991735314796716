#include "lru/segmented.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>

namespace slabcache::internal {
namespace {

// A miss's round trip costs about as much as fetching this many more bytes.
constexpr double kRoundTripBytes = 16 * 1024;

// A class in which the hand keeps this share of what it judges has its full
// weight. One whose items are never read has a weight of 1, however small they
// are, since they earn nothing.
constexpr double kSurvivalForFullWeight = 0.05;

// Main is aged on between all laps and an eighth of them. Fewer gains nothing
// on real traces, and leaves dead items in place for longer.
constexpr double kMostAging = UINT32_MAX;
constexpr double kLeastAging = kMostAging / 8;
constexpr double kFirstAging = kMostAging / 6;

// A tick whose regrets are all on one side changes the aging by about a tenth,
// unless they are too few to mean much beside the number of items.
constexpr double kLargestStep = 0.1;
constexpr double kNoiseShare = 0.002;
constexpr double kMainRegretWeight = 2;
constexpr double kFloor = 0.25;
constexpr double kGhostTicks = 32;
constexpr int kPromote = 0;
constexpr double kWindow = 0.25;

// One call moves the hand no further, so that classes take turns often.
constexpr uint32_t kMarksPerSweep = 2048;

// Spreads the words that a lap ages evenly over the class.
constexpr uint32_t kGoldenRatio = 0x9E3779B9;

constexpr uint32_t kMarksPerWord = sizeof(uint64_t);
constexpr uint64_t kEveryByte = 0x0101010101010101;

static_assert(std::endian::native == std::endian::little);

}  // namespace

// One move of a class's hand, which stays within a page.
class Segmented::Sweep {
 public:
  Sweep(Segmented& policy, const ClassLock& lock, Victims& victims)
      : policy_(policy),
        slabs_(policy.slabs_),
        id_(lock.id()),
        hand_(policy.state_.hands[id_]),
        page_(hand_.pages.first),
        visit_(policy.state_.visits[page_]),
        victims_(victims),
        aging_share_(AgingShare()) {}

  void Run() {
    const uint64_t now = policy_.clock_.bytes();
    if (hand_.position == 0) visit_.began = now;
    Store(visit_.ended, now);
    const uint32_t cut = slabs_.CutChunks(page_);
    const uint32_t start = hand_.position;
    const uint32_t end = std::min(start + kMarksPerSweep, cut);
    while (hand_.position < end && !victims_.is_full()) PassWord(cut);
    Reweigh(hand_.position - start);

    if (hand_.position < cut) {
      const auto duration =
          static_cast<double>(hand_.last_visit_ended - hand_.last_visit_began);
      Store(hand_.passed_at,
            hand_.last_visit_began +
                static_cast<uint64_t>(duration * hand_.position / cut));
      return;
    }
    visit_.phase += aging_share_;
    hand_.pages.Remove(policy_.state_.links, page_);
    hand_.pages.Append(policy_.state_.links, page_);
    policy_.StartOnFirstPage(hand_);
  }

 private:
  // The hand of a class of large items laps quickly. It must not age an item in
  // constant use to death while a slower hand keeps items that nobody reads.
  uint32_t AgingShare() const {
    const Tuning& tuning = *policy_.state_.tuning;
    const double shortest_period = std::min<double>(
        Load(tuning.longest_lap), policy_.clock_.turnover() * kFloor);
    return std::min<double>(
        Load(tuning.aging_share),
        kMostAging * std::max(policy_.Age(id_), 1.0) / shortest_period);
  }

  // Eight marks at a time, less those behind the hand or past the page's end.
  void PassWord(uint32_t cut) {
    const uint32_t first = hand_.position / kMarksPerWord * kMarksPerWord;
    const uint32_t end = std::min(first + kMarksPerWord, cut);
    uint8_t* marks = policy_.marks_.OfPage(page_) + first;
    const uint64_t word = Load(*reinterpret_cast<uint64_t*>(marks)) &
                          ~uint64_t{0} << 8 * (hand_.position - first) &
                          ~uint64_t{0} >> 8 * (first + kMarksPerWord - end);
    const uint32_t phase =
        visit_.phase + (page_ + first / kMarksPerWord) * kGoldenRatio;
    // The top bit of each byte, for each mark that needs attention.
    const uint64_t main = phase <= aging_share_ ? word << 1 : 0;
    uint64_t due = (word | main | word << 2) & kEveryByte * kProbation;
    if (word != 0 && due == 0) victims_.NoteKept();

    hand_.position = end;
    for (; due != 0; due &= due - 1) {
      const uint32_t i = std::countr_zero(due) / 8;
      Judge(marks[i], word >> 8 * i, slabs_.ChunkAt(page_, id_, first + i));
      if (victims_.is_full()) {
        hand_.position = first + i + 1;
        return;
      }
    }
  }

  void Judge(uint8_t& place, uint8_t mark, Chunk chunk) {
    if (chunk == victims_.spared()) return;
    if (mark == kNewProbation || mark == kColdMain) return victims_.Add(chunk);
    victims_.NoteKept();
    if ((mark & kReprieved) != 0) return Store(place, mark & ~kReprieved);
    Store(place, (mark & kMain) != 0 ? mark + 1 : kColdMain - kPromote);
    ++survivors_;
  }

  void Reweigh(uint32_t passed) {
    const auto judged =
        static_cast<double>(survivors_ + victims_.chunks().size());
    if (judged == 0) return;
    // The average covers about a quarter of a lap.
    const double memory = std::max(kWindow * slabs_.chunks_out(id_), 16.0);
    hand_.survival += (survivors_ / judged - hand_.survival) *
                      std::min(std::max<double>(passed, judged) / memory, 1.0);
    const double earned =
        std::min(hand_.survival / kSurvivalForFullWeight, 1.0);
    Store(hand_.weight,
          1 + earned * kRoundTripBytes / slabs_.classes()[id_].chunk_size);
  }

  Segmented& policy_;
  const Slabs& slabs_;
  const ClassId id_;
  Hand& hand_;
  const PageId page_;
  Visit& visit_;
  Victims& victims_;
  const uint32_t aging_share_;
  uint32_t survivors_ = 0;
};

void Segmented::Reset(const WritersStopped&) {
  Store(state_.tuning->aging_share, static_cast<uint32_t>(kFirstAging));
  SetPace(clock_.turnover(), clock_.turnover());
  std::fill_n(state_.hands, slabs_.classes().table_size(), Hand{.weight = 1});
  for (PageId page = 0; page < slabs_.untouched(); ++page) {
    const ClassId id = slabs_.ClassOfPage(page);
    if (slabs_.classes().HoldsItems(id)) Enqueue(id, page);
  }
}

[[gnu::flatten]] void Segmented::FindVictims(Locker& locker, ClassId id,
                                             Victims& victims) {
  const ClassLock lock(locker, slabs_, id);
  if (state_.hands[id].pages.first != kNoPage)
    Sweep(*this, lock, victims).Run();
  // Time must pass even if nothing can be allocated yet. Otherwise every hand
  // would soon be of the same age, and one of them would take all the turns.
  if (victims.chunks().empty()) clock_.Advance(1);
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

void Segmented::SetPace(double staleness, double age) {
  Store(state_.tuning->lap, staleness);
  Store(state_.tuning->longest_lap, age);
}

// How often main is aged sets the sizes of the segments. Misses on the ghosts
// of probation speed it up, as far as plain CLOCK, and misses on the ghosts of
// main slow it down.
void Segmented::OnTick() {
  Tuning& tuning = *state_.tuning;
  auto new_regrets = [&](size_t segment) {
    uint64_t total = 0;
    for (const Regrets& row : std::span(state_.regrets, kRegretRows)) {
      total += Load(row.counts[segment]);
    }
    const uint64_t before = std::min(Load(tuning.regrets_seen[segment]), total);
    Store(tuning.regrets_seen[segment], total);
    return static_cast<double>(total - before);
  };
  const double faster = new_regrets(0);
  const double slower = kMainRegretWeight * new_regrets(kLeftMain);
  const double noise = 1 + kNoiseShare * slabs_.item_chunks_out();
  const double step =
      kLargestStep * (faster - slower) / (faster + slower + noise);
  const double share = Load(tuning.aging_share) * std::exp(step);
  Store(tuning.aging_share,
        static_cast<uint32_t>(std::clamp(share, kLeastAging, kMostAging)));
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

bool Segmented::IsRecent(Ghost ghost) const {
  return ghost != kNoGhost &&
         static_cast<uint8_t>(clock_.ticks() - (ghost >> 2)) < kGhostTicks;
}

// A new page counts as one that the hand has just left.
void Segmented::Enqueue(ClassId id, PageId page) {
  Visit& visit = state_.visits[page];
  visit.began = clock_.bytes();
  Store(visit.ended, visit.began);
  Hand& hand = state_.hands[id];
  hand.pages.Append(state_.links, page);
  if (hand.pages.first == page) StartOnFirstPage(hand);
}

void Segmented::StartOnFirstPage(Hand& hand) {
  const Visit& visit = state_.visits[hand.pages.first];
  hand.position = 0;
  hand.last_visit_began = visit.began;
  hand.last_visit_ended = visit.ended;
  Store(hand.passed_at, visit.began);
}

}  // namespace slabcache::internal
