"""The tensors in a folder of safetensors."""

import hashlib
import json
from math import prod
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors import safe_open

from offcoder.networks.architecture import Unsupported

TYPES: dict[str, np.dtype] = {
    "BF16": np.dtype("<u2"),
    "F16": np.dtype("<f2"),
    "F32": np.dtype("<f4"),
}
"""NumPy has no bfloat16, so the library only says where each tensor lies."""
MASKS = "U8", "BOOL"
"""Some checkpoints hold their causal mask, which nothing reads."""


class _Place(NamedTuple):
    path: Path
    offset: int
    kind: str
    shape: tuple[int, ...]

    def read(self) -> np.ndarray:
        return np.fromfile(self.path, TYPES[self.kind], prod(self.shape), offset=self.offset)


class Tensors:
    """All that is taken goes into `digest`."""

    def __init__(self, folder: Path, digest: "hashlib._Hash", prefix: str) -> None:
        """Names are without `prefix`."""
        index, self._digest = folder / "model.safetensors.index.json", digest
        names = ["model.safetensors"]
        if index.exists() and not (folder / names[0]).exists():
            names = sorted(set(json.loads(index.read_bytes())["weight_map"].values()))
        self.unread: dict[str, _Place] = {}
        for name in names:
            self._survey(folder / Path(name).name, prefix)

    def _survey(self, path: Path, prefix: str) -> None:
        """The tensors lie end to end, up to the end of the file."""
        offset = path.stat().st_size
        with safe_open(path, "numpy") as file:
            for name in reversed(file.offset_keys()):
                kind, shape = file.get_slice(name).get_dtype(), file.get_slice(name).get_shape()
                if kind not in (*TYPES, *MASKS):
                    raise Unsupported(f"its {name} is of {kind}, not of floats")
                offset -= prod(shape) * (1 if kind in MASKS else TYPES[kind].itemsize)
                self.unread[name.removeprefix(prefix)] = _Place(path, offset, kind, tuple(shape))

    def take(self, name: str, *shape: int) -> np.ndarray:
        place = self.unread.pop(name, None)
        if place is None or place.shape != shape or place.kind in MASKS:
            raise Unsupported(f"it has no tensor {name} of floats and of shape {shape}")
        tensor = place.read()
        self._digest.update(place.kind.encode())
        self._digest.update(tensor.data)
        return tensor.reshape(shape)


def as_floats(tensor: np.ndarray) -> np.ndarray:
    if tensor.dtype == TYPES["BF16"]:
        floats = np.left_shift(tensor, 16, dtype=np.uint32, order="C").view(np.float32)
    else:
        floats = tensor.astype(np.float32, order="C")
    if not np.isfinite(floats).all():
        raise Unsupported("it has weights that are not finite")
    return floats
