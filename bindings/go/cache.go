// Package slabcache is memcached's engine as a library, with no daemon or socket.
//
// A [Cache] is bounded by bytes, and lies outside Go's heap, so the garbage
// collector never scans it. Give it a path, and every process that opens that path
// shares it, in any language. It then survives a kill -9, and restarts warm.
//
// Any number of goroutines may use a Cache at once, and any of them may close it.
// A key or tag is 1 to 8,192 bytes of any value. A TTL is rounded up to
// milliseconds; 0 is never, and a negative one expires at once.
//
// The package needs cgo, and the installed library where pkg-config finds it.
package slabcache

/*
#cgo pkg-config: slabcache
#include "result.h"

static int64_t read_clock(void* now) {
  return __atomic_load_n((int64_t*)now, __ATOMIC_SEQ_CST);
}

static result open_cache(const char* path, slabcache_options options) {
  slabcache_t* cache = NULL;
  if (options.clock_context != NULL) options.clock = read_clock;
  slabcache_status status = slabcache_open_with_options(path, &options, &cache);
  return result_with(status, (uintptr_t)cache);
}

static void close_cache(uintptr_t handle) { slabcache_close(cache_of(handle)); }

static result get_origin(uintptr_t handle) {
  slabcache_origin origin = SLABCACHE_CREATED;
  slabcache_status status = slabcache_get_origin(cache_of(handle), &origin);
  return result_with(status, origin);
}

static result get_changes(uintptr_t handle) {
  uint32_t changes = 0;
  slabcache_status status = slabcache_get_changes(cache_of(handle), &changes);
  return result_with(status, changes);
}

static result resize(uintptr_t handle, uint64_t bytes) {
  return result_of(slabcache_resize(cache_of(handle), bytes));
}

static result snapshot(uintptr_t handle, const char* path) {
  return result_of(slabcache_snapshot(cache_of(handle), path));
}
*/
import "C"

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"
)

// A Cache is an open cache. Beside its own methods, it has those of [Typed] for
// values that are bytes: [Typed.Get], [Typed.Set], [Typed.Add], [Typed.Replace],
// [Typed.CompareAndSwap], [Typed.GetOrLoad] and the rest. They read the stored bytes
// of any value.
// [Strings], [Integers] and [JSON] give the same methods for other types.
type Cache struct {
	Typed[[]byte]
}

// engine is what a Cache and its Typed views share.
type engine struct {
	// The library never reuses a handle, and refuses one that is closed. So no
	// lock is needed between Close and the other calls.
	handle C.uintptr_t

	queuesMutex sync.Mutex
	queues      map[C.uint64_t]*queue
}

// Eviction says what goes when the cache is full.
type Eviction uint8

// The eviction policies.
const (
	Segmented  Eviction = 1 // The items with the fewest reads for their size. It is the default.
	LRU        Eviction = 2 // What was used least recently.
	NoEviction Eviction = 3 // Nothing. The write fails with ErrNoMemory.
)

// Options are the settings of a cache, with sizes in bytes. A field that is zero
// is the file's, or the default.
type Options struct {
	// MemoryLimit covers all the cache's memory. It is from 1 MiB to 32 GiB, and by
	// default 64 MiB.
	MemoryLimit uint64
	Eviction    Eviction
	// MaxValueSize is by default an eighth of the limit, and at most half.
	MaxValueSize uint64
	// GrowthFactor is the growth from one chunk size to the next.
	GrowthFactor float64
	MinChunkSize uint64
	PageSize     uint64
	// AllowOtherUsers accepts a file that another user owns or can write.
	AllowOtherUsers bool
	// Clock is for tests.
	Clock *ManualClock
}

// New makes a cache that is private to this process.
func New(options Options) (*Cache, error) {
	return open(nil, options)
}

// Open opens the cache in a file, which is created if need be. Every process that
// opens the path shares the cache.
func Open(path string, options Options) (*Cache, error) {
	if path == "" {
		return nil, newError(ErrInvalidArgument, "the path is empty; New makes a private cache")
	}
	name, err := cString(path)
	if err != nil {
		return nil, err
	}
	return open(name, options)
}

