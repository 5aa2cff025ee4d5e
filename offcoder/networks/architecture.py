"""A network's `config.json`: refusing what is not plain Llama, and the sizes of what is."""

from math import sqrt
from typing import Any, NamedTuple

import numpy as np

from offcoder.kernels.exact import exp, log
from offcoder.networks.products import GROUP

REQUIRED = {
    "model_type": "llama",
    "hidden_act": "silu",
    "attention_bias": False,
    "mlp_bias": False,
    "rope_interleaved": False,
    "partial_rotary_factor": 1,
    "sliding_window": None,
    "quantization_config": None,
    "auto_map": None,
    "rope_type": "default",
}
"""What each of these must be, if it is given."""
SERIES_TERMS = 24


class Unsupported(Exception):
    """Says what a network has that cannot be run."""


class Architecture(NamedTuple):
    """A *size* is the network's own. A *width* is that size padded with zeros to whole groups."""

    layers: int
    heads: int
    key_heads: int
    tokens: int
    size: int
    head_size: int
    inner_size: int
    width: int
    head_width: int
    inner_width: int
    symbols: int
    """The tokens, and then a symbol for each byte that has no token."""
    epsilon: float
    attention_scale: float
    rope_base: float
    is_tied: bool
    first_token: int
    longest: int

    @property
    def attending_width(self) -> int:
        """Of the queries, keys and values."""
        return (self.heads + 2 * self.key_heads) * self.head_width

    @property
    def weight_bytes(self) -> int:
        """In 8 bits."""
        attention = self.attending_width + self.heads * self.head_width
        layers = self.layers * (attention + 3 * self.inner_width)
        return (layers + (2 - self.is_tied) * padded(self.tokens)) * self.width


def rotary_table(sizes: Architecture) -> np.ndarray:
    """Cosines and sines by their series, since a library's differ between machines."""
    table = np.zeros((sizes.head_width // 2, 2))
    for pair in range(sizes.head_size // 2):
        angle, term = exp(-log(sizes.rope_base) * 2 * pair / sizes.head_size), 1.0
        for k in range(SERIES_TERMS):
            table[pair, k % 2] += term if k % 4 < 2 else -term
            term *= angle / (k + 1)
    return table


def padded(width: int) -> int:
    return -(-width // GROUP) * GROUP


def architecture_of(config: dict[str, Any]) -> Architecture:
    rope = config.get("rope_scaling") or config.get("rope_parameters") or {}
    config = (
        {"model_type": None}
        | config
        | rope
        | {"rope_type": rope.get("rope_type", rope.get("type", "default"))}
    )
    for key, required in REQUIRED.items():
        if config.get(key, required) != required:
            raise Unsupported(f"its {key} is {config[key]!r}, not {required!r}")

    def number(key: str, default: float | None = None) -> Any:
        value = default if config.get(key) is None else config[key]
        if not isinstance(value, int | float):
            raise Unsupported(f"its {key} is {value!r}, not a number")
        return value

    heads, size = int(number("num_attention_heads")), int(number("hidden_size"))
    sizes = size, int(number("head_dim", size // heads)), int(number("intermediate_size"))
    found = Architecture(
        int(number("num_hidden_layers")),
        heads,
        int(number("num_key_value_heads", heads)),
        tokens := int(number("vocab_size")),
        *sizes,
        *(padded(sizes[0]), padded(sizes[1]), padded(sizes[2])),
        symbols=tokens,
        attention_scale=1 / sqrt(sizes[1]),
        epsilon=float(number("rms_norm_eps", 1e-6)),
        rope_base=float(number("rope_theta", 10_000)),
        is_tied=bool(config.get("tie_word_embeddings", False)),
        first_token=int(number("bos_token_id", 0)),
        longest=int(number("max_position_embeddings", 2048)),
    )
    heads_fit = found.heads % found.key_heads == 0 and found.head_size % 2 == 0
    fits = heads_fit and 0 <= found.first_token < found.tokens
    if not (fits and min(found[:7]) > 0 and found.epsilon > 0 and found.rope_base >= 1):
        raise Unsupported("its sizes do not fit together")
    return found
