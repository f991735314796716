package slabcache_test

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"testing"
	"time"

	"slabcache"
)

// A vector is a case from bindings/vectors.json, on which every package must agree.
type vector struct {
	Type, Value, Stored, Text  string
	Flags                      uint32
	Microseconds, Milliseconds time.Duration
	Initial, Delta, Result     uint64 `json:",string"`
	Step                       string
	Allowed                    bool
}

func (v vector) raw() slabcache.Raw {
	return slabcache.Raw{Bytes: must(hex.DecodeString(v.Stored)), Flags: v.Flags}
}

func each(t *testing.T, section string, check func(*testing.T, *slabcache.Cache, vector)) {
	var sections map[string]json.RawMessage
	var vectors []vector
	is(t, json.Unmarshal(must(os.ReadFile("../vectors.json")), &sections), nil)
	is(t, json.Unmarshal(sections[section], &vectors), nil)
	for i, v := range vectors {
		t.Run(fmt.Sprint(section, i), func(t *testing.T) {
			cache, _ := open(t, slabcache.Options{})
			check(t, cache, v)
		})
	}
}

// checkAs checks both ways if the vector's value is a T, and that it does not read
// as one otherwise.
func checkAs[T any](t *testing.T, cache *slabcache.Cache, view slabcache.Typed[T], v vector, value T, isT bool) {
	t.Helper()
	raw := slabcache.RawValues(cache)
	is(t, raw.Set("read", v.raw(), 0), nil)
	if !isT {
		is(t, errorOf(view.Get("read")), slabcache.ErrWrongType, `"read"`)
		is(t, errorOf(view.GetMany([]string{"read"})), slabcache.ErrWrongType, `"read"`)
		return
	}
	equal(t, must(view.Get("read")), value)
	equal(t, must(view.GetMany([]string{"read"})), map[string]T{"read": value})
	is(t, view.Set("set", value, 0), nil)
	is(t, view.SetMany(map[string]T{"setMany": value}, 0), nil)
	equal(t, must(raw.Get("set")), v.raw())
	equal(t, must(raw.Get("setMany")), v.raw())
}

func checkAsEachType(t *testing.T, cache *slabcache.Cache, v vector) {
	checkAs(t, cache, slabcache.Strings(cache), v, v.Value, v.Type == "text")
	small, err := strconv.ParseInt(v.Value, 10, 8)
	checkAs(t, cache, slabcache.Integers[int8](cache), v, int8(small), v.Type == "integer" && err == nil)
	signed, err := strconv.ParseInt(v.Value, 10, 64)
	checkAs(t, cache, slabcache.Integers[int64](cache), v, signed, v.Type == "integer" && err == nil)
	unsigned, err := strconv.ParseUint(v.Value, 10, 64)
	checkAs(t, cache, slabcache.Integers[uint64](cache), v, unsigned, v.Type == "integer" && err == nil)
	var decoded any
	isJSON := v.Type == "json" && json.Unmarshal([]byte(v.Value), &decoded) == nil
	switch {
	case v.Type == "text":
		equal(t, must(slabcache.JSON[string](cache).Get("read")), v.Value)
	case v.Type == "integer":
		equal(t, must(slabcache.JSON[json.Number](cache).Get("read")).String(), v.Value)
	case v.Flags != 2:
		checkAs(t, cache, slabcache.JSON[any](cache), v, decoded, isJSON)
	}
	equal(t, must(cache.Get("read")), v.raw().Bytes)
	if v.Type == "bytes" {
		checkAs(t, cache, cache.Typed, v, must(hex.DecodeString(v.Value)), true)
	}
}

func TestValueVectors(t *testing.T) {
	each(t, "values", checkAsEachType)
	each(t, "foreign", checkAsEachType)
	each(t, "malformed", checkAsEachType)
	each(t, "surrogates", func(t *testing.T, cache *slabcache.Cache, v vector) {
		v.Flags = 16
		checkAsEachType(t, cache, v)
		is(t, slabcache.Strings(cache).Set("key", string(v.raw().Bytes), 0), slabcache.ErrWrongType, "UTF-8")
	})
}

func TestKeyVectors(t *testing.T) {
	each(t, "keys", func(t *testing.T, cache *slabcache.Cache, v vector) {
		stored := string(v.raw().Bytes)
		is(t, cache.Set(stored, nil, 0), nil)
		equal(t, keysOf(cache, v.Text), []string{stored})
	})
}

func TestTTLVectors(t *testing.T) {
	each(t, "ttls", func(t *testing.T, cache *slabcache.Cache, v vector) {
		ttl := v.Microseconds * time.Microsecond
		is(t, cache.Set("set", nil, ttl), nil)
		is(t, cache.Add("add", nil, ttl), nil)
		is(t, cache.SetMany(map[string][]byte{"setMany": nil}, ttl), nil)
		must(cache.IncrementFrom("increment", 1, 0, ttl))
		must(cache.GetOrLoad(t.Context(), "load", slabcache.LoadOptions{TTL: ttl},
			func(context.Context) ([]byte, error) { return nil, nil }))
		is(t, cache.Set("touch", nil, 0), nil)
		is(t, cache.Touch("touch", ttl), nil)
		for _, key := range []string{"set", "add", "setMany", "increment", "load", "touch"} {
			item, err := cache.GetItem(key)
			equal(t, item.TTL, v.Milliseconds*time.Millisecond)
			equal(t, err == slabcache.ErrNotFound, v.Milliseconds == 0)
		}
	})
}

func TestCounterVectors(t *testing.T) {
	each(t, "counters", func(t *testing.T, cache *slabcache.Cache, v vector) {
		step := cache.IncrementFrom
		if v.Step == "decr" {
			step = cache.DecrementFrom
		}
		equal(t, must(step("key", v.Delta, v.Initial, 0)), v.Result)
		equal(t, must(slabcache.Integers[uint64](cache).Get("key")), v.Result)
	})
}

func TestAppendVectors(t *testing.T) {
	each(t, "appends", func(t *testing.T, cache *slabcache.Cache, v vector) {
		is(t, slabcache.RawValues(cache).Set("key", slabcache.Raw{Bytes: []byte("1"), Flags: v.Flags}, 0), nil)
		var err error
		switch v.Type {
		case "bytes":
			err = cache.Append("key", []byte("2"))
		case "text":
			err = slabcache.Strings(cache).Append("key", "2")
		default:
			err = slabcache.Integers[int](cache).Append("key", 2)
		}
		kind, stored := slabcache.ErrWrongType, "1"
		if v.Allowed {
			kind, stored = nil, "12"
		}
		is(t, err, kind)
		equal(t, string(must(cache.Get("key"))), stored)
	})
}
