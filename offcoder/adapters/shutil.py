"""Importing this registers the format `ofctar`, and the suffix `.tar.ofc`, with `shutil`."""

import shutil
import tarfile
from pathlib import Path
from typing import Any

import offcoder

FORMAT, SUFFIX = "ofctar", ".tar.ofc"


def _make(
    base_name: str,
    base_dir: str,
    dry_run: bool = False,
    owner: str | None = None,
    group: str | None = None,
    **_: Any,
) -> str:
    path = Path(f"{base_name}{SUFFIX}")
    if dry_run:
        return str(path)

    def owned(member: tarfile.TarInfo) -> tarfile.TarInfo:
        member.uname, member.gname = owner or member.uname, group or member.gname
        return member

    path.parent.mkdir(parents=True, exist_ok=True)
    # Given its own name, tar leaves the archive out.
    with offcoder.open(path, "wb") as archive, tarfile.open(path, "w", archive) as tar:
        tar.add(base_dir, filter=owned)
    return str(path)


def _unpack(filename: str, extract_dir: str, filter: Any = "data") -> None:
    """The default filter lets no member leave the folder."""
    with offcoder.open(filename) as archive, tarfile.open(fileobj=archive, mode="r:") as tar:
        tar.extractall(extract_dir, filter=filter)


shutil.register_archive_format(FORMAT, _make, description="tar file compressed by offcoder")
shutil.register_unpack_format(FORMAT, [SUFFIX], _unpack)
