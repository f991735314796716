// Races slabcache against bigcache, freecache, fastcache and otter.
// docs/performance.md has the method. Arguments choose races by their numbers, from
// 0, or are "capacity".
package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"sync"
	"time"
)

const (
	rounds    = 11
	batchSize = 32
)

func keyOf(id int) string { return "user:profile:" + strconv.Itoa(1_000_000+id) }

type race struct{ keys, size, goroutines int }

type run struct {
	name  string
	cache cache
	loop  func(keys []string)
	times []float64
}

func (r race) runsOf(name string, c cache) []*run {
	value := bytes.Repeat([]byte{7}, r.size)
	check := func(_ int, got []byte) {
		if len(got) != r.size || got[0] != 7 || got[r.size-1] != 7 {
			panic(name + " lost a value")
		}
	}
	runs := []*run{
		{name: name + " set", cache: c, loop: func(keys []string) {
			for _, key := range keys {
				c.set(key, value)
			}
		}},
		{name: name + " get", cache: c, loop: func(keys []string) {
			buffer := make([]byte, r.size)
			for _, key := range keys {
				check(0, c.get(key, buffer))
			}
		}},
	}
	if c.getEach != nil {
		runs = append(runs, &run{name: name + " batch get", cache: c, loop: func(keys []string) {
			found := 0
			for batch := range slices.Chunk(keys, batchSize) {
				c.getEach(batch, func(index int, got []byte) { check(index, got); found++ })
			}
			if found != len(keys) {
				panic(name + " lost a value")
			}
		}})
	}
	return runs
}

func (r race) run() {
	calls := min(100_000, 20_000_000/r.size)
	// The peers that append to a log need room for every set, or they drop live keys.
	limit := 64<<20 + (2*r.keys+rounds*calls*r.goroutines)*(r.size+50)*5/4
	all := make([]string, r.keys)
	for id := range all {
		all[id] = keyOf(id)
	}
	var runs []*run
	for _, contestant := range contestants {
		c := contestant.open(limit, r.size)
		defer c.close()
		value := bytes.Repeat([]byte{7}, r.size)
		// They go once round the log first, so that no timed set meets a new page.
		for range limit/(r.keys*(r.size+24)) + 1 {
			for _, key := range all {
				c.set(key, value)
			}
		}
		runs = append(runs, r.runsOf(contestant.name, c)...)
	}
	random, buffer := rand.New(rand.NewPCG(1, 2)), make([]byte, r.size)
	for range rounds {
		for _, run := range runs {
			keys := make([]string, calls*r.goroutines)
			for i := range keys {
				keys[i] = keyOf(random.IntN(r.keys))
			}
			runtime.GC() // So that no contestant pays for another's garbage.
			// The others have pushed its items out of the CPU's cache.
			for _, key := range all {
				run.cache.get(key, buffer)
			}
			var group sync.WaitGroup
			group.Add(r.goroutines)
			start := time.Now()
			for part := range slices.Chunk(keys, calls) {
				go func() { run.loop(part); group.Done() }()
			}
			group.Wait()
			run.times = append(run.times, float64(time.Since(start))/float64(calls))
		}
	}
	fmt.Printf("%d keys, values of %d B, %d goroutines; ns for each key\n", r.keys, r.size, r.goroutines)
	for _, run := range runs {
		slices.Sort(run.times)
		fmt.Printf("  %-20s %8.1f\n", run.name, run.times[rounds/2])
	}
}

func residentMiB() float64 {
	debug.FreeOSMemory()
	var size, pages int
	must(fmt.Sscan(string(must(os.ReadFile("/proc/self/statm"))), &size, &pages))
	return float64(pages*os.Getpagesize()) / (1 << 20)
}

// fill overfills a cache, and counts what it holds for the memory that it really takes.
func fill(contestant contestant, limit int) {
	before, value, held := residentMiB(), make([]byte, 100), 0
	c := contestant.open(limit, len(value))
	keys := 3 * limit / len(value)
	for id := range keys {
		c.set(keyOf(id), value)
	}
	used := residentMiB() - before
	for id := range keys {
		if c.get(keyOf(id), value) != nil {
			held++
		}
	}
	fmt.Printf("  %-10s %8d items in %5.1f MiB: %.0f for each MiB\n", contestant.name, held, used, float64(held)/used)
}

func main() {
	races := []race{
		{100_000, 100, 1}, {1000, 100, 1}, {100_000, 100, 2},
		{100_000, 8, 1}, {10_000, 4096, 1},
	}
	arguments := os.Args[1:]
	if len(arguments) == 3 && arguments[0] == "fill" {
		fill(contestants[must(strconv.Atoi(arguments[1]))], must(strconv.Atoi(arguments[2]))<<20)
		return
	}
	isChosen := func(name string) bool { return len(arguments) == 0 || slices.Contains(arguments, name) }
	for i, race := range races {
		if isChosen(strconv.Itoa(i)) {
			race.run()
			runtime.GC()
		}
	}
	if isChosen("capacity") {
		for _, mebibytes := range []string{"64", "100"} {
			fmt.Printf("A limit of %s MiB, values of 100 B\n", mebibytes)
			for i := range contestants { // Each in a process of its own.
				fmt.Printf("%s", must(exec.Command(must(os.Executable()), "fill", strconv.Itoa(i), mebibytes).Output()))
			}
		}
	}
}
