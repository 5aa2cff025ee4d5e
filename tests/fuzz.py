"""Damage archives, and check that each gives an error or the right bytes.

NUMBA_BOUNDSCHECK=1 python tests/fuzz.py 100000
"""

import random
import sys
import tempfile
import zlib
from collections import Counter
from functools import cache
from itertools import cycle, islice
from pathlib import Path

import xxhash
from golden import cases, lm_cases, model_cases, networks, record_cases
from golden.inputs import contents
from support import noise, text

import offcoder
from offcoder.archive import format as container
from offcoder.archive.walking import Walker
from offcoder.codecs.mixer import mixer_codec
from offcoder.codecs.parted import PartedCodec
from offcoder.trained import dictionary_file as stored
from offcoder.trained.ngrams import model_file

FLUSHED = {"flushed": True}
KINDS = [
    FLUSHED,
    {"level": 1},
    {"level": 2},
    {"level": 3},
    {"level": 6},
    {"level": 9},
    {"model": "mixing", "estimator": "ristad", "alphabet": "seen"},
    {"model": "backoff:k=2"},
    {"model": "ctw:depth=2"},
    {"model": "ngram", "alphabet": "tokens:split=space"},
    {"model": "ngram:n=2", "estimator": "ristad", "alphabet": "chars"},
    {"model": "order:k=1", "estimator": "ristad"},
    {"estimator": "ristad", "conversion": "mix:horizon=6,tail=n1", "alphabet": "words"},
    {"estimator": "bayes:depth=2", "alphabet": "bits", "model": "order:k=8"},
]
FIELDS = {
    "model": "ngram:n=16 ngram:n=1 "
    "order:k=0 order:k=8 order:k=9 order:k=-1 backoff:k=8 ctw:depth=48 ctw:depth=1e9 "
    "sorting:form=1 sorting:form=2 sorting:form=3 mixing:recipe=6,far=1 mixing:recipe=7,far=2 "
    "mixing:recipe=9,fields=6,checks=1 mixing:recipe=2,fields=7 mixing:recipe=2,fields=0 "
    "mixing:recipe=6,fields=1,far=1 sorting:form=1,checks=1 sorting:form=1,checks=2 "
    "mixing:recipe=1 mixing:recipe=99 mixing:level=x mixing:level=0 os.system:x=1 : order:k",
    "estimator": "good-turing kneser-ney fitted-discounts "
    "ristad bayes bayes:depth=99 bayes:d=1 bayes:self=1 bayes:class=1 ristad:k=1 "
    "bayes:class=given,sources=nan|1 bayes:class=given,sources=1 dirichlet:alpha=inf __import__",
    "conversion": "n1 smooth "
    "rat plugin mix:horizon=99999999999 mix:horizon=-1,tail=n1 mix:tail=7 lim:x=y",
    "alphabet": "bytes bits seen words chars tokens tokens:split=space \udcff",
}
ARPA_WORDS = ["nan", "inf", "-inf", "1e999", "-1e-999", "99999999999", "<s>", "</s>", "<unk>", "="]
ARPA_WORDS += ["\n", "\t", " ", "\n\n", "\nngram 4=9\n", "\\end\\", "\\4-grams:"]
MEMORY_LIMIT = 512 << 20


