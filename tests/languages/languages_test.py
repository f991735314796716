"""Runs each language's example against the installed library, on one file."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import slabcache

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
VISITS = 10_000
JNA = "/usr/share/java/jna.jar"
JAVAS = {f"java{n}": Path(os.environ[f"JAVA{n}_HOME"]) / "bin/java" for n in (17, 21)}
PROGRAMS = ["c", "go", *JAVAS, "node", "python", "rust"]


@pytest.fixture(scope="module")
def commands(shell, go_project, node_project, rust_project):
    c = shell(
        "c",
        """
        cc -std=c99 -Wall -Wextra -Wpedantic -Werror "$ROOT/examples/c/main.c" \
          $(pkg-config --cflags --libs slabcache)
        """,
    )
    return {
        "c": [c / "a.out"],
        "go": [go_project / "example"],
        "node": ["node", node_project / "main.js"],
        "python": [sys.executable, EXAMPLES / "python/main.py"],
        "rust": [rust_project / "example"],
    } | {
        name: [java, "-cp", JNA, EXAMPLES / "java/Main.java"]
        for name, java in JAVAS.items()
    }


def start(command, *arguments):
    pipe = subprocess.PIPE
    return subprocess.Popen([*command, *arguments], stdout=pipe, stderr=pipe, text=True)


def run_all_at_once(commands, *arguments):
    running = {name: start(commands[name], *arguments) for name in PROGRAMS}
    outputs = {}
    for name, process in running.items():
        outputs[name], errors = process.communicate(timeout=120)
        assert (name, process.returncode, errors) == (name, 0, "")
    return outputs


def test_all_share_one_cache(commands, tmp_path):
    path = tmp_path / "shared.cache"
    run_all_at_once(commands, path)

    languages = [name.rstrip("0123456789") for name in PROGRAMS]
    values = {name: b"\x00\xff from " + name.encode() for name in languages}
    extra = {"empty": b"", "large": bytes(range(256)) * 400, "clé": b"\r\n"}
    with slabcache.Cache(path) as cache:
        for key, value in extra.items():
            cache.set(key, value)
        values |= extra
        outputs = run_all_at_once(commands, path, *values, "absent")
        assert int(cache.get("visits")) == 2 * len(PROGRAMS) * VISITS

    expected = [f"{key} = {value.hex()}" for key, value in values.items()]
    for name, output in outputs.items():
        assert output.splitlines() == [*expected, "absent is missing"], name


@pytest.mark.parametrize("name", PROGRAMS)
def test_an_error_names_its_cause(commands, name, tmp_path):
    (tmp_path / "file").touch()
    process = start(commands[name], tmp_path / "file" / "shared.cache")
    _, errors = process.communicate(timeout=120)
    assert process.returncode == 1
    assert "Not a directory" in errors


def test_java_lint(shell):
    shell(
        "java",
        f"""
        main=$ROOT/examples/java/Main.java
        "$JAVA17_HOME/bin/javac" -Xlint:all,-path -Werror -cp {JNA} -d . "$main"
        google-java-format "$main" | diff "$main" -
        """,
    )
