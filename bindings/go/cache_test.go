package slabcache_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"slabcache"
)

func keysOf(cache *slabcache.Cache, prefix string) (keys []string) {
	for key, err := range cache.Keys(prefix) {
		keys = append(keys, must(key, err))
	}
	slices.Sort(keys)
	return keys
}

func inParallel(count int, run func(index int)) (wait func()) {
	var group sync.WaitGroup
	group.Add(count)
	for i := range count {
		go func() {
			defer group.Done()
			run(i)
		}()
	}
	return group.Wait
}

func TestConditionalWrites(t *testing.T) {
	cache, _ := open(t, slabcache.Options{})
	numbers := slabcache.Integers[int](cache)
	is(t, numbers.Replace("key", 1, 0), slabcache.ErrNotStored)
	is(t, numbers.Add("key", 2, 0), nil)
	is(t, numbers.Add("key", 3, 0), slabcache.ErrNotStored)
	cas := must(numbers.GetItem("key")).CAS
	is(t, numbers.CompareAndSwap("key", 4, cas, 0), nil)
	is(t, numbers.CompareAndSwap("key", 5, cas, 0), slabcache.ErrChanged)
	is(t, cache.CompareAndDelete("key", cas), slabcache.ErrChanged)
	equal(t, must(numbers.Get("key")), 4)
	is(t, numbers.Replace("key", 6, 0), nil)
	is(t, cache.CompareAndDelete("key", must(cache.GetItem("key")).CAS), nil)
	is(t, cache.Delete("key"), slabcache.ErrNotFound)
	equal(t, must(cache.Has("key")), false)
}

func TestTTLsAndTags(t *testing.T) {
	cache, clock := open(t, slabcache.Options{})
	item := func() slabcache.Item[[]byte] { return must(cache.GetItem("key")) }
	is(t, cache.Set("key", nil, 100*time.Millisecond, "red", "blue"), nil)
	clock.Advance(40 * time.Millisecond)
	is(t, cache.CompareAndSwap("key", []byte("new"), item().CAS, slabcache.KeepTTL), nil)
	is(t, cache.Set("key", nil, slabcache.KeepTTL), slabcache.ErrInvalidArgument, "KeepTTL")
	is(t, cache.Touch("key", slabcache.KeepTTL), slabcache.ErrInvalidArgument, "KeepTTL")
	equal(t, item().TTL, 60*time.Millisecond)
	equal(t, must(cache.GetAndTouch("key", 0)), []byte("new"))
	equal(t, item().TTL, 0)
	is(t, cache.Invalidate("green", "blue"), nil)
	is(t, cache.Touch("key", 0), slabcache.ErrNotFound)
	is(t, cache.Set("key", nil, math.MaxInt64), nil)
	equal(t, item().TTL, time.Duration(math.MaxInt64).Truncate(time.Millisecond))
	is(t, cache.Set("key", nil, 1), nil)
	equal(t, item().TTL, time.Millisecond)
	is(t, cache.Set("key", nil, time.Until(time.Time{})), nil)
	equal(t, must(cache.Has("key")), false)
}

func TestValuesOfEverySizeSinglyAndInABatch(t *testing.T) {
	cache, _ := open(t, slabcache.Options{})
	values, keys := map[string][]byte{}, []string{"absent"}
	for i := range 200 {
		key := fmt.Sprintf("%0*d", []int{1, 1, 1, 8192}[i%4], i)
		size := []int{0, 1, 512, 513, 1000, 5000, 100_000}[i%7]
		values[key] = bytes.Repeat([]byte{byte(i), 1, 2}, size)[:size]
		keys = append(keys, key)
	}
	is(t, cache.SetMany(values, 0), nil)
	equal(t, reflect.DeepEqual(must(cache.GetMany(keys)), values), true)
	var buffer []byte
	next := 1
	is(t, cache.GetEach(keys, func(index int, value []byte) {
		equal(t, index, next)
		next++
		key := keys[index]
		want := values[key]
		buffer = must(cache.GetInto(key, buffer))
		part := make([]byte, 4)
		part = part[:must(cache.GetRange(key, 1, part))]
		equal(t, part, want[min(1, len(want)):min(5, len(want))])
		for _, got := range [][]byte{value, buffer, must(cache.Get(key)), must(cache.GetAndTouch(key, 0))} {
			equal(t, bytes.Equal(got, want), true)
		}
	}), nil)
	equal(t, next, len(keys))
}

