"""An estimator of strings: a two-part code that names a Markov order, then codes with it.

    offcoder regret --plugin examples/two_part_markov.py -e markov -x n1 -x mix:horizon=12 \
        --alphabet-size 2 -n 12

The best order is known only once the whole string is, so this is an offline estimator.
"""

from collections import Counter
from math import lgamma, log

import offcoder


def log_markov(string, d, order):
    """A Krichevsky-Trofimov estimator in each context of up to `order` symbols."""
    contexts = [string[max(t - order, 0) : t] for t in range(len(string))]
    pairs = Counter(zip(contexts, string, strict=True)).values()
    visits = Counter(contexts).values()
    above = sum(lgamma(count + 0.5) - lgamma(0.5) for count in pairs)
    return above - sum(lgamma(count + d / 2) - lgamma(d / 2) for count in visits)


@offcoder.estimator("markov", of="string")
def log_probability(string, alphabet_size, orders=3):
    """The best of the first few Markov orders, and the cost of naming it."""
    return max(log_markov(string, alphabet_size, order) for order in range(orders)) - log(orders)
