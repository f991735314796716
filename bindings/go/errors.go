package slabcache

// #include "result.h"
import "C"

import (
	"errors"
	"runtime"
	"strings"
	"unsafe"
)

// The ordinary outcomes of a sound call. They are returned as they are.
var (
	// ErrNotFound means that the key is absent, expired or invalidated.
	ErrNotFound = errors.New("slabcache: the key is not in the cache")
	// ErrNotStored means that Add found the key present, or that Replace, Append or
	// Prepend found it absent.
	ErrNotStored = errors.New("slabcache: the condition of the write did not hold")
	// ErrChanged means that the item has changed since its CAS token was read.
	ErrChanged = errors.New("slabcache: the item has changed")
)

// The kinds of failure, for [errors.Is]. Each error that is returned has a message
// of its own, which names the cause.
var (
	ErrInvalidArgument = errors.New("slabcache: a key, tag, path or option is out of range")
	ErrTooLarge        = errors.New("slabcache: the value is larger than MaxValueSize")
	ErrNoMemory        = errors.New("slabcache: the cache is full and may not evict")
	ErrNotANumber      = errors.New("slabcache: the counter is not an unsigned 64-bit number")
	ErrWrongType       = errors.New("slabcache: the value is of another type")
	ErrIO              = errors.New("slabcache: the operating system refused")
	ErrBadFile         = errors.New("slabcache: the file is not a sound cache")
	ErrUnsafeFile      = errors.New("slabcache: another user owns the file or can write to it")
	ErrConflict        = errors.New("slabcache: the file cannot be shared as was asked")
	ErrClosed          = errors.New("slabcache: the cache has been closed")
)

var kinds = map[C.slabcache_status]error{
	C.SLABCACHE_INVALID_ARGUMENT: ErrInvalidArgument,
	C.SLABCACHE_TOO_LARGE:        ErrTooLarge,
	C.SLABCACHE_NO_MEMORY:        ErrNoMemory,
	C.SLABCACHE_NOT_A_NUMBER:     ErrNotANumber,
	C.SLABCACHE_BAD_FILE:         ErrBadFile,
	C.SLABCACHE_UNSAFE_FILE:      ErrUnsafeFile,
	C.SLABCACHE_CONFLICT:         ErrConflict,
	C.SLABCACHE_CLOSED:           ErrClosed,
}

// The engine's messages know the options by the command's flags.
var optionNames = map[string]string{
	"-m":                  "MemoryLimit",
	"-I":                  "MaxValueSize",
	"-f":                  "GrowthFactor",
	"-n":                  "MinChunkSize",
	"-M":                  "NoEviction",
	"--eviction":          "Eviction",
	"--page-size":         "PageSize",
	"--allow-other-users": "AllowOtherUsers",
}

type failure struct {
	kind    error
	message string
}

func (f *failure) Error() string { return "slabcache: " + f.message }
func (f *failure) Unwrap() error { return f.kind }

func newError(kind error, message string) error {
	return &failure{kind, message}
}

// check returns the error of a call on the handle. Every result passes through it,
// which keeps the cache from being collected and closed during the call.
func (e *engine) check(result C.result) error {
	runtime.KeepAlive(e)
	if result.status == C.SLABCACHE_OK {
		return nil
	}
	return toError(result)
}

func toError(result C.result) error {
	switch result.status {
	case C.SLABCACHE_NOT_FOUND:
		return ErrNotFound
	case C.SLABCACHE_NOT_STORED:
		return ErrNotStored
	case C.SLABCACHE_EXISTS:
		return ErrChanged
	}
	kind, ok := kinds[result.status]
	if !ok {
		kind = ErrIO
	}
	if result.message == nil {
		return kind
	}
	words := strings.Split(C.GoString(result.message), " ")
	C.free(unsafe.Pointer(result.message))
	for i, word := range words {
		flag := strings.Trim(word, "():,")
		if name, ok := optionNames[flag]; ok {
			words[i] = strings.Replace(word, flag, name, 1)
		}
	}
	return newError(kind, strings.Join(words, " "))
}
