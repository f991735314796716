"""Builds a small program outside the checkout, in each way that users do.

The installed library is found as theirs is: through the environment.
"""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
COMPILERS = {"main.c": ["cc", "-std=c99"], "main.cc": ["c++", "-std=c++20"]}


def run(*command, **options):
    return subprocess.run(
        command, check=True, stdout=subprocess.PIPE, text=True, **options
    ).stdout


def pkg_config(*flags):
    return shlex.split(run("pkg-config", *flags, "slabcache"))


def assert_works(*command, **options):
    assert run(*command, **options).split() == ["hello", *pkg_config("--modversion")]


def is_dynamic(program):
    return "libslabcache.so.0" in run("readelf", "--dynamic", program)


@pytest.fixture(autouse=True)
def consumer(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(HERE / "consumer", tmp_path / "consumer"))


@pytest.mark.usefixtures("each_installation")
@pytest.mark.parametrize("source", COMPILERS)
def test_pkg_config(source):
    run(*COMPILERS[source], *STRICT, source, *pkg_config("--cflags", "--libs"))
    assert is_dynamic("a.out")
    assert_works("./a.out")


@pytest.mark.usefixtures("each_installation")
def test_pkg_config_static():
    run("cc", "-static", "main.c", *pkg_config("--static", "--cflags", "--libs"))
    assert not is_dynamic("a.out")
    assert_works("./a.out")


def test_each_header_stands_alone():
    (include,) = pkg_config("--variable=includedir")
    headers = sorted(Path(include, "slabcache").iterdir())
    assert len(headers) >= 6
    for dialect in (["-std=c++20"], ["-std=c++17", "-fno-exceptions"]):
        run("c++", *dialect, *STRICT, "-fsyntax-only", "-I", include, "-xc++", *headers)


def configure(**variables):
    return run("cmake", "-B", "build", *(f"-D{k}={v}" for k, v in variables.items()))


@pytest.mark.usefixtures("each_installation")
@pytest.mark.parametrize(("language", "source"), [("C", "main.c"), ("CXX", "main.cc")])
def test_cmake(language, source):
    configure(LANGUAGE=language, SOURCE=source, VERSION="0.1")
    run("cmake", "--build", "build", "--parallel")
    assert is_dynamic("build/with_slabcache")
    assert not is_dynamic("build/with_static")
    for program in "build/with_slabcache", "build/with_static":
        assert_works(program, env={})


@pytest.mark.usefixtures("each_installation")
def test_cmake_near_cache():
    configure(LANGUAGE="C", SOURCE="near.c", LIBRARIES="near")
    run("cmake", "--build", "build")
    assert_works("build/with_near", env={})


def test_cmake_installs_into_other_folders(cmake_build, cmake_prefix, monkeypatch):
    prefix = Path("prefix").resolve()
    libraries = "lib/" + run("cc", "-print-multiarch").strip()
    folders = {"CMAKE_INSTALL_LIBDIR": libraries, "CMAKE_INSTALL_INCLUDEDIR": "a/b"}
    run("cmake", cmake_build, *(f"-D{k}={v}" for k, v in folders.items()))
    run("cmake", "--install", cmake_build, "--prefix", prefix)
    assert not (prefix / "include").exists()
    monkeypatch.setenv("CMAKE_PREFIX_PATH", str(prefix))
    monkeypatch.setenv("PKG_CONFIG_PATH", str(prefix / libraries / "pkgconfig"))
    run("cc", "main.c", *pkg_config("--cflags", "--libs"))
    assert_works("./a.out", env={"LD_LIBRARY_PATH": prefix / libraries})
    configure(LANGUAGE="C", SOURCE="main.c")
    run("cmake", "--build", "build")
    assert_works("build/with_slabcache", env={})


@pytest.mark.parametrize("version", ["0.999", "999"])
def test_cmake_refuses_a_later_version(version, capfd):
    with pytest.raises(subprocess.CalledProcessError):
        configure(LANGUAGE="C", SOURCE="main.c", VERSION=version)
    assert "requested version" in " ".join(capfd.readouterr().err.split())


def test_cmake_refuses_an_old_libmemcached_before_it_fetches(tmp_path, capfd):
    headers = {
        "libmemcached/memcached.h": "",
        "libmemcached-1.0/configure.h": '#define LIBMEMCACHED_VERSION_STRING "1.0.18"',
    }
    for name, text in headers.items():
        (tmp_path / "include" / name).parent.mkdir(parents=True)
        (tmp_path / "include" / name).write_text(text)
    options = ["-DSLABCACHE_BUILD_NEAR_CACHE=ON", f"-DCMAKE_PREFIX_PATH={tmp_path}"]
    with pytest.raises(subprocess.CalledProcessError) as failure:
        run("cmake", "-S", ROOT, "-B", "build", *options)
    assert "libmemcached 1.1.2 or later" in " ".join(capfd.readouterr().err.split())
    assert "slabcache: " not in failure.value.stdout


