"""SHA-256. A quicker hash would let whoever supplies an argument forge a key."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable

# Memory of this size is hashed as so many parts, each on a thread of its own.
_MIN_PARALLEL_BYTES = 2 * 1024 * 1024
_PARTS = 4


def digest(data: bytes) -> bytes:
    """Return 128 bits in hexadecimal."""
    return hashlib.sha256(data).hexdigest()[:32].encode()


def digest_of_pieces(pieces: Iterable[memoryview]) -> bytes:
    """Hash contiguous views where they lie. How the bytes are cut up counts."""
    total = hashlib.sha256()
    for piece in pieces:
        is_large = piece.nbytes >= _MIN_PARALLEL_BYTES
        total.update(_hash_in_parts(piece.cast("B")) if is_large else _hash(piece))
    return total.digest()


def _hash(data: memoryview) -> bytes:
    return hashlib.sha256(data).digest()  # This releases the GIL.


def _hash_in_parts(data: memoryview) -> bytes:
    size = -(-len(data) // _PARTS)
    parts = [data[start : start + size] for start in range(0, len(data), size)]
    try:
        from concurrent.futures import ThreadPoolExecutor  # It is slow to import.

        # No thread outlives the call, so none is lost to a fork.
        with ThreadPoolExecutor(_PARTS) as pool:
            return b"".join(pool.map(_hash, parts))
    except RuntimeError:  # No thread can start, as during the exit.
        return b"".join(map(_hash, parts))
