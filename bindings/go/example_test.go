package slabcache_test

import (
	"fmt"
	"log"
	"time"

	"slabcache"
)

func ExampleCache() {
	cache, err := slabcache.New(slabcache.Options{MemoryLimit: 16 << 20})
	if err != nil {
		log.Fatal(err)
	}
	defer cache.Close()

	if err := cache.Set("user:1", []byte("Ada"), time.Minute); err != nil {
		log.Fatal(err)
	}
	value, err := cache.Get("user:1")
	fmt.Println(string(value), err)
	// Output: Ada <nil>
}
