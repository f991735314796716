package slabcache

/*
#include "result.h"

static result get_statistics(uintptr_t handle, uint64_t* fields, uint64_t size) {
  fields[0] = size;
  return result_of(slabcache_get_statistics(cache_of(handle), (slabcache_statistics*)fields));
}

static result get_group(uintptr_t handle, const char* group, char** text) {
  return result_of(slabcache_stats(cache_of(handle), group, text));
}

static result reset_statistics(uintptr_t handle) {
  return result_of(slabcache_stats_reset(cache_of(handle)));
}
*/
import "C"

import (
	"strings"
	"unsafe"
)

// Stats are the general statistics, under memcached's names. They cover every user
// of the cache.
type Stats struct {
	_ uint64 // The layout is that of slabcache_statistics, which begins with its size.

	PID                 uint64 // The caller's process.
	Uptime              uint64 // Seconds since the cache was created.
	Time                uint64 // The Unix time.
	PointerSize         uint64 // The bits in a pointer.
	CmdGet              uint64 // Keys read.
	CmdSet              uint64 // Writes of a value, refused or not.
	CmdFlush            uint64 // Times that the cache was cleared.
	CmdTouch            uint64 // Touches.
	GetHits             uint64 // Reads that found the key.
	GetMisses           uint64 // Reads that did not.
	GetExpired          uint64 // Misses that found an expired item.
	GetFlushed          uint64 // Misses that found a cleared item.
	DeleteMisses        uint64 // Deletes of an absent key.
	DeleteHits          uint64 // Deletes that succeeded.
	IncrMisses          uint64 // Increments of an absent key.
	IncrHits            uint64 // Increments that succeeded.
	DecrMisses          uint64 // Decrements of an absent key.
	DecrHits            uint64 // Decrements that succeeded.
	CASMisses           uint64 // Swaps of an absent key.
	CASHits             uint64 // Swaps that succeeded.
	CASBadVal           uint64 // Swaps refused for their token.
	TouchHits           uint64 // Touches that succeeded.
	TouchMisses         uint64 // Touches of an absent key.
	StoreTooLarge       uint64 // Writes refused for their size.
	StoreNoMemory       uint64 // Writes refused by a full cache that may not evict.
	LimitMaxBytes       uint64 // The memory limit.
	HashBuckets         uint64 // The buckets in the index.
	HashBytes           uint64 // The size of the index.
	SlabReassignRescues uint64 // Chunks moved to free a page.
	SlabsMoved          uint64 // Pages freed for another size class.
	SlabGlobalPagePool  uint64 // Free pages.
	Bytes               uint64 // The size of the items, with their keys and headers.
	CurrItems           uint64 // Items held. Expired ones count until they are removed.
	TotalItems          uint64 // Values stored.
	Evictions           uint64 // Live items removed to make room.
	Reclaimed           uint64 // Expired items removed to make room.
	Recoveries          uint64 // Times that the cache was rebuilt, usually because a user died.
	EvictionAgeMs       uint64 // How long the items that were lately evicted had been stored.
	GATHits             uint64 // Gets with a touch that found the key.
	GATMisses           uint64 // Gets with a touch that did not.
}

// Stats returns the general statistics. Reading them stops no writer.
func (c *Cache) Stats() (Stats, error) {
	var stats Stats
	err := c.check(C.get_statistics(c.handle, (*C.uint64_t)(unsafe.Pointer(&stats)), C.uint64_t(unsafe.Sizeof(stats))))
	return stats, err
}

// StatsGroup returns the rows of one of memcached's groups: "items", "slabs",
// "sizes", "settings", or "" for the general one.
func (c *Cache) StatsGroup(group string) (map[string]string, error) {
	name, err := cString(group)
	if err != nil {
		return nil, err
	}
	var text *C.char
	if err := c.check(C.get_group(c.handle, name, &text)); err != nil {
		return nil, err
	}
	defer C.slabcache_free(unsafe.Pointer(text))
	rows := map[string]string{}
	for line := range strings.Lines(C.GoString(text)) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		rows[name] = value
	}
	return rows, nil
}

// ResetStats zeroes the counts of events.
func (c *Cache) ResetStats() error {
	return c.check(C.reset_statistics(c.handle))
}
