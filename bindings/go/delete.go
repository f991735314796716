package slabcache

/*
#cgo noescape delete_key
#cgo nocallback delete_key
#include "result.h"

static result delete_key(uintptr_t handle, const char* key, size_t key_size) {
  return result_of(slabcache_delete(cache_of(handle), key, key_size));
}

static result delete_cas(uintptr_t handle, const char* key, size_t key_size, uint64_t cas) {
  return result_of(slabcache_delete_cas(cache_of(handle), key, key_size, cas));
}

static result delete_prefix(uintptr_t handle, const char* prefix, size_t size) {
  uint64_t deleted = 0;
  slabcache_status status = slabcache_delete_prefix(cache_of(handle), prefix, size, &deleted);
  return result_with(status, deleted);
}

static result invalidate(uintptr_t handle, const char* tag, size_t size) {
  return result_of(slabcache_invalidate(cache_of(handle), tag, size));
}

static result flush_all(uintptr_t handle) {
  return result_of(slabcache_flush_all(cache_of(handle), 0));
}
*/
import "C"

// Delete deletes the item, or returns [ErrNotFound].
func (c *Cache) Delete(key string) error {
	return c.check(C.delete_key(c.handle, stringData(key), sizeOf(key)))
}

// CompareAndDelete deletes only if the item still has the token from GetItem.
// Otherwise it returns [ErrChanged] or [ErrNotFound].
func (c *Cache) CompareAndDelete(key string, cas uint64) error {
	return c.check(C.delete_cas(c.handle, stringData(key), sizeOf(key), C.uint64_t(cas)))
}

// DeletePrefix visits every key, and returns how many it deleted.
func (c *Cache) DeletePrefix(prefix string) (int, error) {
	result := C.delete_prefix(c.handle, stringData(prefix), sizeOf(prefix))
	return int(result.number), c.check(result)
}

// Invalidate hides every item that has one of the tags, in constant time.
func (c *Cache) Invalidate(tags ...string) error {
	for _, tag := range tags {
		if err := c.check(C.invalidate(c.handle, stringData(tag), sizeOf(tag))); err != nil {
			return err
		}
	}
	return nil
}

// Clear drops every item, in constant time.
func (c *Cache) Clear() error {
	return c.check(C.flush_all(c.handle))
}
