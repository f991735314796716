package slabcache

/*
#cgo noescape next_key
#cgo nocallback next_key
#include "result.h"

static result open_keys(uintptr_t handle, const char* prefix, size_t size,
                        slabcache_keys_t** keys) {
  return result_of(slabcache_keys_open(cache_of(handle), prefix, size, keys));
}

static result next_key(slabcache_keys_t* keys, slabcache_entry* entry) {
  return result_of(slabcache_keys_next(keys, entry));
}
*/
import "C"

import "iter"

// Keys lists the keys that start with the prefix, in no order. A key that is present
// throughout appears exactly once, whatever else is written. An error ends the list.
func (c *Cache) Keys(prefix string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		var listing *C.slabcache_keys_t
		err := c.check(C.open_keys(c.handle, stringData(prefix), sizeOf(prefix), &listing))
		defer C.slabcache_keys_close(listing)
		for err == nil {
			var entry C.slabcache_entry
			err = c.check(C.next_key(listing, &entry))
			if err == nil && !yield(C.GoStringN(entry.key, C.int(entry.key_size)), nil) {
				return
			}
		}
		if err != ErrNotFound {
			yield("", err)
		}
	}
}
