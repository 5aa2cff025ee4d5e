"""A quick look at whether a block is worth modelling, so that compressed data passes fast."""

import numpy as np

from offcoder.kernels.exact import log
from offcoder.kernels.jit import kernel
from offcoder.kernels.machine import GOLDEN, wrapping_multiply_add

WINDOW = 1 << 15
PAIRS = 1 << 16
SAMPLED_ONE_IN = 32
WORTHWHILE = 0.02


@kernel
def _estimated_saving(
    data: np.ndarray, pairs: np.ndarray, samples: np.ndarray, enough: float
) -> float:
    """Bytes saved by uneven pairs of bytes in each window, and by repeats at any distance."""
    saving, recent = 0.0, 0
    for start in range(0, len(data) - WINDOW + 1, WINDOW):
        for i in range(PAIRS):
            pairs[i] = 0
        collisions = 0
        for byte in data[start : start + WINDOW]:
            recent = ((recent << 8) | byte) & 0xFFFFFFFFFF
            collisions += pairs[recent & 0xFFFF]
            pairs[recent & 0xFFFF] += 1
            digest = wrapping_multiply_add(recent, GOLDEN, GOLDEN) >> 24
            if digest % SAMPLED_ONE_IN == 0:
                slot = (digest // SAMPLED_ONE_IN) & (len(samples) - 1)
                saving += SAMPLED_ONE_IN * (samples[slot] == recent)
                samples[slot] = recent
        by_chance = WINDOW * WINDOW / (2 * PAIRS)
        saving += WINDOW * abs(log(max(collisions, 1) / by_chance)) / log(float(PAIRS))
        if saving >= enough:
            break
    return saving


def looks_random(data: bytes) -> bool:
    if len(data) < 2 * WINDOW:
        return False
    samples = np.zeros(1 << min((len(data) // SAMPLED_ONE_IN).bit_length(), 20), np.int64)
    pairs, enough = np.empty(PAIRS, np.uint16), WORTHWHILE * len(data)
    saving = _estimated_saving(np.frombuffer(data, np.uint8), pairs, samples, enough)
    # The bytes after the last whole window were not looked at.
    tail = np.frombuffer(data[-WINDOW:], np.uint8)
    saving += _estimated_saving(tail, pairs, np.zeros(1, np.int64), enough)
    return saving < enough
