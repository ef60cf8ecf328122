"""Rows of results, for a program, a terminal, a notebook or a spreadsheet."""

import csv
import io
import math
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from . import _html


def spreadsheet_cell(value: object) -> object:
    """A spreadsheet would take text that begins with one of these for a formula."""
    is_risky = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_risky else value


def printable(text: str) -> str:
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


class Table(list[dict[str, Any]]):
    """A list of rows, each a dict of numbers and names. It prints as it is meant to be read."""

    def __init__(
        self,
        rows: Iterable[dict[str, Any]],
        shown: Iterable[Mapping[str, str]],
        notes: Sequence[str] = (),
        hidden: Sequence[str] = (),
    ) -> None:
        super().__init__(map(dict, rows))
        self._shown = [{k: v for k, v in row.items() if k not in hidden} for row in shown]
        self.notes = list(notes)

    def to_csv(self) -> str:
        """A value that is missing or was never reached is an empty cell."""
        text = io.StringIO()
        writer = csv.writer(text, quoting=csv.QUOTE_STRINGS)
        for row in [*map(list, self[:1]), *(row.values() for row in self)]:
            finite = (None if isinstance(x, float) and not math.isfinite(x) else x for x in row)
            writer.writerow(map(spreadsheet_cell, finite))
        return text.getvalue()

    def __repr__(self) -> str:
        lines = [*map(list, self._shown[:1]), *(row.values() for row in self._shown)]
        cells = [[printable(cell) for cell in line] for line in lines]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        rows = ["  ".join(map(str.ljust, line, widths, strict=True)).rstrip() for line in cells]
        notes = (textwrap.fill(printable(note), 100, subsequent_indent="  ") for note in self.notes)
        return "\n".join([*rows, *([""] if self.notes else []), *notes])

    def _repr_html_(self) -> str:
        header = list(self._shown[0]) if self._shown else []
        notes = (_html.paragraph(note, urgent=True) for note in self.notes)
        return _html.table(header, (row.values() for row in self._shown)) + "".join(notes)
