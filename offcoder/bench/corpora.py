"""Public corpora: found by manifest, downloaded once, and checked by hash at each use."""

import hashlib
import json
import tempfile
import zipfile
import zlib
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from offcoder.errors import OffcoderError
from offcoder.system.progress import log

TIMEOUT_SECONDS = 30


class CorpusFile(NamedTuple):
    name: str
    url: str
    """Of the file, or of a zip file that has it as a member."""
    size: int
    hash: str
    """Of the file itself, as `algorithm:hexadecimal`."""
    terms: str = ""
    """Of its corpus's licence, where users must know them."""


def manifests() -> dict[str, list[CorpusFile]]:
    installed = files("offcoder") / "corpora"
    folder = installed if installed.is_dir() else Path(__file__).parents[2] / "corpora"  # a clone's
    return {
        path.name.removesuffix(".json"): [
            CorpusFile(**entry, terms=manifest.get("terms", "")) for entry in manifest["files"]
        ]
        for path in folder.iterdir()
        if path.name.endswith(".json") and (manifest := json.loads(path.read_bytes()))
    }


def _is_intact(path: Path, expected: CorpusFile) -> bool:
    algorithm, _, digest = expected.hash.partition(":")
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest() == digest


def local_copy(corpus: str, expected: CorpusFile, folder: Path) -> Path:
    """The file in `folder/corpus`, or in `folder` itself."""
    nested, flat = folder / corpus / expected.name, folder / expected.name
    path = flat if flat.is_file() and not nested.is_file() else nested
    if not _is_intact(path, expected):
        raise OffcoderError(f"{path} is not the corpus's file: its hash is wrong")
    return path


def download(corpus: str, expected: CorpusFile, cache: Path | None = None) -> Path:
    """The file in the cache. It appears there only whole and checked."""
    import pooch

    folder = (cache or pooch.os_cache("offcoder") / "corpora") / corpus
    path = folder / expected.name
    if path.is_file() and _is_intact(path, expected):
        return path
    log.info("downloading %s", expected.url)
    pooch.get_logger().setLevel("ERROR")
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as staging:
        fetch, fetched = pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS), Path(staging, "download")
        try:
            pooch.retrieve(expected.url, None, fetched.name, staging, downloader=fetch)
            if expected.url.endswith(".zip"):
                with zipfile.ZipFile(fetched) as archive, archive.open(expected.name) as member:
                    contents = member.read(expected.size + 1)
                fetched.write_bytes(contents)
        except (OSError, EOFError, KeyError, zipfile.BadZipFile, zlib.error) as error:
            raise OffcoderError(
                f"could not download {expected.url} ({_cause(error)}); "
                "--corpus-dir uses a copy on disk"
            ) from error
        if not _is_intact(fetched, expected):
            raise OffcoderError(f"the download from {expected.url} has the wrong hash")
        fetched.replace(path)
    return path


def _cause(error: BaseException) -> str:
    while error.__cause__ or error.__context__:
        error = error.__cause__ or error.__context__ or error
    return str(error) or type(error).__name__
