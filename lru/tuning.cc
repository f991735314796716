#include "lru/tuning.h"

#include <algorithm>
#include <cmath>

namespace slabcache::internal {
namespace {

// A miss's round trip takes about as long as this many bytes on the network.
constexpr double kRoundTripBytes = 32 * 1024;

// A class has the weight for its size if this share of its items return in a
// turnover. The share is averaged over as long as a few returns would take.
constexpr double kReturnsForFullWeight = 0.0005;
constexpr double kReturnsAveraged = 8;
// Returns that have stopped are forgotten after about this many turnovers.
constexpr double kTurnoversRemembered = 32;

// A key deserves main if it returns within this many laps of its class.
constexpr double kLapsToReturn = 4;

// Main is aged on between all laps and a tenth of them. Fewer gains nothing
// on real traces, and leaves dead items in place for longer.
constexpr double kMostAging = UINT32_MAX;
constexpr double kLeastAging = kMostAging / 10;

// A tick whose misses are all on one side changes the aging by about a tenth,
// unless they are too few to mean much beside the number of items. With no
// misses at all, it drifts back down.
constexpr double kLargestStep = 0.1;
constexpr double kNoiseShare = 0.002;
constexpr double kDrift = 0.01;
// A near tie goes to probation, since slow aging then gains nothing, and keeps
// items that are falling out of use.
constexpr double kWorthOfMainMiss = 0.75;

}  // namespace

Tuning::Tuning(const Regions& regions, const Slabs& slabs,
               const AllocationClock& clock)
    : state_(regions),
      row_size_(RowSize(slabs.classes())),
      slabs_(slabs),
      clock_(clock) {}

void Tuning::Reset(const WritersStopped&) {
  State& state = *state_.state;
  state.aging_share = static_cast<uint32_t>(kLeastAging);
  state.greatest_weight = 1;
  std::ranges::fill(state.recent_victims, 0);
  NoteGreatestStaleness(static_cast<double>(clock_.turnover()));
  for (ClassId id = 1; id <= slabs_.classes().count(); ++id) {
    Class& tuning = state_.classes[id] = {.weight = 1, .items_per_chunk = 1};
    TakeCount(kReturnsColumn + id, tuning.returns_seen);
  }
}

bool Tuning::NoteReturn(Ghost ghost, ClassId id) {
  const double absence =
      AgeInTicks(ghost, clock_.ticks()) * clock_.bytes_per_tick();
  if (absence > kLapsToReturn * Lap(id)) return false;
  Count(kReturnsColumn + id);
  return true;
}

// Updates the class's average of items for each chunk, over about one lap. It
// is below 1 if items span several chunks.
void Tuning::NoteSweep(ClassId id, uint32_t chunks, uint32_t items) {
  float& average = state_.classes[id].items_per_chunk;
  const float before = Load(average);
  const float change = (items - before * chunks) /
                       std::max({slabs_.allocated_chunks(id), chunks, 1U});
  // Most sweeps change nothing, and other threads are reading the line.
  if (change != 0) Store(average, before + change);
}

void Tuning::OnTick() {
  TuneAging();
  const ClassId count = slabs_.classes().count();
  // The geometric mean of the weights that returns have proved, by memory.
  double proven_pages = 1;
  double sum = 0;
  for (ClassId id = 1; id <= count; ++id) {
    UpdateReturns(id);
    const double pages = confidence(id) * slabs_.pages(id);
    proven_pages += pages;
    if (pages > 0) sum += pages * std::log(WeightBySize(id));
  }
  const double typical = std::exp(sum / proven_pages);
  float greatest = 1;
  for (ClassId id = 1; id <= count; ++id) {
    Class& tuning = state_.classes[id];
    const double unproven = std::lerp(typical, 1, Load(tuning.peak_confidence));
    Store(tuning.weight, std::lerp(unproven, WeightBySize(id), confidence(id)));
    if (slabs_.pages(id) > 0) greatest = std::max(greatest, weight(id));
  }
  Store(state_.state->greatest_weight, greatest);
}

double Tuning::TakeCount(size_t column, uint32_t& seen) {
  uint32_t total = 0;
  for (size_t row = 0; row < state_.row_count; ++row) {
    total += Load(state_.rows[row * row_size_ + column]);
  }
  // Lost counts can make a total go back.
  const auto growth = static_cast<int32_t>(total - Load(seen));
  Store(seen, total);
  return std::max(growth, 0);
}

double Tuning::UpdateVictims(Segment segment) {
  State& state = *state_.state;
  const auto index = static_cast<size_t>(segment);
  constexpr double kKept = 1 - 1.0 / AllocationClock::kTicksPerTurnover;
  const double recent =
      kKept * Load(state.recent_victims[index]) +
      TakeCount(kVictimsColumn + index, state.victims_seen[index]);
  Store(state.recent_victims[index], recent);
  return recent;
}

void Tuning::TuneAging() {
  State& state = *state_.state;
  auto misses = [&](Segment segment) {
    const auto column = static_cast<size_t>(segment);
    return TakeCount(column, state.misses_seen[column]);
  };
  // Main's misses are scaled to as many victims as probation had. No fixed
  // scale would do: main may give almost none of the victims, or most of them.
  const double scale = (1 + UpdateVictims(Segment::kProbation)) /
                       (1 + UpdateVictims(Segment::kMain));
  const double faster = misses(Segment::kProbation);
  const double slower = kWorthOfMainMiss * scale * misses(Segment::kMain);
  const double noise = 1 + kNoiseShare * slabs_.allocated_item_chunks();
  const double step = (kLargestStep * (faster - slower) - kDrift * noise) /
                      (faster + slower + noise);
  Store(state.aging_share,
        static_cast<uint32_t>(std::clamp(aging_share() * std::exp(step),
                                         kLeastAging, kMostAging)));
}

void Tuning::UpdateReturns(ClassId id) {
  Class& tuning = state_.classes[id];
  const double items_per_chunk = Load(tuning.items_per_chunk);
  const double returns = TakeCount(kReturnsColumn + id, tuning.returns_seen);
  const double wanted = kReturnsForFullWeight * slabs_.allocated_chunks(id) *
                        items_per_chunk / AllocationClock::kTicksPerTurnover;
  const double window = std::max(wanted, kReturnsAveraged);
  const double recent = std::min(
      Load(tuning.recent_returns) * (1 - wanted / window) + returns, window);
  Store(tuning.recent_returns, recent);
  // One return may be chance, or two keys with the same fingerprint.
  Store(tuning.confidence, std::max(recent - 1, 0.0) / (window - 1));
  constexpr double kKept =
      1 - 1 / (kTurnoversRemembered * AllocationClock::kTicksPerTurnover);
  Store(tuning.peak_confidence,
        std::max<float>(confidence(id), kKept * Load(tuning.peak_confidence)));
}

double Tuning::WeightBySize(ClassId id) const {
  return 1 + kRoundTripBytes * Load(state_.classes[id].items_per_chunk) /
                 slabs_.classes()[id].chunk_size;
}

}  // namespace slabcache::internal
