"""Which functions and classes a name identifies, and whose a module is."""

from __future__ import annotations

import os
import sys
import weakref
from typing import Any

from ._introspection import attributes_of
from ._sources import is_library

# The first object that each name was seen to lead to. A name that is bound anew,
# as by a reload or a factory, does not identify its later objects.
_first: dict[tuple[str, str], weakref.ref[Any]] = {}


def is_known_by_name(value: Any) -> bool:
    module = getattr(value, "__module__", None)
    name = getattr(value, "__qualname__", None)
    if not isinstance(module, str) or not isinstance(name, str):
        return False
    if (first := _first.get((module, name))) is not None:
        return first() is value
    if look_up(module, name) is not value:
        return False
    try:
        return _first.setdefault((module, name), weakref.ref(value))() is value
    except TypeError:  # An extension's function, which nothing redefines.
        return True


def look_up(module: str | None, qualified_name: str) -> object:
    """Return what an imported module has under the name, or None."""
    found: object = sys.modules.get(module or "")
    for name in qualified_name.split("."):
        found = getattr(found, name, None)
    return found


def is_application(module: str, own_package: str) -> bool:
    """Whether a module is not a library's. `own_package` is not, even if installed."""
    package = module.partition(".")[0]
    if package == __package__:
        return False
    if module not in sys.modules or module in ("__main__", "__mp_main__"):
        return True
    if package == own_package and package not in sys.stdlib_module_names:
        return True
    namespace = attributes_of(sys.modules[module])
    places = namespace.get("__path__") or [namespace.get("__file__")]
    return any(map(is_application_file, places))


def is_application_file(path: object) -> bool:
    return isinstance(path, str) and not is_library(path) and os.path.exists(path)


def module_name(name: str | None) -> str | None:
    """Give a script the name that it would be imported by, in any release's folder."""
    if name not in ("__main__", "__mp_main__"):  # The second is a worker's.
        return name
    script = sys.modules.get(name)
    if spec := getattr(script, "__spec__", None):
        return str(spec.name)
    return os.path.basename(getattr(script, "__file__", "__main__")).removesuffix(".py")