func TestAGetIntoTheCallersSliceAllocatesNothing(t *testing.T) {
	cache, _ := open(t, slabcache.Options{})
	key, value := []byte("key"), make([]byte, 100)
	equal(t, testing.AllocsPerRun(100, func() {
		var buffer [100]byte
		is(t, cache.Set(string(key), value, time.Hour), nil)
		if len(must(cache.GetInto(string(key), buffer[:0]))) != 100 {
			t.Error("the value is cut short")
		}
		is(t, errorOf(cache.GetInto("absent", buffer[:0])), slabcache.ErrNotFound)
	}), 0)
}

func TestAppendPrependAndCounters(t *testing.T) {
	cache, _ := open(t, slabcache.Options{})
	text := slabcache.Strings(cache)
	is(t, text.Append("text", "b"), slabcache.ErrNotStored)
	is(t, errorOf(cache.Increment("count", 1)), slabcache.ErrNotFound)
	is(t, errors.Join(text.Set("text", "b", 0), text.Append("text", "é"), text.Prepend("text", "a")), nil)
	equal(t, must(text.Get("text")), "abé")
	is(t, slabcache.Integers[int](cache).Set("count", 41, 0), nil)
	equal(t, must(cache.Increment("count", 3)), 44)
	equal(t, must(cache.Decrement("count", 2)), 42)
	is(t, text.Append("count", "0"), slabcache.ErrWrongType)
	is(t, cache.Append("text", []byte{255}), slabcache.ErrWrongType)
	is(t, errorOf(cache.Decrement("text", 1)), slabcache.ErrNotANumber)
}

func TestListingAndDeleting(t *testing.T) {
	cache, _ := open(t, slabcache.Options{})
	is(t, cache.SetMany(map[string][]byte{"a:1": nil, "a:2": nil, "b": nil}, 0), nil)
	equal(t, keysOf(cache, "a:"), []string{"a:1", "a:2"})
	equal(t, must(cache.DeletePrefix("a:")), 2)
	equal(t, keysOf(cache, ""), []string{"b"})
	is(t, cache.Clear(), nil)
	equal(t, keysOf(cache, ""), nil)
}

func TestEachStatisticIsInItsOwnField(t *testing.T) {
	cache, _ := open(t, slabcache.Options{})
	must(cache.IncrementFrom("0", 1, 0, 0))
	for i := range 20 {
		key := strconv.Itoa(i % 3)
		cache.Has(key)
		if i < 10 {
			cache.Increment(key, 1)
		}
	}
	rows := map[string]string{}
	for name, value := range must(cache.StatsGroup("")) {
		rows[strings.ReplaceAll(name, "_", "")] = value
	}
	stats := must(cache.Stats())
	equal(t, []uint64{stats.GetHits, stats.GetMisses}, []uint64{7, 13})
	for i, field := range reflect.VisibleFields(reflect.TypeOf(stats)) {
		if field.IsExported() && field.Name != "Time" {
			equal(t, fmt.Sprint(field.Name, reflect.ValueOf(stats).Field(i).Uint()), field.Name+rows[strings.ToLower(field.Name)])
		}
	}
	is(t, cache.ResetStats(), nil)
	equal(t, must(cache.Stats()).GetMisses, 0)
}

