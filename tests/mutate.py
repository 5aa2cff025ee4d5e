"""Change each constant of the stored formats in turn, and see a golden test fail.

    python tests/mutate.py [PART OF A PATH OR NAME]...

Every module-level constant of the files that decide coded bits is taken, so a new one is covered
without being listed. Each number or text in its value is a mutation of its own. Those that
decide no stored bit are in FREE, each with its reason.
"""

import ast
import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatch
from itertools import chain
from pathlib import Path
from queue import Queue

from mutation_plan import FILES, FREE, INSIDE_FUNCTIONS

ROOT = Path(__file__).parent.parent
CHECK = "from golden import cases; cases.check_all({first!r}.split('|'), most_seconds=90)"


def changed(value):
    """A neighbour of the value: of a float, far enough to survive rounding to 32 bits."""
    if isinstance(value, bool):
        return not value
    if isinstance(value, int):
        return value + 1 if value <= 1 else value - max(value >> 20, 1)
    if isinstance(value, float):
        return value / 2 if value else 1.0
    return value[:-1] or value + (b"x" if isinstance(value, bytes) else "x")


def constants(source):
    """Each literal in the value of a constant, with that constant's name."""
    for statement in ast.parse(source).body:
        if isinstance(statement, ast.Assign | ast.AnnAssign | ast.AugAssign) and statement.value:
            name = ast.unparse(getattr(statement, "targets", [None])[0] or statement.target)
            is_layout = any(word in ast.unparse(statement.value) for word in ("np.dtype", "_type("))
            if name.isupper() and not is_layout:
                yield from literals(statement.value, name)


def literals(node, name):
    if isinstance(node, ast.Constant) and node.value is not None:
        yield name, node
    for child in ast.iter_child_nodes(node):
        yield from literals(child, f"{name}.{node.arg}" if isinstance(node, ast.keyword) else name)


def with_literal(source, node, value):
    lines = source.encode().splitlines(True)
    start = sum(map(len, lines[: node.lineno - 1])) + node.col_offset
    stop = sum(map(len, lines[: node.end_lineno - 1])) + node.end_col_offset
    return (source.encode()[:start] + repr(value).encode() + source.encode()[stop:]).decode()


def mutations():
    """Each as its label, its file, the new source, and the golden cases to try first."""
    for pattern, first in FILES.items():
        for path in sorted((ROOT / "offcoder").glob(pattern)):
            file, source = str(path.relative_to(ROOT / "offcoder")), path.read_text()
            for name, node in constants(source):
                label = f"{file} {name} {node.value!r}"
                if not any(fnmatch(label, free) for free in chain(*FREE.values())):
                    yield label, file, with_literal(source, node, changed(node.value)), first
            for old, new in INSIDE_FUNCTIONS.get(file, []):
                assert source.count(old) == 1, old
                yield f"{file} {old}", file, source.replace(old, new), first


def is_noticed(copies, label, file, source, first):
    copy = copies.get()
    (path := copy / "offcoder" / file).write_text(source)
    paths = {"PYTHONPATH": f"{copy}{os.pathsep}{ROOT / 'tests'}", "PYTHONDONTWRITEBYTECODE": "1"}
    try:
        command = [sys.executable, "-c", CHECK.format(first=first)]
        options = {"cwd": copy, "env": os.environ | paths, "capture_output": True}
        result = subprocess.run(command, **options)
        last_case = (result.stdout.decode().splitlines() or ["the import"])[-1]
        print(f"{label}: {'fails ' + last_case if result.returncode else 'SURVIVES'}", flush=True)
        return bool(result.returncode)
    finally:
        shutil.copy(ROOT / "offcoder" / file, path)
        copies.put(copy)


def main(wanted):
    chosen = [m for m in mutations() if not wanted or any(part in m[0] for part in wanted)]
    workers, copies = os.cpu_count(), Queue()
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(workers) as threads:
        for number in range(workers):
            shutil.copytree(ROOT / "offcoder", Path(folder, str(number), "offcoder"))
            copies.put(Path(folder, str(number)))
        untouched = (ROOT / "offcoder/varint.py").read_text()
        assert not is_noticed(copies, "no change", "varint.py", untouched, "")
        noticed = list(threads.map(lambda mutation: is_noticed(copies, *mutation), chosen))
    print(f"{sum(noticed)} of {len(noticed)} mutations fail a golden test")
    return not all(noticed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
