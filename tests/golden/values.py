"""Pinned values, for thresholds whose exact place only a huge or a freak input would show."""

import hashlib

import numpy as np

from offcoder.alphabets import characters, gaps
from offcoder.codecs import presets as levels
from offcoder.codecs import probe, released, repeats
from offcoder.codecs.lm import codec, escaping, source
from offcoder.codecs.sorting import cutting, estimator, text, words
from offcoder.codecs.sorting import vocabulary as sorted_vocabulary
from offcoder.coder import interval, tolerance
from offcoder.conversions import smooth
from offcoder.estimators import fitted_discounts, fitted_weights, tuned_dirichlet
from offcoder.estimators.machinery import partitions, rule
from offcoder.kernels import exact
from offcoder.models import backoff, ctw
from offcoder.models.common import decisions, tally
from offcoder.models.mixing import (
    densities,
    fields,
    guessing,
    matches,
    recipes,
    refining,
    structure,
    tabular,
)
from offcoder.networks import (
    architecture,
    catalogue,
    families,
    loading,
    products,
    seen,
    tensors,
    vocabulary,
)
from offcoder.trained.ngrams import lexicon, model_file

LENGTHS = [(1000, 1000), (1001, 1001)]
LENGTHS += [((1 << bits) + 5, parts) for bits, parts in [(17, 256), (18, 256), (19, 3), (20, 3)]]

VALUES = {
    "logarithms": lambda: [exact.log(x) for x in (1e-310, 1.5e-308, 0.7071, 0.7072)],
    "partitions": lambda: [partitions.log_partitions(*length) for length in LENGTHS],
    "first asymptotic": lambda: partitions.FIRST_ASYMPTOTIC,
    "faint and tied": lambda: [interval.TINY, interval.LARGEST_SCALE, rule.LOG_FAINT, rule.TIE],
    "tuned": lambda: tuned_dirichlet.SERIES_FROM,
    "resets": lambda: [backoff.CHECK_EVERY, *map(tally._block_words, (16, 32))],
    "ctw": lambda: [ctw.BETA_LIMIT, ctw._slots(5, 999, 24), ctw._slots(48, 10**6, 32)],
    "ctw nodes": lambda: ctw.NODE_BYTES,
    "probe": lambda: [probe.WINDOW, probe.SAMPLED_ONE_IN, probe.WORTHWHILE],
    "mixer": lambda: [tabular.SEPARATES, matches.LENGTH_CLASS, matches.LENGTH_GROUP],
    "defaults of 1.0.0": lambda: [
        released.ESTIMATOR_KEYS,
        released.CLASS_KEYS,
        released.MIX_WORK,
        sorted(released.HEDGED),
    ],
    "methods": lambda: [[row.number, row.model, row.estimator] for row in levels.PRESETS[:10]],
    "methods of 1.2.0": lambda: [
        [row.number, row.model, row.estimator] for row in levels.PRESETS[10:21]
    ],
    "tables of 1.2.0": lambda: [
        [recipe.table_mib, recipe.match_bits]
        for recipe in [
            recipes.RECIPES[8],
            recipes.RECIPES[9],
            *map(recipes.FOR_FIELDS.get, range(1, 7)),
        ]
    ],
    "guessing": lambda: [fields.ROLE, guessing.MATCH_CLASS, *map(list, guessing.EVIDENCE)],
    "classes of runs": lambda: guessing.RUN_CLASS,
    "least drift": lambda: densities.LEAST_DRIFT,
    "tables of recipes": lambda: [
        [recipes.RECIPES[n].table_mib, recipes.RECIPES[n].match_bits] for n in range(1, 8)
    ],
    "brackets": lambda: structure.CLOSER,
    "highest knot": lambda: refining.HIGHEST,
    "usual counts": lambda: decisions.USUAL_COUNTS,
    "last mark": lambda: sorted_vocabulary.LAST_MARK,
    "repeats": lambda: [repeats.SHORTEST, repeats.PLACE],
    "sorted words": lambda: [
        text.LONGEST_TEXT,
        words.MOST_WORDS,
        *words.MARKS,
        cutting.MOST_PROBES,
    ],
    "visits": lambda: [estimator.SLOW_RATES, estimator.VISIT_CLASS],
    "characters": lambda: [
        characters.CODES,
        gaps.ROLE,
        np.array(characters.IDEOGRAPHS_AND_KANA),
        np.array(characters.LATER_INVISIBLE),
        np.array(characters.LATER_SYMBOLS),
    ],
    "sides of gaps": lambda: [lexicon.CLASSES, lexicon.SIDE_OF, model_file.LONGEST_ORDER],
    "bounds of fitting": lambda: [
        fitted_discounts.LEAST,
        fitted_discounts.MOST,
        fitted_weights.LEAST_ODDS,
        fitted_weights.MOST_ODDS,
    ],
    "floors": lambda: [tolerance.FLOOR, tolerance.BINARY_FLOOR, smooth.SHIFT, smooth.NEGLIGIBLE],
    "listed networks": lambda: [[name, *row] for name, row in catalogue.LISTED.items()][:2],
    "listed networks of 1.2.0": lambda: [[name, *row] for name, row in catalogue.LISTED.items()][2],
    "configurations": lambda: [
        [family.allowed, family.synonyms, family.defaults, family.prefix]
        for family in map(families.FAMILIES.get, ["llama", "qwen2", "qwen3", "gpt_neox", "gpt2"])
    ],
    "unused tensors": lambda: [*loading.UNUSED, *tensors.MASKS],
    "networks of 1.2.0": lambda: [loading.SAMPLED_ROWS, codec.COMMIT_MARK, codec.RIVALS],
    "shortest stream": lambda: escaping.EscapingSource.shortest_stream,
    "first slots": lambda: [seen.COMMON_TOKENS, seen.SAMPLED_TOKENS, seen.COLUMNS],
    "networks": lambda: [architecture.SERIES_TERMS, products.FAINTEST, vocabulary.STAND_INS],
    "what a network gets": lambda: [
        list(codec.NOT_TEXT),
        [codec.MOST_NOT_TEXT, codec.NOISY_BITS, codec.JUDGED_FROM],
        [source.SHORTEST_STREAM, source.PASS_ROWS, source.PRODUCTS_FOR_A_BYTE, source.FREE_BYTES],
    ],
}


def digest(name):
    def plain(value):
        is_many = isinstance(value, list | np.ndarray)
        return list(map(plain, value)) if is_many else np.asarray(value).item()

    return hashlib.sha256(repr(plain(VALUES[name]())).encode()).hexdigest()[:32]
