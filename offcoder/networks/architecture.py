"""A network's `config.json`: refusing what cannot be run, and the sizes and steps of what can."""

from math import sqrt, tau
from typing import Any, NamedTuple

import numpy as np

from offcoder.kernels.exact import exp, log
from offcoder.networks.families import FAMILIES, Family
from offcoder.networks.products import GROUP, TILE

ALLOWED: dict[str, tuple[Any, ...]] = {
    "rope_interleaved": (False,),
    "quantization_config": (None,),
    "auto_map": (None,),
    "rope_type": ("default", "llama3"),
}
"""What each of these may be in any family, if it is given."""
SERIES_TERMS = 24


class Unsupported(Exception):
    """Says what a network has that cannot be run."""


class RotaryScaling(NamedTuple):
    """Llama 3's. A pair that turns only a few times in `positions` is slowed by `factor`."""

    factor: float = 1.0
    few_turns: float = 0.0
    many_turns: float = 1.0
    positions: float = 0.0


class Architecture(NamedTuple):
    """A *size* is the network's own. A *width* is that size padded with zeros."""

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
    rotary_size: int
    """Of a head, the part that is rotated."""
    rotary_scaling: RotaryScaling
    has_layer_norm: bool
    has_head_norms: bool
    has_gate: bool
    has_learnt_positions: bool
    has_wide_keys: bool
    is_parallel: bool
    """Whether a layer's two halves both read the state from before it."""

    @property
    def attending_width(self) -> int:
        """Of the queries, keys and values."""
        return (self.heads + 2 * self.key_heads) * self.head_width

    @property
    def attended_width(self) -> int:
        return padded(self.heads * self.head_width)

    @property
    def up_width(self) -> int:
        return (1 + self.has_gate) * self.inner_width

    @property
    def has_one_table(self) -> bool:
        """Whether the head is the embedding in memory too. A layer norm goes into the head."""
        return self.is_tied and not self.has_layer_norm

    @property
    def weight_bytes(self) -> int:
        """In 8 bits."""
        layer = self.attending_width + self.attended_width + self.up_width + self.inner_width
        return (self.layers * layer + (2 - self.has_one_table) * padded(self.tokens)) * self.width


def _angle(sizes: Architecture, pair: int) -> float:
    angle = exp(-log(sizes.rope_base) * 2 * pair / sizes.rotary_size)
    factor, few, many, positions = sizes.rotary_scaling
    kept = min(max((positions * angle / tau - few) / (many - few), 0), 1)
    return angle if factor == 1 else angle * (kept + (1 - kept) / factor)


def rotary_table(sizes: Architecture) -> np.ndarray:
    """Cosines and sines by their series, since a library's differ between machines."""
    table = np.zeros((sizes.head_width // 2, 2))
    for pair in range(sizes.head_size // 2):
        angle, term = _angle(sizes, pair) if 2 * pair < sizes.rotary_size else 0.0, 1.0
        for k in range(SERIES_TERMS):
            table[pair, k % 2] += term if k % 4 < 2 else -term
            term *= angle / (k + 1)
    return table


def padded(width: int, unit: int = GROUP) -> int:
    return -(-width // unit) * unit


def family_of(config: dict[str, Any]) -> Family:
    if (kind := config.get("model_type")) not in FAMILIES:
        raise Unsupported(f"its model_type is {kind!r}, not one of {', '.join(FAMILIES)}")
    return FAMILIES[kind]


def _in_llamas_words(config: dict[str, Any], family: Family) -> dict[str, Any]:
    rope = config.get("rope_scaling") or config.get("rope_parameters") or {}
    own = {family.synonyms.get(key, key): value for key, value in config.items()}
    kind = rope.get("rope_type", rope.get("type", "default"))
    config = family.defaults | own | rope | {"rope_type": kind}
    for key, allowed in (ALLOWED | family.allowed).items():
        if config.get(key, allowed[0]) not in allowed:
            raise Unsupported(f"its {key} is {config[key]!r}, not {allowed[0]!r}")
    return config


def architecture_of(config: dict[str, Any]) -> Architecture:
    config = _in_llamas_words(config, family := family_of(config))

    def number(key: str, default: float | None = None) -> Any:
        value = default if config.get(key) is None else config[key]
        if not isinstance(value, int | float):
            raise Unsupported(f"its {key} is {value!r}, not a number")
        return value

    heads, size = int(number("num_attention_heads")), int(number("hidden_size"))
    inner_size = int(number("intermediate_size", 4 * size if family.positions else None))
    sizes = size, int(number("head_dim", size // heads)), inner_size
    keys = "factor", "low_freq_factor", "high_freq_factor", "original_max_position_embeddings"
    scaling = [float(number(key)) for key in keys if config["rope_type"] == "llama3"]
    found = Architecture(
        int(number("num_hidden_layers")),
        heads,
        int(number("num_key_value_heads", heads)),
        tokens := int(number("vocab_size")),
        *sizes,
        *(padded(sizes[0]), padded(sizes[1], TILE if family.has_wide_keys else GROUP)),
        inner_width=padded(inner_size),
        symbols=tokens,
        attention_scale=1 / sqrt(sizes[1]),
        epsilon=float(number("rms_norm_eps", 1e-6)),
        rope_base=float(number("rope_theta", 10_000)),
        is_tied=bool(config.get("tie_word_embeddings", False)),
        first_token=int(number("bos_token_id", 0)),
        longest=int(number("max_position_embeddings", 2048)),
        rotary_size=int(sizes[1] * number("partial_rotary_factor", 1)),
        rotary_scaling=RotaryScaling(*scaling),
        has_layer_norm=family.has_layer_norm,
        has_head_norms=bool(family.head_norms),
        has_gate=len(family.up) == 2,
        has_learnt_positions=bool(family.positions),
        has_wide_keys=family.has_wide_keys,
        is_parallel="use_parallel_residual" in family.defaults
        and bool(config["use_parallel_residual"]),
    )
    heads_fit = found.heads % found.key_heads == 0 and found.head_size % 2 == 0
    rotary_fits = 0 <= found.rotary_size <= found.head_size and found.rotary_size % 2 == 0
    rotary_fits &= found.rotary_scaling.factor >= 1
    positions_fit = found.longest >= GROUP or not found.has_learnt_positions
    fits = heads_fit and rotary_fits and positions_fit and 0 <= found.first_token < found.tokens
    if not (fits and min(found[:7]) > 0 and found.epsilon > 0 and found.rope_base >= 1):
        raise Unsupported("its sizes do not fit together")
    return found
