"""The columns that each kind of result shows."""

from collections.abc import Sequence

from offcoder.tables.table import Column, Row, Table, differs

METHOD_COLUMNS = [
    Column(key, key) for key in ("model", "estimator", "conversion", "alphabet", "train")
]
MEASUREMENT_COLUMNS = [
    Column("offline_bits", "offline bits", ",.2f"),
    Column("coded_bits", "coded bits", ","),
    Column("regret_bits", "regret", "z,.2f"),
    Column("bound_bits", "bound", ",.1f"),
    Column("bits_per_symbol", "bits/sym", ".4f"),
    Column("bits_per_byte", "bits/B", ".4f"),
    Column("perplexity", "perplexity", ",.2f"),
    Column("unseen_symbols", "unseen", ","),
    Column("perplexity_seen", "on seen", ",.2f"),
]
POOLED_COLUMNS = [
    Column("bits_per_byte", "bits/B", ".4f"),
    Column("behind_best", "behind best", "z.5f"),
    Column("behind_low", "low", "z.5f"),
    Column("behind_high", "high", "z.5f"),
]
WORST_CASE_COLUMNS = [
    Column("n", "n", "d"),
    Column("regret_bits", "worst regret (bits)", "z.6f"),
    Column("bound_bits", "bound", ".3f"),
    Column("expected_regret_bits", "expected", "z.6f"),
    Column("witness", "witness"),
]
CURVE_COLUMNS = [
    Column("n", "n", ","),
    Column("regret_bits", "regret (bits)", "z,.3f"),
    Column("bound_bits", "bound", ",.3f"),
]
LOSS_COLUMNS = [
    Column("method", "method"),
    Column("cumulative_loss", "cumulative loss", ".4f"),
    Column("final_loss", "final loss", ".3e"),
    Column("bound", "bound", ".4f"),
    Column("interval_sum", "interval sum", ".4f"),
]
STEP_COLUMNS = [
    Column("method", "method"),
    Column("t", "t", "d"),
    Column("loss", "loss", ".3e"),
    Column("cumulative_loss", "cumulative loss", ".4f"),
]
ESTIMATE_COLUMNS = [
    Column("t", "t", "d"),
    Column("symbol", "symbol", "d"),
    *(Column(method, method, ".5f") for method in ("bayes", "mdl", "ml")),
]
SCORE_COLUMNS = [
    Column("bits", "bits", ".2f"),
    Column("symbols", "symbols", "d"),
    Column("unseen_symbols", "unseen", "d"),
    Column("perplexity", "perplexity", ".2f"),
    Column("perplexity_seen", "on seen", ".2f"),
    Column("bits_per_byte", "bits/B", ".4f"),
]


def method_columns(rows: Sequence[Row]) -> list[Column]:
    """The estimator and the conversion, and whatever else tells the rows apart."""
    always = "estimator", "conversion"
    return [c for c in METHOD_COLUMNS if c.key in always or differs(rows, c.key)]


def measurement_table(rows: Sequence[Row]) -> Table:
    """With what fits on a line."""

    def has(key: str) -> bool:
        return any(row[key] is not None for row in rows)

    has_models, has_regret = differs(rows, "model"), has("offline_bits") or has("bound_bits")
    hidden = ["bound_bits"] if has_models else []
    hidden += ["perplexity"] if has_regret else ["offline_bits", "regret_bits", "bound_bits"]
    hidden += [] if has("unseen_symbols") else ["unseen_symbols", "perplexity_seen"]
    columns = method_columns(rows) + [c for c in MEASUREMENT_COLUMNS if c.key not in hidden]
    return Table(rows, columns, ["file"] if has_models else ["file", "model"])
