package main

import (
	"bytes"
	"context"
	"time"
	"unsafe"

	"github.com/VictoriaMetrics/fastcache"
	"github.com/allegro/bigcache/v3"
	"github.com/coocood/freecache"
	"github.com/maypok86/otter/v2"

	"slabcache"
)

const ttl = time.Hour

// A cache has each contestant's fastest calls. A get returns nil for a miss.
type cache struct {
	get     func(key string, buffer []byte) []byte
	getEach func(keys []string, visit func(int, []byte))
	set     func(key string, value []byte)
	close   func()
}

type contestant struct {
	name string
	open func(limit, valueSize int) cache
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func bytesOf(key string) []byte { return unsafe.Slice(unsafe.StringData(key), len(key)) }

var contestants = []contestant{
	{"slabcache", func(limit, _ int) cache {
		c := must(slabcache.New(slabcache.Options{MemoryLimit: uint64(limit)}))
		return cache{
			get: func(key string, buffer []byte) []byte {
				value, err := c.GetInto(key, buffer)
				if err != nil {
					return nil
				}
				return value
			},
			getEach: func(keys []string, visit func(int, []byte)) { must(0, c.GetEach(keys, visit)) },
			set:     func(key string, value []byte) { must(0, c.Set(key, value, ttl)) },
			close:   func() { c.Close() },
		}
	}},
	{"bigcache", func(limit, valueSize int) cache {
		config := bigcache.DefaultConfig(ttl)
		config.Verbose, config.CleanWindow = false, 0
		config.Shards, config.HardMaxCacheSize = 256, limit>>20
		config.MaxEntrySize = valueSize + 40
		config.MaxEntriesInWindow = limit / config.MaxEntrySize
		c := must(bigcache.New(context.Background(), config))
		return cache{
			get:   func(key string, _ []byte) []byte { value, _ := c.Get(key); return value },
			set:   func(key string, value []byte) { must(0, c.Set(key, value)) },
			close: func() { c.Close() },
		}
	}},
	{"freecache", func(limit, _ int) cache {
		timer := freecache.NewCachedTimer()
		c := freecache.NewCacheCustomTimer(limit, timer)
		return cache{
			get: func(key string, buffer []byte) []byte {
				value, _ := c.GetWithBuf(bytesOf(key), buffer)
				return value
			},
			set:   func(key string, value []byte) { must(0, c.Set(bytesOf(key), value, int(ttl.Seconds()))) },
			close: timer.Stop,
		}
	}},
	{"fastcache", func(limit, _ int) cache { // It has no TTLs.
		c := fastcache.New(limit)
		return cache{
			get: func(key string, buffer []byte) []byte {
				if value, ok := c.HasGet(buffer[:0], bytesOf(key)); ok {
					return value
				}
				return nil
			},
			set:   func(key string, value []byte) { c.Set(bytesOf(key), value) },
			close: c.Reset,
		}
	}},
	{"otter", func(limit, valueSize int) cache { // It holds references, and a get copies nothing.
		c := otter.Must(&otter.Options[string, []byte]{
			MaximumSize:      limit / (valueSize + 150),
			ExpiryCalculator: otter.ExpiryWriting[string, []byte](ttl),
		})
		return cache{
			get:   func(key string, _ []byte) []byte { value, _ := c.GetIfPresent(key); return value },
			set:   func(key string, value []byte) { c.Set(key, bytes.Clone(value)) },
			close: c.InvalidateAll,
		}
	}},
}
