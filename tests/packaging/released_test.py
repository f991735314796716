"""Programs compiled against release 0.1.0's headers, on today's shared library."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest

RELEASE = Path(__file__).resolve().parents[1] / "release"
HEADERS = RELEASE / "headers"
COMPILERS = {
    "every_function.c": ["cc", "-std=c99"],
    "every_method.cc": ["c++", "-std=c++20"],
}


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def released_functions() -> set[str]:
    declarations = run("cc", "-E", "-I", HEADERS, HEADERS / "slabcache/router.h")
    return set(re.findall(r"\b(slabcache_\w+)\(", declarations))


@pytest.mark.usefixtures("each_installation")
@pytest.mark.parametrize("source", COMPILERS)
def test_a_released_program_runs(
    source: str, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.chdir(tmp_path)
    libraries = shlex.split(run("pkg-config", "--libs", "slabcache"))
    run(*COMPILERS[source], "-I", HEADERS, RELEASE / source, *libraries)

    # A released program asks the loader for this name, and for these symbol versions.
    assert "[libslabcache.so.0]" in run("readelf", "--dynamic", "a.out")
    imported = re.findall(r"slabcache_\S+", run("nm", "--undefined-only", "a.out"))
    if source.endswith(".c"):
        assert set(imported) == {f"{name}@SLABCACHE_0" for name in released_functions()}

    assert run("./a.out") == run("pkg-config", "--modversion", "slabcache")
