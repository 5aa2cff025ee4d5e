"""Tiny Llama networks, made from a seed, and the same on every machine."""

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


def tensors(config):
    width, inner, head = config["hidden_size"], config["intermediate_size"], config["head_dim"]
    heads, keys = head * config["num_attention_heads"], head * config["num_key_value_heads"]
    layer = {"self_attn.q_proj": (heads, width), "self_attn.o_proj": (width, heads)}
    layer |= dict.fromkeys(["self_attn.k_proj", "self_attn.v_proj"], (keys, width))
    layer |= dict.fromkeys(["mlp.gate_proj", "mlp.up_proj"], (inner, width))
    layer |= dict.fromkeys(["input_layernorm", "post_attention_layernorm"], (width,))
    layer["mlp.down_proj"] = width, inner
    shapes = {
        f"model.layers.{i}.{k}": v
        for i in range(config["num_hidden_layers"])
        for k, v in layer.items()
    }
    shapes |= {"model.norm": (width,), "model.embed_tokens": (config["vocab_size"], width)}
    if not config["tie_word_embeddings"]:
        shapes["lm_head"] = config["vocab_size"], width
    found = {}
    for seed, (name, shape) in enumerate(shapes.items()):
        values = np.frombuffer(drawn(int(np.prod(shape)), seed=seed), np.int8).reshape(shape)
        found[f"{name}.weight"] = (values / 512 + (len(shape) == 1)).astype(np.float32)
    return found


def write(folder, spaces_are_marked=False, **changes):
    described = tokenizer(spaces_are_marked)
    config = CONFIG | {"vocab_size": len(described["model"]["vocab"])} | changes
    (folder := Path(folder)).mkdir(exist_ok=True)
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "tokenizer.json").write_text(json.dumps(described))
    save_file(tensors(config), folder / "model.safetensors")
    return str(folder)


@functools.cache
def _kept():
    return tempfile.TemporaryDirectory()


@functools.cache
def tiny():
    return write(Path(_kept().name, "tiny"))


@functools.cache
def wide():
    """With so many tokens that their masses are summed in two steps."""
    return write(Path(_kept().name, "wide"), vocab_size=4200)