def sample(options, size):
    """Short enough to try every bit, and regular enough that blocks are coded, not stored."""
    data = (text(24) * size)[:size] if size < 1000 else text(size)
    if options is FLUSHED:
        compressor = offcoder.Compressor()
        pieces = [compressor.compress(part) + compressor.sync() for part in (data[:99], data[99:])]
        return data, b"".join(pieces) + compressor.flush()
    archive = offcoder.compress(data, block_size=size * 2 // 3, **options)
    assert any(block.coded_size for block, _ in parts(archive)[1:])
    return data, archive


@cache
def dictionary():
    return offcoder.train(text(9000).splitlines())


def richer_samples():
    """For what plain text does not reach: repeats, runs, tags, parts, a network, a dictionary."""
    cases.define_users_estimator()
    varied = contents("mixed")[-6000:] + contents("refrains")[-5000:] + text(400) * 3
    for options in [
        *({"level": level} for level in (1, 2, 9)),
        {"dictionary": dictionary()},
        {"model": "golden"},
        {"model": "ngram:n=2", "estimator": "golden", "alphabet": "seen"},
        {
            "model": "ngram",
            "estimator": "good-turing",
            "conversion": "smooth",
            "alphabet": "tokens",
        },
        {"model": "order:k=1", "estimator": "pitman-yor", "alphabet": "chars"},
    ]:
        data = varied if "level" in options else contents("scripts")[:400]
        yield data, offcoder.compress(data, **options)
    for options in {"level": 1}, {"dictionary": dictionary()}:
        yield b"".join(record_cases.PIECES), record_cases.flushed(record_cases.PIECES, **options)
    yield text(300), lm_cases.by_network(text(300), f"lm:path={networks.tiny()}")


def long_samples():
    """Logs and tables, checks inside a block, and the head of seen tokens."""
    for level in range(3, 10):
        for name in "log", "sheet":
            yield contents(name), offcoder.compress(contents(name), level)
    for level in 1, 2, 3:
        yield (data := contents("stretches")[:270_000]), offcoder.compress(data, level)
    for keys in "", ",n=1", ",rival=9":
        model = f"lm:path={networks.tiny()},window=64,seen=1{keys}"
        yield text(300), lm_cases.by_network(text(300), model)


def parts(archive):
    """The settings, and then each block's header with its payload."""
    first, *items = iter(Walker(archive).walk().__next__, None)
    return [(first.after.method, b""), *((i.block, bytes(i.payload)) for i in items if i.block)]


def outcome(archive, data):
    try:
        supplies = {"dictionary": dictionary(), "model_path": networks.tiny()}
        restored = offcoder.decompress(archive, memory_limit=MEMORY_LIMIT, **supplies)
    except offcoder.OffcoderError as error:
        return type(error).__name__
    assert restored == data, archive.hex()
    return "right bytes"


def scrambled(draw, data):
    data = bytearray(data)
    for _ in range(draw.randint(1, 3)):
        start = draw.randrange(min(len(data), draw.choice([12, 60, 9999])) + 1)
        size = draw.choice([0, 1, 1, 1, 9])
        filler = draw.choice([draw.randbytes(size), b"\xff" * size, bytes(size)])
        data[start : start + draw.choice([size, size, size, 0, 5])] = filler
    return bytes(data)


def forged(draw, archive):
    """Changed fields, with a valid header checksum and consistent lengths around them."""
    (settings, _), *blocks = parts(archive)
    if draw.random() < 0.5:
        field = draw.choice(list(FIELDS))
        settings = settings._replace(**{field: draw.choice(FIELDS[field].split())})
    pieces = [container.write_header(settings._replace(needs_user_code=draw.random() < 0.03))]
    for frame, payload in blocks:
        payload = scrambled(draw, payload) if draw.random() < 0.6 else payload
        length = draw.choice([frame.length] * 5 + [frame.length + 1, 2047, 2048, 9000])
        pieces += [
            container.write_block_header(frame._replace(length=length, coded_size=len(payload))),
            payload,
        ]
    return b"".join([*pieces, container.write_end(sum(frame.length for frame, _ in blocks))])


def forged_dictionaries(sound, count):
    """Changed bodies under a valid identity. Each is refused, or packs and unpacks."""
    draw, body, outcomes = random.Random(0), zlib.decompress(sound[stored.HEAD_BYTES :]), Counter()
    for _ in range(count):
        start = draw.choice([0, draw.randrange(len(body))])
        changed = body[:start] + scrambled(draw, body[start:])
        try:
            forgery = offcoder.Dictionary(
                sound[:5] + stored._id_of(changed) + zlib.compress(changed, 1)
            )
        except offcoder.OffcoderError:
            outcomes["refused"] += 1
        else:
            assert forgery.unpack(forgery.pack(text(300))) == text(300)
            outcomes["works"] += 1
    return outcomes


def damaged_parts(count):
    """Straight to the codec, whose parts are made small. Any bytes may come, but no other error."""
    draw, outcomes = random.Random(0), Counter()
    data = text(3000) + noise(3000) + text(3000, 1) + text(900) * 2
    codecs = [PartedCodec(inner, 3000, inner, 0) for inner in map(mixer_codec, (4, 6))]
    samples = [(codec, codec.encode(data)) for codec in codecs]
    for _ in range(count):
        codec, payload = draw.choice(samples)
        is_cut, payload = draw.random() < 0.3, scrambled(draw, payload)
        payload = payload[: draw.randrange(len(payload))] if is_cut else payload
        try:
            assert len(codec.decode(payload, len(data), MEMORY_LIMIT, is_cut)) <= len(data)
            outcomes["some bytes"] += 1
        except offcoder.OffcoderError as error:
            outcomes[type(error).__name__] += 1
    return outcomes


def damaged_records(packer, records):
    """Each is refused, or comes back whole."""
    draw, outcomes = random.Random(0), Counter()
    for record in records:
        try:
            assert packer.unpack(scrambled(draw, packer.pack(record))) == record
            outcomes["right bytes"] += 1
        except offcoder.OffcoderError as error:
            outcomes[type(error).__name__] += 1
    return outcomes


def damaged_lines(count):
    return damaged_records(dictionary(), islice(cycle(text(9000, 1).splitlines()), count))


def forged_model(draw, path):
    """Changed anywhere. One of ours keeps its size and gets a valid checksum, to reach further."""
    data = path.read_bytes()
    start = draw.randrange(len(data))
    if path.suffix == ".arpa":
        spelt = draw.choice(ARPA_WORDS).encode()
        rest = draw.choice([scrambled(draw, data[start:]), spelt + data[start + len(spelt) :]])
        return data[:start] + rest
    body = (data[:start] + scrambled(draw, data[start:])).ljust(len(data), b"\0")[: len(data)]
    body = body[model_file.CHECKED_FROM :]
    return model_file.START + xxhash.xxh3_128_digest(body) + body


def forged_models(count):
    """Each is refused, or does all that a model does. Its figures may be anything."""
    draw, outcomes = random.Random(0), Counter()
    with tempfile.TemporaryDirectory() as folder:
        for number in range(count):
            name = draw.choice([*model_cases.CASES, "tokens.arpa", "tokens.arpa"])
            path, saved = Path(folder, f"{number}-{name}"), Path(folder, f"{number}.arpa")
            path.write_bytes(forged_model(draw, model_cases.MODELS / name))
            try:
                model = offcoder.load(path)
                assert len(list(model.scores(model_cases.SCORED))) == len(model_cases.SCORED)
                assert model.score(text(300)).symbols and model.most_likely(text(99), 3)
                if model.parts.lexicon.has_gaps:
                    model.save(saved)
                outcomes["works"] += 1
            except offcoder.OffcoderError as error:
                outcomes[type(error).__name__] += 1
            model = None  # Windows removes no file that is mapped
            path.unlink()
            saved.unlink(missing_ok=True)
    return outcomes


def every_cut_and_flip():
    outcomes = Counter()
    for options in KINDS:
        data, archive = sample(options, 300)
        for end in range(len(archive)):
            assert outcome(archive[:end], data) != "right bytes"
        for bit in range(8 * len(archive)):
            flipped = bytearray(archive)
            flipped[bit // 8] ^= 1 << bit % 8
            outcomes[outcome(bytes(flipped), data)] += 1
    return outcomes


def mutations(count, seed=0):
    samples = [sample(options, size) for options in KINDS for size in (300, 3300)]
    return mutations_of([*samples, *richer_samples()], count, seed)


def long_mutations(count, seed=0):
    return mutations_of([*long_samples()], count, seed)


def mutations_of(samples, count, seed):
    draw, outcomes = random.Random(seed), Counter()
    for _ in range(count):
        data, archive = draw.choice(samples)
        outcomes[outcome(draw.choice([scrambled, forged])(draw, archive), data)] += 1
    return outcomes


if __name__ == "__main__":
    count, *seed = map(int, sys.argv[1:])
    print("archives:", dict(mutations(count, *seed)), flush=True)
    print("long blocks:", dict(long_mutations(count // 10, *seed)), flush=True)
    print("models:", dict(forged_models(count // 4)), flush=True)
    print("parts:", dict(damaged_parts(count // 50)), flush=True)
    print("records:", dict(damaged_lines(count)), flush=True)
    print("dictionaries:", dict(forged_dictionaries(bytes(dictionary()), count // 200)))
