"""A Django site for test_servers.py, with its sessions in slabcache."""

import asyncio
import os

from django.conf import settings
from django.core.cache import cache
from django.core.wsgi import get_wsgi_application
from django.http import JsonResponse
from django.urls import path

settings.configure(
    SECRET_KEY="only for tests",
    ALLOWED_HOSTS=["127.0.0.1"],
    ROOT_URLCONF=__name__,
    MIDDLEWARE=["django.contrib.sessions.middleware.SessionMiddleware"],
    SESSION_ENGINE="django.contrib.sessions.backends.cache",
    CACHES={
        "default": {
            "BACKEND": "slabcache.django.SlabCache",
            "LOCATION": os.environ["CACHE_FILE"],
            "OPTIONS": {"memory_mb": 16, "eviction": "none"},
        }
    },
)


def visit(request):
    visits = request.session["visits"] = request.session.get("visits", 0) + 1
    cache.incr("requests")
    return JsonResponse({"visits": visits, "worker": os.getpid()})


def worker(request):
    return JsonResponse({"worker": os.getpid()})


async def page(request):
    async def render():
        while await cache.aget("arrivals") < 2:  # So that some have to wait.
            await asyncio.sleep(0.001)
        return await cache.aincr("renders")

    await cache.aincr("arrivals")
    return JsonResponse({"renders": await cache.aget_or_set("page", render)})


urlpatterns = [path("", visit), path("worker", worker), path("page", page)]
application = get_wsgi_application()
for counter in ("requests", "arrivals", "renders"):
    cache.add(counter, 0, None)
