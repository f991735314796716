package slabcache

/*
#cgo noescape set
#cgo nocallback set
#cgo noescape store
#cgo nocallback store
#cgo noescape join
#cgo nocallback join
#cgo noescape step
#cgo nocallback step
#cgo noescape step_from
#cgo nocallback step_from
#cgo noescape touch
#cgo nocallback touch
#include "result.h"

static result set(uintptr_t handle, const char* key, size_t key_size, const char* value,
                  size_t size, uint32_t flags, int64_t ttl_ms) {
  return result_of(slabcache_set(cache_of(handle), key, key_size, value, size, flags, ttl_ms));
}

static result store(uintptr_t handle, const char* key, size_t key_size, const char* value,
                    size_t size, uint32_t flags, int64_t ttl_ms, const char* tag_bytes,
                    const size_t* tag_sizes, size_t tag_count, uint32_t condition, uint64_t cas) {
  slabcache_bytes part = {value, size}, tags[SLABCACHE_MAX_TAGS];
  unpack_tags(tag_bytes, tag_sizes, tag_count, tags);
  slabcache_write write = {sizeof write, &part, 1, tags, tag_count, ttl_ms, flags, condition, cas};
  return result_of(slabcache_store(cache_of(handle), key, key_size, &write));
}

static result join(uintptr_t handle, const char* key, size_t key_size, const char* more,
                   size_t size, _Bool at_end) {
  return result_of(
      (at_end ? slabcache_append : slabcache_prepend)(cache_of(handle), key, key_size, more, size));
}

static result step(uintptr_t handle, const char* key, size_t key_size, uint64_t delta, _Bool up) {
  uint64_t count = 0;
  slabcache_status status =
      (up ? slabcache_incr : slabcache_decr)(cache_of(handle), key, key_size, delta, &count);
  return result_with(status, count);
}

static result step_from(uintptr_t handle, const char* key, size_t key_size, uint64_t delta,
                        uint64_t initial, uint32_t flags, int64_t ttl_ms, _Bool up) {
  uint64_t count = 0;
  slabcache_status status = (up ? slabcache_incr_from : slabcache_decr_from)(
      cache_of(handle), key, key_size, delta, initial, flags, ttl_ms, &count);
  return result_with(status, count);
}

static result touch(uintptr_t handle, const char* key, size_t key_size, int64_t ttl_ms) {
  return result_of(slabcache_touch(cache_of(handle), key, key_size, ttl_ms));
}
*/
import "C"

import (
	"errors"
	"math"
	"time"
)

// KeepTTL, as the TTL of CompareAndSwap, keeps the item's deadline and tags.
// It is not the least Duration, since [time.Until] gives that for the zero time.
const KeepTTL time.Duration = math.MinInt64 + 1

// Set stores a copy of the value, with up to 16 tags for [Cache.Invalidate].
func (t Typed[T]) Set(key string, value T, ttl time.Duration, tags ...string) error {
	if len(tags) > 0 || ttl == KeepTTL {
		return t.store(key, value, ttl, tags, C.SLABCACHE_ALWAYS, 0)
	}
	raw, err := t.encode(key, value)
	if err != nil {
		return err
	}
	return t.set(key, raw, ttl)
}

func (e *engine) set(key string, raw Raw, ttl time.Duration) error {
	return e.check(C.set(e.handle, stringData(key), sizeOf(key), sliceData(raw.Bytes), sizeOf(raw.Bytes), C.uint32_t(raw.Flags), milliseconds(ttl)))
}

// Add stores only if the key is absent, and otherwise returns [ErrNotStored].
func (t Typed[T]) Add(key string, value T, ttl time.Duration, tags ...string) error {
	return t.store(key, value, ttl, tags, C.SLABCACHE_IF_ABSENT, 0)
}

// Replace stores only if the key is present, and otherwise returns [ErrNotStored].
func (t Typed[T]) Replace(key string, value T, ttl time.Duration, tags ...string) error {
	return t.store(key, value, ttl, tags, C.SLABCACHE_IF_PRESENT, 0)
}