func open(path *C.char, options Options) (*Cache, error) {
	given := C.slabcache_options{
		size:           C.sizeof_slabcache_options,
		memory_limit:   C.uint64_t(options.MemoryLimit),
		growth_factor:  C.double(options.GrowthFactor),
		min_chunk_size: C.uint64_t(options.MinChunkSize),
		page_size:      C.uint64_t(options.PageSize),
		max_value_size: C.uint64_t(options.MaxValueSize),
		eviction:       C.uint64_t(options.Eviction),
	}
	if options.AllowOtherUsers {
		given.allow_other_users = 1
	}
	if options.Clock != nil {
		given.clock_context = unsafe.Pointer(options.Clock.milliseconds())
	}
	e := &engine{queues: map[C.uint64_t]*queue{}}
	result := C.open_cache(path, given)
	if err := e.check(result); err != nil {
		return nil, err
	}
	e.handle = C.uintptr_t(result.number)
	runtime.AddCleanup(e, func(handle C.uintptr_t) { C.close_cache(handle) }, e.handle)
	return &Cache{Typed[[]byte]{e, bytesCodec{}}}, nil
}

// Close closes the cache, and always returns nil. A call that is under way
// finishes or returns [ErrClosed], as every later one does.
func (c *Cache) Close() error {
	C.close_cache(c.handle)
	runtime.KeepAlive(c.engine)
	return nil
}

// Origin is what an open found.
type Origin uint8

// The origins.
const (
	Created   Origin = iota // The cache is new.
	Joined                  // Others have the file open.
	Reopened                // The file was closed cleanly, or is a snapshot.
	Recovered               // Its last user died, and the items were kept.
	Emptied                 // It was open when the machine stopped, so its items were dropped.
)

func (o Origin) String() string {
	names := [...]string{"created", "joined", "reopened", "recovered", "emptied", "unknown"}
	return names[min(o, Emptied+1)]
}

// Origin returns what the open found.
func (c *Cache) Origin() (Origin, error) {
	result := C.get_origin(c.handle)
	return Origin(result.number), c.check(result)
}

// Changes is a set of bits.
type Changes uint32

// The changes.
const (
	Grew         Changes = 1 << iota // The open raised the file's limit.
	Shrank                           // The open lowered it.
	Reconfigured                     // The open changed another setting.
	OptionsUnmet                     // The file kept a setting against an option.
	Moved                            // The handle has moved to another cache, which took the path.
	Rebooted                         // The file was left open before a reboot.
)

// Changes returns what the open did about options that differed from the file's.
func (c *Cache) Changes() (Changes, error) {
	result := C.get_changes(c.handle)
	return Changes(result.number), c.check(result)
}

// Resize changes the memory limit, for every user of the cache, while they carry on.
func (c *Cache) Resize(bytes uint64) error {
	return c.check(C.resize(c.handle, C.uint64_t(bytes)))
}

// Snapshot writes the items to a new cache file, while the cache is in use.
func (c *Cache) Snapshot(path string) error {
	name, err := cString(path)
	if err != nil {
		return err
	}
	return c.check(C.snapshot(c.handle, name))
}

// A ManualClock moves only when told to, so that a test need not sleep. Its zero
// value is ready to use.
type ManualClock struct {
	once sync.Once
	now  *atomic.Int64
}

// The library keeps this pointer, so it is to C's memory. It is never freed.
func (c *ManualClock) milliseconds() *atomic.Int64 {
	c.once.Do(func() {
		c.now = (*atomic.Int64)(C.malloc(C.sizeof_int64_t))
		c.now.Store(0)
	})
	return c.now
}

// Advance moves the clock on, by whole milliseconds. It never goes back.
func (c *ManualClock) Advance(duration time.Duration) {
	c.milliseconds().Add(max(duration.Milliseconds(), 0))
}
