package slabcache

// #include <stddef.h>
// #include <stdint.h>
import "C"

import (
	"strings"
	"time"
	"unsafe"
)

// The library keeps no pointer, so it reads and writes Go's memory in place.

func stringData(text string) *C.char {
	return (*C.char)(unsafe.Pointer(unsafe.StringData(text)))
}

func sliceData(bytes []byte) *C.char {
	return (*C.char)(unsafe.Pointer(unsafe.SliceData(bytes)))
}

func sizeOf[T string | []byte](bytes T) C.size_t {
	return C.size_t(len(bytes))
}

func cString(text string) (*C.char, error) {
	if strings.Contains(text, "\x00") {
		return nil, newError(ErrInvalidArgument, "a path or name cannot hold a NUL")
	}
	return stringData(text + "\x00"), nil
}

// milliseconds rounds away from 0, which would mean "never".
func milliseconds(duration time.Duration) C.int64_t {
	if duration <= 0 {
		return C.int64_t(max(duration, -1))
	}
	return C.int64_t((duration-1)/time.Millisecond + 1)
}

// toTTL is milliseconds, for a call that has no TTL to keep.
func toTTL(ttl time.Duration) (C.int64_t, error) {
	if ttl == KeepTTL {
		return 0, newError(ErrInvalidArgument, "KeepTTL is for CompareAndSwap, with no tags")
	}
	return milliseconds(ttl), nil
}

// packedTags are tags as unpack_tags in result.h takes them.
type packedTags struct {
	bytes *C.char
	sizes *C.size_t
	count C.size_t
}

func pack(tags []string) packedTags {
	sizes := make([]C.size_t, len(tags))
	for i, tag := range tags {
		sizes[i] = sizeOf(tag)
	}
	return packedTags{stringData(strings.Join(tags, "")), unsafe.SliceData(sizes), C.size_t(len(tags))}
}
