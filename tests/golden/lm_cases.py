"""Golden blocks of `lm`. On a tiny network the mixer would win, so most force the network."""

import offcoder
from golden import networks
from golden.inputs import FOLDER, TEXT, contents
from offcoder.archive import format as container
from offcoder.codecs.lm.codec import BY_NETWORK
from offcoder.codecs.resolving import resolve
from offcoder.coder.interval import ENCODE
from offcoder.coder.stream import Stream

CASES = {
    "lm-tiny": (contents("little-babble") + contents("scripts"), "window=128,streams=5", None),
    "lm-tiny-crlf": (TEXT[:600].replace(b"\n", b"\r\n"), "n=3", "kneser-ney"),
    "lm-wide": (TEXT[:300] * 3, "n=4", "kneser-ney"),
    "lm-by-mixer": (TEXT[:900] + bytes(100), "n=3", None),
    "lm-seen": (contents("little-babble") + contents("scripts"), "window=64,n=3,seen=1", None),
    "lm-seen-llama": (contents("medley")[:2500], "n=3,seen=1", "kneser-ney"),
    "lm-by-level-9": (contents("log"), "rival=9", None),
}
CASES |= {
    f"lm-{family}": (TEXT[:400] * 2, "window=128,n=3", None)
    for family in ("llama3", "qwen2", "qwen3", "neox", "neox-in-turn", "gpt2")
}
"""The contents, the model's keys and the estimator."""
REAL = "lm-real", TEXT[:2200]
LEVEL_10 = "level-10", TEXT + contents("little-babble")


def path(name):
    return FOLDER / f"good-{name}.ofc"


def by_network(data, model, estimator=None):
    """An archive of one block that the network codes, as long as that makes it smaller at all."""
    codec = resolve(model=model, estimator=estimator)
    settings, source = codec.method, codec.network_source(1 << 32)
    source.encode(stream := Stream(ENCODE), source.tokenized(data))
    payload = BY_NETWORK + stream.tobytes()
    assert len(payload) < len(data)
    frame = container.BlockHeader(
        settings, 0, len(data), len(payload), container.block_check(data, 0)
    )
    header, end = container.write_header(settings), container.write_end(len(data))
    return header + container.write_block_header(frame) + payload + end


def network(name):
    family = "neox" if name == "lm-seen" else name.removeprefix("lm-")
    family = family if family in networks.FAMILIES else "llama"
    return networks.wide() if name == "lm-wide" else networks.tiny(family)


def encoded(name):
    data, keys, estimator = CASES[name]
    model = f"lm:path={network(name)},{keys}"
    if name.startswith("lm-by-"):
        return offcoder.compress(data, model=model)
    return by_network(data, model, estimator)


def check(name):
    assert encoded(name) == path(name).read_bytes()
    assert offcoder.decompress(path(name).read_bytes(), model_path=network(name)) == CASES[name][0]


def check_real():
    name, data = REAL
    assert offcoder.compress(data, model="lm") == path(name).read_bytes()
    assert offcoder.decompress(path(name).read_bytes()) == data


def check_level_10():
    name, data = LEVEL_10
    assert offcoder.compress(data, 10) == path(name).read_bytes()
    assert offcoder.decompress(path(name).read_bytes()) == data


def write_missing():
    for name in CASES:
        if not path(name).exists():
            path(name).write_bytes(encoded(name))
    if not path(REAL[0]).exists():
        path(REAL[0]).write_bytes(offcoder.compress(REAL[1], model="lm"))
    if not path(LEVEL_10[0]).exists():
        path(LEVEL_10[0]).write_bytes(offcoder.compress(LEVEL_10[1], 10))
