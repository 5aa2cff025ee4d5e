"""The families of networks, as data: which steps each takes, and what it calls things."""

from dataclasses import dataclass, field, replace
from typing import Any

ATTENDING, ATTENDED, UP, DOWN = "attending", "attended", "up", "down"


@dataclass(frozen=True)
class Family:
    """The defaults are Llama's. In a tensor's name, `{}` is the number of the layer."""

    name: str = "Llama"
    allowed: dict[str, tuple[Any, ...]] = field(default_factory=dict)
    """What each of these keys of the configuration may be, if it is given."""
    synonyms: dict[str, str] = field(default_factory=dict)
    """Its own keys, and Llama's for the same."""
    defaults: dict[str, Any] = field(default_factory=dict)

    prefix: str = "model."
    """Before every name but the head's. A checkpoint may leave it out."""
    embedding: str = "embed_tokens"
    positions: str | None = None
    """Learnt embeddings of positions, in place of rotations."""
    norms: tuple[str, str] = "layers.{}.input_layernorm", "layers.{}.post_attention_layernorm"
    head_norms: tuple[str, ...] = ()
    """Of each query and each key."""
    attending: tuple[str, ...] = tuple(f"layers.{{}}.self_attn.{part}_proj" for part in "qkv")
    """The queries, keys and values: three tensors, or one."""
    attended: str = "layers.{}.self_attn.o_proj"
    up: tuple[str, ...] = "layers.{}.mlp.gate_proj", "layers.{}.mlp.up_proj"
    """Two for a gate with SiLU, and one for GELU."""
    down: str = "layers.{}.mlp.down_proj"
    last_norm: str = "norm"
    head: str = "lm_head"

    biased: tuple[str, ...] = ()
    has_layer_norm: bool = False
    """In place of RMS norm."""
    is_transposed: bool = False
    """Whether a layer's matrices have a row for each input."""
    is_interleaved: bool = False
    """Whether one tensor has the query, key and value of one head after those of another."""
    has_wide_keys: bool = True
    """Of 16 bits, since a few of their numbers are far larger than the rest."""


_SILU, _GELU = ("silu",), ("gelu", "gelu_new", "gelu_fast", "gelu_pytorch_tanh")
_EVERY_MATRIX = ATTENDING, ATTENDED, UP, DOWN
_LIKE_LLAMA = {"hidden_act": _SILU, "attention_bias": (False,), "mlp_bias": (False,)}
_QWEN = Family(allowed=_LIKE_LLAMA | {"use_sliding_window": (False,)})

FAMILIES = {
    "llama": Family(
        allowed=_LIKE_LLAMA | {"sliding_window": (None,), "partial_rotary_factor": (1,)},
        has_wide_keys=False,
    ),
    "qwen2": replace(_QWEN, name="Qwen 2", biased=(ATTENDING,)),
    "qwen3": replace(
        _QWEN,
        name="Qwen 3",
        defaults={"head_dim": 128},
        head_norms=("layers.{}.self_attn.q_norm", "layers.{}.self_attn.k_norm"),
    ),
    "gpt_neox": Family(
        name="GPT-NeoX",
        allowed={"hidden_act": _GELU, "attention_bias": (True,)},
        synonyms={
            "layer_norm_eps": "rms_norm_eps",
            "rotary_emb_base": "rope_theta",
            "rotary_pct": "partial_rotary_factor",
        },
        defaults={
            "rms_norm_eps": 1e-5,
            "partial_rotary_factor": 0.25,
            "use_parallel_residual": True,
        },
        prefix="gpt_neox.",
        embedding="embed_in",
        attending=("layers.{}.attention.query_key_value",),
        attended="layers.{}.attention.dense",
        up=("layers.{}.mlp.dense_h_to_4h",),
        down="layers.{}.mlp.dense_4h_to_h",
        last_norm="final_layer_norm",
        head="embed_out",
        biased=_EVERY_MATRIX,
        has_layer_norm=True,
        is_interleaved=True,
    ),
    "gpt2": Family(
        name="GPT-2",
        allowed={
            "activation_function": _GELU,
            "scale_attn_weights": (True,),
            "scale_attn_by_inverse_layer_idx": (False,),
            "add_cross_attention": (False,),
        },
        synonyms={
            "n_embd": "hidden_size",
            "n_head": "num_attention_heads",
            "n_inner": "intermediate_size",
            "n_layer": "num_hidden_layers",
            "n_positions": "max_position_embeddings",
            "layer_norm_epsilon": "rms_norm_eps",
        },
        defaults={"rms_norm_eps": 1e-5, "partial_rotary_factor": 0, "tie_word_embeddings": True},
        prefix="transformer.",
        embedding="wte",
        positions="wpe",
        norms=("h.{}.ln_1", "h.{}.ln_2"),
        attending=("h.{}.attn.c_attn",),
        attended="h.{}.attn.c_proj",
        up=("h.{}.mlp.c_fc",),
        down="h.{}.mlp.c_proj",
        last_norm="ln_f",
        biased=_EVERY_MATRIX,
        has_layer_norm=True,
        is_transposed=True,
    ),
}
"""By `model_type`."""
