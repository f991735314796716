"""Reads the memory of arrays and other buffers, whatever their layout."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import Any, Literal

from ._native import checksum

# Runs of memory shorter than this are gathered, into pieces up to the second size.
_SHORTEST_RUN = 16 * 1024
_LARGEST_COPY = 1024 * 1024

_FLAT_KINDS = "biufcmMSUV"


def is_flat_array(value: object) -> bool:
    """Whether it is a NumPy array whose memory holds its values, not pointers."""
    numpy = sys.modules.get("numpy")  # Unless it is imported, there are no arrays.
    array: Any = value
    return (
        issubclass(type(value), getattr(numpy, "ndarray", ()))
        and array.dtype.kind in _FLAT_KINDS
        and not array.dtype.hasobject
    )


def is_plain_array(value: object) -> bool:
    """Whether it is a flat array of NumPy's own, with no mask, unit or the like."""
    numpy = sys.modules.get("numpy")
    kinds = (numpy.ndarray, numpy.memmap) if numpy else ()
    return type(value) in kinds and is_flat_array(value)


def is_read_only(array: Any) -> bool:
    """Whether neither an array nor the memory that it views can be written."""
    base = array.base
    if array.flags.writeable or base is None:
        return not array.flags.writeable
    if is_flat_array(base):
        return is_read_only(base)
    try:
        return memoryview(base).readonly
    except TypeError:
        return False


def array_checksum(array: Any) -> object:
    """Return a value that changes with an array's contents, whatever its layout."""
    return tuple(map(checksum, array_pieces(array)[1]))


def is_simple_dtype(value: Any) -> bool:
    """Whether it is a NumPy dtype with no fields, shape or metadata."""
    return (
        issubclass(type(value), getattr(sys.modules.get("numpy"), "dtype", ()))
        and value.kind in _FLAT_KINDS
        and value.names is None
        and not (value.shape or value.metadata)
    )


def array_pieces(array: Any) -> tuple[Literal["C", "F"], Iterator[memoryview]]:
    """Return the order that is quickest to read, and the bytes in that order."""
    array = sys.modules["numpy"].asarray(array)  # A subclass may index otherwise.
    strides = [abs(stride) for stride in array.strides]
    if array.flags.c_contiguous or strides[0] >= strides[-1]:
        return "C", _array_pieces(array)
    return "F", _array_pieces(array.T)


def _array_pieces(array: Any) -> Iterator[memoryview]:
    if array.nbytes == 0:
        return
    if array.flags.c_contiguous:
        yield memoryview(array.reshape(-1).view("u1"))
    elif array.ndim > 1 and array[0].nbytes >= _SHORTEST_RUN:
        for row in array:
            yield from _array_pieces(row)
    else:
        yield from _gathered(array)


def buffer_pieces(view: memoryview) -> Iterator[memoryview]:
    """Yield the bytes in C order."""
    if view.c_contiguous:
        yield view
    elif view.nbytes:
        yield from _gathered(view)


def _gathered(rows: Any) -> Iterator[memoryview]:
    step = max(1, _LARGEST_COPY * len(rows) // rows.nbytes)
    for start in range(0, len(rows), step):
        block = rows[start : start + step]
        # NumPy's copy() is many times as fast as its tobytes().
        is_view = isinstance(block, memoryview)
        yield memoryview(
            block.tobytes() if is_view else block.copy().reshape(-1).view("u1")
        )
