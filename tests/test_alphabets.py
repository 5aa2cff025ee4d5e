import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import text

import offcoder
from offcoder.alphabets.gaps import SORTED_AT_ONCE
from offcoder.alphabets.registry import find_alphabet
from offcoder.codecs.side_text import SIDE_TEXT
from offcoder.varint import Cursor

TEXTUAL = ["chars", "tokens", "tokens:split=space"]
PARTS = [*["a", "B7", "é", "狐", ",", ".", "\ufeff", "\xa0"], *" \t\r\n\0"]
MESSY = st.lists(st.sampled_from([*map(str.encode, PARTS), b"\xff", b"\xe7\x8b"])).map(b"".join)
CLEAN = "The café's 2 cats\nsat, 素早い狐。\n"


def symbols_of(data, alphabet):
    split = find_alphabet(alphabet).split(data if isinstance(data, bytes) else data.encode())
    return [split.vocabulary[s].decode("utf-8", "surrogateescape") for s in split.symbols]


def test_what_a_token_is():
    assert symbols_of("naïve x_2 don't 素早いキツネ。 नमस्ते ₹5😀 한국어", "tokens") == [
        *(
            "naïve",
            "x",
            "_",
            "2",
            "don",
            "'",
            "t",
            *"素早いキツネ。",
            "नमस्ते",
            "₹",
            "5",
            "😀",
            "한국어",
        )
    ]
    assert symbols_of("a, b\n\n c\td", "tokens:split=space") == ["a,", "b", "", "c", "d", ""]
    assert symbols_of("co\xadop ❤\ufe0fyou", "tokens") == ["co\xadop", "❤", "you"]
    assert symbols_of(b"a\xc3\xa9\xc3", "chars") == ["a", "é", "\udcc3"]


@pytest.mark.parametrize("alphabet", TEXTUAL[1:])
@pytest.mark.parametrize(
    "saved",
    [
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\n\n \n")),
        *("\ufeff" + CLEAN, CLEAN.replace(" ", "\u00a0"), CLEAN.rstrip(), "\n" + CLEAN),
    ],
)
def test_how_a_file_was_saved_changes_no_token(saved, alphabet):
    assert symbols_of(saved, alphabet) == symbols_of(CLEAN, alphabet)


@given(st.text("ab1 ,_\n"))
def test_tokens_of_ascii(data):
    assert symbols_of(data, "tokens") == re.findall(r"[A-Za-z0-9]+|[!-~]", data)


def joiner_of(data, alphabet):
    split = find_alphabet(alphabet).split(data)
    return split, find_alphabet(alphabet).read_side(
        Cursor(split.side(None).written(SIDE_TEXT)).read, len(data), SIDE_TEXT
    )


@pytest.mark.parametrize("alphabet", TEXTUAL)
@given(MESSY.filter(bool))
def test_any_file_is_restored(alphabet, data):
    split, (count, d, join) = joiner_of(data, alphabet)
    assert (count, d, join(split.symbols)) == (len(split.symbols), split.d, data)
    pieces = [data[start : start + length] for start, length in zip(*split.spans(), strict=True)]
    assert pieces == [split.vocabulary[symbol] for symbol in split.symbols]


def test_many_gaps_and_the_start_of_a_text():
    data = b"".join(
        word + b" " * (1 + i % 300) * (i < 999) + b" "
        for i, word in enumerate(text(600_000).split())
    )
    split, joiner = joiner_of(data, "tokens")
    assert joiner.join(split.symbols) == data
    start = joiner.join(split.symbols[: SORTED_AT_ONCE + 9])
    assert data.startswith(start) and len(symbols_of(start, "tokens")) == SORTED_AT_ONCE


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-32", "latin-1"])
def test_other_encodings(encoding, caplog):
    data = "Ça coûte cher, très cher.\n".encode(encoding)
    with pytest.raises(ValueError, match=r"UTF-.*--encoding"):
        offcoder.compare(data, "kt", alphabet="tokens")
    offcoder.measure(data, alphabet="tokens")
    assert "encoding=" in caplog.text
    (row,) = offcoder.compare(data, "kt", alphabet="tokens", encoding=encoding)
    assert row.online_bits == offcoder.measure(data.decode(encoding), alphabet="tokens").online_bits
