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

// As many probation regrets as there are items multiply the aging by e^4.
constexpr double kAdaptationRate = 4;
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
      hands_(carver.Take<Hand>(slabs.classes().table_size())) {}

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
  const Lock lock(locker, hand.lock);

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
    if (slabs_.ClassOfPage(hand.page) != id ||
        hand.position >= slabs_.CutChunks(hand.page)) {
      if (!TurnPage(hand, id)) break;
    }
    const uint32_t first = hand.position / kMarksPerWord * kMarksPerWord;
    const uint32_t end =
        std::min(first + kMarksPerWord, slabs_.classes()[id].chunks_per_page);
    uint8_t* marks = marks_.OfPage(hand.page) + first;
    const uint32_t place = hand.page * 8191 + first / kMarksPerWord;
    const bool ages_main = seen >= patience || passed >= lap ||
                           hand.phase + place * kGoldenRatio <= aging_share;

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
    hand.position = next;
  }
  if (seen > found) {
    const uint64_t spared = passed * (seen - found) / seen;
    Allocated(id, spared * slabs_.classes()[id].chunk_size);
  }
  return found;
}

bool Segmented::TurnPage(Hand& hand, ClassId id) const {
  const PageId page = slabs_.NextPageOf(id, hand.page);
  if (page == kNoPage) return false;
  if (page <= hand.page) hand.phase += Load(tuning_->aging_share);
  Store(hand.page, page);
  hand.position = 0;
  return true;
}

PageId Segmented::PageAtHand(ClassId id) const {
  const PageId page = Load(hands_[id].page);
  return slabs_.ClassOfPage(page) == id ? page : slabs_.NextPageOf(id, page);
}

double Segmented::Age(ClassId id) const {
  return static_cast<double>(slabs_.pages(id)) /
         static_cast<double>(Load(hands_[id].recent_bytes) + 1);
}

void Segmented::OnTick(uint64_t probation_regrets, uint64_t main_regrets) {
  for (ClassId id = 1; id <= slabs_.classes().count(); ++id) {
    Update(hands_[id].recent_bytes,
           [](uint64_t bytes) { return bytes - (bytes + 7) / 8; });
  }
  auto growth = [](uint64_t& seen, uint64_t total) {
    const auto change = static_cast<int64_t>(total - Load(seen));
    Store(seen, total);
    return static_cast<double>(change);
  };
  const double regret =
      growth(tuning_->probation_regrets, probation_regrets) -
      kMainRegretWeight * growth(tuning_->main_regrets, main_regrets);
  const double step =
      kAdaptationRate * regret / (slabs_.item_chunks_out() + 1.0);
  const double share =
      Load(tuning_->aging_share) * std::exp(std::clamp(step, -1.0, 1.0));
  Store(tuning_->aging_share,
        static_cast<uint32_t>(std::clamp(share, kLeastAging, kMostAging)));
}

}  // namespace slabcache::internal
