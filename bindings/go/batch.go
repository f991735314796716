package slabcache

/*
#cgo noescape get_many
#cgo nocallback get_many
#cgo noescape set_many
#cgo nocallback set_many
#include "result.h"

enum { batch_size = 64, batch_bytes = 64 << 10 };

// Go may not pass an array of its pointers, so each key and value is a span of `bytes`.
typedef struct {
  uint32_t key_at, key_size, value_at, value_size, flags;
  slabcache_status status;
} batch_entry;

typedef struct {
  uint32_t count, used;
  batch_entry entries[batch_size];
  char bytes[batch_bytes];
} batch;

typedef struct {
  batch* batch;
  batch_entry* entry;
} batch_room;

static void* reserve(void* context, size_t size, const slabcache_item* item) {
  const batch_room* room = context;
  batch* b = room->batch;
  if (size > batch_bytes - b->used) return NULL;
  room->entry->value_at = b->used;
  b->used += size;
  return b->bytes + room->entry->value_at;
}

static result get_many(uintptr_t handle, batch* b) {
  slabcache_lookup lookups[batch_size];
  batch_room rooms[batch_size];
  for (uint32_t i = 0; i < b->count; ++i) {
    batch_entry* entry = &b->entries[i];
    rooms[i] = (batch_room){b, entry};
    lookups[i] = (slabcache_lookup){b->bytes + entry->key_at, entry->key_size, &rooms[i]};
  }
  slabcache_status status = slabcache_get_many_into(cache_of(handle), lookups, b->count, reserve);
  for (uint32_t i = 0; i < b->count; ++i) {
    b->entries[i].status = lookups[i].status;
    b->entries[i].value_size = lookups[i].item.size;
    b->entries[i].flags = lookups[i].item.flags;
  }
  return result_of(status);
}

static result set_many(uintptr_t handle, const batch* b, int64_t ttl_ms) {
  slabcache_assignment assignments[batch_size];
  for (uint32_t i = 0; i < b->count; ++i) {
    const batch_entry* entry = &b->entries[i];
    assignments[i] = (slabcache_assignment){b->bytes + entry->key_at, entry->key_size,
                                            b->bytes + entry->value_at, entry->value_size,
                                            ttl_ms, entry->flags};
  }
  return result_of(slabcache_set_many(cache_of(handle), assignments, b->count));
}
*/
import "C"

import (
	"sync"
	"time"
	"unsafe"
)

// A larger item gains less from a batch than its extra copy costs, and is set by itself.
const largestInBatch = 1024

type batch struct {
	c     C.batch
	large []byte // For a value that found no room.
}

var batches = sync.Pool{New: func() any { return new(batch) }}

func (b *batch) bytes() []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(&b.c.bytes)), C.batch_bytes)
}

func (b *batch) reset() {
	b.c.count, b.c.used = 0, 0
}

// add reports whether there was room.
func (b *batch) add(key string, raw Raw) bool {
	free := b.bytes()[b.c.used:]
	if b.c.count == C.batch_size || len(key)+len(raw.Bytes) > len(free) {
		return false
	}
	entry := &b.c.entries[b.c.count]
	entry.key_at, entry.key_size = b.c.used, C.uint32_t(copy(free, key))
	entry.value_at, entry.value_size = b.c.used+entry.key_size, C.uint32_t(copy(free[len(key):], raw.Bytes))
	entry.flags = C.uint32_t(raw.Flags)
	b.c.used = entry.value_at + entry.value_size
	b.c.count++
	return true
}

// GetEach calls visit with the index and the stored bytes of each key that is
// present, in order. The bytes last only until visit returns. This is the fastest
// read: the keys share one cgo call, and their memory accesses overlap.
func (c *Cache) GetEach(keys []string, visit func(index int, value []byte)) error {
	return c.readEach(keys, func(index int, raw Raw) error {
		visit(index, raw.Bytes)
		return nil
	})
}

// GetMany returns the values of the keys that are present.
func (t Typed[T]) GetMany(keys []string) (map[string]T, error) {
	values := make(map[string]T, len(keys))
	err := t.readEach(keys, func(index int, raw Raw) (err error) {
		values[keys[index]], err = t.decode(keys[index], Raw{clone(raw.Bytes), raw.Flags})
		return err
	})
	if err != nil {
		return nil, err
	}
	return values, nil
}

func (e *engine) readEach(keys []string, visit func(index int, raw Raw) error) error {
	b := batches.Get().(*batch)
	defer batches.Put(b)
	for next := 0; next < len(keys); {
		b.reset()
		for _, key := range keys[next:] {
			if !b.add(key, Raw{}) {
				break
			}
		}
		if b.c.count == 0 { // The key is far too long, as the library will say.
			_, err := e.flagsOf(keys[next])
			return err
		}
		if err := e.check(C.get_many(e.handle, &b.c)); err != nil {
			return err
		}
		for i := range b.c.count {
			var err error
			switch entry := &b.c.entries[i]; entry.status {
			case C.SLABCACHE_OK:
				end := entry.value_at + entry.value_size
				err = visit(next, Raw{b.bytes()[entry.value_at:end:end], uint32(entry.flags)})
			case C.SLABCACHE_NOT_FOUND:
			default:
				var item C.slabcache_item
				if b.large, err = e.readInto(keys[next], b.large, &item); err == nil {
					err = visit(next, Raw{b.large, uint32(item.flags)})
				} else if err == ErrNotFound {
					err = nil
				}
			}
			if err != nil {
				return err
			}
			next++
		}
	}
	return nil
}

// SetMany sets each key, faster than separate calls do. After an error, some may
// have been stored.
func (t Typed[T]) SetMany(values map[string]T, ttl time.Duration) error {
	ttlMs, err := toTTL(ttl)
	if err != nil {
		return err
	}
	b := batches.Get().(*batch)
	defer batches.Put(b)
	b.reset()
	for key, value := range values {
		raw, err := t.encode(key, value)
		switch {
		case err != nil:
		case len(key)+len(raw.Bytes) > largestInBatch:
			err = t.set(key, raw, ttl)
		case !b.add(key, raw):
			err = t.check(C.set_many(t.handle, &b.c, ttlMs))
			b.reset()
			b.add(key, raw)
		}
		if err != nil {
			return err
		}
	}
	return t.check(C.set_many(t.handle, &b.c, ttlMs))
}
