"""Archives, blocks and runs: "The container" in docs/format.md."""

from binascii import crc_hqx

import xxhash

from plain import mixing
from plain.methods import METHODS
from plain.reader import Reader, require

MAGIC = b"\x89OFC"
CLOSED_RUN, OPEN_RUN, END = b"\1\1", b"\1\2", b"\0"


def decode(archive):
    """The contents of one or more archives that stand end to end."""
    reader = Reader(archive)
    contents = bytearray()
    while True:
        contents += read_archive(reader)
        while reader.skip(b"\0"):
            pass
        if reader.at_end():
            return bytes(contents)


def read_archive(reader):
    method = read_header(reader)
    contents = bytearray()
    while not reader.skip(END):
        if reader.skip(CLOSED_RUN):
            read_run(reader, method, contents, is_open=False)
        elif reader.skip(OPEN_RUN):
            if not read_run(reader, method, contents, is_open=True):
                return contents
        else:
            read_block(reader, method, contents)
    require(reader.number() == len(contents), "the total is wrong")
    return contents


def read_header(reader):
    header = reader.take(6)
    require(header[:4] == MAGIC, "this is not an archive")
    version, method = header[4:]
    if version != 1 or method not in METHODS:
        raise NotImplementedError(f"version {version}, method {method}")
    require(int.from_bytes(reader.take(2), "big") == crc_hqx(header, 0xFFFF), "the crc is wrong")
    return METHODS[method]


def read_block(reader, method, contents):
    length, size, check, payload = read_fields(reader, check_size=6)
    original = decode_payload(method, payload, length, offset=len(contents)) if size else payload
    append_checked(contents, original, check)


def decode_payload(method, payload, length, offset):
    reader = Reader(payload)
    checks = {end: reader.take(4) for end in method.stretch_ends(length)}
    original = method.decode_block(payload[reader.position :], length)
    for end, check in checks.items():
        complaint = f"the check of the stretch that ends at byte {offset + end} is wrong"
        require(has_check(original[:end], offset, check), complaint)
    return original


def read_run(reader, method, contents, is_open):
    """Tells whether the run has its end. An open one may stop with the file."""
    run = mixing.Run(method.recipe)
    start = len(contents)
    while not reader.skip(END):
        if is_open and reader.at_end():
            return False
        length, size, check, payload = read_fields(reader, check_size=3)
        require(len(contents) - start + length <= 2**22, "a run is too long")
        original = run.decode(payload, length) if size else run.learn(payload)
        append_checked(contents, original, check)
    return True


def read_fields(reader, check_size):
    """Of a block or a piece."""
    length, size = reader.number(), reader.number()
    require(size < length <= 2**28, "a length or a size is out of range")
    return length, size, reader.take(check_size), reader.take(size or length)


def has_check(original, offset, check):
    return xxhash.xxh3_64_digest(original, seed=offset).startswith(check)


def append_checked(contents, original, check):
    offset = len(contents)
    require(has_check(original, offset, check), f"the check at byte {offset} is wrong")
    contents.extend(original)