// CompareAndSwap stores only if the item still has the token from GetItem.
// Otherwise it returns [ErrChanged] or [ErrNotFound]. The TTL may be [KeepTTL].
func (t Typed[T]) CompareAndSwap(key string, value T, cas uint64, ttl time.Duration, tags ...string) error {
	return t.store(key, value, ttl, tags, C.SLABCACHE_IF_SAME_CAS, C.uint64_t(cas))
}

func (t Typed[T]) store(key string, value T, ttl time.Duration, tags []string, condition C.uint32_t, cas C.uint64_t) error {
	ttlMs, err := toTTL(ttl)
	if ttl == KeepTTL && condition == C.SLABCACHE_IF_SAME_CAS && len(tags) == 0 {
		ttlMs, err = math.MinInt64, nil
	}
	if err != nil {
		return err
	}
	raw, err := t.encode(key, value)
	if err != nil {
		return err
	}
	packed := pack(tags)
	return t.check(C.store(t.handle, stringData(key), sizeOf(key), sliceData(raw.Bytes), sizeOf(raw.Bytes),
		C.uint32_t(raw.Flags), ttlMs, packed.bytes, packed.sizes, packed.count, condition, cas))
}

// Append extends bytes, or text with text. It returns [ErrNotStored] if the key is
// absent.
func (t Typed[T]) Append(key string, more T) error {
	return t.extend(key, more, true)
}

// Prepend is Append, at the start.
func (t Typed[T]) Prepend(key string, more T) error {
	return t.extend(key, more, false)
}

func (t Typed[T]) extend(key string, more T, atEnd C._Bool) error {
	raw, err := t.encode(key, more)
	if err != nil {
		return err
	}
	if raw.Flags != textFlags && !isBytes(raw.Flags) {
		return wrongType("extend", key, errors.New("only bytes or text can be added"))
	}
	// The result keeps its type, so it has to stay readable as that.
	switch flags, err := t.flagsOf(key); {
	case err == ErrNotFound:
		return ErrNotStored
	case err != nil:
		return err
	case !isBytes(flags) && (flags != textFlags || raw.Flags != textFlags):
		return wrongType("extend", key, errors.New("only bytes can be extended, or text with text"))
	}
	return t.check(C.join(t.handle, stringData(key), sizeOf(key), sliceData(raw.Bytes), sizeOf(raw.Bytes), atEnd))
}

// Increment raises a counter, which wraps. It returns the result, or [ErrNotFound].
func (c *Cache) Increment(key string, delta uint64) (uint64, error) {
	return c.step(key, delta, true)
}

// Decrement lowers a counter, which stops at 0. It returns the result, or [ErrNotFound].
func (c *Cache) Decrement(key string, delta uint64) (uint64, error) {
	return c.step(key, delta, false)
}

func (e *engine) step(key string, delta uint64, up C._Bool) (uint64, error) {
	result := C.step(e.handle, stringData(key), sizeOf(key), C.uint64_t(delta), up)
	return uint64(result.number), e.check(result)
}

// IncrementFrom is Increment, but an absent counter first starts as initial, with
// the TTL, in the same step.
func (c *Cache) IncrementFrom(key string, delta, initial uint64, ttl time.Duration) (uint64, error) {
	return c.stepFrom(key, delta, initial, ttl, true)
}

// DecrementFrom is IncrementFrom, but lowers the counter.
func (c *Cache) DecrementFrom(key string, delta, initial uint64, ttl time.Duration) (uint64, error) {
	return c.stepFrom(key, delta, initial, ttl, false)
}

func (e *engine) stepFrom(key string, delta, initial uint64, ttl time.Duration, up C._Bool) (uint64, error) {
	ttlMs, err := toTTL(ttl)
	if err != nil {
		return 0, err
	}
	result := C.step_from(e.handle, stringData(key), sizeOf(key), C.uint64_t(delta), C.uint64_t(initial), integerFlags, ttlMs, up)
	return uint64(result.number), e.check(result)
}

// Touch replaces the TTL, or returns [ErrNotFound].
func (c *Cache) Touch(key string, ttl time.Duration) error {
	ttlMs, err := toTTL(ttl)
	if err != nil {
		return err
	}
	return c.check(C.touch(c.handle, stringData(key), sizeOf(key), ttlMs))
}
