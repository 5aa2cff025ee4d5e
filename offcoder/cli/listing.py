"""`offcoder list`"""

import contextlib

import click

from offcoder.cli import options, reports
from offcoder.cli.names import registries
from offcoder.errors import OffcoderError
from offcoder.spec import keys_of
from offcoder.tables.table import Column, Row, Table

COLUMNS = [
    Column("spec", "name"),
    Column("goes_with", "goes with"),
    Column("summary", "what it is"),
]


@click.command("list")
@options.table_or_markup
@options.common
def listing(form: str) -> None:
    """Show the estimators, conversions, models and alphabets, and what goes with what."""
    from offcoder.codecs.resolving import is_model

    known = registries()
    rows = []
    for name, entry in known["estimator"].items():
        conversions = [conversion for conversion in known["conversion"] if _works(name, conversion)]
        rows.append(_row("estimator", name, entry.keys, " ".join(conversions), entry.summary))
    for name, kind in known["conversion"].items():
        rows.append(_row("conversion", name, keys_of(kind, 1), kind.goes_with, kind.__doc__))
    pairs = [(m, a) for m in known["model"] for a in known["alphabet"] if _takes(m, a)]
    for name, kind in known["model"].items():
        alphabets = " ".join(alphabet for model, alphabet in pairs if model == name)
        keys = keys_of(kind, 0 if is_model(kind) else 2)
        rows.append(_row("model", name, keys, alphabets, kind.__doc__))
    for name, kind in known["alphabet"].items():
        models = " ".join(model for model, alphabet in pairs if alphabet == name)
        rows.append(_row("alphabet", name, keys_of(kind), models, kind.__doc__))
    reports.show_table(Table(rows, COLUMNS, titled_by=["kind"]), form)


def _row(kind: str, name: str, keys: tuple[str, ...], goes_with: str, summary: str) -> Row:
    spec = f"{name}:{','.join(keys)}" if keys else name
    return {"kind": kind, "name": name, "spec": spec, "goes_with": goes_with, "summary": summary}


def _takes(model: str, alphabet: str) -> bool:
    from offcoder.codecs.resolving import is_model, resolve

    known = registries()
    kind, largest = known["model"][model], known["alphabet"][alphabet].largest
    if is_model(kind):  # a user's may have keys without a default
        return bool(largest <= kind.largest_alphabet)
    with contextlib.suppress(OffcoderError):
        resolve(model=model, alphabet=alphabet).check_alphabet(largest)
        return True
    return False


def _works(estimator: str, conversion: str) -> bool:
    from offcoder.conversions.registry import find_conversion

    for d in 2, 256:
        with contextlib.suppress(OffcoderError):
            return bool(find_conversion(estimator, conversion, d))
    return False
