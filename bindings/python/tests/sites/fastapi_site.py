"""For test_servers.py: the FastAPI example, with SlowAPI and a look at workers."""

import os

from app import app
from fastapi import Request
from slowapi import Limiter

import slabcache.limits  # noqa: F401

limiter = app.state.limiter = Limiter(
    lambda: "everyone",
    storage_uri=f"slabcache://{os.environ['CACHE_FILE']}",
    strategy="moving-window",
)


@app.get("/worker")
def worker():
    return {"worker": os.getpid()}


@app.get("/limited")
@limiter.limit("25/day")
def limited(request: Request):
    return {}
