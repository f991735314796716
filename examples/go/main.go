// Stores a value in a shared cache, counts visits, and prints the given keys.
//
//	go run . FILE [KEY...]
package main

// #cgo pkg-config: slabcache
// #include <slabcache/slabcache.h>
// #include <stdlib.h>
import "C"

import (
	"errors"
	"fmt"
	"log"
	"os"
	"runtime"
	"time"
	"unsafe"
)

// call reports whether a C call succeeded. An ordinary outcome, such as a miss,
// is no error. The message is kept per thread, so the goroutine must not move
// to another between the call and slabcache_message.
func call(function func() C.slabcache_status) (bool, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	status := function()
	if status >= C.SLABCACHE_INVALID_ARGUMENT {
		return false, errors.New(C.GoString(C.slabcache_message(status)))
	}
	return status == C.SLABCACHE_OK, nil
}

// The library keeps no pointer, so it may read Go's memory in place.
func data(s string) unsafe.Pointer { return unsafe.Pointer(unsafe.StringData(s)) }
func size(s string) C.size_t       { return C.size_t(len(s)) }

// A Cache may be used by many goroutines at once.
type Cache struct{ handle *C.slabcache_t }

func Open(path string) (cache Cache, err error) {
	name := C.CString(path)
	defer C.free(unsafe.Pointer(name))
	_, err = call(func() C.slabcache_status { return C.slabcache_open(name, nil, &cache.handle) })
	return cache, err
}

func (c Cache) Close() { C.slabcache_close(c.handle) }

func (c Cache) Get(key string) (value []byte, found bool, err error) {
	var memory unsafe.Pointer
	var item C.slabcache_item
	found, err = call(func() C.slabcache_status {
		return C.slabcache_get_allocated(c.handle, data(key), size(key), &memory, &item)
	})
	defer C.slabcache_free(memory)
	if found {
		value = append(value, unsafe.Slice((*byte)(memory), item.size)...)
	}
	return value, found, err
}

func (c Cache) Set(key, value string, ttl time.Duration) error {
	if ttl != 0 && ttl.Abs() < time.Millisecond { // It would round to "never".
		ttl = ttl / ttl.Abs() * time.Millisecond
	}
	_, err := call(func() C.slabcache_status {
		return C.slabcache_set(c.handle, data(key), size(key), data(value), size(value),
			0, C.int64_t(ttl.Milliseconds()))
	})
	return err
}

func (c Cache) Add(key, value string) (added bool, err error) {
	return call(func() C.slabcache_status {
		return C.slabcache_add(c.handle, data(key), size(key), data(value), size(value), 0, 0)
	})
}

func (c Cache) Increment(key string) (found bool, err error) {
	return call(func() C.slabcache_status {
		return C.slabcache_incr(c.handle, data(key), size(key), 1, nil)
	})
}

func run(path string, keys []string) error {
	cache, err := Open(path)
	if err != nil {
		return err
	}
	defer cache.Close()

	if err := cache.Set("go", "\x00\xff from go", 10*time.Minute); err != nil {
		return err
	}
	if _, err := cache.Add("visits", "0"); err != nil {
		return err
	}
	for range 10000 {
		if _, err := cache.Increment("visits"); err != nil {
			return err
		}
	}
	for _, key := range keys {
		switch value, found, err := cache.Get(key); {
		case err != nil:
			return err
		case found:
			fmt.Printf("%s = %x\n", key, value)
		default:
			fmt.Println(key, "is missing")
		}
	}
	return nil
}

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 {
		log.Fatal("usage: go run . FILE [KEY...]")
	}
	if err := run(os.Args[1], os.Args[2:]); err != nil {
		log.Fatal(err)
	}
}
