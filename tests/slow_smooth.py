"""Good-Turing's `smooth` conversion and its bound, straight from their definitions."""

from collections import Counter
from math import log, log2, sqrt

STRENGTHS = [4**j for j in range(6)]


def component_bits(symbols, d, a):
    counts, m, bits = Counter(), Counter(), 0.0
    for symbol in symbols:
        seen = {r: (r + 1) * (m[r + 1] + a) / (m[r] - 1 + a) for r in m}
        unseen = m[1] + a if len(counts) < d else 0
        total = unseen + sum(m[r] * weight for r, weight in seen.items())
        r = counts[symbol]
        bits -= log2((seen[r] if r else unseen / (d - len(counts))) / total)
        counts[symbol] += 1
        m[r + 1] += 1
        m -= Counter([r])
    return bits


def online_bits(symbols, d):
    each = [component_bits(symbols, d, a) for a in STRENGTHS]
    return min(each) - log2(sum(2 ** (min(each) - bits) for bits in each) / len(each))


def bound_bits(n, log2_partitions):
    def loss(a):
        sums = (t + a + a * log(1 + t / a) + sqrt(2 * a * t) + 3 * t / a for t in range(n))
        return sum(log2(total / (t + 1)) for t, total in enumerate(sums))

    return log2(len(STRENGTHS)) + min(map(loss, STRENGTHS)) - log2_partitions
