"""What learning reports, in memory and as CSV."""

import csv
import io
from array import array
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._files import PathLike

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
            writer.writerow(self._names)
        writer.writerows(zip(*(self[name].tolist() for name in self._names), strict=True))
        return text.getvalue()

    @classmethod
    def read_csv(cls, path: PathLike) -> History:
        """Reads a log. A last row that was cut short, as by a kill, is left out."""
        text = Path(path).read_text(encoding="utf-8-sig")
        lines = [line for line in text.splitlines() if line.strip(" \t,;")]
        start = next(
            (
                i
                for i, line in enumerate(lines)
                if "steps" in line.lower() and "return" in line.lower()
            ),
            None,
        )
        if start is None:
            raise ValueError(f"{path} has no header with 'steps' and 'return', so it is not a log.")
        # Spreadsheets that save with semicolons write decimal commas.
        separator = max(",;\t", key=lines[start].count)
        header, *rows = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
        names = [name.strip().lower() for name in header if name.strip()]
        if rows and not text.endswith("\n") and (len(rows[-1]) < len(names) or not rows[-1][-1]):
            rows.pop()
        values = array("d")
        for number, row in enumerate(rows, 1):
            cells = [cell.strip() or "nan" for cell in row[: len(names)]]
            try:
                if len(cells) < len(names):
                    raise ValueError(f"it has {len(cells)} of the {len(names)} columns")
                values.extend(float(c.replace(",", ".") if separator == ";" else c) for c in cells)
            except ValueError as error:
                raise ValueError(f"Cannot read row {number} of {path}: {error}.") from None
        return cls(names, values)


class CsvLog:
    """Appends the rows of a growing history to a file."""

    def __init__(self, path: PathLike) -> None:
        self._path = Path(path) / "metrics.csv" if Path(path).is_dir() else Path(path)
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._path.open("a").close()  # a path that cannot be written fails before learning does
        self._written = 0

    def catch_up(self, names: Sequence[str], values: Sequence[float]) -> None:
        if self._written == len(values):
            return
        with self._path.open("a+", encoding="utf-8", newline="") as file:
            file.seek(0)
            header = file.readline().strip()
            if header and header != ",".join(names):
                raise ValueError(f"{self._path} holds a log with other columns. Give another file.")
            text = History(names, values[self._written :]).to_csv(header=not header)
            self._written = len(values)
            file.write(text)
