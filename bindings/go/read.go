package slabcache

/*
#cgo noescape get
#cgo nocallback get
#cgo noescape get_and_touch
#cgo nocallback get_and_touch
#cgo noescape get_range
#cgo nocallback get_range
#include "result.h"

static result get(uintptr_t handle, const char* key, size_t key_size, char* buffer,
                  size_t capacity, slabcache_item* item) {
  return result_of(slabcache_get(cache_of(handle), key, key_size, buffer, capacity, item));
}

static result get_and_touch(uintptr_t handle, const char* key, size_t key_size, int64_t ttl_ms,
                            char* buffer, size_t capacity, slabcache_item* item) {
  return result_of(
      slabcache_get_and_touch(cache_of(handle), key, key_size, ttl_ms, buffer, capacity, item));
}

static result get_range(uintptr_t handle, const char* key, size_t key_size, uint64_t offset,
                        char* buffer, size_t size) {
  size_t copied = 0;
  slabcache_status status =
      slabcache_get_range(cache_of(handle), key, key_size, offset, buffer, size, &copied, NULL);
  return result_with(status, copied);
}
*/
import "C"

import "time"

// An Item is a value, with what the cache knows of it.
type Item[T any] struct {
	Value T
	// CAS is the token for CompareAndSwap.
	CAS uint64
	// TTL is the time left, or 0 if the item never expires.
	TTL time.Duration
}

// Get returns a copy of the value, or [ErrNotFound].
func (t Typed[T]) Get(key string) (T, error) {
	item, err := t.GetItem(key)
	return item.Value, err
}

// GetItem returns the value with its CAS token and TTL, or [ErrNotFound].
func (t Typed[T]) GetItem(key string) (Item[T], error) {
	var small [512]byte
	var item C.slabcache_item
	bytes, err := t.read(key, small[:], &item)
	if err != nil {
		return Item[T]{}, err
	}
	value, err := t.decode(key, Raw{bytes, uint32(item.flags)})
	const longest = C.int64_t(1<<63-1) / C.int64_t(time.Millisecond)
	return Item[T]{value, uint64(item.cas), time.Duration(min(item.ttl_ms, longest)) * time.Millisecond}, err
}

// read returns the stored bytes in new memory. A value that fits the scratch bytes
// takes only one call.
func (e *engine) read(key string, scratch []byte, item *C.slabcache_item) ([]byte, error) {
	result := C.get(e.handle, stringData(key), sizeOf(key), sliceData(scratch), sizeOf(scratch), item)
	if result.status == C.SLABCACHE_BUFFER_TOO_SMALL {
		return e.readInto(key, make([]byte, item.size), item)
	}
	if err := e.check(result); err != nil {
		return nil, err
	}
	return clone(scratch[:item.size]), nil
}

// clone is never nil, and is quicker than bytes.Clone.
func clone(bytes []byte) []byte {
	copied := make([]byte, len(bytes))
	copy(copied, bytes)
	return copied
}

// GetInto returns the stored bytes, or [ErrNotFound]. It overwrites the buffer, up
// to its capacity, and allocates only if that is too small. After an error it
// returns buffer[:0], so the result can always serve as the next buffer.
func (c *Cache) GetInto(key string, buffer []byte) ([]byte, error) {
	var item C.slabcache_item
	return c.readInto(key, buffer, &item)
}

func (e *engine) readInto(key string, buffer []byte, item *C.slabcache_item) ([]byte, error) {
	for {
		result := C.get(e.handle, stringData(key), sizeOf(key), sliceData(buffer), C.size_t(cap(buffer)), item)
		if result.status != C.SLABCACHE_BUFFER_TOO_SMALL {
			if err := e.check(result); err != nil {
				return buffer[:0], err
			}
			return buffer[:item.size], nil
		}
		buffer = make([]byte, item.size)
	}
}

// GetAndTouch returns the value and replaces its TTL, in one step.
func (t Typed[T]) GetAndTouch(key string, ttl time.Duration) (value T, err error) {
	ttlMs, err := toTTL(ttl)
	if err != nil {
		return value, err
	}
	var item C.slabcache_item
	for {
		buffer := make([]byte, item.size)
		result := C.get_and_touch(t.handle, stringData(key), sizeOf(key), ttlMs, sliceData(buffer), sizeOf(buffer), &item)
		if result.status != C.SLABCACHE_BUFFER_TOO_SMALL {
			if err := t.check(result); err != nil {
				return value, err
			}
			return t.decode(key, Raw{buffer[:item.size], uint32(item.flags)})
		}
	}
}

// GetRange fills the buffer with the stored bytes from offset on. It returns how
// many it copied, which is fewer if the value ends sooner. The rest costs nothing.
func (c *Cache) GetRange(key string, offset uint64, buffer []byte) (int, error) {
	result := C.get_range(c.handle, stringData(key), sizeOf(key), C.uint64_t(offset), sliceData(buffer), sizeOf(buffer))
	return int(result.number), c.check(result)
}

// Has reports whether the key is present. The value is not copied.
func (c *Cache) Has(key string) (bool, error) {
	_, err := c.GetRange(key, 0, nil)
	if err == ErrNotFound {
		return false, nil
	}
	return err == nil, err
}

func (e *engine) flagsOf(key string) (uint32, error) {
	var item C.slabcache_item
	result := C.get(e.handle, stringData(key), sizeOf(key), nil, 0, &item)
	if result.status == C.SLABCACHE_BUFFER_TOO_SMALL {
		result.status = C.SLABCACHE_OK
	}
	return uint32(item.flags), e.check(result)
}
