"""Packs, installs, lints and tests the Node, Rust and Go packages."""

import json
import re
import subprocess
from pathlib import Path

import pytest
import tomllib
from markdown_it import MarkdownIt

ROOT = Path(__file__).resolve().parents[2]


def test_versions_are_the_librarys():
    command = ["pkg-config", "--modversion", "slabcache"]
    version = subprocess.check_output(command, text=True).strip()
    crate = tomllib.loads((ROOT / "Cargo.toml").read_text())["package"]
    package = json.loads((ROOT / "package.json").read_text())
    assert (crate["version"], package["version"]) == (version, version)


@pytest.fixture(scope="module")
def node_tests(shell, source):
    """The tests' own project, with the package built from a tarball of its sources."""
    return shell(
        "node-tests",
        """
        cp -r ../source/bindings/{node,vectors.json} ../source/examples/node/main.js .
        mv node/test/package.json .
        echo '{"type": "commonjs"}' >node/package.json
        echo '{"type": "module"}' >node/test/package.json
        npm pack --silent ../source
        npm install ./slabcache-*.tgz
        """,
    )


def test_node_tests(shell, node_tests):
    shell(node_tests, "node --test --test-timeout=120000 node/test/*.test.js")


def test_node_lint(shell, node_tests):
    shell(
        node_tests,
        """
        PATH=$PWD/node_modules/.bin:$PATH
        tsc --project node
        tsc --project node/test
        headers=(-I"$ROOT/engine/include" -isystem node_modules/node-api-headers/include)
        printf '%s\\n' "$ROOT"/bindings/node/native/*.cc | xargs -d '\\n' -I FILE -P "$(nproc)" \
          clang-tidy-22 --quiet FILE -- -std=c++20 "${headers[@]}"
        cd ../source/bindings/node
        cp ../../examples/node/main.js example.js
        biome ci --error-on-warnings
        """,
    )


def test_a_built_node_package_needs_no_compiler(shell, node_project):
    shell(
        "node-built",
        """
        echo '{}' >package.json
        npm pack --silent --ignore-scripts ../node/node_modules/slabcache
        CXX=false npm install ./slabcache-*.tgz
        node -e 'new (require("slabcache").Cache)().set("key", "value")'
        """,
    )


def test_rust_crate(shell, source):
    """Builds the library from the packaged crate, for its tests and a new project."""
    shell(
        "rust-crate",
        """
        unset LD_LIBRARY_PATH PKG_CONFIG_PATH
        cargo package --quiet --no-verify --manifest-path ../source/Cargo.toml
        mkdir crate
        tar -C crate --strip-components=1 -xf "$CARGO_TARGET_DIR"/package/slabcache-*.crate
        timeout 1200 cargo test --quiet --features serde --manifest-path crate/Cargo.toml
        cargo new --quiet --vcs none user
        cd user
        cargo add --quiet --path ../crate --features serde
        cp "$ROOT/examples/rust/src/main.rs" src
        cargo run --quiet cache rust | grep '^rust = 00ff'
        """,
    )


def test_rust_lint(shell, source, rust_project):
    shell(
        source,
        """
        for crate in . bindings/rust/bench examples/rust; do (cd $crate && cargo fmt --check); done
        cargo clippy --quiet --all-features --all-targets -- --deny warnings
        (cd bindings/rust/bench && cargo clippy --quiet --features slabcache/system -- --deny warnings)
        RUSTDOCFLAGS='--deny warnings' cargo doc --quiet --all-features --no-deps
        """,
    )
    shell(rust_project, "cargo clippy --quiet --bin example -- --deny warnings")


def test_go_tests(shell, source):
    shell(source / "bindings/go", "go test -timeout 120s -race")


def test_go_lint(shell, source):
    """Vetting the example also builds it on a copy of the module."""
    shell(
        source,
        """
        diff <(gofmt -l bindings/go examples/go) /dev/null
        go -C bindings/go vet
        go -C bindings/go/bench vet
        go -C examples/go vet
        """,
    )


def examples(*tags):
    """The manual's programs that need a package. tests/docs runs the rest."""
    found = [
        pytest.param(block, id=f"{page.name}:{block.map[0] + 1}")
        for page in sorted([ROOT / "README.md", *ROOT.glob("docs/*.md")])
        for block in MarkdownIt().parse(page.read_text())
        if block.type == "fence" and block.info in tags
    ]
    assert found
    return pytest.mark.parametrize("block", found)


@examples("js")
def test_node_example(shell, node_project, block, tmp_path):
    is_module = re.search("^import ", block.content, re.MULTILINE)
    script = node_project / ("guide.mjs" if is_module else "guide.cjs")
    script.write_text(block.content)
    shell(tmp_path, f'timeout 120 node "$SCRATCH/node/{script.name}"')


@examples("rust")
def test_rust_example(shell, rust_project, block, tmp_path):
    (rust_project / "examples").mkdir(exist_ok=True)
    (rust_project / "examples/guide.rs").write_text(block.content)
    shell(rust_project, "cargo rustc --quiet --example guide -- --deny warnings")
    shell(tmp_path, 'timeout 120 "$CARGO_TARGET_DIR/debug/examples/guide"')


@examples("go")
def test_go_example(shell, go_project, block, tmp_path):
    (go_project / "guide").mkdir(exist_ok=True)
    (go_project / "guide/main.go").write_text(block.content)
    shell(go_project, "go vet ./guide && go build -o guide ./guide")
    shell(tmp_path, 'timeout 120 "$SCRATCH/go/guide/guide"')
