"""Two sequences on which Good-Turing with `n1` has linear regret, and `hedge` does not.

python examples/good_turing_regret.py
"""

from math import log, sqrt

import offcoder


def staircase(steps):
    """0 11 222 3333 ..., with an alphabet that never runs out."""
    return [symbol for symbol in range(steps) for _ in range(symbol + 1)], steps + 1


def cycle(repeats):
    """01(021)(021)..., on three symbols."""
    return [0, 1] + [0, 2, 1] * repeats, 3


def regret(symbols, d, conversion="n1"):
    return offcoder.measure(symbols, "good-turing", conversion, d).ideal_regret_bits


def main():
    print("0 11 222 3333 ...: the regret is n bits, give or take a multiple of sqrt(n)")
    for steps in 10, 100, 1000:
        symbols, d = staircase(steps)
        n, bits = len(symbols), regret(symbols, d)
        print(f"  n = {n:9,}  regret = {bits:12,.1f} = n {(bits - n) / sqrt(n):+.2f} sqrt(n)")
    print(f"01(021)(021)...: the slope tends to ln(20/9)/3 = {log(20 / 9) / 3:.3f} nats")
    for repeats in 100, 10_000, 1_000_000:
        symbols, d = cycle(repeats)
        n, bits, hedged = len(symbols), regret(symbols, d), regret(symbols, d, "hedge")
        print(f"  n = {n:9,}  slope = {bits * log(2) / n:.3f}  with hedge: {hedged:,.1f} bits")


if __name__ == "__main__":
    main()
