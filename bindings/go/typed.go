package slabcache

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"unicode/utf8"
	"unsafe"
)

// Typed reads and writes values of one type. It is a small view of a [Cache], and
// may be copied. Values are stored as the Python, Node and Rust packages store
// them, and reading one of another type gives [ErrWrongType]. The calls that
// take or give no value, such as Delete and Touch, are the Cache's.
type Typed[T any] struct {
	*engine
	codec codec[T]
}

// Strings is a view for text, which must be UTF-8.
func Strings(cache *Cache) Typed[string] {
	return Typed[string]{cache.engine, textCodec{}}
}

// Integer is any type of integer.
type Integer interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64
}

// Integers is a view for integers, such as counters.
func Integers[T Integer](cache *Cache) Typed[T] {
	return Typed[T]{cache.engine, integerCodec[T]{}}
}

// JSON is a view for whatever [encoding/json] handles. Python reads such values with
// serializer=json, and Node with serializer: "json". It also reads text and integers.
func JSON[T any](cache *Cache) Typed[T] {
	return Typed[T]{cache.engine, jsonCodec[T]{}}
}

// Raw is a value as it is stored.
type Raw struct {
	Bytes []byte
	// Flags are 0 for bytes, 16 for text, 2 for an integer and 1 for a serialized
	// value. Any other number below 0x534c4200 is yours to use.
	Flags uint32
}

// RawValues is a view for values of any type, with their flags.
func RawValues(cache *Cache) Typed[Raw] {
	return Typed[Raw]{cache.engine, rawCodec{}}
}

// bindings/vectors.json has the cases that a codec must meet.
type codec[T any] interface {
	encode(value T) (Raw, error)
	// decode may keep the bytes.
	decode(raw Raw) (T, error)
}

const (
	bytesFlags      = 0
	serializedFlags = 1
	integerFlags    = 2
	textFlags       = 16
)

func typeName(flags uint32) string {
	switch {
	case flags == serializedFlags:
		return "serialized"
	case flags == integerFlags:
		return "an integer"
	case flags == textFlags:
		return "text"
	case flags>>8 == 0x534c42:
		return "a Python pickle"
	}
	return "bytes"
}

func isBytes(flags uint32) bool {
	return typeName(flags) == typeName(bytesFlags)
}

func (r Raw) expect(flags uint32) error {
	if r.Flags == flags {
		return nil
	}
	return fmt.Errorf("it is %s, and not %s", typeName(r.Flags), typeName(flags))
}

func wrongType(verb, key string, cause error) error {
	return newError(errors.Join(ErrWrongType, cause),
		"cannot "+verb+" the value of "+strconv.Quote(key)+": "+cause.Error())
}

func (t Typed[T]) encode(key string, value T) (Raw, error) {
	raw, err := t.codec.encode(value)
	if err != nil {
		return Raw{}, wrongType("store", key, err)
	}
	return raw, nil
}

func (t Typed[T]) decode(key string, raw Raw) (T, error) {
	value, err := t.codec.decode(raw)
	if err != nil {
		var none T
		return none, wrongType("read", key, err)
	}
	return value, nil
}

type rawCodec struct{}

func (rawCodec) encode(raw Raw) (Raw, error) { return raw, nil }
func (rawCodec) decode(raw Raw) (Raw, error) { return raw, nil }

type bytesCodec struct{}

func (bytesCodec) encode(value []byte) (Raw, error) { return Raw{value, bytesFlags}, nil }
func (bytesCodec) decode(raw Raw) ([]byte, error)   { return raw.Bytes, nil }

type textCodec struct{}

var errNotUTF8 = errors.New("it is not UTF-8")

func (textCodec) encode(text string) (Raw, error) {
	if !utf8.ValidString(text) {
		return Raw{}, errNotUTF8
	}
	return Raw{unsafe.Slice(unsafe.StringData(text), len(text)), textFlags}, nil
}

func (textCodec) decode(raw Raw) (string, error) {
	if err := raw.expect(textFlags); err != nil {
		return "", err
	}
	if !utf8.Valid(raw.Bytes) {
		return "", errNotUTF8
	}
	return unsafe.String(unsafe.SliceData(raw.Bytes), len(raw.Bytes)), nil
}

type integerCodec[T Integer] struct{}

func (integerCodec[T]) encode(number T) (Raw, error) {
	if number < 0 {
		return Raw{strconv.AppendInt(nil, int64(number), 10), integerFlags}, nil
	}
	return Raw{strconv.AppendUint(nil, uint64(number), 10), integerFlags}, nil
}

func (integerCodec[T]) decode(raw Raw) (T, error) {
	if err := raw.expect(integerFlags); err != nil {
		return 0, err
	}
	bits := 8 * int(unsafe.Sizeof(T(0)))
	if isSigned := ^T(0) < 0; isSigned {
		number, err := strconv.ParseInt(string(raw.Bytes), 10, bits)
		return T(number), err
	}
	number, err := strconv.ParseUint(string(raw.Bytes), 10, bits)
	return T(number), err
}

type jsonCodec[T any] struct{}

func (jsonCodec[T]) encode(value T) (Raw, error) {
	bytes, err := json.Marshal(value)
	return Raw{bytes, serializedFlags}, err
}

func (jsonCodec[T]) decode(raw Raw) (value T, err error) {
	// Python and Node store text and integers as such, whatever their serializer.
	switch raw.Flags {
	case textFlags:
		if !utf8.Valid(raw.Bytes) {
			return value, errNotUTF8
		}
		raw.Bytes, err = json.Marshal(string(raw.Bytes))
	case integerFlags:
	default:
		err = raw.expect(serializedFlags)
	}
	if err == nil {
		err = json.Unmarshal(raw.Bytes, &value)
	}
	return value, err
}
