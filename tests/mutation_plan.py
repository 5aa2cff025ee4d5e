"""What `mutate.py` changes, and what it may leave alone."""

FILES = {
    "archive/format.py": "short|bytes|golden|dictionary",
    "checks.py": "golden",
    "coder/interval.py": "bytes|faint|impossible|switch",
    "kernels/exact.py": "hedge|rat|switch|mix:",
    "kernels/machine.py": "level-1$|ctw",
    "alphabets/*.py": "words|seen|bytes|bits|chars|tokens",
    "estimators/*.py": "close|pitman|kneser|witten|tuned|nml|ristad|bayes|map|uniform|laplace|kt|"
    "dirichlet|good|ngram|lm",
    "estimators/machinery/*.py": "switch|rat|map|bayes|plain-mix",
    "conversions/*.py": "mix:|hedge|lim|plugin|smooth|rat",
    "models/levels.py": r"level-\d$|2047|far|sorting|lm",
    "models/released.py": "plain-mix|dirichlet|bayes|map",
    "models/side_text.py": "words",
    "models/backoff.py": "backoff",
    "models/ctw.py": "ctw",
    "dictionaries/[ds]*.py": "dictionary",
    "models/lm/*.py": "lm",
    "coder/tolerance.py": "tolerant",
    "models/ngram/*.py": "ngram",
    "models/order/*.py": "rat",
    "models/parts/*.py": "sorting-1|far|204|deep|recipe-1-medley|noise|backoff",
    "models/mixing/*.py": "recipe-.-m|seeded|stripes|records|dictionary|flushed",
    "models/sorting/*.py": "sorting|level-[12]-babble",
    "models/parted_codec.py": "far",
    "coder/lanes.py": "sorting",
    "coder/numbers.py": "sorting",
}
"""The files that decide stored bits, each with the golden cases that are likeliest to notice."""

FREE = {
    "a word in a message": [
        "* NOT_AN_ARCHIVE *",
        "* ALPHABETS 'alphabet'",
        "* ESTIMATORS 'estimator'",
        "* CONVERSIONS 'conversion'",
        "* CLASSES 'class'",
    ],
    "a limit past which work is refused": [
        "* MAX_DESCRIPTION *",
        "* (SMALLEST_ALPHA, *",
        "* MOST_CLASSES *",
        "* MOST_PROBABILITIES *",
        "* SUM_TOLERANCE *",
        "*/states.py LONGEST *",
        "* UNENDING *",
        "* MOST_EDGES *",
        "* MOST_WORK *",
        "* ROUNDING *",
        "* LARGEST_STRENGTH *",
        "*/counting.py MOST_WORDS *",
        "*/ngram/model.py LONGEST *",
        "models/order/source.py TABLE_LIMIT *",
    ],
    "decides only what is reported": [
        "* SUMMED_TERMS *",
        "* SUM_EDGES *",
        "* TERMS_TO_DOUBLE *",
        "*/encodings.py *",
    ],
    "an estimate of time or memory": ["* BYTES_PER_STATE *", "* SCALE_SECONDS *"],
    "a default, whose value an archive stores": [
        "* DEFAULT_*",
        "* ESTIMATORS.replaceable *",
        "* PRESETS.levels *",
    ],
    "room that is not filled": ["* (NO_FACT, * 32", "* (NO_FACT, * 0", "* VALUES 1"],
    "any value in a range does the same": [
        "* ESCAPED *",
        "* NO_NODE *",
        "* FEW_CONTEXTS *",
        "* MOST_DIGITS *",
        "* LEVELS_IN_A_BUCKET *",
        "*/trie.py (EMPTY_LINK, *",
        "*/trie.py NODE *",
    ],
    "changes the speed alone": [
        "* BATCH_NODES *",
        "* INLINED_FROM *",
        "* MOST_KEPT_NODES *",
        "*/linking.py *",
        "* SMALL_LOG_FACTORIALS 64",
        "*/discounts.py TABLED *",
        "* SOME_LENGTH *",
    ],
}
"""Patterns of `file NAME literal`, by the reason why they decide no stored bit."""

INSIDE_FUNCTIONS = {
    "models/mixing/features.py": [
        ("& 511", "& 255"),
        ("+ 1, 255)", "+ 1, 254)"),
    ],
    "models/mixing/tabular.py": [
        ("2 < gap", "3 < gap"),
        ("gap <= WIDEST_ROW", "gap < WIDEST_ROW"),
    ],
    "models/mixing/matches.py": [
        ("match.length == 16", "match.length == 17"),
        ("-60 //", "-50 //"),
    ],
    "models/mixing/model.py": [
        ("length >= STRIPED_FROM", "length > STRIPED_FROM"),
    ],
    "models/mixing/building.py": [("PAGE_LINES) + 64", "PAGE_LINES) + 63")],
    "models/mixing/histories.py": [("* 3 // 5", "* 2 // 3")],
    "models/parts/decisions.py": [("< FITTED_FROM", "<= FITTED_FROM")],
    "models/parts/tally.py": [("(7 if capacity", "(8 if capacity"), ("else 5)", "else 6)")],
    "models/ctw.py": [("wanted = 16 *", "wanted = 8 *")],
    "models/released.py": [("// 128", "// 64"), ("64 + estimator.d // 16", "64")],
}
"""Thresholds and sizes that have no name: what is written, and what takes its place."""
