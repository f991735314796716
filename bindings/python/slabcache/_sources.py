"""A digest of the application's source files and of the packages it runs on.

It comes from the import path, and not from what has been imported. So it covers
modules that are imported late, and is the same in a worker and in a command.
"""

from __future__ import annotations

import contextlib
import functools
import glob
import hashlib
import importlib.machinery
import json
import os
import re
import sys
import sysconfig
import time
import urllib.parse
from collections.abc import Iterable, Iterator

# Stands for code that cannot be read, so that no later process takes it for its own.
THIS_PROCESS = os.urandom(16)

_SUFFIXES = tuple(importlib.machinery.all_suffixes())
_IMPORT = re.compile(rb"(?:from|import) +([\w.]+)")
_INSTALLED = re.compile(r"/(?:site|dist)-packages(?:/|$)")

_Digests = dict[str, bytes]  # By real path.


def _start_time() -> float:
    """When this process began, rounded up. It has read no module before then."""
    with contextlib.suppress(OSError), open("/proc/self/stat", "rb") as file:
        if ticks := int(file.read().rpartition(b")")[2].split()[19]):
            start = (ticks + 1) / os.sysconf("SC_CLK_TCK")
            return time.time() - (time.clock_gettime(time.CLOCK_BOOTTIME) - start)
    return time.time()


_STARTED = _start_time()


@functools.cache
def is_library(path: str) -> bool:
    """Whether a path belongs to Python itself or to an installed package."""
    standard = os.path.dirname(os.__file__)
    return (
        path.startswith("<frozen ")
        or f"{path}/".startswith(f"{standard}/")
        or _INSTALLED.search(path) is not None
    )


def source_digest(package: str) -> bytes:
    """Cover the import path, and a top-level module or package wherever it is.

    A folder is read once in a process.
    """
    namespace = getattr(sys.modules.get(package), "__dict__", {})
    own = namespace.get("__path__") or [namespace.get("__file__")]
    return _source_digest(_strings(sys.path), _strings(own))


def _strings(paths: Iterable[object]) -> tuple[str, ...]:
    return tuple(path for path in paths if isinstance(path, str))


@functools.cache
def _source_digest(import_path: tuple[str, ...], own: tuple[str, ...]) -> bytes:
    digests: _Digests = {"python": sys.version.encode()}
    for path in import_path:
        with contextlib.suppress(FileNotFoundError):  # The working folder is gone.
            path = os.path.abspath(path)
            if _INSTALLED.search(path):
                digests |= _installed(path)
            # A command such as gunicorn has the folder of commands on its path.
            elif not is_library(path) and path != sysconfig.get_path("scripts"):
                digests |= _application(path)
    for path in own:
        digests |= _application(path)
    return hashlib.sha256(ascii(sorted(digests.items())).encode()).digest()


@functools.cache
def _installed(folder: str) -> _Digests:
    """An installer records a hash of each file, which saves reading them."""
    digests: _Digests = {}
    for record in glob.glob(f"{glob.escape(folder)}/*.*-info"):
        digests[os.path.realpath(record)] = _hash(_read(f"{record}/RECORD"))
        with contextlib.suppress(ValueError, LookupError):
            origin = json.loads(_read(f"{record}/direct_url.json"))
            if origin["dir_info"]["editable"]:
                project = urllib.parse.urlsplit(origin["url"]).path
                digests |= _application(urllib.parse.unquote(project))
    return digests


@functools.cache
def _application(root: str) -> _Digests:
    digests: _Digests = {}
    changed = set()
    for path, content in _modules(root):
        digests[path] = _hash(content)
        with contextlib.suppress(OSError):
            if _STARTED < os.stat(path).st_ctime <= time.time():
                changed.add(path)
    # In a deploy, a file may have changed since this process imported it.
    if changed and not changed.isdisjoint(_imported_files()):
        digests[root] = THIS_PROCESS
    return digests


def _modules(root: str) -> Iterator[tuple[str, bytes]]:
    """Yield the real path and content of each module in or under the root.

    It enters the folders that hold a module or that an import statement names,
    and so keeps out of data, and out of most of a home folder.
    """
    root = os.path.realpath(root)
    if not os.path.isdir(root):  # A script or an archive, if anything.
        if os.path.isfile(root):
            yield root, _read(root)
        return
    # The compiled parts of a library can run to gigabytes, and are recorded.
    suffixes = (".py",) if is_library(root) else _SUFFIXES
    imported_names: set[bytes] = set()
    passed_over: dict[str, list[str]] = {}  # Folders, with their subfolders.
    seen = {root}
    ready = [root]
    while ready:
        folder = ready.pop()
        files, subfolders = _list(folder, suffixes)
        for path in files:
            content = _read(path)
            yield path, content
            if path.endswith(".py"):
                for name in _IMPORT.findall(content):
                    imported_names.update(name.split(b"."))
        passed_over[folder] = subfolders
        entered = [folder] if files or folder == root else []
        if not ready:
            entered += (
                each
                for each in passed_over
                if os.fsencode(os.path.basename(each)) in imported_names
            )
        for each in entered:
            new = set(passed_over.pop(each, ())) - seen
            seen |= new
            ready += new


def _list(folder: str, suffixes: tuple[str, ...]) -> tuple[list[str], list[str]]:
    """Return the real paths of a folder's modules, and of its possible packages."""
    files, subfolders = [], []
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            path = os.path.realpath(entry.path) if entry.is_symlink() else entry.path
            if entry.name.endswith(suffixes) and os.path.isfile(path):
                files.append(path)
            elif _is_package_name(entry.name) and os.path.isdir(path):
                subfolders.append(path)
    return files, subfolders


def _is_package_name(name: str) -> bool:
    return name.isidentifier() and name != "__pycache__"


def _imported_files() -> Iterator[str]:
    for module in list(sys.modules.values()):
        with contextlib.suppress(AttributeError):
            # Any other way to ask would run a module that is loaded lazily.
            file = object.__getattribute__(module, "__dict__").get("__file__")
            if isinstance(file, str):
                yield os.path.realpath(file)


def _read(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:  # Then it cannot be imported either.
        return b""


def _hash(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()
