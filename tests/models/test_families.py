"""Each family's forward pass, beside a plain one and beside Transformers."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
from golden import networks
from golden.inputs import TEXT
from golden.lm_cases import by_network
from lm_support import TOKENS, from_the_hub, loaded, mean_divergence, rows_of
from safetensors.numpy import load_file
from support import text

import offcoder

FEW = TOKENS[:100]


def plain_neox(folder, tokens):
    """One position at a time, in doubles."""
    config, tensors = (
        json.loads(Path(folder, "config.json").read_text()),
        load_file(f"{folder}/model.safetensors"),
    )
    size = config["hidden_size"] // config["num_attention_heads"]
    half, past = int(size * config["rotary_pct"]) // 2, {}

    def linear(name, x):
        return tensors[f"{name}.weight"] @ x + tensors[f"{name}.bias"]

    def norm(name, x):
        return (x - x.mean()) / math.sqrt(x.var() + 1e-5) * tensors[f"{name}.weight"] + tensors[
            f"{name}.bias"
        ]

    def rotate(x, position):
        for i in range(half):
            angle = position * config["rotary_emb_base"] ** (-i / half)
            pair = complex(x[i], x[half + i]) * complex(math.cos(angle), math.sin(angle))
            x[i], x[half + i] = pair.real, pair.imag
        return x

    for position, token in enumerate(tokens):
        x = tensors["gpt_neox.embed_in.weight"][token].astype(float)
        for layer in (f"gpt_neox.layers.{i}" for i in range(config["num_hidden_layers"])):
            heads = linear(
                f"{layer}.attention.query_key_value", norm(f"{layer}.input_layernorm", x)
            )
            attended = []
            for head, (query, key, value) in enumerate(heads.reshape(-1, 3, size)):
                (seen := past.setdefault((layer, head), [])).append((rotate(key, position), value))
                query = rotate(query, position)
                weights = [math.exp(query @ key / math.sqrt(size)) for key, _ in seen]
                attended += list(np.average([value for _, value in seen], 0, weights))
            up = linear(f"{layer}.mlp.dense_h_to_4h", norm(f"{layer}.post_attention_layernorm", x))
            gelu = [u * (1 + math.erf(u / math.sqrt(2))) / 2 for u in up]
            x = (
                x
                + linear(f"{layer}.attention.dense", attended)
                + linear(f"{layer}.mlp.dense_4h_to_h", gelu)
            )
        yield np.exp(tensors["embed_out.weight"] @ norm("gpt_neox.final_layer_norm", x))


def test_a_plain_pass():
    folder = networks.tiny("neox")
    true, ours = np.array(list(plain_neox(folder, FEW))), rows_of(loaded(folder), FEW)
    assert mean_divergence(true, ours) < 0.002 < 0.1 < mean_divergence(true[1:], ours[:-1])


def rows_of_transformers(name, tokens):
    transformers, torch = pytest.importorskip("transformers"), pytest.importorskip("torch")
    theirs = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    with torch.inference_mode():
        return theirs(torch.tensor(tokens[None])).logits[0].softmax(-1).numpy()


@pytest.mark.parametrize("family", networks.FAMILIES)
def test_a_tiny_network_beside_transformers(tmp_path, family):
    changes = (
        {"num_attention_heads": 6} if "num_key_value_heads" in networks.FAMILIES[family] else {}
    )
    folder = networks.write(tmp_path, family=family, **changes)
    true, ours = rows_of_transformers(folder, FEW), rows_of(loaded(folder), FEW)
    assert mean_divergence(true, ours) < 0.003 < 0.1 < mean_divergence(true[1:], ours[:-1])


@pytest.mark.long
@pytest.mark.parametrize(
    "name",
    [
        "EleutherAI/pythia-14m",
        "EleutherAI/pythia-70m",
        "distilbert/distilgpt2",
        "openai-community/gpt2",
    ],
)
def test_a_real_network_takes_the_bits_of_transformers(name):
    network = from_the_hub(name)
    tokens = np.array([network.architecture.first_token, *network.vocabulary.tokens_of(TEXT)[:511]])
    bits = [
        -np.log2(rows[range(511), tokens[1:]] / rows[:-1].sum(1)).sum()
        for rows in (rows_of(network, tokens), rows_of_transformers(name, tokens))
    ]
    assert bits[0] == pytest.approx(bits[1], rel=0.01)


@pytest.mark.parametrize("family", ["qwen3", "neox", "gpt2"])
@pytest.mark.parametrize(("batch", "threads"), [(1, 1), (7, 2)])
def test_rows_depend_on_no_batch_or_thread(family, batch, threads):
    network, tokens = loaded(networks.tiny(family)), FEW[:63]
    assert np.array_equal(rows_of(network, tokens, 2, batch, threads), rows_of(network, tokens, 2))


@pytest.mark.parametrize("keys", ["window=64", "window=128", "window=512", "seen=1"])
def test_learnt_positions_start_anew_in_every_stream(keys):
    data, folder = text(1100) * 5, networks.tiny("gpt2")
    archive = by_network(data, f"lm:path={folder},{keys}")
    assert offcoder.decompress(archive, model_path=folder) == data
