"""The tests that Django holds each of its own cache backends to."""

import os

from cache import tests as upstream
from django.test import TestCase, override_settings


@override_settings(
    CACHES=upstream.caches_setting_for_tests(
        BACKEND="slabcache.django.SlabCache",
        LOCATION=os.environ["CACHE_FILE"],
        # As for memcached, MAX_ENTRIES does not apply.
        exclude=upstream.memcached_excluded_caches,
    )
)
class SlabCacheTests(upstream.BaseCacheTests, TestCase):
    pass
