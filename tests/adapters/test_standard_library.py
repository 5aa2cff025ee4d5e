"""The adapters for `logging` and `shutil`."""

import logging
import os
import shutil
import tarfile
from pathlib import Path

import pytest
from support import needs_posix, python

import offcoder
import offcoder.adapters.shutil
from offcoder.adapters.logging import ArchiveHandler


def say(handler, *messages):
    for message in messages:
        handler.handle(logging.makeLogRecord({"msg": message}))


def contents(folder):
    return {path.name: offcoder.open(path.open("rb")).read() for path in folder.glob("*.ofc")}


def test_it_rotates_by_the_contents_also_after_a_restart(folder):
    for messages in ["a", "b", "c"], ["d", "e", "f", "é"]:
        say(handler := ArchiveHandler("app.log.ofc", maxBytes=4, backupCount=2), *messages)
        handler.close()
    expected = {
        "app.log.ofc": "é\n".encode(),
        "app.log.1.ofc": b"e\nf\n",
        "app.log.2.ofc": b"c\nd\n",
    }
    assert contents(folder) == expected


@needs_posix
def test_it_survives_logrotate(folder):
    say(handler := ArchiveHandler("a.ofc"), "first")
    Path("a.ofc").rename("renamed.ofc")
    say(handler, "second")
    shutil.copy("a.ofc", "copied.ofc")
    os.truncate("a.ofc", 0)
    say(handler, "third")
    handler.close()
    expected = {"renamed.ofc": b"first\n", "copied.ofc": b"second\n", "a.ofc": b"third\n"}
    assert contents(folder) == expected


@needs_posix
def test_a_forked_worker_has_its_own_file_and_offcoders_warnings_are_logged(folder):
    torn = offcoder.compress(b"before\n") + offcoder.compress(b"lost for good\n")[:12]
    child = python(f"""
import logging, os, pathlib
from offcoder.adapters.logging import ArchiveHandler
os.chdir({str(folder)!r})
logging.getLogger().addHandler(ArchiveHandler("a.ofc"))
logging.error("one")
if not (child := os.fork()):
    pathlib.Path(f"a.pid{{os.getpid()}}.ofc").write_bytes({torn!r})
    logging.error("child")
    os._exit(0)
os.waitpid(child, 0)
logging.error("two")
print(child)
""")
    found = contents(folder)
    assert found.pop("a.ofc") == b"one\ntwo\n"
    before, own, warning = found.pop(f"a.pid{int(child)}.ofc").splitlines()
    assert (before, own) == (b"before", b"child") and b"torn end" in warning and not found


def test_shutil(source, folder):
    name = shutil.make_archive("all", "ofctar", folder)
    shutil.unpack_archive(name, "copy")
    assert [path.read_bytes() for path in Path("copy").iterdir()] == [source.read_bytes()]
    with offcoder.open("up.tar.ofc", "wb") as file, tarfile.open(fileobj=file, mode="w") as tar:
        tar.add(source, "../outside")
    with pytest.raises(tarfile.OutsideDestinationError):
        shutil.unpack_archive("up.tar.ofc", "copy")
