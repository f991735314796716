// One process's view of a cache. All state is in one mapping that holds no
// pointer, so private memory, a shared file, a snapshot and the inspector use
// the same code. The members are in the order of their parts of the mapping:
//
//   | stored: header, chunk sizes, page records, journal
//   | runtime: all that recovery can rebuild, with the marks last
//   | pages: items, index buckets, overflow buckets
//
// The engine is built in layers over this folder: writer/ locks, finds memory
// and recovers; operations/ is get, set and the rest; storage/ opens, closes
// and snapshots; c_api.cc checks arguments.
#ifndef SLABCACHE_ENGINE_LAYOUT_CORE_H_
#define SLABCACHE_ENGINE_LAYOUT_CORE_H_

#include <cstddef>
#include <cstdint>
#include <span>

#include "engine/counters/read_counters.h"
#include "engine/format/header.h"
#include "engine/index/index.h"
#include "engine/items/expiry_hints.h"
#include "engine/items/item.h"
#include "engine/items/items.h"
#include "engine/slots/writer_slots.h"
#include "engine/time/clock.h"
#include "lru/marks.h"
#include "lru/policy.h"
#include "slab/carver.h"
#include "slab/slabs.h"
#include "sync/lock.h"

namespace slabcache::internal {

enum class Backing { kPrivate, kFile };

// The progress of emptying a page; see engine/memory/rebalancer.h.
struct PageMove {
  LockWord lock;
  uint32_t position;
  bool evicts;    // Or only packs the class's items into its spare chunks.
  bool promised;  // The pool's last page was freed for a hungry class.
};

// A class's wish for more pages; see engine/memory/room.h.
struct Demand {
  uint64_t allocated_bytes;
  bool hungry;
};

struct Core {
  // Touches no memory. With a null `base`, it only measures the layout.
  Core(char* base, const Settings& settings,
       std::span<const uint32_t> chunk_sizes, Backing backing,
       const ClockSource& clock_source = {});
  Core(const Core&) = delete;
  Core& operator=(const Core&) = delete;

  char* base() const { return carver.base(); }
  // The bytes that must come before the first page.
  size_t bookkeeping_size() const { return carver.size(); }
  const SizeClasses& classes() const { return slabs.classes(); }
  char* journal_image() const { return reinterpret_cast<char*>(journal + 1); }

  bool IsFlushed(const Item& item) const {
    return item.cas() < Load(header->flushed_below);
  }
  bool IsDead(const Item& item, Time now) const {
    return IsFlushed(item) || clock.HasPassed(item.deadline(), now);
  }
  bool IsFlushDue(Time now) const {
    return now >= LoadAcquire(header->flush_at);
  }

  const Settings settings;
  Carver carver;

  Header* const header;
  uint32_t* const stored_chunk_sizes;
  PageRecord* const page_records;
  Journal* const journal;  // Null unless eviction is off.

  const size_t runtime_offset;
  Slabs slabs;
  const Items items;
  const Index index;
  const Clock clock;
  const ReadCounters read_counters;
  const WriterSlots writer_slots;
  const ExpiryHints expiry;
  LockWord* const journal_lock;
  PageMove* const page_move;
  Demand* const demands;  // Indexed by ClassId.
  Policy policy;

  const size_t marks_offset;
  const Marks marks;
};

}  // namespace slabcache::internal

#endif  // SLABCACHE_ENGINE_LAYOUT_CORE_H_
