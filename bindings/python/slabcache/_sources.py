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
from typing import Any, NamedTuple

from ._introspection import namespace_of

# Stands for code that cannot be read, so that no later process takes it for its own.
THIS_PROCESS = os.urandom(16)

_SUFFIXES = tuple(importlib.machinery.all_suffixes())
# What follows `from` or `import`, and dotted names in quotes.
_IMPORT = re.compile(rb"""(?:from|import) +([\w., ]+)|["'](\w+\.[\w.]*)""")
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


class Sources(NamedTuple):
    digest: bytes
    files: _Digests
    imported: frozenset[str]  # The files of the modules that were imported by then.

    def first_uncovered(self, earlier_module_count: int) -> str | None:
        """Return a file of the application's that was imported since, but not as read.

        One that was never read counts only if it is not among the earlier modules,
        which include those of servers and debuggers.
        """
        modules = list(sys.modules.values())
        later = set(_files_of(modules[earlier_module_count:]))
        for file in _files_of(modules):
            if file not in self.imported and not is_library(file):
                path, found = _as_imported(file)
                expected = self.files.get(path, None if file in later else found)
                if found != expected and os.path.isfile(path):
                    return file
        return None


@functools.cache
def _as_imported(file: str) -> tuple[str, bytes]:
    while not os.path.exists(file) and os.path.dirname(file) != file:
        file = os.path.dirname(file)  # It is in an archive.
    return os.path.realpath(file), _hash(_read(file))


def sources_of(package: str) -> Sources:
    """Cover the import path, and a top-level module or package wherever it is.

    A folder is read once in a process.
    """
    namespace = getattr(sys.modules.get(package), "__dict__", {})
    own = namespace.get("__path__") or [namespace.get("__file__")]
    return _sources(_strings(sys.path), _strings(own))


def named_environment(package: str) -> list[tuple[str, str]]:
    """Return the variables that the source could read, however it spells them."""
    paths = (path for path in sources_of(package).files if path.endswith(".py"))
    words = _words(tuple(paths))
    return sorted(
        (name, value)
        for name, value in os.environ.items()
        if name != "_" and words.issuperset(_words_in(os.fsencode(name)))
    )


@functools.cache
def _words(paths: tuple[str, ...]) -> frozenset[bytes]:
    return frozenset(word for path in paths for word in _words_in(_read(path)))


def _words_in(text: bytes) -> list[bytes]:
    return re.findall(rb"[a-z]+", text.lower())


def program_identity(namespace: dict[str, Any]) -> object:
    """Tell a main program from the others, since they all have one name."""
    if namespace.get("__name__") not in ("__main__", "__mp_main__"):
        return None
    if (file := namespace.get("__file__", "<stdin>")) != "<stdin>":
        return os.path.abspath(file)
    if sys.argv[:1] == ["-c"] and len(sys.orig_argv) > len(sys.argv):
        return sys.orig_argv[-len(sys.argv)]
    return THIS_PROCESS  # A prompt or a notebook.


def _strings(paths: Iterable[object]) -> tuple[str, ...]:
    return tuple(path for path in paths if isinstance(path, str))


@functools.cache
def _sources(import_path: tuple[str, ...], own: tuple[str, ...]) -> Sources:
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
    imported = frozenset(_files_of(list(sys.modules.values())))
    return Sources(_hash(ascii(sorted(digests.items())).encode()), digests, imported)


@functools.cache
def _installed(folder: str) -> _Digests:
    """An installer's records and the files' dates save reading them all."""
    stamps = sorted(_stamps(folder))
    digests: _Digests = {os.path.realpath(folder): _hash(ascii(stamps).encode())}
    for record in glob.glob(f"{glob.escape(folder)}/*.*-info"):
        digests[os.path.realpath(record)] = _hash(_read(f"{record}/RECORD"))
        with contextlib.suppress(ValueError, LookupError):
            origin = json.loads(_read(f"{record}/direct_url.json"))
            if origin["dir_info"]["editable"]:
                project = urllib.parse.urlsplit(origin["url"]).path
                digests |= _application(urllib.parse.unquote(project))
    return digests


def _stamps(folder: str) -> Iterator[tuple[str, int, int]]:
    """Yield the name, size and date of each module in or under a folder."""
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.endswith(_SUFFIXES) and entry.is_file():
                status = entry.stat()
                yield entry.name, status.st_size, status.st_mtime_ns
            elif _is_package_name(entry.name) and entry.is_dir(follow_symlinks=False):
                yield from _stamps(entry.path)


@functools.cache
def _application(root: str) -> _Digests:
    digests = {path: _hash(content) for path, content in _modules(root)}
    # A deploy may have replaced a file, or a link to it, since it was imported.
    changed = set(filter(_is_newer_than_process, digests))
    imported = map(os.path.realpath, _files_of(list(sys.modules.values())))
    if _has_new_link(root) or (changed and not changed.isdisjoint(imported)):
        digests[root] = THIS_PROCESS
    return digests


def _is_newer_than_process(path: str) -> bool:
    try:
        return _STARTED < os.lstat(path).st_ctime <= time.time()
    except OSError:
        return False


def _has_new_link(path: str) -> bool:
    folder = os.path.dirname(path)
    if os.path.islink(path) and os.path.exists(path):
        target = os.path.join(folder, os.readlink(path))
        if _is_newer_than_process(path) or _has_new_link(target):
            return True
    return folder != path and _has_new_link(folder)


def _modules(root: str) -> Iterator[tuple[str, bytes]]:
    """Yield the real path and content of each module in or under the root.

    It enters the folders that hold a module, lie in a package or are named as
    modules are, and so keeps out of data, and out of most of a home folder.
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
    packages = set()
    seen = {root}
    ready = [root]
    while ready:
        folder = ready.pop()
        files, subfolders = _list(folder, suffixes)
        for path in files:
            content = _read(path)
            yield path, content
            if path.endswith(".py"):
                for names in _IMPORT.findall(content):
                    imported_names.update(re.findall(rb"\w+", b"".join(names)))
        if f"{folder}/__init__.py" in files or os.path.dirname(folder) in packages:
            packages.add(folder)
        passed_over[folder] = subfolders
        entered = [folder] if files or folder == root or folder in packages else []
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


def _files_of(modules: Iterable[object]) -> Iterator[str]:
    for module in modules:
        if isinstance(file := namespace_of(module).get("__file__"), str):
            yield file


def _read(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:  # Then it cannot be imported either.
        return b""


def _hash(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()
