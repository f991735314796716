#include "engine/events/ring.h"

#include <algorithm>
#include <cstring>

#include "platform/prefetch.h"
#include "xxhash.h"

namespace slabcache::internal {
namespace {

constexpr size_t kWord = sizeof(uint64_t);
constexpr size_t kKeyOffset = offsetof(EventRecord, key);

static_assert(sizeof(EventRecord) <= kEventRingOverhang);

uint32_t PositionOf(Ticket ticket) { return ticket >> 32; }

size_t WordsIn(const EventRecord& record) {
  return (kKeyOffset + record.key_size + kWord - 1) / kWord;
}

Ticket StepOf(const EventRecord& record) { return WordsIn(record) << 32 | 1; }

}  // namespace

EventRing::EventRing(Ticket* head, std::span<char> space, uint64_t seed)
    : head_(head),
      words_(reinterpret_cast<uint64_t*>(space.data())),
      mask_((space.size() - kEventRingOverhang) / kWord - 1),
      seed_(seed) {}

void EventRing::Append(EventRecord& record) {
  // The rest of the last word would otherwise show the stack.
  std::fill(record.key + record.key_size,
            record.key + (WordsIn(record) * kWord - kKeyOffset), '\0');
  record.ticket = FetchAdd(*head_, StepOf(record));
  record.checksum = ChecksumOf(record);
  Write(record);
}

void EventRing::CopyEventsOf(const EventRing& smaller) {
  const Ticket end = head();
  EventRecord record;
  for (Ticket ticket = end - (uint64_t{smaller.mask_} << 32);
       !IsToCome(ticket, end);) {
    if (smaller.Read(ticket, record)) {
      Write(record);
      ticket = After(record);
    } else {
      ticket = smaller.SkipPast(ticket, end, record);
    }
  }
}

void EventRing::Write(const EventRecord& record) {
  const size_t count = WordsIn(record);
  uint64_t* const words = WordsAt(PositionOf(record.ticket));
  // A reader had these lines last, and the next few events will need them.
  PrefetchForWrite(words + 4 * kCacheLine / kWord);
  for (size_t i = 0; i < count; ++i) {
    uint64_t word = 0;
    std::memcpy(&word, reinterpret_cast<const char*>(&record) + i * kWord,
                kWord);
    Store(words[i], word);
  }
}

bool EventRing::Read(Ticket ticket, EventRecord& record) const {
  const uint64_t* const words = WordsAt(PositionOf(ticket));
  auto copy = [&](size_t first, size_t end) {
    for (size_t i = first; i < end; ++i) {
      const uint64_t word = Load(words[i]);
      std::memcpy(reinterpret_cast<char*>(&record) + i * kWord, &word, kWord);
    }
  };
  copy(0, kKeyOffset / kWord);
  if (record.ticket != ticket || record.key_size > sizeof record.key)
    return false;
  copy(kKeyOffset / kWord, WordsIn(record));
  return record.checksum == ChecksumOf(record);
}

Ticket EventRing::After(const EventRecord& record) {
  return record.ticket + StepOf(record);
}

bool EventRing::IsToCome(Ticket ticket, Ticket end) const {
  return PositionOf(ticket) - PositionOf(end) <= mask_;
}

bool EventRing::IsFarBehind(Ticket ticket) const {
  return PositionOf(head()) - PositionOf(ticket) > mask_ / 2;
}

Ticket EventRing::SkipPast(Ticket ticket, Ticket end,
                           EventRecord& scratch) const {
  // The oldest eighth would be overwritten before it could be read.
  const uint32_t behind =
      std::min(PositionOf(end) - PositionOf(ticket) - 1, mask_ / 8 * 7);
  for (uint32_t position = PositionOf(end) - behind;
       position != PositionOf(end); ++position) {
    const Ticket found = Load(*WordsAt(position));
    if (PositionOf(found) == position && Read(found, scratch)) return found;
  }
  return end;
}

// The seed is secret, so no key can pass for an event.
uint64_t EventRing::ChecksumOf(const EventRecord& record) const {
  return XXH3_64bits_withSeed(
      &record.time, kKeyOffset - offsetof(EventRecord, time) + record.key_size,
      seed_ + record.ticket);
}

}  // namespace slabcache::internal
