"""Single machine operations that Numba does not offer. They exist only in kernels."""

import numpy as np

from offcoder.kernels.jit import inline, primitive

GOLDEN = 0x9E3779B97F4A7C15 - (1 << 64)
"""2^64 over the golden ratio, as a signed integer: an odd multiplier that spreads bits well."""
SPREADER = 0x3C6EF372FE94F82B
"""Another, from the fraction of √5."""


@primitive
def multiply_high(a: int, b: int) -> int:
    """The upper half of the 128-bit product of `a` and `b`, read as unsigned."""


@primitive
def count_ones(bits: int) -> int:
    """How many bits are 1."""


@primitive
def bit_length(number: int) -> int:
    """As the method of `int`, for a number that is not negative."""


@primitive
def select(condition: bool, a: int, b: int) -> int:
    """`a if condition else b`, marked as unpredictable so that it does not become a branch."""


@primitive
def opaque(value: int) -> int:
    """`value`, hidden from the optimizer, which would split a sum and redo it inside a loop."""


@primitive
def wrapping_multiply_add(a: int, b: int, c: int) -> int:
    """`a * b + c` modulo 2^64. Numba's own operators leave a signed overflow undefined."""


@primitive
def window(array: np.ndarray, start: int, length: int) -> np.ndarray:
    """`array[start : start + length]` of a flat array, without the cost of clamping the ends."""


@primitive
def eight_bytes(data: np.ndarray, start: int) -> int:
    """The bytes from `start` as one integer, the first the lowest."""


@primitive
def prefetch(array: np.ndarray, index: int) -> None:
    """Start loading the cache line of `array[index]`."""


@primitive
def prefetch_far(array: np.ndarray, index: int) -> None:
    """As `prefetch`, for a line that is needed too late to take room in the nearest cache."""


@primitive
def prefetch_to_write(array: np.ndarray, index: int) -> None:
    """As `prefetch`, and take the line from any other core that has it."""


@primitive
def fetch_max(array: np.ndarray, index: int, least: int) -> int:
    """Raise an element to `least` in one step among threads, and return what it was."""


@primitive
def fetch_add(array: np.ndarray, index: int, amount: int) -> int:
    """Add to an element in one step among threads, and return what it was."""


@primitive
def fetch(array: np.ndarray, index: int) -> int:
    """Read an element, and see all that other threads wrote before they added to it."""


@primitive
def call(address: int) -> None:
    """Call the C function `void f(void)` at `address`."""


@primitive
def call_kernel(address: int, arguments: tuple[int | np.ndarray, ...]) -> float:
    """Call a kernel that was compiled apart. In place of a `Packed` tuple, give its address."""


@inline
def hashed(state: int, value: int) -> int:
    """A 64-bit hash of `value` and of what `state` is the hash of."""
    mixed = wrapping_multiply_add(state, GOLDEN, value ^ GOLDEN)
    mixed = wrapping_multiply_add(mixed ^ ((mixed >> 32) & 0xFFFFFFFF), SPREADER, 0)
    mixed = wrapping_multiply_add(mixed ^ ((mixed >> 32) & 0xFFFFFFFF), SPREADER, 0)
    return mixed ^ ((mixed >> 32) & 0xFFFFFFFF)
