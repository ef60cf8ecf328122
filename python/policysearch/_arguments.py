"""Checks for arguments that many functions take."""

import difflib
import operator
from collections.abc import Iterable
from typing import SupportsIndex


def whole(name: str, value: SupportsIndex | float, least: int, most: int = 2**62) -> int:
    if isinstance(value, float) and value.is_integer():  # budgets are often written as 1e6
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, SupportsIndex):
        raise TypeError(f"{name} must be a whole number, but is {value!r}.")
    number = operator.index(value)
    if not least <= number <= most:
        bound = f"at least {least}" if number < least else f"at most {most}"
        raise ValueError(f"{name} must be {bound}, but is {number}.")
    return number


def optional_count(name: str, value: SupportsIndex | None) -> int | None:
    return None if value is None else whole(name, value, 1)


def as_seed(seed: SupportsIndex) -> int:
    return whole("seed", seed, 0, 2**64 - 1)


def as_threads(threads: SupportsIndex | None) -> int:
    """The core takes 0 for all available cores."""
    return 0 if threads is None else whole("threads", threads, 1, 1024)


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or nothing if none is near."""
    originals = {candidate.lower(): candidate for candidate in known}
    typed = name.lower()
    nearest = difflib.get_close_matches(typed, originals, n=1, cutoff=0.75)
    nearest = nearest or sorted((each for each in originals if typed in each), key=len)
    nearest = nearest or difflib.get_close_matches(typed, originals, n=1, cutoff=0.6)
    return f" Did you mean '{originals[nearest[0]]}'?" if nearest else ""
