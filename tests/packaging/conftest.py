"""The two ways to install the library.

`./dev install` has filled the prefix that the environment names. CMake fills
another here.
"""

import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def cmake_build() -> Path:
    # With pip's folder and flags, the objects come from ccache.
    build = ROOT / ".deps/builds/check"
    shutil.rmtree(build, ignore_errors=True)
    options = [
        "-DCMAKE_BUILD_TYPE=Release",
        "-DCMAKE_COMPILE_WARNING_AS_ERROR=ON",
        "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
        "-DSLABCACHE_BUILD_NEAR_CACHE=ON",
        "-DSLABCACHE_SYSTEM_LIBRARIES=OFF",
    ]
    subprocess.run(["cmake", "-S", ROOT, "-B", build, *options], check=True)
    return build


@pytest.fixture(scope="session")
def cmake_prefix(cmake_build: Path, tmp_path_factory: pytest.TempPathFactory) -> Path:
    staged = tmp_path_factory.mktemp("cmake") / "staged"
    subprocess.run(["cmake", "--build", cmake_build], check=True)
    subprocess.run(["cmake", "--install", cmake_build, "--prefix", staged], check=True)
    return staged.rename(staged.with_name("prefix"))  # An installed tree may be moved.


@pytest.fixture(params=["bazel", "cmake"])
def each_installation(
    request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch
) -> None:
    if request.param == "cmake":
        prefix = request.getfixturevalue("cmake_prefix")
        monkeypatch.setenv("CMAKE_PREFIX_PATH", str(prefix))
        monkeypatch.setenv("LD_LIBRARY_PATH", str(prefix / "lib"))
        monkeypatch.setenv("PKG_CONFIG_PATH", str(prefix / "lib/pkgconfig"))
