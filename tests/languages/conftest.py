"""New projects outside the checkout, each with a package from the git URL.

`./dev check languages` installs the library and the tools first.
"""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("languages")


@pytest.fixture(scope="session")
def shell(scratch):
    """shell(folder, script) runs a script that must succeed, in a new folder or not."""
    # With these, the engine's objects are those that the python step left in ccache.
    toolchain = scratch / "toolchain.cmake"
    toolchain.write_text("set(CMAKE_COMPILE_WARNING_AS_ERROR ON)\n")
    environment = os.environ | {
        "CCACHE_BASEDIR": str(scratch),
        "CMAKE_TOOLCHAIN_FILE": str(toolchain),
        "SLABCACHE_BUILD_DIR": ".deps/builds",
        "npm_config_cache": str(scratch / "npm"),  # npm clones and builds in it.
        "CARGO_TARGET_DIR": str(scratch / "target"),
        "CARGO_PROFILE_DEV_DEBUG": "false",
        "ROOT": str(ROOT),
        "SCRATCH": str(scratch),
    }

    def run(folder, script):
        (scratch / folder).mkdir(exist_ok=True)
        command = ["bash", "-euvo", "pipefail", "-c", script]
        subprocess.run(command, cwd=scratch / folder, env=environment, check=True)
        return scratch / folder

    return run


@pytest.fixture(scope="session")
def source(scratch, shell):
    """A new repository that holds the working tree, without what git ignores."""
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(command, cwd=ROOT, text=True).split("\0"):
        if (ROOT / name).is_file():
            copy = scratch / "source" / name
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy)
    return shell(
        "source",
        """
        git init --quiet --initial-branch=main
        git add --all
        git -c user.name=test -c user.email=test@git.invalid commit --quiet --no-gpg-sign -m Test
        """,
    )


@pytest.fixture(scope="session")
def node_project(shell, source):
    return shell(
        "node",
        """
        echo '{"type": "module"}' >package.json
        npm install "git+file://$SCRATCH/source" keyv@5 cache-manager
        cp "$ROOT/examples/node/main.js" .
        """,
    )


@pytest.fixture(scope="session")
def rust_project(shell, source):
    """It links the installed library. test_rust_crate builds the library instead."""
    return shell(
        "rust",
        """
        cargo init --quiet --name example --vcs none
        cargo add --quiet slabcache --features serde,system --git "file://$SCRATCH/source"
        cargo add --quiet serde tokio --features serde/derive,tokio/macros,tokio/rt,tokio/time
        cp "$ROOT/examples/rust/src/main.rs" src
        cargo build --quiet
        cp "$CARGO_TARGET_DIR/debug/example" .
        """,
    )


@pytest.fixture(scope="session")
def go_project(shell, source):
    """The commands are those that docs/go.md gives for a local repository."""
    return shell(
        "go",
        """
        export GOPRIVATE=git.invalid GOMODCACHE=$SCRATCH/modules GOFLAGS=-modcacherw
        export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=url.file://$SCRATCH/source.insteadOf
        export GIT_CONFIG_VALUE_0=https://git.invalid/slabcache
        cp "$ROOT/examples/go/main.go" .
        go mod init example
        go mod edit -replace slabcache=git.invalid/slabcache.git/bindings/go@main
        go mod tidy
        go mod vendor
        go build
        """,
    )
