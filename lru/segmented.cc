#include "lru/segmented.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace slabcache::internal {
namespace {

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

// After this many marks per victim a forced sweep ages every chunk, and after
// twice as many it takes any, so that no call pauses for a whole lap.
constexpr uint32_t kMarksPerVictim = 64;
constexpr uint32_t kPatientMarks = 2048;

// Spreads the words that a lap ages evenly over the class.
constexpr uint32_t kGoldenRatio = 0x9E3779B9;

constexpr uint32_t kMarksPerWord = sizeof(uint64_t);
constexpr uint64_t kEveryByte = 0x0101010101010101;

static_assert(std::endian::native == std::endian::little);

}  // namespace

Segmented::Segmented(Carver& carver, const Slabs& slabs, const Marks& marks)
    : marks_(marks),
      slabs_(slabs),
      tuning_(carver.Take<Tuning>()),
      hands_(carver.Take<Hand>(slabs.classes().table_size())),
      visits_(carver.Take<Visit>(slabs.geometry().page_count)) {}

void Segmented::Reset() {
  Store(tuning_->aging_share, static_cast<uint32_t>(kFirstAging));
  std::fill_n(hands_, slabs_.classes().table_size(), Hand{});
}

size_t Segmented::Victims(Locker& locker, ClassId id, std::span<Chunk> victims,
                          Urgency urgency) {
  const bool forced = urgency == Urgency::kForced;
  const uint32_t patience =
      forced ? kMarksPerVictim * victims.size() : kPatientMarks;
  const uint32_t aging_share = Load(tuning_->aging_share);
  Hand& hand = hands_[id];
  const Lock lock(locker, slabs_.lock(id));

  size_t found = 0;
  uint32_t seen = 0;    // Marked chunks; the rest are free or inside a chain.
  uint64_t passed = 0;  // All chunks.
  const uint64_t lap =
      uint64_t{slabs_.pages(id)} * slabs_.classes()[id].chunks_per_page;
  // Five laps of aging exhaust any mark, so a class that outlasts them has
  // none.
  const uint64_t most_passed = forced ? 5 * lap + 2 * patience : patience;
  while (found < victims.size() && passed < most_passed) {
    if (seen >= 2 * patience && found > 0) break;
    if (!Settle(hand, id)) break;
    const uint32_t first = hand.position / kMarksPerWord * kMarksPerWord;
    const uint32_t end =
        std::min(first + kMarksPerWord, slabs_.classes()[id].chunks_per_page);
    uint8_t* marks = marks_.OfPage(hand.page) + first;
    const uint32_t phase = visits_[hand.page].phase +
                           (hand.page + first / kMarksPerWord) * kGoldenRatio;
    const bool ages_main =
        seen >= patience || passed >= lap || phase <= aging_share;

    // Eight marks at a time, less those behind the hand or past the page's end.
    const uint64_t word = Load(*reinterpret_cast<uint64_t*>(marks)) &
                          ~uint64_t{0} << 8 * (hand.position - first) &
                          ~uint64_t{0} >> 8 * (first + kMarksPerWord - end);
    const uint64_t marked = (word | word << 1) & kEveryByte * kProbation;
    uint32_t next = end;
    for (uint64_t due = ages_main ? marked : word & marked; due != 0;
         due &= due - 1) {
      const uint32_t i = std::countr_zero(due) / 8;
      const uint8_t mark = word >> 8 * i;
      if (mark != kNewProbation && mark != kColdMain && seen < 2 * patience) {
        Store(marks[i], (mark & kMain) != 0 ? mark + 1 : kColdMain);
        continue;
      }
      victims[found++] = slabs_.ChunkAt(hand.page, id, first + i);
      if (found == victims.size()) {
        next = first + i + 1;
        break;
      }
    }
    const uint64_t behind = ~uint64_t{0} >> 8 * (first + kMarksPerWord - next);
    seen += ((marked & behind) >> 7) * kEveryByte >> 56;
    passed += next - hand.position;
    Store(hand.position, next);
  }
  return found;
}

bool Segmented::Settle(Hand& hand, ClassId id) const {
  if (slabs_.Front(id) == kNoPage) return false;
  if (hand.page == slabs_.Front(id)) {
    if (hand.position < slabs_.CutChunks(hand.page)) return true;
    slabs_.Rotate(id);
    Visit& visit = visits_[hand.page];
    const uint64_t now = slabs_.QueuedAt(hand.page);
    visit.phase += Load(tuning_->aging_share);
    Store(visit.duration,
          std::min<uint64_t>((now - hand.entered_at) >> 10, UINT32_MAX));
    Store(visit.ended_at, now);
  }
  Store(hand.page, slabs_.Front(id));
  Store(hand.position, 0);
  hand.entered_at = slabs_.now();
  return true;
}

double Segmented::Age(ClassId id) const {
  const PageId page = slabs_.Front(id);
  const uint64_t queued_at = slabs_.QueuedAt(page);
  auto age =
      static_cast<double>(static_cast<int64_t>(slabs_.now() - queued_at));
  // In a class of few pages, one visit is much of a lap.
  const Visit& visit = visits_[page];
  if (Load(visit.ended_at) == queued_at) {
    const Hand& hand = hands_[id];
    const double behind = Load(hand.page) == page ? Load(hand.position) : 0;
    age += 1024.0 * Load(visit.duration) *
           (1 - behind / slabs_.classes()[id].chunks_per_page);
  }
  return std::max(age, 1.0);
}

void Segmented::OnTick(uint64_t probation_regrets, uint64_t main_regrets) {
  auto growth = [](uint64_t& seen, uint64_t total) {
    const uint64_t before = std::min(Load(seen), total);
    Store(seen, total);
    return static_cast<double>(total - before);
  };
  const double faster = growth(tuning_->probation_regrets, probation_regrets);
  const double slower =
      kMainRegretWeight * growth(tuning_->main_regrets, main_regrets);
  const double noise = 1 + kNoiseShare * slabs_.item_chunks_out();
  const double step =
      kLargestStep * (faster - slower) / (faster + slower + noise);
  const double share = Load(tuning_->aging_share) * std::exp(step);
  Store(tuning_->aging_share,
        static_cast<uint32_t>(std::clamp(share, kLeastAging, kMostAging)));
}

}  // namespace slabcache::internal
