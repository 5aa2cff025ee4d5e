"""`offcoder list`"""

import contextlib

import click

from offcoder.cli import options, reports
from offcoder.cli.names import registries
from offcoder.cli.reports import Column, Row
from offcoder.errors import OffcoderError
from offcoder.spec import keys_of

COLUMNS = [
    Column("spec", "name"),
    Column("goes_with", "goes with"),
    Column("summary", "what it is"),
]


@click.command("list")
@options.table
@options.common
def listing(form: str) -> None:
    """Show the estimators, conversions, models and alphabets, and what goes with what."""
    known = registries()
    rows = []
    for name, entry in known["estimator"].items():
        conversions = [conversion for conversion in known["conversion"] if _works(name, conversion)]
        rows.append(_row("estimator", name, entry.keys, " ".join(conversions), entry.summary))
    for name, kind in known["conversion"].items():
        rows.append(_row("conversion", name, keys_of(kind, 1), kind.goes_with, kind.__doc__))
    for name, kind in known["model"].items():
        alphabets = [a.name for a in known["alphabet"].values() if kind.takes(a)]
        rows.append(_row("model", name, keys_of(kind), " ".join(alphabets), kind.__doc__))
    for name, alphabet in known["alphabet"].items():
        models = [model for model, kind in known["model"].items() if kind.takes(alphabet)]
        rows.append(_row("alphabet", name, keys_of(alphabet), " ".join(models), alphabet.__doc__))
    reports.show(rows, form, COLUMNS, ["kind"])


def _row(kind: str, name: str, keys: tuple[str, ...], goes_with: str, summary: str) -> Row:
    spec = f"{name}:{','.join(keys)}" if keys else name
    return {"kind": kind, "name": name, "spec": spec, "goes_with": goes_with, "summary": summary}


def _works(estimator: str, conversion: str) -> bool:
    from offcoder.conversions.registry import find_conversion

    for d in 2, 256:
        with contextlib.suppress(OffcoderError):
            return bool(find_conversion(estimator, conversion, d))
    return False
