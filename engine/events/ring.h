// The ring that events pass through. Any number of threads write to it and read
// from it, and none waits for another: a writer overwrites the oldest event
// whether or not it has been read.
//
// A writer claims its place by adding to the head, whose old value is its
// ticket. It may then stall or die, and leave an event half written, or spoil a
// later one. So each event carries its ticket and a checksum.
#ifndef SLABCACHE_ENGINE_EVENTS_RING_H_
#define SLABCACHE_ENGINE_EVENTS_RING_H_

#include <cstddef>
#include <cstdint>
#include <span>

#include "engine/format/header.h"
#include "platform/atomic.h"
#include "slabcache/slabcache.h"

namespace slabcache::internal {

// A position in words, above a count of events. Both wrap.
using Ticket = uint64_t;

// Only as much of it as the key needs goes into the ring.
struct EventRecord {
  Ticket ticket;
  uint64_t checksum;  // Of what follows.
  Time time;
  uint64_t size;
  int64_t ttl_ms;
  uint32_t listeners;  // Bit N is set if listener N wants it.
  uint16_t kind;
  uint16_t key_size;
  char key[SLABCACHE_MAX_KEY_SIZE];
};

class EventRing {
 public:
  // `space` is Plan::event_ring(), and need not exist while nobody listens.
  EventRing(Ticket* head, std::span<char> space, uint64_t seed);

  Ticket head() const { return Load(*head_); }

  // Sets the record's ticket and checksum.
  void Append(EventRecord& record);

  // False unless the event with that ticket is there, and whole.
  bool Read(Ticket ticket, EventRecord& record) const;
  // The ticket of the event that follows.
  static Ticket After(const EventRecord& record);
  // Whether that event is yet to be claimed, when the head is at `end`.
  bool IsToCome(Ticket ticket, Ticket end) const;
  // Whether the ring has come so far round that the event will soon be gone.
  bool IsFarBehind(Ticket ticket) const;
  // The ticket of the first later event that can be read, or else `end`, which
  // is the head. `scratch` is overwritten.
  Ticket SkipPast(Ticket ticket, Ticket end, EventRecord& scratch) const;

  // For a larger cache's ring, whose head has been copied from the other's.
  void CopyEventsOf(const EventRing& smaller);

 private:
  void Write(const EventRecord& record);
  uint64_t* WordsAt(uint32_t position) const {
    return words_ + (position & mask_);
  }
  uint64_t ChecksumOf(const EventRecord& record) const;

  Ticket* head_;
  uint64_t* words_;
  uint32_t mask_;
  uint64_t seed_;
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_EVENTS_RING_H_
