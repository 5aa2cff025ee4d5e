"""Finding a network: in a folder, in the hub's cache, or by downloading it."""

import contextlib
import json
import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from offcoder.errors import MissingExtraError, NetworkError, OffcoderError, SettingsError
from offcoder.networks.architecture import Architecture, Unsupported, architecture_of
from offcoder.system import forks

if TYPE_CHECKING:
    from offcoder.networks.loading import Network

FILES = ["config.json", "tokenizer.json", "model*.safetensors", "model.safetensors.index.json"]
NEEDED = *FILES[:2], "model.safetensors"
HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
COMMIT = re.compile("[0-9a-f]{40}")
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
    "EleutherAI/pythia-14m": Listed(
        "cf967c0a9a04383db6f7b1108d86b2962634b4ac", "sha256-a5b0aeade679cae3f1947a77d3b7f94f"
    ),
}
"""The only networks that an archive can have downloaded. A released row never changes."""


def listed_name(hash: str) -> str | None:
    return next((name for name, listed in LISTED.items() if listed.hash == hash), None)


class Wanted(NamedTuple):
    """With a `hash` it is that network or an error, and only a listed one is downloaded."""

    name: str
    hash: str | None = None
    commit: str | None = None
    folder: str | None = None

    def __str__(self) -> str:
        if self.name == LOCAL:
            return str(self.hash)
        return f"{self.name} ({self.hash})" if self.hash else self.name

    @property
    def is_listed(self) -> bool:
        return listed_name(self.hash or "") == self.name

    @property
    def revision(self) -> str | None:
        return LISTED[self.name].revision if self.is_listed else self.commit

    @property
    def remedy(self) -> str:
        command = f"hf download {self.name}" + (
            f" --revision {self.revision}" if self.revision else ""
        )
        if self.is_listed:
            return f"get it with `{command} --force-download`"
        fetching = "" if self.name == LOCAL else f"get it with `{command}`, or "
        return f"{fetching}give its folder with {'--model-path' if self.hash else 'lm:path='}"


def wanted(name: object, hash: object, commit: str | None, folder: str | None) -> Wanted:
    """From the keys of a spec."""
    name = str(name or (DEFAULT_NAME if folder is None else LOCAL))
    if name != LOCAL and not HUB_NAME.fullmatch(name):
        raise SettingsError(f"a network's name is ORG/MODEL, not {name!r}; for a folder use path=")
    if commit and not COMMIT.fullmatch(commit):
        raise SettingsError(f"a commit is 40 hexadecimal digits, not {commit!r}")
    name = next((listed for listed in LISTED if listed.lower() == name.lower()), name)
    pinned = str(hash) if hash else LISTED[name].hash if name in LISTED else None
    return Wanted(listed_name(pinned or "") or name, pinned, commit, folder)


def find_network(wanted: Wanted, check: Callable[[Architecture], object] = id) -> "Network":
    """`check` may refuse it by its configuration, before anything large is fetched or read."""
    with forks.postponed:
        try:
            import safetensors  # noqa: F401
        except ImportError as error:
            raise MissingExtraError.of("lm", "the model lm") from error
    label, fault = wanted.folder or wanted.name, None

    def check_config(path: Path) -> None:
        with _naming_faults(label, path.parent):
            check(architecture_of(json.loads(path.read_bytes())))

    with forks.lock_for("network"):
        for folder in _folders(wanted, check_config):
            try:
                check_config(folder / FILES[0])
                network = _loaded(label, folder, may_untie=True)
                if network.was_untied and wanted.hash not in (None, network.hash):
                    network = _loaded(label, folder, may_untie=False)  # as 1.1.0 stored it
            except NetworkError as error:
                fault = fault or error
                continue
            if wanted.hash in (None, network.hash):
                is_from_the_hub = not wanted.folder and COMMIT.fullmatch(folder.name)
                return network._replace(commit=folder.name) if is_from_the_hub else network
            fault = fault or NetworkError(
                f"the network in {folder} is not {wanted}, but {network.hash}: {wanted.remedy}"
            )
    raise fault or NetworkError(f"the archive needs the network {wanted}: {wanted.remedy}")


def _folders(wanted: Wanted, check_config: Callable[[Path], None]) -> Iterator[Path]:
    """Where it may be, the likeliest first."""
    if wanted.folder:
        yield Path(wanted.folder).expanduser()
    if wanted.folder or wanted.name == LOCAL:
        return
    with forks.postponed:
        import huggingface_hub as hub
        import huggingface_hub.constants

    if (cached := _snapshot(wanted)) and all((cached / name).is_file() for name in NEEDED):
        yield cached
    elif wanted.hash is None or wanted.is_listed:
        yield _downloaded(wanted, check_config)
    if wanted.hash and wanted.name not in LISTED:  # the hub's main branch may have moved on
        with contextlib.suppress(hub.errors.CacheNotFound):
            for repository in hub.scan_cache_dir(hub.constants.HF_HUB_CACHE).repos:
                if (repository.repo_type, repository.repo_id) == ("model", wanted.name):
                    snapshots = [revision.snapshot_path for revision in repository.revisions]
                    yield from sorted(snapshots, key=lambda path: path.name != wanted.commit)


def _snapshot(wanted: Wanted) -> Path | None:
    """Its folder in the hub's cache. Loading the client would be a quarter of a short run."""
    import huggingface_hub as hub

    if wanted.revision:
        repository = f"models--{wanted.name.replace('/', '--')}"
        return Path(hub.constants.HF_HUB_CACHE, repository, "snapshots", wanted.revision)
    found = hub.try_to_load_from_cache(wanted.name, FILES[0])
    return Path(found).parent if isinstance(found, str) else None


def _downloaded(wanted: Wanted, check_config: Callable[[Path], None]) -> Path:
    from huggingface_hub import snapshot_download

    def download(patterns: list[str], revision: str | None) -> Path:
        try:
            return Path(snapshot_download(wanted.name, revision=revision, allow_patterns=patterns))
        except Exception as error:  # the hub's client passes on those of its own libraries
            raise NetworkError(
                f"cannot download the network {wanted.name} ({type(error).__name__}): "
                f"{wanted.remedy}"
            ) from error

    check_config(download(FILES[:1], wanted.revision) / FILES[0])
    return download(FILES, wanted.revision)


@contextlib.contextmanager
def _naming_faults(label: str, folder: Path) -> Iterator[None]:
    from safetensors import SafetensorError

    try:
        yield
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


def _loaded(label: str, folder: Path, may_untie: bool) -> "Network":
    with _naming_faults(label, folder):
        files = {path: path.stat() for pattern in FILES for path in sorted(folder.glob(pattern))}
        stamps = tuple((p.name, s.st_ino, s.st_size, s.st_ctime_ns) for p, s in files.items())
        return _load_unless_unchanged(folder.resolve(), may_untie, stamps)


@lru_cache(1)
def _load_unless_unchanged(folder: Path, may_untie: bool, stamps: tuple[object, ...]) -> "Network":
    with forks.postponed:
        from offcoder.networks.loading import load

    return load(folder, may_untie)
