import json
import shutil
from base64 import b64encode
from pathlib import Path

import numpy as np
import pytest
from golden import lm_cases, networks
from golden.lm_cases import by_network
from hypothesis import given
from hypothesis import strategies as st
from lm_support import TOKENS, from_the_hub, loaded, mean_divergence, rows_of
from safetensors.numpy import load_file, save_file
from support import noise, python, refused, rows, run, text

import offcoder
from offcoder.archive import format as container
from offcoder.codecs.resolving import resolve
from offcoder.errors import NetworkError
from offcoder.networks import phases, tasks
from offcoder.networks.catalogue import DEFAULT_NAME, LISTED
from offcoder.networks.runner import Runner
from offcoder.networks.vocabulary import Vocabulary

DATA = text(700) * 3


def rows_in_floats(folder, tokens, pages):
    """Llama as defined, with our window: whole pages, and the first token just before them."""
    config, weights = (
        json.loads(Path(folder, "config.json").read_text()),
        load_file(f"{folder}/model.safetensors"),
    )
    t, size = np.arange(len(tokens)), config["head_dim"]
    first = np.maximum((t // 64 - pages + 1) * 64, 1)
    visible = (t[None] <= t[:, None]) & ((t[None] >= first[:, None]) | (t[None] == 0))

    def normalized(x, name):
        return x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-5) * weights[f"{name}.weight"]

    def rotated(x, positions):
        turn = np.exp(
            1j * positions[:, None] * config["rope_theta"] ** (-np.arange(0, size, 2) / size)
        )
        pairs = (x[..., : size // 2] + 1j * x[..., size // 2 :]) * turn
        return np.concatenate([pairs.real, pairs.imag], -1)

    x = weights["model.embed_tokens.weight"][tokens]
    for layer in (f"model.layers.{i}" for i in range(config["num_hidden_layers"])):
        own = {name.split(".")[-2]: value.T for name, value in weights.items() if layer in name}
        h = normalized(x, f"{layer}.input_layernorm")
        q, k, v = ((h @ own[f"{p}_proj"]).reshape(len(t), -1, size).swapaxes(0, 1) for p in "qkv")
        k, v = (part.repeat(len(q) // len(part), 0) for part in (k, v))
        scores = rotated(q, t) @ rotated(k, t).swapaxes(1, 2)
        scores[..., 0] = (rotated(q, t + 1 - first) * k[:, :1]).sum(-1)
        attention = np.exp(scores / size**0.5) * visible
        mixed = attention @ v / attention.sum(-1, keepdims=True)
        x = x + mixed.swapaxes(0, 1).reshape(len(t), -1) @ own["o_proj"]
        h = normalized(x, f"{layer}.post_attention_layernorm")
        gate = h @ own["gate_proj"]
        x = x + gate / (1 + np.exp(-gate)) * (h @ own["up_proj"]) @ own["down_proj"]
    output = weights.get("lm_head.weight", weights["model.embed_tokens.weight"])
    return np.exp(normalized(x, "model.norm") @ output.T)


@pytest.mark.parametrize(
    ("changes", "pages"),
    [
        ({}, 8),
        ({}, 2),
        ({"tie_word_embeddings": True, "head_dim": 80, "num_attention_heads": 2}, 1),
    ],
)
def test_rows_agree_with_floats(tmp_path, changes, pages):
    folder = networks.write(tmp_path, **changes)
    true, ours = rows_in_floats(folder, TOKENS, pages), rows_of(loaded(folder), TOKENS, pages)
    assert mean_divergence(true, ours) < 0.003 < 0.1 < mean_divergence(true[1:], ours[:-1])


@pytest.mark.parametrize(("batch", "threads"), [(1, 1), (8, 2), (64, 3)])
def test_rows_depend_on_no_batch_or_thread(batch, threads):
    network = loaded(networks.tiny())
    assert np.array_equal(rows_of(network, TOKENS, 2, batch, threads), rows_of(network, TOKENS, 2))


@pytest.mark.parametrize("features", ["+sse2", "+avx2", "+avx2,+avxvnni", "+avx512vnni"])
def test_other_instructions_give_the_same_bytes(features):
    import llvmlite.binding as llvm

    if not all(llvm.get_host_cpu_features().get(name[1:]) for name in features.split(",")):
        pytest.skip("this CPU lacks them")
    check = "from golden.lm_cases import check; check('lm-tiny'); check('lm-seen'); print('same')"
    assert b"same" in python(check, NUMBA_CPU_NAME="x86-64", NUMBA_CPU_FEATURES=features)


PARTS = [b"the", b" ", b"\r\n", b"\n", b"\x04", b"\xff", "ą▁狐".encode(), networks.SPECIAL.encode()]


@pytest.mark.parametrize("spaces_are_marked", [False, True])
def test_any_bytes_come_back(tmp_path, spaces_are_marked):
    folder = networks.write(tmp_path, spaces_are_marked)
    vocabulary = loaded(folder).vocabulary
    assert len(vocabulary.tokens_of(text(40_000))) < 38_000

    @given(st.lists(st.sampled_from(PARTS) | st.binary(max_size=2)).map(b"".join))
    def check(data):
        tokens = vocabulary.tokens_of(data).tolist()
        assert b"".join(vocabulary.pieces[token] for token in tokens) == data and 0 not in tokens

    check()
    data = b"".join(PARTS) * 40
    assert offcoder.decompress(by_network(data, f"lm:path={folder}"), model_path=folder) == data


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"model_type": "mamba"}, "model_type is 'mamba'"),
        ({"hidden_act": "gelu"}, "hidden_act"),
        ({"attention_bias": True}, "attention_bias"),
        ({"rope_scaling": {"rope_type": "llama3"}}, "factor is None"),
        ({"rope_scaling": {"rope_type": "yarn"}}, "rope_type is 'yarn'"),
        ({"model_type": "qwen2", "use_sliding_window": True}, "use_sliding_window"),
        ({"rope_scaling": {"type": "linear"}}, "rope_type is 'linear'"),
        ({"bos_token_id": [0, 1]}, "bos_token_id"),
        ({"num_key_value_heads": 3}, "sizes do not fit"),
    ],
)
def test_what_cannot_be_run_is_refused_by_name(tmp_path, changes, cause):
    with pytest.raises(NetworkError, match=f"{tmp_path.name} cannot be run: .*{cause}"):
        offcoder.compress(DATA, model=f"lm:path={networks.write(tmp_path, **changes)}")


def test_shards_and_tensors_that_llama_lacks(tmp_path):
    whole = loaded(folder := networks.write(tmp_path)).hash
    tensors = load_file(tmp_path / "model.safetensors")
    (tmp_path / "model.safetensors").unlink()
    shards = {name: f"model-{i % 2}.safetensors" for i, name in enumerate(tensors)}
    (tmp_path / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
    for shard in set(shards.values()):
        save_file({k: v for k, v in tensors.items() if shards[k] == shard}, tmp_path / shard)
    assert loaded(folder).hash == whole
    save_file(
        tensors | {"model.layers.0.mlp.up_proj.bias": np.ones(9, "f4")},
        tmp_path / "model.safetensors",
    )
    with pytest.raises(NetworkError, match=r"up_proj\.bias"):
        loaded(folder)


def test_an_archive_needs_its_own_network(folder):
    model = f"lm:path={networks.write('net')}"
    Path("a.ofc").write_bytes(by_network(DATA, model))
    assert loaded("net").hash in rows("info", "a.ofc")[0]["model"]
    assert "--model-path" in refused("-d", "a.ofc")
    assert run("-dc", "a.ofc", "--model-path", "net").stdout == DATA
    assert "not in offcoder's list" in refused("--rm", "-f", "-m", model, "net/config.json")
    with Path("net/model.safetensors").open("r+b") as file:
        file.seek(-4, 2)
        file.write(bytes(4))
    assert "is not sha256-" in refused("-d", "a.ofc", "--model-path", "net")
    Path("net/model.safetensors").write_bytes(b"cut")
    assert "missing or damaged" in refused("-d", "a.ofc", "--model-path", "net")


def archive_with(model, length, payload):
    settings = container.Method(model, "fitted-weights")
    frame = container.BlockHeader(settings, 0, length, len(payload), bytes(6))
    return (
        container.write_header(settings)
        + container.write_block_header(frame)
        + payload
        + container.write_end(length)
    )


def test_an_archive_causes_no_download_and_names_no_folder(monkeypatch, tmp_path):
    asked = []

    def snapshot_download(name, **_):
        asked.append(name)
        raise OSError

    monkeypatch.setattr("huggingface_hub.snapshot_download", snapshot_download)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    sizes = "window=64,streams=1,n=1"
    for name in "some/one", DEFAULT_NAME:
        with pytest.raises(NetworkError, match=f"needs the network {name}"):
            offcoder.decompress(archive_with(f"lm:name={name},hash=sha256-0,{sizes}", 99, bytes(9)))
    assert not asked
    with pytest.raises(
        NetworkError, match=f"cannot download the network {DEFAULT_NAME}.*hf download"
    ):
        offcoder.compress(DATA, model="lm")
    stored = resolve(model=f"lm:path={networks.tiny()}").full_name
    with pytest.raises(offcoder.OffcoderError, match="not how an archive names"):
        offcoder.decompress(archive_with(f"{stored},path={networks.tiny()}", 99, bytes(9)))


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Adds a commit of `some/one` to an empty cache, as its main branch."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    for name in "snapshots", "refs":
        (repository := tmp_path / "models--some--one").joinpath(name).mkdir(parents=True)

    def commit(name, **changes):
        (repository / "refs/main").write_text(name)
        return Path(networks.write(repository / "snapshots" / name, **changes))

    return commit


def test_the_hubs_main_branch_moves(hub):
    first = hub("0" * 39 + "1")
    archive = by_network(DATA, "lm:name=some/one")
    of_1_1_0 = by_network(DATA, f"lm:name=some/one,path={first}")
    assert b"commit" in archive and b"commit" not in of_1_1_0
    hub("2" * 40, rope_theta=99)
    assert offcoder.decompress(archive) == offcoder.decompress(of_1_1_0) == DATA
    shutil.rmtree(first)
    with pytest.raises(NetworkError, match=f"hf download some/one --revision {first.name}"):
        offcoder.decompress(archive)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [({"model_type": "mamba"}, "mamba"), ({"num_hidden_layers": 10**6}, "MiB")],
)
def test_the_configuration_decides_before_the_download(hub, monkeypatch, changes, cause):
    asked = []

    def snapshot_download(name, revision, allow_patterns):
        asked.extend(allow_patterns)
        (folder := hub("1" * 40)).joinpath("config.json").write_text(
            json.dumps(networks.CONFIG | {"vocab_size": 300} | changes)
        )
        return folder

    monkeypatch.setattr("huggingface_hub.snapshot_download", snapshot_download)
    with pytest.raises(offcoder.OffcoderError, match=cause):
        offcoder.compress(DATA, model="lm:name=some/one")
    assert asked == ["config.json"]


def test_the_memory_limit_decides_before_loading(monkeypatch):
    archive = by_network(DATA, f"lm:path={networks.tiny()}")
    monkeypatch.setattr("offcoder.networks.catalogue._loaded", None)
    with pytest.raises(offcoder.OffcoderError, match="the network needs"):
        offcoder.decompress(archive, model_path=networks.tiny(), memory_limit=1 << 20)


def test_the_checkpoint_decides_whether_the_head_is_tied(tmp_path):
    def rows_with(is_tied, **chosen):
        folder = networks.write(tmp_path / f"{is_tied}{chosen}", tie_word_embeddings=is_tied)
        tensors = {k: v for k, v in untied.items() if k not in names.values()}
        tensors |= {names[key]: untied[names[source]].copy() for key, source in chosen.items()}
        save_file(tensors, Path(folder, "model.safetensors"))
        return folder, rows_of(loaded(folder), TOKENS, 2).tobytes()

    names = {"head": "lm_head.weight", "embedding": "model.embed_tokens.weight"}
    untied = load_file(Path(networks.tiny(), "model.safetensors"))
    both, rows = rows_with(True, head="head", embedding="embedding")
    assert rows == rows_with(False, head="head", embedding="embedding")[1]
    assert rows_with(True, head="head")[1] == rows_with(True, embedding="head")[1] != rows
    as_1_1_0_ran_it, _ = rows_with(True, embedding="embedding")
    archive = by_network(DATA, f"lm:path={as_1_1_0_ran_it}")
    assert offcoder.decompress(archive, model_path=both) == DATA


PREPENDING = [
    {"type": "Prepend", "prepend": "▁"},
    {"type": "Replace", "pattern": {"String": " "}, "content": "▁"},
]


@pytest.mark.parametrize(
    "steps",
    [{}, {"pre_tokenizer": None, "normalizer": {"type": "Sequence", "normalizers": PREPENDING}}],
)
def test_a_tokenizer_that_would_put_a_space_first(steps):
    described = networks.tokenizer(spaces_are_marked=True) | steps
    vocabulary = described["model"]["vocab"]
    vocabulary["狐"] = len(vocabulary)
    words = [*list(vocabulary)[-9:], "狐"]
    ours = Vocabulary(json.dumps(described).encode(), len(vocabulary))
    expected = [vocabulary[token] for word in words for token in (word, "<0x0A>")]
    assert ours.tokens_of("".join(f"{word}\n" for word in words).encode()).tolist() == expected


def test_a_tiny_archive_buys_little_work(monkeypatch):
    monkeypatch.setattr(tasks, "work", None)
    stored = resolve(model=f"lm:path={networks.tiny()},streams=1").full_name
    with pytest.raises(offcoder.OffcoderError, match="damaged"):
        offcoder.decompress(
            archive_with(stored, 1 << 22, b"\0\x5a" + bytes(9)), model_path=networks.tiny()
        )


@pytest.mark.parametrize(
    "data", [noise(99_000), bytes(range(32)) * 999, b64encode(noise(9000))], ids=len
)
def test_what_is_no_text_does_not_meet_the_network(monkeypatch, data):
    monkeypatch.setattr("offcoder.networks.catalogue.find_network", None)
    assert offcoder.decompress(archive := offcoder.compress(data, model="lm")) == data
    assert len(archive) <= len(offcoder.compress(data, 7)) + 1


def test_estimators_on_top_and_costs():
    model = f"lm:path={networks.tiny()}"
    found = offcoder.compare(
        DATA, ["fitted-weights", "kneser-ney", "good-turing", "ristad"], models=model
    )
    assert len({row.coded_bits for row in found}) == 4
    assert all(row.coded_bits == pytest.approx(row.online_bits, abs=3) for row in found)
    costs = offcoder.costs(crlf := DATA.replace(b"\n", b"\r\n"), model=model)
    assert len(costs) == len(crlf) and costs[-500:].sum() < costs[:500].sum() / 4
    assert costs.sum() == pytest.approx(offcoder.measure(DATA, model=model).online_bits)
    trained = offcoder.measure(DATA[:700], model=model, train=DATA, frozen=True)
    assert trained.online_bits < costs[:700].sum() / 4


def test_a_cut_block_gives_its_start(folder):
    archive = by_network(DATA, f"lm:path={networks.tiny()}")
    kept = run(
        "-d",
        "--salvage",
        "--model-path",
        networks.tiny(),
        input=archive[: len(archive) * 3 // 4],
        status=1,
    ).stdout
    assert len(kept) > 200 and DATA.startswith(kept)


@pytest.fixture(scope="module")
def real():
    return from_the_hub(DEFAULT_NAME)


def test_the_real_network(real, source):
    lm_cases.check_real()
    source.write_bytes(data := lm_cases.REAL[1][:400])
    run("--rm", "-m", "lm", source, env={"HF_HUB_OFFLINE": "1"})
    assert len(archive := Path("notes.txt.ofc").read_bytes()) < 0.6 * len(
        offcoder.compress(data, 9)
    )
    assert offcoder.decompress(archive) == data


def test_the_real_rows_agree_with_transformers(real):
    transformers, torch = pytest.importorskip("transformers"), pytest.importorskip("torch")
    revision = LISTED[DEFAULT_NAME].revision
    theirs = transformers.LlamaForCausalLM.from_pretrained(
        DEFAULT_NAME, revision=revision, dtype=torch.float32
    )
    tokens = np.array([0, *real.vocabulary.tokens_of(lm_cases.REAL[1])[:400]])
    with torch.inference_mode():
        true = theirs(torch.tensor(tokens[None])).logits[0].softmax(-1).numpy()
    assert mean_divergence(true, rows_of(real, tokens)) < 0.03


@pytest.mark.parametrize("rows", [7, 13, 50])
def test_threads_that_store_neighbouring_positions(tmp_path, rows):
    """Their values share words of memory."""
    network = loaded(networks.write(tmp_path, num_key_value_heads=1, num_hidden_layers=8))
    alone, together = (Runner(network.weights, 1, 1, threads) for threads in (1, 2))
    for start in range(150):
        for runner in alone, together:
            runner.batch.tokens[:rows], runner.batch.positions[:rows] = (
                TOKENS[start:][:rows],
                range(rows),
            )
            runner.run(phases.body, range(rows))
        assert np.array_equal(alone.batch.states, together.batch.states)


def test_a_runner_still_works_while_the_program_exits():
    code = """
import atexit
atexit.register(lambda: (runner.run(phases.step, range(1)), print(runner.batch.masses[0].max())))
from golden import networks
from offcoder.networks import phases
from offcoder.networks.runner import Runner
from offcoder.networks.vocabulary import Vocabulary
from offcoder.codecs.resolving import resolve
runner = Runner(resolve(model=f"lm:path={networks.tiny()}")._network(1 << 30).weights, 1, 1, 2)
runner.run(phases.step, range(1))
runner.batch.masses[:] = 0
"""
    assert float(python(code)) == pytest.approx(1)
