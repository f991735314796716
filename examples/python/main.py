"""Stores a value in a shared cache, counts visits, and prints the given keys.

python main.py FILE [KEY...]
"""

import sys

import slabcache


def main(path: str, *keys: str) -> None:
    with slabcache.Cache(path) as cache:
        cache.set("python", b"\x00\xff from python", ttl=600)

        cache.add("visits", 0)
        for _ in range(10_000):
            cache.incr("visits")

        for key in keys:
            value = cache.get(key)
            print(key, "is missing" if value is None else f"= {value.hex()}")


if __name__ == "__main__":
    main(*sys.argv[1:])
