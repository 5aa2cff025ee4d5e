"""xz's `-9e`. Here `-e` names an estimator, and would take the next argument for one."""

import re
from itertools import pairwise

EXTREME = re.compile(
    r"(-[cdfkqrtvz]*\d[cdfkqrtvz]*)e(?!kt$)([cdfkqrtvz]*(?:T\d*)?)|(-[cfkqrvz]*)e(\d[cfkqrvz]*)"
)
TAKES_ANY_TEXT = ("-o", "--output", "-S", "--suffix", "--plugin")


def without_extreme(arguments: list[str]) -> list[str]:
    """An `e` beside a level is dropped: each level has only one effort."""
    options_end = arguments.index("--") if "--" in arguments else len(arguments)
    kept = []
    for previous, argument in pairwise(["", *arguments[:options_end]]):
        match = previous not in TAKES_ANY_TEXT and EXTREME.fullmatch(argument)
        kept.append("".join(match.groups("")) if match else argument)
    return kept + arguments[options_end:]
