"""Seeded sources whose entropy is known. Each returns its bytes and its bits per byte."""

from collections.abc import Callable
from typing import Any

import numpy as np

from offcoder.errors import SettingsError
from offcoder.registry import Registry
from offcoder.spec import whole_number

SIZE = 200_000
LARGEST = 1 << 27


def _entropy(probabilities: np.ndarray) -> float:
    positive = probabilities[probabilities > 0]
    return float(positive @ -np.log2(positive))


def _generator(size: int, seed: int) -> np.random.Generator:
    whole_number("size", size, 0, LARGEST)
    return np.random.default_rng(whole_number("seed", seed, 0, 1 << 62))


def _draw(probabilities: np.ndarray, size: int, seed: int) -> tuple[bytes, float]:
    symbols = _generator(size, seed).choice(len(probabilities), size, p=probabilities)
    return symbols.astype(np.uint8).tobytes(), _entropy(probabilities)


def _check(key: str, value: Any, highest: float) -> None:
    if isinstance(value, str) or not 0 <= value <= highest:
        raise SettingsError(f"{key} must be a number from 0 to {highest}, not {value!r}")


def bernoulli(p: float = 0.1, size: int = SIZE, seed: int = 0) -> tuple[bytes, float]:
    """Independent bits, each 1 with chance `p`, eight to a byte."""
    _check("p", p, 1)
    ones = np.bitwise_count(np.arange(256))
    return _draw(float(p) ** ones * (1.0 - p) ** (8 - ones), size, seed)


def zipf(s: float = 1.2, size: int = SIZE, seed: int = 0) -> tuple[bytes, float]:
    """Independent bytes, the k-th with a chance in proportion to k^-s."""
    _check("s", s, 100)
    weights = np.arange(1.0, 257) ** -s
    return _draw(weights / weights.sum(), size, seed)


def markov(states: int = 16, size: int = SIZE, seed: int = 0) -> tuple[bytes, float]:
    """A walk on a circle of `states` bytes, each step half as likely as the next shorter."""
    weights = 0.5 ** np.arange(whole_number("states", states, 1, 256))
    steps, entropy = _draw(weights / weights.sum(), size, seed)
    walk = np.frombuffer(steps, np.uint8).cumsum(dtype=np.int64) % states
    return walk.astype(np.uint8).tobytes(), entropy


SOURCES: Registry[Callable[..., tuple[bytes, float]]] = Registry(
    "source", {"bernoulli": bernoulli, "zipf": zipf, "markov": markov}
)
