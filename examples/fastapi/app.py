"""A shop whose workers share one cache of its database's answers.

pip install fastapi uvicorn
uvicorn app:app --workers 4
curl -X PUT 'localhost:8000/shops/leeds/products/tea?price=3'
curl localhost:8000/shops/leeds
"""

import contextlib
import os
import sqlite3
import time

import slabcache
from fastapi import FastAPI
from pydantic import BaseModel

DATABASE = os.environ.get("DATABASE", "shop.sqlite")
FRESH_SECONDS = float(os.environ.get("FRESH_SECONDS", "60"))

app = FastAPI()
cache = slabcache.Cache(os.environ.get("CACHE_FILE", "shop.cache"), memory_mb=32)


class Catalogue(BaseModel):
    prices: dict[str, float]
    read_at: float


def query(statement: str, *values: object) -> list[tuple[str, float]]:
    with contextlib.closing(sqlite3.connect(DATABASE)) as database, database:
        database.execute(
            "CREATE TABLE IF NOT EXISTS prices"
            " (shop, product, price, PRIMARY KEY (shop, product))"
        )
        return database.execute(statement, values).fetchall()


# Once a result is no longer fresh, one request reloads it. For an hour the others
# get the old one meanwhile, and so do all of them if the database is down.
@app.get("/shops/{shop}")
@slabcache.cached(cache, FRESH_SECONDS, stale=3600, tags=lambda shop: [f"shop:{shop}"])
def catalogue(shop: str) -> Catalogue:
    rows = query("SELECT product, price FROM prices WHERE shop = ?", shop)
    return Catalogue(prices=dict(rows), read_at=time.time())


@app.put("/shops/{shop}/products/{product}")
def set_price(shop: str, product: str, price: float) -> None:
    query("REPLACE INTO prices VALUES (?, ?, ?)", shop, product, price)
    # After the commit, so that a read that began before it is not kept either.
    cache.invalidate(f"shop:{shop}")
