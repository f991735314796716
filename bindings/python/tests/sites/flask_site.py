"""A Flask site for test_servers.py, with Flask-Caching and Flask-Limiter."""

import os

from flask import Flask
from flask_caching import Cache
from flask_limiter import Limiter

import slabcache.limits  # noqa: F401

FILE = os.environ["CACHE_FILE"]

application = Flask(__name__)
cache = Cache(
    application,
    config={"CACHE_TYPE": "slabcache.flask.SlabCache", "CACHE_OPTIONS": {"path": FILE}},
)
limiter = Limiter(
    lambda: "everyone", app=application, storage_uri=f"slabcache://{FILE}"
)


@application.get("/worker")
def worker():
    return {"worker": os.getpid()}


@application.get("/page")
@cache.cached(timeout=0)
def page():
    return {"renders": cache.cache.inc("renders")}


@application.get("/limited")
@limiter.limit("25/day")
def limited():
    return {}
