"""What learning reports, in memory and as CSV."""

import csv
import io
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._files import PathLike
lazy from ._sheets import MissingColumnError, Sheet
lazy from ._tables import spreadsheet_cell

_COUNTS = ("steps", "episodes", "updates", "evaluations")


class History(Mapping[str, NDArray[Any]]):
    """An array for each metric, with one value for each iteration."""

    def __init__(self, names: Sequence[str], values: ArrayLike) -> None:
        self._names = list(names) or ["steps", "episodes", "return", "seconds"]
        self._table = np.array(values, float).reshape(-1, len(self._names))

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name not in self._names:
            raise KeyError(f"There is no metric {name!r}. There are: {', '.join(self._names)}.")
        return self._table[:, self._names.index(name)].astype(
            np.int64 if name in _COUNTS else float
        )

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        return f"<History: {len(self._table)} iterations of {', '.join(self._names)}>"

    def up_to(self, steps: int) -> History:
        return History(self._names, self._table[self["steps"] <= steps])

    def to_csv(self, *, header: bool = True) -> str:
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        if header:
            writer.writerow(map(spreadsheet_cell, self._names))
        writer.writerows(zip(*(self[name].tolist() for name in self._names), strict=True))
        return text.getvalue()

    @classmethod
    def read_csv(cls, path: PathLike) -> History:
        """Reads a log. A last row that was cut short, as by a kill, is left out."""
        try:
            sheet = Sheet(path, ["steps", "return"])
        except MissingColumnError:
            raise ValueError(
                f"{path} has no header with 'steps' and 'return', so it is not a log."
            ) from None
        places = [place for place, name in enumerate(sheet.names) if name]
        names = [sheet.names[place].lower() for place in places]
        return cls(names, sheet.numbers(places, gaps=True))