func TestOptionsResizingAndSnapshots(t *testing.T) {
	cache, _ := open(t, slabcache.Options{MemoryLimit: 8 << 20, Eviction: slabcache.LRU,
		GrowthFactor: 1.5, MaxValueSize: 1000, MinChunkSize: 64, PageSize: 65536})
	path := filepath.Join(t.TempDir(), "cache")
	is(t, errors.Join(cache.Set("key", nil, 0), cache.Resize(16<<20), cache.Snapshot(path)), nil)
	snapshot := must(slabcache.Open(path, slabcache.Options{}))
	defer snapshot.Close()
	equal(t, must(snapshot.Origin()).String(), "reopened")
	equal(t, keysOf(snapshot, ""), []string{"key"})
	settings := must(snapshot.StatsGroup("settings"))
	for name, want := range map[string]string{"maxbytes": "16777216", "eviction_policy": "lru",
		"item_size_max": "1000", "chunk_size": "64", "page_size": "65536"} {
		equal(t, settings[name], want)
	}
	equal(t, must(strconv.ParseFloat(settings["growth_factor"], 64)), 1.5)
	smaller := must(slabcache.Open(path, slabcache.Options{MemoryLimit: 8 << 20}))
	defer smaller.Close()
	equal(t, must(smaller.Changes()), slabcache.OptionsUnmet)
}

func TestErrorsNameTheirCauses(t *testing.T) {
	cache, _ := open(t, slabcache.Options{MaxValueSize: 10})
	invalid := slabcache.ErrInvalidArgument
	is(t, cache.Set("key", make([]byte, 11), 0), slabcache.ErrTooLarge, "MaxValueSize")
	is(t, cache.SetMany(map[string][]byte{"key": make([]byte, 11)}, 0), slabcache.ErrTooLarge, "MaxValueSize")
	is(t, errorOf(cache.Get("")), invalid, "8192")
	is(t, errorOf(cache.GetMany([]string{"key", strings.Repeat("k", 100_000)})), invalid, "100000")
	is(t, cache.Set("key", nil, 0, make([]string, 17)...), invalid, "17")
	is(t, errorOf(slabcache.New(slabcache.Options{MemoryLimit: 64})), invalid, "MemoryLimit")
	is(t, errorOf(slabcache.New(slabcache.Options{GrowthFactor: math.NaN()})), invalid, "GrowthFactor")
	is(t, errorOf(slabcache.Open("a\x00b", slabcache.Options{})), invalid, "NUL")
	is(t, errorOf(slabcache.Open("", slabcache.Options{})), invalid, "New")
}

func TestEachErrorHasItsOwnMessage(t *testing.T) {
	cache, _ := open(t, slabcache.Options{})
	inParallel(64, func(index int) {
		key := strings.Repeat("k", 9000+index)
		for range 500 {
			is(t, cache.Delete(key), slabcache.ErrInvalidArgument, strconv.Itoa(len(key)))
			runtime.Gosched()
		}
	})()
}

func TestCloseMayRaceWithAnyCall(t *testing.T) {
	for round := range 20 {
		cache := must(slabcache.Open(filepath.Join(t.TempDir(), "cache"), slabcache.Options{MemoryLimit: 4 << 20}))
		is(t, cache.Set("key", nil, 0), nil)
		calls := []func() error{
			func() error { return cache.Set("key", make([]byte, 5000), 0, "tag") },
			func() error { return errorOf(cache.Get("key")) },
			func() error { return errorOf(cache.GetMany([]string{"key"})) },
			func() error { return errorOf(cache.Stats()) },
			func() (err error) {
				for _, err = range cache.Keys("") {
				}
				return err
			},
		}
		wait := inParallel(len(calls), func(index int) {
			var err error
			for count := 0; err == nil; count++ {
				if count == 100 && index <= round {
					cache.Close()
				}
				err = calls[index]()
			}
			is(t, err, slabcache.ErrClosed)
		})
		wait()
	}
}

func TestAViewKeepsItsCacheOpen(t *testing.T) {
	text := slabcache.Strings(must(slabcache.New(slabcache.Options{})))
	for range 5 {
		runtime.GC()
		is(t, text.Set("key", "value", 0), nil)
	}
}
