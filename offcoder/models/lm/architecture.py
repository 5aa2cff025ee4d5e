"""A network's `config.json`: refusing what is not plain Llama, and the sizes of what is."""

from math import sqrt
from typing import Any, NamedTuple

import numpy as np

from offcoder.kernels.exact import exp, log
from offcoder.models.lm.products import GROUP
from offcoder.models.lm.state import Shape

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
    layers: int
    width: int
    heads: int
    key_heads: int
    head_width: int
    inner_width: int
    tokens: int
    epsilon: float
    rope_base: float
    is_tied: bool
    first_token: int
    longest: int

    def shape(self, lone_bytes: int) -> Shape:
        return Shape(
            layers=self.layers,
            width=padded(self.width),
            heads=self.heads,
            key_heads=self.key_heads,
            head_width=padded(self.head_width),
            inner_width=padded(self.inner_width),
            tokens=self.tokens,
            symbols=self.tokens + lone_bytes,
            true_width=self.width,
            epsilon=self.epsilon,
            attention_scale=1 / sqrt(self.head_width),
        )

    @property
    def weight_bytes(self) -> int:
        """In 8 bits, with their padding."""
        width, head, inner = map(padded, (self.width, self.head_width, self.inner_width))
        layer = width * (2 * (self.heads + self.key_heads) * head + 3 * inner)
        return self.layers * layer + (2 - self.is_tied) * padded(self.tokens) * width

    def turns(self) -> np.ndarray:
        """Cosines and sines by their series, since a library's differ between machines."""
        turns = np.zeros((padded(self.head_width) // 2, 2))
        for pair in range(self.head_width // 2):
            angle, term = exp(-log(self.rope_base) * 2 * pair / self.head_width), 1.0
            for k in range(SERIES_TERMS):
                turns[pair, k % 2] += term if k % 4 < 2 else -term
                term *= angle / (k + 1)
        return turns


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

    heads, width = int(number("num_attention_heads")), int(number("hidden_size"))
    found = Architecture(
        layers=int(number("num_hidden_layers")),
        width=width,
        heads=heads,
        key_heads=int(number("num_key_value_heads", heads)),
        head_width=int(number("head_dim", width // heads)),
        inner_width=int(number("intermediate_size")),
        tokens=int(number("vocab_size")),
        epsilon=float(number("rms_norm_eps", 1e-6)),
        rope_base=float(number("rope_theta", 10_000)),
        is_tied=bool(config.get("tie_word_embeddings", False)),
        first_token=int(number("bos_token_id", 0)),
        longest=int(number("max_position_embeddings", 2048)),
    )
    heads_fit = found.heads % found.key_heads == 0 and found.head_width % 2 == 0
    fits = heads_fit and 0 <= found.first_token < found.tokens
    if not (fits and min(found[:8]) > 0 and found.rope_base >= 1):
        raise Unsupported("its sizes do not fit together")
    return found
