package slabcache_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/pprof"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"slabcache"
)

var errDown = errors.New("down")

// Far longer than a test may take, so a needless wait fails it.
var patient = slabcache.LoadOptions{Timeout: time.Hour}

func gives(value string) func(context.Context) (string, error) {
	return func(context.Context) (string, error) { return value, nil }
}

func fails(context.Context) (string, error) { return "", errDown }

// awaitCallers returns once that many calls have missed.
func awaitCallers(cache *slabcache.Cache, count uint64) {
	for must(cache.Stats()).GetMisses < count {
		runtime.Gosched()
	}
}

func TestOneCallerLoadsAndTheRestHoldNoThread(t *testing.T) {
	const callers = 5000
	cache, _ := open(t, slabcache.Options{})
	options := slabcache.LoadOptions{TTL: time.Second, Tags: []string{"tag"}, Timeout: time.Hour}
	threads := pprof.Lookup("threadcreate")
	before := threads.Count()
	var loads atomic.Int32
	inParallel(callers, func(int) {
		equal(t, must(slabcache.Strings(cache).GetOrLoad(t.Context(), "key", options, func(context.Context) (string, error) {
			loads.Add(1)
			awaitCallers(cache, callers)
			return "value", nil
		})), "value")
	})()
	equal(t, loads.Load(), 1)
	if created := threads.Count() - before; created > runtime.NumCPU()+callers/10 {
		t.Errorf("the waiters took %d threads", created)
	}
	equal(t, must(cache.GetItem("key")).TTL, time.Second)
	is(t, cache.Invalidate("tag"), nil)
	equal(t, must(cache.Has("key")), false)
}

func TestAfterAFailureAllWhoWaitedLoadAtOnce(t *testing.T) {
	cache, _ := open(t, slabcache.Options{})
	text := slabcache.Strings(cache)
	var loading sync.WaitGroup
	loading.Add(3)
	var wait func()
	_, err := text.GetOrLoad(t.Context(), "key", patient, func(context.Context) (string, error) {
		var waiting sync.WaitGroup
		waiting.Add(3)
		wait = inParallel(3, func(int) {
			must(text.GetOrLoad(&watched{Context: t.Context(), onWait: waiting.Done}, "key", patient, func(context.Context) (string, error) {
				loading.Done()
				loading.Wait()
				return "value", nil
			}))
		})
		waiting.Wait()
		return "", errDown
	})
	is(t, err, errDown)
	wait()
	equal(t, must(text.Get("key")), "value")
}

// watched tells when a call first waits on it.
type watched struct {
	context.Context
	once   sync.Once
	onWait func()
}

func (w *watched) Done() <-chan struct{} {
	w.once.Do(w.onWait)
	return w.Context.Done()
}

func TestALoaderThatEndsBadlyFreesTheKey(t *testing.T) {
	cache, _ := open(t, slabcache.Options{})
	text := slabcache.Strings(cache)
	for _, end := range []func(){func() { panic("down") }, runtime.Goexit} {
		inParallel(1, func(int) {
			defer func() { _ = recover() }()
			text.GetOrLoad(t.Context(), "key", patient, func(context.Context) (string, error) {
				end()
				return "", nil
			})
		})()
	}
	is(t, errorOf(text.GetOrLoad(t.Context(), "key", patient, gives("\xff"))), slabcache.ErrWrongType)
	is(t, errorOf(text.GetOrLoad(t.Context(), "key", patient, fails)), errDown)
	equal(t, must(text.GetOrLoad(t.Context(), "key", patient, gives("value"))), "value")
}

func TestAWaitEnds(t *testing.T) {
	cache, _ := open(t, slabcache.Options{})
	text := slabcache.Strings(cache)
	var reported error
	options := slabcache.LoadOptions{Timeout: time.Hour, OnError: func(err error) { reported = err }}
	equal(t, must(text.GetOrLoad(t.Context(), "key", options, func(own context.Context) (string, error) {
		equal(t, must(text.GetOrLoad(own, "key", patient, gives("re-entered"))), "re-entered")
		hasty := slabcache.LoadOptions{Timeout: time.Microsecond}
		equal(t, must(text.GetOrLoad(t.Context(), "key", hasty, gives("timed out"))), "timed out")
		ctx, cancel := context.WithCancel(t.Context())
		is(t, errorOf(text.GetOrLoad(&watched{Context: ctx, onWait: cancel}, "key", patient, fails)), context.Canceled)
		closing := &watched{Context: t.Context(), onWait: func() { cache.Close() }}
		is(t, errorOf(text.GetOrLoad(closing, "key", patient, fails)), slabcache.ErrClosed)
		return "value", nil
	})), "value")
	is(t, reported, slabcache.ErrClosed)
}

func TestAStaleValueIsServedDuringAReloadAndAfterOneFails(t *testing.T) {
	cache, clock := open(t, slabcache.Options{})
	text := slabcache.Strings(cache)
	var reported error
	options := slabcache.LoadOptions{TTL: time.Second, Stale: time.Hour, OnError: func(err error) { reported = err }}
	must(text.GetOrLoad(t.Context(), "key", options, gives("")))
	clock.Advance(2 * time.Second)
	equal(t, must(text.GetOrLoad(t.Context(), "key", options, func(context.Context) (string, error) {
		equal(t, must(text.GetOrLoad(t.Context(), "key", options, gives("new"))), "")
		return "", errDown
	})), "")
	is(t, reported, errDown)
	is(t, errorOf(text.GetOrLoad(t.Context(), "key", options, func(context.Context) (string, error) {
		return "", errors.Join(cache.Clear(), errDown)
	})), errDown)
}

func TestAValueThatCannotBeStoredIsReturned(t *testing.T) {
	cache, _ := open(t, slabcache.Options{MemoryLimit: 1 << 20, MaxValueSize: 1000, Eviction: slabcache.NoEviction})
	text := slabcache.Strings(cache)
	var reported error
	options := slabcache.LoadOptions{Timeout: time.Hour, OnError: func(err error) { reported = err }}
	long := fmt.Sprintf("%1001s", "")
	equal(t, must(text.GetOrLoad(t.Context(), "key", options, gives(long))), long)
	is(t, reported, slabcache.ErrTooLarge)
	must(text.GetOrLoad(t.Context(), "key", options, func(context.Context) (string, error) {
		return "overtaken", text.Set("key", "newer", 0)
	}))
	equal(t, must(text.Get("key")), "newer")
	for _, size := range []int{1000, 100, 30, 8, 0} {
		for i := 0; cache.Set(fmt.Sprint(size, i), make([]byte, size), 0) == nil; i++ {
		}
	}
	equal(t, must(text.GetOrLoad(t.Context(), "other", options, gives("value"))), "value")
	is(t, reported, slabcache.ErrNoMemory)
}
