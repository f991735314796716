"""Runs each language's example against the installed library, on one file."""

import shlex
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest

import slabcache

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
VISITS = 10_000


class Language(NamedTuple):
    build: str
    run: str
    lint: str = ""  # The lint step has C and Python.


LANGUAGES = {
    "c": Language(
        build="cc -std=c99 -Wall -Wextra -Wpedantic -Werror main.c"
        " $(pkg-config --cflags --libs slabcache)",
        run="./a.out",
    ),
    "go": Language(
        build="go build -o example",
        run="./example",
        lint="gofmt main.go | diff main.go - && go vet",
    ),
    "rust": Language(
        build="cargo build --quiet --target-dir target",
        run="target/debug/slabcache-example",
        lint="cargo fmt --check && cargo clippy --quiet -- --deny warnings",
    ),
    "java": Language(
        build="javac -Xlint:all -Werror --release 22 Main.java",
        run="java --enable-native-access=ALL-UNNAMED Main",
        lint="google-java-format Main.java | diff Main.java -",
    ),
    "node": Language(
        build="npm install --no-audit --no-fund --no-package-lock",
        run="node main.js",
        lint="npx --no biome ci --error-on-warnings main.js package.json",
    ),
    "python": Language(build="true", run="python main.py"),
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = shutil.copytree(EXAMPLES, tmp_path_factory.mktemp("built") / "examples")
    builds = {
        name: subprocess.Popen(language.build, shell=True, cwd=folder / name)
        for name, language in LANGUAGES.items()
    }
    assert [name for name, build in builds.items() if build.wait()] == []
    return folder


def start(built, name, *arguments):
    return subprocess.Popen(
        [*shlex.split(LANGUAGES[name].run), *arguments],
        cwd=built / name,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def run_all_at_once(built, *arguments):
    running = {name: start(built, name, *arguments) for name in LANGUAGES}
    outputs = {}
    for name, process in running.items():
        outputs[name], errors = process.communicate(timeout=120)
        assert (name, process.returncode, errors) == (name, 0, "")
    return outputs


def test_all_share_one_cache(built, tmp_path):
    path = tmp_path / "shared.cache"
    run_all_at_once(built, path)

    values = {name: b"\x00\xff from " + name.encode() for name in LANGUAGES}
    extra = {"empty": b"", "large": bytes(range(256)) * 400, "clé": b"\r\n"}
    with slabcache.Cache(path) as cache:
        for key, value in extra.items():
            cache.set(key, value)
        values |= extra
        outputs = run_all_at_once(built, path, *values, "absent")
        assert int(cache.get("visits")) == 2 * len(LANGUAGES) * VISITS

    expected = [f"{key} = {value.hex()}" for key, value in values.items()]
    for name, output in outputs.items():
        assert output.splitlines() == [*expected, "absent is missing"], name


@pytest.mark.parametrize("name", LANGUAGES)
def test_an_error_names_its_cause(built, name, tmp_path):
    (tmp_path / "file").touch()
    process = start(built, name, tmp_path / "file" / "shared.cache")
    _, errors = process.communicate(timeout=120)
    assert process.returncode == 1
    assert "Not a directory" in errors


@pytest.mark.parametrize("name", [name for name in LANGUAGES if LANGUAGES[name].lint])
def test_lint(built, name):
    subprocess.run(LANGUAGES[name].lint, shell=True, cwd=built / name, check=True)
