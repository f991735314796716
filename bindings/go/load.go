package slabcache

/*
#cgo noescape begin_load
#cgo nocallback begin_load
#cgo noescape abandon_load
#cgo nocallback abandon_load
#include "result.h"

// It never waits. The result's number is the lease.
static result begin_load(uintptr_t handle, const char* key, size_t key_size, int64_t lease_ms,
                         int64_t stale_ms, const char* tag_bytes, const size_t* tag_sizes,
                         size_t tag_count, uint64_t lease, char** value, slabcache_item* item) {
  slabcache_bytes tags[SLABCACHE_MAX_TAGS];
  unpack_tags(tag_bytes, tag_sizes, tag_count, tags);
  slabcache_load_options options = {sizeof options, lease_ms, 0, stale_ms, tags, tag_count};
  void* found = NULL;
  slabcache_status status = slabcache_load_begin_with_options(cache_of(handle), key, key_size,
                                                              &options, &found, item, &lease);
  *value = found;
  return result_with(status, lease);
}

static result abandon_load(uintptr_t handle, const char* key, size_t key_size, uint64_t lease) {
  return result_of(slabcache_load_abandon(cache_of(handle), key, key_size, lease));
}
*/
import "C"

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"time"
	"unsafe"
)

// LoadOptions say how a value is loaded and kept.
type LoadOptions struct {
	TTL time.Duration
	// For Stale past the TTL, callers get the old value while one reloads.
	Stale time.Duration
	// If one of the Tags is invalidated during the load, the result is not stored.
	Tags []string
	// After waiting for Timeout, a caller loads for itself. The default is a minute.
	Timeout time.Duration
	// OnError gets each error that GetOrLoad does not return: that of a reload when
	// the stale value is returned, and that of a value that could not be stored.
	OnError func(error)
}

func (o LoadOptions) timeout() time.Duration {
	return cmp.Or(o.Timeout, time.Minute)
}

func (o LoadOptions) report(err error) {
	if o.OnError != nil {
		o.OnError(err)
	}
}

// GetOrLoad returns the value, or else loads and stores it. One caller in all
// goroutines and processes loads. The rest wait, with no thread, until the value
// comes or their contexts end.
//
// The loader runs on the caller's goroutine. If it fails or panics, all who were
// waiting load at once. After an error, a stale value is returned if there is one.
// A value that does not fit, or that a write has overtaken, is returned and not
// stored. A loader may ask for its own key, with the context that it was given.
func (t Typed[T]) GetOrLoad(ctx context.Context, key string, options LoadOptions, load func(context.Context) (T, error)) (T, error) {
	var none T
	attempt, err := t.awaitValueOrLease(ctx, key, options)
	switch {
	case errors.Is(err, ErrNoMemory): // With no room for a lease, each loads for itself.
		options.report(err)
		return load(ctx)
	case err != nil:
		return none, err
	case attempt.status == C.SLABCACHE_OK:
		return t.decode(key, attempt.value)
	case attempt.status == C.SLABCACHE_BUSY:
		return load(ctx)
	}

	isHeld := true
	abandon := func() (wasHeld bool) {
		wasHeld = isHeld && t.check(C.abandon_load(t.handle, stringData(key), sizeOf(key), attempt.lease)) == nil
		isHeld = false
		return wasHeld
	}
	defer abandon()
	value, err := load(context.WithValue(ctx, heldLease(attempt.lease), true))
	if err != nil {
		if abandon() && attempt.value.Bytes != nil && ctx.Err() == nil {
			if stale, decodeErr := t.decode(key, attempt.value); decodeErr == nil {
				options.report(err)
				return stale, nil
			}
		}
		return none, err
	}
	switch err := t.store(key, value, options.TTL, nil, C.SLABCACHE_IF_LEASE_HELD, attempt.lease); {
	case err == nil || err == ErrNotStored:
		isHeld = false
	case errors.Is(err, ErrWrongType):
		return none, err
	default:
		options.report(err)
	}
	return value, nil
}

// heldLease marks a loader's context, so that the loader does not wait for itself.
type heldLease C.uint64_t

// An attempt is the engine's answer to a caller that wants a value.
type attempt struct {
	status C.slabcache_status // OK, LEASED or BUSY.
	lease  C.uint64_t
	value  Raw // With LEASED, it is the stale one. Its bytes are nil if there is none.
}

func (e *engine) beginLoad(key string, options LoadOptions, awaited C.uint64_t) (attempt, error) {
	var value *C.char
	var item C.slabcache_item
	tags := pack(options.Tags)
	result := C.begin_load(e.handle, stringData(key), sizeOf(key), milliseconds(options.timeout()),
		milliseconds(options.Stale), tags.bytes, tags.sizes, tags.count, awaited, &value, &item)
	if result.status >= C.SLABCACHE_INVALID_ARGUMENT {
		return attempt{}, e.check(result)
	}
	runtime.KeepAlive(e)
	answer := attempt{status: result.status, lease: result.number}
	if value != nil {
		answer.value = Raw{clone(unsafe.Slice((*byte)(unsafe.Pointer(value)), item.size)), uint32(item.flags)}
		C.slabcache_free(unsafe.Pointer(value))
	}
	return answer, nil
}

// awaitValueOrLease waits while another's load is worth waiting for. The engine says how long
// to pause and when to give up, and the pausing is done here, on timers.
func (e *engine) awaitValueOrLease(ctx context.Context, key string, options LoadOptions) (attempt, error) {
	if _, err := toTTL(options.TTL); err != nil {
		return attempt{}, err
	}
	if err := ctx.Err(); err != nil {
		return attempt{}, err
	}
	answer, err := e.beginLoad(key, options, 0)
	mustWait := func() bool {
		return err == nil && answer.status == C.SLABCACHE_BUSY && ctx.Value(heldLease(answer.lease)) == nil
	}
	if !mustWait() {
		return answer, err
	}

	start := time.Now()
	timer := time.NewTimer(options.timeout())
	defer timer.Stop()
	q := e.joinQueue(answer.lease)
	defer e.leaveQueue(q)
	select {
	case q.first <- struct{}{}:
		defer func() { <-q.first }()
	case <-timer.C:
	case <-ctx.Done():
		return attempt{}, ctx.Err()
	}
	for {
		answer, err = e.beginLoad(key, options, answer.lease)
		if !mustWait() {
			return answer, err
		}
		pause := C.slabcache_load_pause_us(C.int64_t(time.Since(start).Microseconds()), milliseconds(options.timeout()))
		if pause == 0 {
			return answer, nil
		}
		timer.Reset(time.Duration(pause) * time.Microsecond)
		select {
		case <-timer.C:
		case <-ctx.Done():
			return attempt{}, ctx.Err()
		}
	}
}

// A queue holds the goroutines that wait for one lease. Only the first polls, so
// that thousands of waiters cost no more than one.
type queue struct {
	lease   C.uint64_t
	first   chan struct{} // Full while a goroutine is first.
	waiters int
}

func (e *engine) joinQueue(lease C.uint64_t) *queue {
	e.queuesMutex.Lock()
	defer e.queuesMutex.Unlock()
	q := e.queues[lease]
	if q == nil {
		q = &queue{lease: lease, first: make(chan struct{}, 1)}
		e.queues[lease] = q
	}
	q.waiters++
	return q
}

func (e *engine) leaveQueue(q *queue) {
	e.queuesMutex.Lock()
	defer e.queuesMutex.Unlock()
	if q.waiters--; q.waiters == 0 {
		delete(e.queues, q.lease)
	}
}
