"""Bazel and CMake compile the same files in the same way, and install the same tree."""

import json
import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PRODUCTS = "//:slabcache + //tools:slabcache + //cluster/near:slabcache_near"


def run(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def by_source(commands, *folders):
    """Names each command by its source, less the first of `folders` that holds it."""
    folder = f"^({'|'.join(folders)})/"
    named = {
        re.sub(folder, "", words[words.index("-c") + 1]): words for words in commands
    }
    # Bazel follows abseil's own rules, and each precompiles headers in its own way.
    return {
        source: words
        for source, words in named.items()
        if not source.startswith("abseil-cpp/") and "cmake_pch" not in source
    }


@pytest.fixture(scope="module")
def bazel():
    query = f"mnemonic(CppCompile, deps({PRODUCTS}))"
    graph = json.loads(
        run(ROOT / "dev", "bazel", "aquery", "--output=jsonproto", query)
    )
    commands = (action["arguments"] for action in graph["actions"])
    return by_source(commands, "external", "bazel-out/.*/dump")


@pytest.fixture(scope="module")
def cmake(cmake_build):
    entries = json.loads((cmake_build / "compile_commands.json").read_text())
    commands = (shlex.split(entry["command"]) for entry in entries)
    folders = (cmake_build / "_deps/slabcache-sources", cmake_build, ROOT)
    return by_source(commands, *(re.escape(str(folder)) for folder in folders))


def test_the_same_sources_are_compiled(bazel, cmake):
    assert "engine/api/c_api.cc" in bazel
    assert sorted(cmake) == sorted(bazel)


# What Bazel's toolchain gives to every file, and CMake leaves to the user's.
BAZEL_TOOLCHAIN = {
    "-D_FORTIFY_SOURCE=1",
    '-D__DATE__="redacted"',
    '-D__TIMESTAMP__="redacted"',
    '-D__TIME__="redacted"',
    "-U_FORTIFY_SOURCE",
    "-Wno-builtin-macro-redefined",
    "-Wno-free-nonheap-object",
    "-Wunused-but-set-parameter",
    "-fno-canonical-system-headers",
    "-fno-omit-frame-pointer",
    "-fstack-protector",
}
# These follow from the kind of target, or from precompiled headers.
INCIDENTAL = {"-fPIC", "-fPIE", "-fvisibility=default", "-Winvalid-pch", "-Werror"}


def flags(words):
    """Those that change the code or the warnings."""
    found = {word for word in words if re.match("-([DUWm]|f(?!random-seed))", word)}
    return found - INCIDENTAL


def last(words, start):
    return [word for word in words if word.startswith(start)][-1]


def test_each_source_has_the_same_flags(bazel, cmake):
    # CMake gives a dependency's definitions to all of our files, and Bazel only
    # to those that use it.
    definitions = {
        word
        for name in ("cli11", "libmd", "xxhash")
        for text in re.findall(
            r" defines = \[(.*?)]", (ROOT / f"bazel/{name}.BUILD").read_text(), re.S
        )
        for word in re.findall(r'"(.*?)"', text)
    }
    spare = {f"-D{word}" for word in definitions}
    for source in bazel:
        wanted = flags(bazel[source]) - BAZEL_TOOLCHAIN
        found = flags(cmake[source]) - (spare - wanted)
        if source == "tools/main.cc":  # To Bazel it is a program, not a library.
            found -= {"-fno-semantic-interposition"}
        if source.startswith(("cli11/", "libmd/", "mimalloc/")):
            wanted -= {"-Wall"}  # CMake silences their warnings.
        assert found == wanted, source
        assert last(cmake[source], "-O") == last(bazel[source], "-O"), source
        if not source.endswith(".c"):
            assert last(cmake[source], "-std") == last(bazel[source], "-std"), source


def linker_marks(prefix):
    dynamic = run("readelf", "--dynamic", Path(prefix, "lib/libslabcache.so"))
    return set(re.findall(r"NODELETE|SYMBOLIC|TEXTREL|RUNPATH|soname: .*", dynamic))


def test_the_shared_library_is_linked_in_the_same_way(cmake_prefix):
    marks = linker_marks(os.environ["CMAKE_PREFIX_PATH"])
    assert {"NODELETE", "SYMBOLIC"} <= marks
    assert linker_marks(cmake_prefix) == marks


def test_module_bazel_has_the_pinned_versions():
    rows = (ROOT / "packaging/sources.txt").read_text().splitlines()
    pins = {row.split()[0]: row.split()[1:] for row in rows if not row.startswith("#")}
    del pins["bazel_skylib"]  # abseil asks for it.
    module = (ROOT / "MODULE.bazel").read_text()
    for name, (address, checksum, debian_path, _) in pins.items():
        version = re.search(r"_([\d.]+\d)", debian_path)[1]
        assert re.search(rf"[-v]{re.escape(version)}\.tar", address), name
        if f'bazel_dep(name = "{name}", version = "{version}"' in module:
            continue
        rule = re.search(rf'http_archive\(\s*name = "{name}",[^)]*', module)
        assert rule, f"MODULE.bazel lacks {name} {version}"
        assert f'sha256 = "{checksum}"' in rule[0]
        assert f'urls = ["{address}"]' in rule[0]
        assert f'-{version}",' in rule[0]


def describe(prefix):
    """Each file's link or text. Of compiled files, only whether they can be run."""
    files = {}
    for path in prefix.rglob("*"):
        if path.is_symlink():
            files[path.relative_to(prefix)] = path.readlink()
        elif path.name == "NOTICES":
            licences = re.split(r"==> .* <==\n", path.read_text())
            files[path.relative_to(prefix)] = sorted(text.strip() for text in licences)
        elif path.parent.name in ("bin", "lib") and path.is_file():
            files[path.relative_to(prefix)] = path.parent.name == "bin" and os.access(
                path, os.X_OK
            )
        elif path.is_file():
            files[path.relative_to(prefix)] = path.read_text()
    return files


def test_the_same_tree_is_installed(cmake_prefix):
    assert describe(cmake_prefix) == describe(Path(os.environ["CMAKE_PREFIX_PATH"]))


def test_the_same_symbols_are_offered(cmake_prefix):
    here = Path(__file__).parent
    libraries = [cmake_prefix / "lib" / f"libslabcache.{kind}" for kind in ("so", "a")]
    run(here / "exports_test.sh", here / "exports.txt", *libraries)
