"""Tiny networks, made from a seed, and the same on every machine."""

import functools
import json
import tempfile
from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from golden.inputs import TEXT, drawn

CONFIG = {
    "model_type": "llama",
    "hidden_size": 72,
    "intermediate_size": 100,
    "num_hidden_layers": 2,
    "num_attention_heads": 10,
    "num_key_value_heads": 2,
    "head_dim": 12,
    "rms_norm_eps": 1e-5,
    "rope_theta": 500.0,
    "max_position_embeddings": 512,
    "bos_token_id": 0,
    "tie_word_embeddings": False,
}
SPECIAL = "<|start|>"
WITHOUT_A_TOKEN = b"\x04\xc4\xff"
VISIBLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
LETTERS = {byte: chr(byte) for byte in VISIBLE}
LETTERS |= {b: chr(256 + i) for i, b in enumerate(b for b in range(256) if b not in VISIBLE)}


def tokenizer(spaces_are_marked=False):
    """Over bytes, or in the manner of SentencePiece. It merges the commonest pairs of letters."""
    pairs = Counter(
        pair
        for pair in pairwise(TEXT.decode())
        if "".join(pair).isascii() and "".join(pair).isalpha()
    )
    merges = [list(pair) for pair, _ in pairs.most_common(40)]
    model, byte_level = (
        {"type": "BPE", "merges": merges},
        {"type": "ByteLevel", "trim_offsets": True},
    )
    byte_level |= {"add_prefix_space": False, "use_regex": True}
    if spaces_are_marked:
        singles = [*(f"<0x{byte:02X}>" for byte in range(256)), "▁", *map(chr, range(33, 127))]
        model["byte_fallback"] = True
        steps = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "first", "split": True}
    else:
        singles, steps = [LETTERS[b] for b in range(256) if b not in WITHOUT_A_TOKEN], byte_level
    model["vocab"] = {
        token: i for i, token in enumerate([SPECIAL, *singles, *map("".join, merges)])
    }
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    added = [{"id": 0, "content": SPECIAL, "special": True, **flags}]
    return {"version": "1.0", "added_tokens": added, "pre_tokenizer": steps, "model": model}


GPT_2 = {"n_embd": 72, "n_head": 3, "n_layer": 2, "n_positions": 128, "bos_token_id": 0}
NEOX = {key: CONFIG[key] for key in ("hidden_size", "intermediate_size", "num_hidden_layers")}
NEOX |= {"num_attention_heads": 3, "rotary_pct": 0.25, "rotary_emb_base": 500, "bos_token_id": 0}
SCALING = {"rope_type": "llama3", "factor": 8.0, "original_max_position_embeddings": 64}
FAMILIES = {
    "llama": CONFIG,
    "llama3": CONFIG
    | {"rope_scaling": SCALING | {"low_freq_factor": 1.0, "high_freq_factor": 4.0}},
    "qwen2": CONFIG | {"model_type": "qwen2"},
    "qwen3": CONFIG | {"model_type": "qwen3", "head_dim": 40, "tie_word_embeddings": True},
    "neox": NEOX | {"model_type": "gpt_neox"},
    "neox-in-turn": NEOX | {"model_type": "gpt_neox", "use_parallel_residual": False},
    "gpt2": GPT_2 | {"model_type": "gpt2"},
}


def _in_each_layer(prefix, count, layer):
    return {f"{prefix}.{i}.{k}": v for i in range(count) for k, v in layer.items()}


def _like_llama(config):
    width, inner, head = config["hidden_size"], config["intermediate_size"], config["head_dim"]
    heads, keys = head * config["num_attention_heads"], head * config["num_key_value_heads"]
    layer = {"self_attn.q_proj": (heads, width), "self_attn.o_proj": (width, heads)}
    layer |= dict.fromkeys(["self_attn.k_proj", "self_attn.v_proj"], (keys, width))
    layer |= dict.fromkeys(["mlp.gate_proj", "mlp.up_proj"], (inner, width))
    layer |= dict.fromkeys(["input_layernorm", "post_attention_layernorm"], (width,))
    layer["mlp.down_proj"] = width, inner
    if config["model_type"] == "qwen3":
        layer |= dict.fromkeys(["self_attn.q_norm", "self_attn.k_norm"], (head,))
    shapes = _in_each_layer("model.layers", config["num_hidden_layers"], layer)
    shapes |= {"model.norm": (width,), "model.embed_tokens": (config["vocab_size"], width)}
    if not config["tie_word_embeddings"]:
        shapes["lm_head"] = config["vocab_size"], width
    biased = ("q_proj", "k_proj", "v_proj") if config["model_type"] == "qwen2" else ()
    return shapes, {name: shape[0] for name, shape in shapes.items() if name.endswith(biased)}


def _neox(config):
    width, inner = config["hidden_size"], config["intermediate_size"]
    layer = {"attention.query_key_value": (3 * width, width), "attention.dense": (width, width)}
    layer |= {"mlp.dense_h_to_4h": (inner, width), "mlp.dense_4h_to_h": (width, inner)}
    layer |= dict.fromkeys(["input_layernorm", "post_attention_layernorm"], (width,))
    shapes = _in_each_layer("gpt_neox.layers", config["num_hidden_layers"], layer)
    shapes["gpt_neox.final_layer_norm"] = (width,)
    tables = dict.fromkeys(["gpt_neox.embed_in", "embed_out"], (config["vocab_size"], width))
    return shapes | tables, {name: shape[0] for name, shape in shapes.items()}


def _gpt_2(config):
    width = config["n_embd"]
    layer = {"attn.c_attn": (width, 3 * width), "attn.c_proj": (width, width), "ln_1": (width,)}
    layer |= {"mlp.c_fc": (width, 4 * width), "mlp.c_proj": (4 * width, width), "ln_2": (width,)}
    shapes = _in_each_layer("h", config["n_layer"], layer) | {"ln_f": (width,)}
    tables = {"wte": (config["vocab_size"], width), "wpe": (config["n_positions"], width)}
    return shapes | tables, {name: shape[-1] for name, shape in shapes.items()}


def tensors(config):
    shapes, biases = {"gpt_neox": _neox, "gpt2": _gpt_2}.get(config["model_type"], _like_llama)(
        config
    )
    shapes = {f"{name}.weight": shape for name, shape in shapes.items()}
    found = {}
    for seed, (name, shape) in enumerate(
        (shapes | {f"{k}.bias": (n,) for k, n in biases.items()}).items()
    ):
        values = np.frombuffer(drawn(int(np.prod(shape)), seed=seed), np.int8).reshape(shape)
        found[name] = (values / 512 + (len(shape) == 1 and name in shapes)).astype(np.float32)
    return found


def write(folder, spaces_are_marked=False, family="llama", **changes):
    described = tokenizer(spaces_are_marked)
    config = FAMILIES[family] | {"vocab_size": len(described["model"]["vocab"])} | changes
    (folder := Path(folder)).mkdir(exist_ok=True)
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "tokenizer.json").write_text(json.dumps(described))
    save_file(tensors(config), folder / "model.safetensors")
    return str(folder)


@functools.cache
def _kept():
    return tempfile.TemporaryDirectory()


@functools.cache
def tiny(family="llama"):
    return write(Path(_kept().name, family), family=family)


@functools.cache
def wide():
    """With so many tokens that their masses are summed in two steps."""
    return write(Path(_kept().name, "wide"), vocab_size=4200)
