"""Runs the examples in README.md and docs/, as CONTRIBUTING.md describes."""

import re
import subprocess
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).resolve().parents[2]
PAGES = sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/*.md")])

FLAGS = "-Wall -Wextra -Werror $(pkg-config --cflags --libs slabcache) -pthread"
PROGRAMS = {
    "c": ("example.c", f"cc -std=gnu99 example.c {FLAGS} && ./a.out"),
    "cpp": ("example.cc", f"c++ -std=c++20 example.cc {FLAGS} && ./a.out"),
    "python": ("example.py", "python example.py"),
}
# tests/languages runs these, in the projects where it has installed the packages.
NEED_A_PACKAGE = {"go", "js", "rust"}
# Any other tag is taken for a slip, which would leave an example untested.
SHOWN_ONLY = {"sh", "text", "cmake", "starlark", "json", "mermaid"}


def blocks(text):
    return [token for token in MarkdownIt().parse(text) if token.type == "fence"]


def commands(block):
    """Each `$ ` line, with the `> ` lines or the backslashes that continue it."""
    found = re.findall(r"^\$ ((?:.*\\\n|.*\n(?=> ))*.*)", block.content, re.MULTILINE)
    return [command.replace("\n> ", "\n") for command in found]


def shell(script, folder):
    subprocess.run(
        ["bash", "-o", "pipefail", "-v", "-c", script],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        check=True,
        timeout=120,
    )


def run_program(block, folder):
    name, script = PROGRAMS[block.info]
    if "slabcache/near" in block.content:
        script = script.replace("--libs slabcache", "--libs slabcache-near")
    (folder / name).write_text(block.content)
    shell(script, folder)


def run_session(session, folder):
    lines = [line for block in session for line in commands(block)]
    assert lines, "a console block has no `$ ` line"
    # 141 is SIGPIPE, which `head` causes in a sound pipeline.
    stop_on_failure = "\ncase $? in 0 | 141) ;; *) exit 1 ;; esac\n"
    shell("".join(line + stop_on_failure for line in lines), folder)


def programs():
    for page in PAGES:
        for block in blocks(page.read_text()):
            if block.info not in {"console", *NEED_A_PACKAGE, *SHOWN_ONLY}:
                yield pytest.param(block, id=f"{page.name}:{block.map[0] + 1}")


def sessions():
    for page in PAGES:
        session = [b for b in blocks(page.read_text()) if b.info == "console"]
        if session:
            yield pytest.param(session, id=page.name)


@pytest.mark.parametrize("block", list(programs()))
def test_program(block, tmp_path):
    tags = [*PROGRAMS, *NEED_A_PACKAGE, *SHOWN_ONLY]
    assert block.info in PROGRAMS, f"tag it as one of {tags}"
    run_program(block, tmp_path)


@pytest.mark.parametrize("session", list(sessions()))
def test_session(session, tmp_path):
    run_session(session, tmp_path)


def test_a_failing_program_is_caught(tmp_path):
    (block,) = blocks("```c\nint main(void) { return 1; }\n```")
    with pytest.raises(subprocess.CalledProcessError):
        run_program(block, tmp_path)


@pytest.mark.parametrize("failure", ["false", "false | cat", "false && true"])
def test_a_session_stops_at_its_first_failure(failure, tmp_path):
    lines = f"$ cat >one <<END\n> 1\n> END\noutput\n$ {failure}\n$ touch two"
    with pytest.raises(subprocess.CalledProcessError):
        run_session(blocks(f"```console\n{lines}\n```"), tmp_path)
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {
        "one": "1\n"
    }


@pytest.mark.parametrize(
    "page", [*PAGES, ROOT / "CONTRIBUTING.md"], ids=lambda p: p.name
)
def test_links_lead_to_files(page):
    for token in MarkdownIt().enable("table").parse(page.read_text()):
        for child in token.children or []:
            target = child.attrGet("href") or child.attrGet("src") or ""
            if ":" not in target:
                assert (page.parent / target.partition("#")[0]).exists(), target
