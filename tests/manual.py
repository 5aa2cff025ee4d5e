"""Running the examples of the manual. As a script, this writes their output into the pages.

In a `console` block, a line that starts with `$` is a command, and its output follows.
A `text` block straight after a `python` block is what that prints.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from support import CORPORA, ROOT, text

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
ALICE = CORPORA / "canterbury" / "alice29.txt"
CONSOLE = re.compile(r"^```console\n(.*?)^```", re.M | re.S)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n", re.M)
PYTHON = re.compile(r"^```python\n(.*?)^```\n(\n```text\n.*?^```\n)?", re.M | re.S)
SHELL = re.compile(r"^```sh\n(.*?)^```", re.M | re.S)
BREAK = "\0"


def _run(command, folder, **options):
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    options |= {"stdout": subprocess.PIPE, "encoding": "utf-8", "env": env | {"COLUMNS": "110"}}
    result = subprocess.run(command, cwd=folder, **options)
    assert result.returncode == 0, (command, result.stdout)
    return result.stdout


def _shell(command, folder):
    output = _run(["bash", "-ec", command], folder, stderr=subprocess.STDOUT)
    lines = (line.rstrip() for line in output.splitlines() if "compiling kernels" not in line)
    return "".join(f"{line}\n" for line in lines)


def with_output(page, folder):
    """The page, with what its examples print now. Without the corpora, on another text."""
    shutil.copytree(ROOT / "examples", folder / "examples")
    (folder / ALICE.name).write_bytes(ALICE.read_bytes() if ALICE.exists() else text(152_089))
    source = page.read_text("utf-8")
    for script in SHELL.findall(source):
        _shell(script, folder)

    def transcript(block):
        assert block[1].startswith("$ "), f"{page.name}: a console block needs a command"
        steps = (f"$ {command}\n{_shell(command, folder)}" for command in COMMAND.findall(block[1]))
        return f"```console\n{''.join(steps)}```"

    source = CONSOLE.sub(transcript, source)
    program = f"print(end={BREAK!r})\n".join(code for code, _ in PYTHON.findall(source))
    outputs = iter(_run([sys.executable, "-c", program], folder).split(BREAK))

    def example(block):
        printed = next(outputs)
        return f"```python\n{block[1]}```\n" + (f"\n```text\n{printed}```\n" if printed else "")

    return PYTHON.sub(example, source)


if __name__ == "__main__":
    for page in map(Path, sys.argv[1:] or PAGES):
        with tempfile.TemporaryDirectory() as folder:
            page.write_text(with_output(page, Path(folder)), "utf-8")