def commit_working_tree(repository):
    """Returns the hash of a new repository's only commit."""
    git = ["git", f"--git-dir={repository}", f"--work-tree={ROOT}"]
    run("git", "init", "--quiet", "--bare", repository)
    run(*git, "add", "--all")
    run(*git, "-c", "user.name=test", "-c", "user.email=", "commit", "-m", "Test")
    return run(*git, "rev-parse", "HEAD").strip()


def symbols_taken(library, program):
    """Runs the program, and returns what the loader binds to the library."""
    trace = {"LD_BIND_NOW": "1", "LD_DEBUG": "bindings", "LD_DEBUG_OUTPUT": "trace"}
    assert_works(program, env=trace)
    (file,) = Path().glob("trace.*")
    bindings = file.read_text()
    file.unlink()
    return set(re.findall(rf"to \S*{library}.* symbol `(\w+)'", bindings))


def test_as_a_dependency_in_cmake_with_the_systems_libraries(tmp_path):
    repository = tmp_path / "slabcache.git"
    commit = commit_working_tree(repository)
    log = configure(
        LANGUAGE="C",
        SOURCE="main.c",
        REPOSITORY=repository.as_uri(),
        COMMIT=commit,
        CMAKE_BUILD_TYPE="Debug",
        CMAKE_CXX_FLAGS_DEBUG="",  # To save time.
        SLABCACHE_BUILD_COMMAND="ON",
        SLABCACHE_BUILD_NEAR_CACHE="ON",
    )
    origins = dict(re.findall(r"slabcache: (\S+) from (.*)", log))
    assert len(origins) == 6
    assert all(Path(origin).exists() for origin in origins.values()), origins
    run("cmake", "--build", "build")
    # Debian 12's abseil needs packaging/old_abseil.h.
    command = "build/_deps/slabcache-build/slabcache"
    assert "libabsl_strings.so.20220623" in run("readelf", "--dynamic", command)
    session = "set a 0 0 2\r\n41\r\nincr a 1\r\n"
    assert run(command, "shell", "-m", "4", input=session).split() == ["STORED", "42"]
    assert is_dynamic("build/with_slabcache")
    assert not is_dynamic("build/with_static")
    for program in "build/with_slabcache", "build/with_static":
        taken = symbols_taken("libmimalloc", program)
        assert "mi_malloc" in taken
        assert not taken & {"malloc", "free", "_Znwm", "_ZdlPv", "_ZdlPvm"}

    # The manual says to name an allocator first. The linker would drop this one,
    # since main.c itself calls no malloc.
    configure(ALLOCATOR="-Wl,--no-as-needed;jemalloc")
    run("cmake", "--build", "build")
    for program in "build/with_slabcache", "build/with_static":
        assert "malloc" in symbols_taken("libjemalloc", program)


def test_as_a_dependency_in_bazel(tmp_path):
    repository = tmp_path / "slabcache.git"
    commit = commit_working_tree(repository)
    source = f'remote = "{repository.as_uri()}", commit = "{commit}"'
    # Bazel reads the first pair where it can download, and the last otherwise.
    files = {
        "MODULE.bazel": f"""
bazel_dep(name = "slabcache")
git_override(module_name = "slabcache", {source})
""",
        "WORKSPACE.bzlmod": "",
        "WORKSPACE": f"""
load("@bazel_tools//tools/build_defs/repo:git.bzl", "git_repository")
git_repository(name = "slabcache", {source})
load("@slabcache//bazel:offline.bzl", "offline_dependencies")
offline_dependencies(name = "{ROOT}/.deps")
""",
        "BUILD.bazel": """
cc_binary(name = "main", srcs = ["main.cc"], deps = ["@slabcache"])
""",
    }
    for name, text in files.items():
        Path(name).write_text(text)
    # With the same flags, abseil's objects come from the cache.
    for name in ".bazelrc", ".bazelversion":
        shutil.copy(ROOT / name, name)
    assert_works(
        "bash",
        "-c",
        'source "$0" && bazel "$@"',
        ROOT / "scripts/setup.sh",
        "--batch",
        f"--output_base={tmp_path}/output",
        "run",
        # The sandbox's private /tmp would hide a checkout that lies there.
        "--sandbox_add_mount_pair=/tmp",
        "--define=precompile_headers=false",  # As in any other project.
        "--per_file_copt=external/slabcache.*@-O0",  # To save time.
        "//:main",
        env=os.environ | {"LD_LIBRARY_PATH": ""},
    )
