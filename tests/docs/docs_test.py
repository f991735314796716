"""Runs the examples in README.md and docs/, as CONTRIBUTING.md describes."""

import contextlib
import itertools
import os
import re
import shlex
import signal
import subprocess
import tempfile
from collections import Counter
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

# A `$ ` line, with the `> ` lines or the backslashes that continue it.
COMMAND = re.compile(r"^\$ ((?:.*\\\n|.*\n(?=> ))*.*)\n", re.MULTILINE)


def blocks(text):
    return [token for token in MarkdownIt().parse(text) if token.type == "fence"]


def steps(block):
    """Each command of a console block, with the output that is shown for it."""
    before, *parts = COMMAND.split(block.content)
    assert parts and not before, "a console block must start with a `$ ` line"
    commands = [command.replace("\n> ", "\n") for command in parts[::2]]
    return list(zip(commands, parts[1::2], strict=True))


def shell(script, folder):
    command = ["bash", "-o", "pipefail", "-c", script]
    with subprocess.Popen(
        command, cwd=folder, stdin=subprocess.DEVNULL, start_new_session=True
    ) as process:
        try:
            status = process.wait(timeout=120)
        finally:
            # A session that fails does not reach the line that ends its background job.
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    if status != 0:
        raise subprocess.CalledProcessError(status, "bash")


def visible(text):
    """Drops what a page cannot show: CRs, and blanks at the end of a line or text."""
    return "".join(line.rstrip() + "\n" for line in text.rstrip().splitlines())


def matches(shown, output):
    """A line of dots stands for any lines or none. Other dots stay within a line."""
    pattern = "".join(
        r"(?:.*\n)*?"
        if line == "..."
        else ".*".join(map(re.escape, line.split("..."))) + "\n"
        for line in visible(shown).splitlines()
    )
    return re.fullmatch(pattern, visible(output)) is not None


def run_program(block, folder):
    name, script = PROGRAMS[block.info]
    if "slabcache/near" in block.content:
        script = script.replace("--libs slabcache", "--libs slabcache-near")
    (folder / name).write_text(block.content)
    shell(script, folder)


def run_session(session, folder):
    script = [step for block in session for step in steps(block)]
    with tempfile.TemporaryDirectory() as scratch:
        logs = [Path(scratch, str(number)) for number in range(len(script))]
        lines = []
        for (command, _), log in zip(script, logs, strict=True):
            lines.append(f"exec >{shlex.quote(str(log))} 2>&1")
            lines.append(command)
            # 141 is SIGPIPE, which `head` causes in a sound pipeline.
            lines.append("case $? in 0 | 141) ;; *) exit 1 ;; esac")
        try:
            shell("\n".join(lines), folder)
        finally:
            outputs = [log.read_text(errors="replace") for log in logs if log.exists()]
            # pytest shows this transcript if the test fails.
            for (command, _), output in zip(script, outputs, strict=False):
                print(f"$ {command}\n{visible(output)}", end="")
    wrong = [
        f"$ {command}\nThe page shows:\n{shown}The command printed:\n{visible(output)}"
        for (command, shown), output in zip(script, outputs, strict=True)
        if not matches(shown, output)
    ]
    assert not wrong, "\n".join(wrong)


def anchors(page):
    """The fragments that GitHub gives a page's headings."""
    tokens = MarkdownIt().parse(page.read_text())
    seen = Counter()
    for opening, heading in itertools.pairwise(tokens):
        if opening.type == "heading_open":
            words = [c for c in heading.children if c.type in {"text", "code_inline"}]
            title = "".join(word.content for word in words)
            slug = re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-")
            yield f"{slug}-{seen[slug]}" if seen[slug] else slug
            seen[slug] += 1


def broken_links(page):
    for token in MarkdownIt().enable("table").parse(page.read_text()):
        for child in token.children or []:
            target = child.attrGet("href") or child.attrGet("src")
            if not target or ":" in target:
                continue
            name, _, fragment = target.partition("#")
            file = page.parent / name if name else page
            if not file.exists() or (fragment and fragment not in anchors(file)):
                yield target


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
    "lines",
    [
        "$ echo one\ntwo",
        "$ echo one",
        "$ echo one >&2",
        "$ true\none",
        "$ echo one; echo two\none",
        "$ echo one\n$ true\none",
        "$ echo took 12 ms\ntook ... s",
        "$ echo 'a  b'\na b",
        "$ echo 1; echo 15\n1\n...\n5",
        "$ echo took 1; echo 2 ms\ntook ... ms",
    ],
)
def test_a_wrong_output_is_caught(lines, tmp_path):
    with pytest.raises(AssertionError, match="The command printed"):
        run_session(blocks(f"```console\n{lines}\n```"), tmp_path)


@pytest.mark.parametrize(
    "lines",
    [
        "$ echo one >&2; echo; echo two\none\n\ntwo",
        "$ printf 'one \\r\\ntwo'\none\ntwo",
        "$ echo took 12 ms\ntook ... ms",
        "$ seq 5\n1\n...\n5",
        "$ seq 2\n1\n...\n2\n...",
        "$ word=one\n$ echo $word |\n> cat\none",
    ],
)
def test_a_right_output_passes(lines, tmp_path):
    run_session(blocks(f"```console\n{lines}\n```"), tmp_path)


@pytest.mark.parametrize(
    "page",
    [*PAGES, ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md"],
    ids=lambda page: page.name,
)
def test_links_lead_to_files_and_headings(page):
    assert list(broken_links(page)) == []


def test_a_broken_link_is_caught(tmp_path):
    (tmp_path / "other.md").write_text("# Choosing `-m`, *fast*\n## Use\n## Use\n")
    sound = ["#top", "other.md", "other.md#choosing--m-fast", "other.md#use-1"]
    broken = ["#use", "absent.md", "other.md#top", "other.md#use-2"]
    page = tmp_path / "page.md"
    page.write_text("# Top\n" + " ".join(f"[link]({to})" for to in sound + broken))
    assert list(broken_links(page)) == broken
