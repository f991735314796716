package slabcache_test

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"slabcache"
)

func open(t *testing.T, options slabcache.Options) (*slabcache.Cache, *slabcache.ManualClock) {
	options.Clock = new(slabcache.ManualClock)
	cache := must(slabcache.New(options))
	t.Cleanup(func() { cache.Close() })
	return cache, options.Clock
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func errorOf[T any](_ T, err error) error { return err }

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// is checks an error's kind, which may be nil, and the words that it must hold.
func is(t *testing.T, err, kind error, words ...string) {
	t.Helper()
	if !errors.Is(err, kind) || len(words) > 0 && !strings.Contains(err.Error(), words[0]) {
		t.Errorf("got the error %v, want %v %q", err, kind, words)
	}
}
