"""How the CMake build gets a pinned source."""

import hashlib
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(autouse=True)
def copy_of_the_script(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "packaging/cmake", "cmake")
    Path("debian-archive.sh").write_text(f"echo {tmp_path.as_uri()}/mirror/")


def publish(path, text):
    """Returns the checksum of a new archive."""
    Path("tiny-1").mkdir(exist_ok=True)
    Path("tiny-1/tiny.h").write_text(text)
    archive = shutil.make_archive(path, "tar", base_dir="tiny-1")
    return hashlib.sha256(Path(archive).read_bytes()).hexdigest()


def fetch(checksum, mirror_checksum="0", *options):
    address = Path("tiny.tar").resolve().as_uri()
    Path("sources.txt").write_text(
        f"tiny {address} {checksum} tiny.tar {mirror_checksum}\n"
    )
    options += (f"-DSLABCACHE_SOURCES={Path.cwd()}/sources", "-DNAMES=tiny")
    subprocess.run(["cmake", *options, "-P", "cmake/sources.cmake"], check=True)
    return Path("sources/tiny/tiny.h").read_text()


def test_a_source_is_fetched_once_for_each_pin():
    first = publish("tiny", "first")
    assert fetch(first) == "first"
    second = publish("tiny", "second")
    assert fetch(first) == "first"
    assert fetch(second) == "second"


def test_a_failed_fetch_leaves_the_old_source():
    fetch(publish("tiny", "first"))
    Path("tiny.tar").unlink()
    with pytest.raises(subprocess.CalledProcessError):
        fetch("0" * 64)
    assert Path("sources/tiny/tiny.h").read_text() == "first"


def test_a_disconnected_build_fetches_nothing():
    checksum = publish("tiny", "first")
    with pytest.raises(subprocess.CalledProcessError):
        fetch(checksum, "0", "-DFETCHCONTENT_FULLY_DISCONNECTED=ON")
    assert fetch(checksum) == "first"


def test_a_wrong_checksum_stops_the_build(capfd):
    publish("tiny", "tampered")
    with pytest.raises(subprocess.CalledProcessError):
        fetch("0" * 64)
    assert "has the SHA-256" in " ".join(capfd.readouterr().err.split())
    assert not Path("sources/tiny").exists()


def test_the_mirror_serves_when_upstream_cannot_be_reached():
    assert fetch("0" * 64, publish("mirror/pool/main/tiny", "mirrored")) == "mirrored"


def test_with_no_network_the_error_says_what_to_do(capfd):
    with pytest.raises(subprocess.CalledProcessError):
        fetch("0" * 64)
    assert "source bundle" in " ".join(capfd.readouterr().err.split())
