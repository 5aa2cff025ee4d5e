"""`python -m plain NAME...` decodes the golden archives `good-NAME.ofc`, however long they take."""

import sys
import time

from golden.inputs import FOLDER

from plain import decode

if len(sys.argv) < 2:
    sys.exit("usage: python -m plain NAME...    (from tests/; for instance: stripes)")
for name in sys.argv[1:]:
    started = time.perf_counter()
    size = len(decode((FOLDER / f"good-{name}.ofc").read_bytes()))
    seconds = time.perf_counter() - started
    print(f"{name}: {size:,} bytes match their checksums, {seconds:.1f} s", flush=True)
