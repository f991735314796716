// Stores a value in a shared cache, counts visits, and prints the given keys.
//
//	go run . FILE [KEY...]
package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"slabcache"
)

func run(path string, keys []string) error {
	cache, err := slabcache.Open(path, slabcache.Options{})
	if err != nil {
		return err
	}
	defer cache.Close()

	if err := cache.Set("go", []byte("\x00\xff from go"), 10*time.Minute); err != nil {
		return err
	}
	for range 10000 {
		if _, err := cache.IncrementFrom("visits", 1, 0, 0); err != nil {
			return err
		}
	}
	for _, key := range keys {
		switch value, err := cache.Get(key); {
		case errors.Is(err, slabcache.ErrNotFound):
			fmt.Println(key, "is missing")
		case err != nil:
			return err
		default:
			fmt.Printf("%s = %x\n", key, value)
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
