"""Bytes to a network's tokens, and back. The way back needs only each token's bytes."""

import json
import re
from functools import cached_property
from typing import Any

import numpy as np

from offcoder.errors import NetworkError
from offcoder.networks.architecture import Unsupported
from offcoder.system import progress

_VISIBLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
_HIDDEN = bytes(range(256)).translate(None, bytes(_VISIBLE))
STAND_INS = dict(enumerate(_HIDDEN, 256))
"""A byte-level vocabulary writes the other bytes as the characters from 256 on."""
CHUNK = re.compile(r"(?s).{8192}.{0,8192}?(?<=\S)(?= \S)|.{1,16384}")
"""Where it can, a chunk ends before a space, as tokens do."""


def _piece(token: str, is_byte_level: bool) -> bytes:
    if is_byte_level:
        return token.translate(STAND_INS).encode("latin-1", "ignore")
    if found := re.fullmatch("<0x([0-9A-F]{2})>", token):
        return bytes.fromhex(found[1])
    return token.replace("▁", " ").encode()


def _without_prefix(step: Any) -> Any:
    """A step of a tokenizer, so that it puts no space before a text. The text must come back."""
    if not isinstance(step, dict) or step.get("type") == "Prepend":
        return None
    switches = {"add_prefix_space": False, "prepend_scheme": "never"}
    if step.get("type") == "Metaspace":
        step = {key: value for key, value in step.items() if key not in switches}
        return step | {"prepend_scheme": "never"}
    step = step | {key: value for key, value in switches.items() if key in step}
    for key in step.keys() & {"normalizers", "pretokenizers"}:
        step[key] = list(filter(None, map(_without_prefix, step[key])))
    return step


class Vocabulary:
    def __init__(self, tokenizer: bytes, tokens: int) -> None:
        self._tokenizer, described = tokenizer, json.loads(tokenizer)
        model, is_byte_level = described["model"], "ByteLevel" in str(described.get("decoder"))
        is_byte_level |= "ByteLevel" in str(described.get("pre_tokenizer"))
        if model.get("type", "BPE") != "BPE" or not (is_byte_level or model.get("byte_fallback")):
            raise Unsupported("its tokenizer is not a BPE over bytes")
        self.pieces = [b""] * tokens
        """The bytes of each symbol. A special token has none, so text that spells it is text."""
        for token, number in model["vocab"].items():
            self.pieces[number] = _piece(token, is_byte_level)
        for added in described.get("added_tokens") or ():
            if added["id"] < tokens:
                self.pieces[added["id"]] = b"" if added["special"] else added["content"].encode()
        single = {piece[0]: number for number, piece in enumerate(self.pieces) if len(piece) == 1}
        for byte in sorted(set(range(256)) - single.keys()):
            single[byte] = len(self.pieces)
            self.pieces.append(bytes([byte]))
        self._single = single

    @cached_property
    def _compiled(self) -> Any:
        from tokenizers import Tokenizer

        plain = dict.fromkeys(["padding", "truncation", "post_processor"])
        described = json.loads(self._tokenizer) | plain
        for key in "normalizer", "pre_tokenizer":
            described[key] = _without_prefix(described.get(key))
        described["added_tokens"] = [
            t for t in described.get("added_tokens") or () if not t["special"]
        ]
        try:
            tokenizer: Any = Tokenizer.from_str(json.dumps(described))
            # Version 1 has this step. Transformers still holds its users to the one before.
            return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
        except Exception as error:  # the library raises nothing narrower
            raise NetworkError(f"the network's tokenizer does not load: {error}") from None

    def tokens_of(self, data: bytes) -> np.ndarray:
        """Symbols whose bytes are exactly `data`."""
        text, symbols = data.decode("utf-8", "surrogateescape"), []
        for chunk in CHUNK.finditer(text):
            for i, part in enumerate(re.split("([\udc80-\udcff]+)", chunk[0])):
                symbols += self._by_bytes(part) if i % 2 else self._checked(part)
            progress.report("tokenizing", chunk.end(), len(text))
        return np.array(symbols, np.int32)

    def _by_bytes(self, text: str) -> list[int]:
        return [self._single[byte] for byte in text.encode("utf-8", "surrogateescape")]

    def _checked(self, text: str) -> list[int]:
        """A tokenizer may drop a character, or change one. Halve around that."""
        tokens = list(self._compiled.encode(text).ids)
        if max(tokens, default=0) < len(self.pieces):
            pieces = [self.pieces[token] for token in tokens]
            if all(pieces) and b"".join(pieces) == text.encode():
                return tokens
        if len(text) == 1:
            return self._by_bytes(text)
        middle = max(text.rfind(" ", len(text) // 4 + 1, len(text) * 3 // 4), 0) or len(text) // 2
        return self._checked(text[:middle]) + self._checked(text[middle:])
