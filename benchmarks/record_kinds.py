"""Kinds of small records, from the public corpora and from files that Debian installs."""

import contextlib
import gettext
import json
import random
import re
from pathlib import Path


def _sentences(data):
    return [s for s in re.split(rb"(?<=[.!?]) ", b" ".join(data.split())) if 40 < len(s) < 400]


def _messages(language):
    found = set()
    for path in sorted(Path("/usr/share/locale", language).rglob("*.mo")):
        with path.open("rb") as file, contextlib.suppress(ValueError, IndexError):
            found |= set(gettext.GNUTranslations(file)._catalog.values())
    return sorted(message.encode() for message in found if 30 < len(message) < 400)


def _packages():
    stanzas = Path("/var/lib/dpkg/status").read_text().strip().split("\n\n")
    return [json.dumps(dict(re.findall(r"^(\S+): (.*)", s, re.M))).encode() for s in stanzas]


def _paths():
    lists = sorted(Path("/var/lib/dpkg/info").glob("*.list"))
    return sorted({line for path in lists for line in path.read_bytes().splitlines()})


def _languages():
    entries = json.loads(Path("/usr/share/iso-codes/json/iso_639-3.json").read_bytes())["639-3"]
    return [json.dumps(entry).encode() for entry in entries]


def kinds(read):
    """`read` gives a corpus file. None of these played a part in tuning."""
    return {
        "JSON of packages": _packages(),
        "JSON of languages": _languages(),
        "log lines": Path("/var/log/dpkg.log").read_bytes().splitlines(),
        "paths": _paths(),
        "sentences of Dickens": _sentences(read("silesia/dickens")),
        "messages in German": _messages("de"),
        "messages in Russian": _messages("ru"),
    }


def split(records):
    """Samples, and other records to test on."""
    records = random.Random(0).sample(records, len(records))
    tested = min(len(records) // 5, 2000)
    return records[tested:], records[:tested]
