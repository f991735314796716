"""Pickles values so that large buffers go to and from the cache in one copy.

A value with no such buffer is an ordinary pickle. The others have flags that
are BUFFER_FLAGS plus one of these:

  0           A count, that many sizes, then parts of those sizes: a pickle and
              its out-of-band buffers. The numbers are 64-bit little-endian, and
              each part starts at a multiple of 64 bytes.
  1           The bytes of a bytearray.
  A typecode  The bytes of an array.array.

The extension calls the three public functions.
"""

from __future__ import annotations

import array
import functools
import pickle
import struct
import sys
from collections.abc import Callable
from typing import Any

from ._memory import array_pieces, buffer_pieces, is_flat_array
from ._native import BUFFER_FLAGS, SERIALIZED_FLAGS, unfilled_bytearray
from ._pandas import reduce_block
from ._polars import reduce_frame

_PICKLE_FLAGS = BUFFER_FLAGS
_BYTEARRAY_FLAGS = BUFFER_FLAGS + 1
_ALIGNMENT = 64
_PADDING = memoryview(bytes(_ALIGNMENT))

# A second copy of a smaller buffer costs less than keeping it apart does.
_MIN_OUT_OF_BAND_BYTES = 32 * 1024

_Pieces = list[memoryview]  # Contiguous memory, to be read end to end.


def split(value: object) -> tuple[int, _Pieces]:
    """Return a value's flags, and its stored form as views of its own memory."""
    if type(value) is bytearray and len(value) >= _MIN_OUT_OF_BAND_BYTES:
        return _BYTEARRAY_FLAGS, [memoryview(value)]
    if (
        type(value) is array.array
        and len(value) * value.itemsize >= _MIN_OUT_OF_BAND_BYTES
        and len(value.typecode) == 1
    ):
        return BUFFER_FLAGS + ord(value.typecode), [memoryview(value)]
    output = _Output()
    pickler = _Pickler(output, 5, buffer_callback=output.is_in_band)
    pickler.output = output
    pickler.dump(value)
    if not output.buffers:
        return SERIALIZED_FLAGS, output.stream
    parts = [output.stream, *output.buffers]
    sizes = [sum(piece.nbytes for piece in part) for part in parts]
    header = struct.pack(f"<{len(sizes) + 1}Q", len(sizes), *sizes)
    pieces = [memoryview(header)]
    for part, size_before in zip(parts, [len(header), *sizes], strict=False):
        pieces += _PADDING[: -size_before % _ALIGNMENT], *part
    return _PICKLE_FLAGS, pieces


def allocate(flags: int, size: int) -> bytearray | array.array[Any]:
    """Return a writable buffer of `size` bytes, for join() to take once filled."""
    typecode = chr(flags - BUFFER_FLAGS)
    if typecode in array.typecodes:
        one = array.array(typecode)
        if size % one.itemsize == 0:
            one.frombytes(bytes(one.itemsize))
            return one * (size // one.itemsize)
    return unfilled_bytearray(size)


def join(flags: int, stored: bytearray | array.array[Any]) -> Any:
    """Return the value. Its arrays are views of `stored`."""
    if flags != _PICKLE_FLAGS:
        if flags != _BYTEARRAY_FLAGS and type(stored) is bytearray:
            raise ValueError("it is not an array.array")
        return stored
    view = memoryview(stored)
    (count,) = struct.unpack_from("<Q", view)
    parts = []
    end = 8 + 8 * count
    for size in struct.unpack_from(f"<{count}Q", view, 8):
        start = end + -end % _ALIGNMENT
        end = start + size
        parts.append(view[start:end])
    return pickle.loads(parts[0], buffers=parts[1:])


class _Output:
    """Collects a pickle, and the buffers that are kept out of it."""

    __slots__ = ("_stand_ins", "buffers", "stream")

    def __init__(self) -> None:
        self.stream: _Pieces = []
        self.buffers: list[_Pieces] = []
        self._stand_ins: dict[pickle.PickleBuffer, _Pieces] = {}

    def write(self, data: Any) -> None:
        """pickle passes a large bytes or bytearray as it is, with no copy."""
        self.stream.append(memoryview(data))

    def is_in_band(self, buffer: pickle.PickleBuffer) -> bool:
        if buffer in self._stand_ins:
            self.buffers.append(self._stand_ins.pop(buffer))
        elif buffer.raw().nbytes >= _MIN_OUT_OF_BAND_BYTES:
            self.buffers.append([buffer.raw()])
        else:
            return True
        return False

    def joined(self, pieces: _Pieces, size: int) -> object:
        """Return what unpickles as a writable buffer of all the pieces."""
        if size < _MIN_OUT_OF_BAND_BYTES:
            return bytearray().join(pieces)
        stand_in = pickle.PickleBuffer(bytearray())
        self._stand_ins[stand_in] = pieces
        return stand_in


class _Pickler(pickle.Pickler):
    """NumPy's own pickling copies dates, strided views and subclasses."""

    __slots__ = ("output",)
    output: _Output

    def reducer_override(self, value: Any) -> Any:
        if not _may_hold_buffer(type(value)):  # type: ignore[arg-type]
            return NotImplemented
        if type(value) is memoryview:
            # Only some formats can be restored. This raises for the others.
            memoryview(bytes(value.itemsize)).cast(value.format)  # type: ignore[call-overload]
            data = self.output.joined(list(buffer_pieces(value)), value.nbytes)
            return _new_view, (data, value.format, value.shape)
        if is_flat_array(value) and value.nbytes:
            return self._reduce_array(value)
        return reduce_block(value) or reduce_frame(value) or NotImplemented

    def _reduce_array(self, value: Any) -> Any:
        kind, dtype, base = type(value), value.dtype, sys.modules["numpy"].ndarray
        if kind is getattr(sys.modules.get("numpy.ma"), "MaskedArray", None):
            if value.nbytes < _MIN_OUT_OF_BAND_BYTES:
                return NotImplemented
            return _new_masked_array, (kind, value.data, value.mask, value.fill_value)
        if kind is not base and any(
            getattr(kind, name) is not getattr(base, name)
            for name in ("__reduce__", "__reduce_ex__", "__setstate__")
        ):
            return NotImplemented
        order, pieces = array_pieces(value)
        data = self.output.joined(list(pieces), value.nbytes)
        # A name unpickles in a fraction of the time that a dtype does.
        name = dtype.char if dtype.isbuiltin == 1 else dtype
        arguments = value.shape, name, data, 0, None, order
        if kind is base:
            return base, arguments
        return _new_array, (base, kind, *arguments)


@functools.lru_cache(maxsize=256)
def _may_hold_buffer(kind: type) -> bool:
    """A quick test, since pickle asks about every object."""
    packages = {str(base.__module__).partition(".")[0] for base in kind.__mro__}
    return kind is memoryview or not packages.isdisjoint(("numpy", "pandas", "polars"))


# Stored pickles refer to these three by name.


def _new_view(data: Any, item_format: Any, shape: tuple[int, ...]) -> memoryview:
    view = memoryview(data)
    return view.cast(item_format, shape) if view else view.cast(item_format)


def _new_array(base: Any, kind: type, *arguments: object) -> object:
    return base.__new__(kind, *arguments)


def _new_masked_array(
    kind: Callable[..., object], data: object, mask: object, fill_value: object
) -> object:
    return kind(data, mask, fill_value=fill_value)
