"""Finding a network: in a folder, in the hub's cache, or by downloading it."""

import re
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from offcoder.errors import MissingExtraError, NetworkError, OffcoderError, SettingsError
from offcoder.models.lm.architecture import Unsupported
from offcoder.system import forks

if TYPE_CHECKING:
    from offcoder.models.lm.loading import Network

FILES = ["config.json", "tokenizer.json", "model*.safetensors", "model.safetensors.index.json"]
HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
LOCAL = "local"
"""Stands for the name of a network that came from a folder."""


class Listed(NamedTuple):
    revision: str
    hash: str


DEFAULT_NAME = "HuggingFaceTB/SmolLM2-135M"
LISTED = {
    DEFAULT_NAME: Listed(
        "93efa2f097d58c2a74874c7e644dbc9b0cee75a2", "sha256-abf67798f527d0a1a3f700b9302598f6"
    ),
    "HuggingFaceTB/SmolLM2-360M": Listed(
        "f8027fd0eaeea54caa13c31d31b9fdc459c38b49", "sha256-b2491f060ad23b7148f4c6907f04b0e0"
    ),
}
"""The only networks that an archive can have downloaded. A released row never changes."""


def listed_name(hash: str) -> str | None:
    return next((name for name, listed in LISTED.items() if listed.hash == hash), None)


def checked_name(name: str) -> str:
    if name != LOCAL and not HUB_NAME.fullmatch(name):
        raise SettingsError(f"a network's name is ORG/MODEL, not {name!r}; for a folder use path=")
    return next((listed for listed in LISTED if listed.lower() == name.lower()), name)


def find_network(name: str, hash: str | None, folder: str | None) -> "Network":
    """With a `hash` it is that network or an error, and only a listed one is downloaded."""
    with forks.postponed:
        try:
            import safetensors  # noqa: F401
        except ImportError as error:
            raise MissingExtraError.of("lm", "the model lm") from error
    with forks.lock_for("network"):
        path = Path(folder).expanduser() if folder else _in_the_hubs_cache(name, hash)
        network = _loaded(name if folder is None else folder, path)
    if hash not in (None, network.hash):
        raise NetworkError(
            f"the network in {path} is not {_shown(name, hash)}, but {network.hash}: "
            f"{_remedy(name, hash)}"
        )
    return network


def _shown(name: str, hash: str | None) -> str:
    return str(hash) if name == LOCAL else f"{name} ({hash})" if hash else name


def _remedy(name: str, hash: str | None) -> str:
    if hash and listed_name(hash):
        return (
            f"get it with `hf download {name} --revision {LISTED[name].revision} --force-download`"
        )
    fetching = "" if name == LOCAL else f"get it with `hf download {name}`, or "
    return f"{fetching}give its folder with {'--model-path' if hash else 'lm:path='}"


def _in_the_hubs_cache(name: str, hash: str | None) -> Path:
    may_download = hash is None or listed_name(hash) == name
    revision = LISTED[name].revision if hash and may_download else None
    if name != LOCAL:
        with forks.postponed:
            from huggingface_hub import snapshot_download, try_to_load_from_cache

        paths = [
            try_to_load_from_cache(name, file, revision=revision)
            for file in (*FILES[:2], "model.safetensors")
        ]
        if all(isinstance(path, str) for path in paths):
            return Path(str(paths[0])).parent
        try:
            return Path(
                snapshot_download(
                    name, revision=revision, allow_patterns=FILES, local_files_only=not may_download
                )
            )
        except Exception as error:  # the hub's client passes on those of its own libraries
            if may_download:
                raise NetworkError(
                    f"cannot download the network {name} ({type(error).__name__}): "
                    f"{_remedy(name, hash)}"
                ) from error
    raise NetworkError(f"the archive needs the network {_shown(name, hash)}: {_remedy(name, hash)}")


def _loaded(label: str, folder: Path) -> "Network":
    from safetensors import SafetensorError

    try:
        files = {path: path.stat() for pattern in FILES for path in sorted(folder.glob(pattern))}
        stamps = tuple((p.name, s.st_ino, s.st_size, s.st_ctime_ns) for p, s in files.items())
        return _load_unless_unchanged(folder.resolve(), stamps)
    except OffcoderError:
        raise
    except Unsupported as error:
        raise NetworkError(f"the network {label} cannot be run: {error}") from None
    except (
        OSError,
        SafetensorError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        ArithmeticError,
    ) as error:
        raise NetworkError(
            f"the network {label} is missing or damaged ({type(error).__name__}: {error}): "
            f"put its config.json, tokenizer.json and safetensors in {folder} again"
        ) from error


@lru_cache(1)
def _load_unless_unchanged(folder: Path, stamps: tuple[object, ...]) -> "Network":
    with forks.postponed:
        from offcoder.models.lm.loading import load

    return load(folder)
