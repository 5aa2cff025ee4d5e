"""A short checksum, for telling damage from a predictor that has changed."""

from typing import Any

import xxhash

SHORT_CHECK_BYTES = 4


def short_check(data: Any) -> bytes:
    return xxhash.xxh3_64_digest(data)[:SHORT_CHECK_BYTES]
