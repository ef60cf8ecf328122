"""Columns of numbers from CSV, as spreadsheets and loggers write it."""

import contextlib
import csv
import fnmatch
import functools
import io
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arguments import suggestion
from ._files import PathLike

type Body = list[tuple[int, list[str]]]  # the number of each line, and its cells

_COMMENT = re.compile(r"//|#(?!#*$|[A-Z/0]+[!?]$|N/A$)|#$")  # but #DIV/0! is a cell
_SEPARATORS = ",;\t| "
_HEADER_LINES = 500
_UNIT = re.compile(r"\s*[(\[][^\])]*[^\])\d][^\])]*[)\]]$")  # but q[0] is a name
_WORDS = {"true": "1", "false": "0"}
# A mark is surely decimal unless three digits follow it and one to three lead up to it.
_GROUPED = {mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+") for mark in ".,"}
_SPACING = str.maketrans({"\N{MINUS SIGN}": "-"} | dict.fromkeys("\xa0\u202f'", ""))


class MissingColumnError(ValueError):
    pass


def _plain(name: str) -> str:
    return " ".join(name.strip().lstrip("#%").replace("_", " ").split()).casefold()


def matches(wanted: str, names: Sequence[str]) -> list[int]:
    """The places of a name, whatever its case and unit; or of a pattern with * in it."""
    key, plain = _plain(wanted), [_plain(name) for name in names]
    if "*" in key:
        pattern = key.replace("[", "[[]")
        return [i for i, name in enumerate(plain) if name and fnmatch.fnmatchcase(name, pattern)]
    exact = [i for i, name in enumerate(plain) if name == key]
    return exact or [i for i, name in enumerate(plain) if _UNIT.sub("", name) == key]


def find(path: PathLike, wanted: Sequence[str], names: Sequence[str]) -> list[int]:
    places = []
    for name in wanted:
        found = matches(name, names)
        if not found:
            raise MissingColumnError(
                f"{path} has no column '{name}'.{suggestion(name, names)} "
                f"It has: {', '.join(names)[:500]}"
            )
        if len(found) > 1 and "*" not in name:
            raise ValueError(f"{path} has {len(found)} columns named '{name}'. Rename all but one.")
        places += found
    return places


class Sheet:
    """The rows under the first line that has all of the `wanted` names."""

    def __init__(self, path: PathLike, wanted: Sequence[str]) -> None:
        self.path = path
        _core.require_memory(30 * Path(path).stat().st_size, f"Reading {path}", "Split it up.")
        text = Path(path).read_text(encoding="utf-8-sig", errors="replace")
        if "\0" in text[:4096]:
            raise ValueError(f"{path} is not text in UTF-8. Save it as CSV UTF-8.")
        with self._parsing():
            self._separator, self._start, self.names = self._header(text, wanted)
        self._text = text
        self._key = find(path, wanted, self.names)[0]
        self._plain_table = self._only_numbers()

    @contextlib.contextmanager
    def _parsing(self) -> Iterator[None]:
        try:
            yield
        except csv.Error as error:
            raise ValueError(f"{self.path} is not CSV ({error}). Save it as CSV UTF-8.") from None

    def _only_numbers(self) -> NDArray[np.float64] | None:
        """A logger's long file is as a rule regular, and NumPy reads that 15 times as fast."""
        lines = self._text.split("\n")[self._start :]
        if self._separator == ";" or not any(map(str.strip, lines)):
            return None
        try:
            table = np.loadtxt(
                lines, delimiter=self._separator.strip(" ") or None, comments=None, ndmin=2
            )
        except ValueError:
            return None
        return table if table.shape[1] == len(self.names) and np.isfinite(table).all() else None

    @functools.cached_property
    def _body(self) -> Body:
        def is_data(row: list[str]) -> bool:
            # A logger that starts again repeats its header.
            repeats = len(row) > self._key and _plain(row[self._key]) == _plain(
                self.names[self._key]
            )
            return not (repeats or _COMMENT.match(row[0]))

        with self._parsing():
            rows = self._rows(self._text, self._separator)
            body = [(line, row) for line, row in rows if line > self._start and is_data(row)]
        self._drop_edges(body, is_whole=self._text.endswith("\n"))
        return body

    @staticmethod
    def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
        lines = io.StringIO(text)
        tidy = (line.strip() for line in lines) if separator == " " else lines
        reader = csv.reader(tidy, delimiter=separator, skipinitialspace=True)
        return ((reader.line_num, row) for row in reader if any(map(str.strip, row)))

    def _header(self, text: str, wanted: Sequence[str]) -> tuple[str, int, list[str]]:
        """Or else the likeliest line, so that the error can list its names."""
        top = re.sub(r"(?m)^[#%] +", "#", "\n".join(text.split("\n", _HEADER_LINES)[:-1] or [text]))
        candidates = []
        for separator in _SEPARATORS:
            rows = list(self._rows(top, separator))
            for index, (line, row) in enumerate(rows):
                found = [matches(name, row) for name in wanted]
                # A title may hold the names too, but no rows as wide follow it.
                fits = any(abs(len(below) - len(row)) <= 1 for _, below in rows[index + 1 :][:3])
                merit = sum(map(bool, found)), fits, separator != " ", len(row) > 1, -line, len(row)
                candidates.append((merit, separator, line, [name.strip() for name in row]))
        if not candidates:
            raise ValueError(f"{self.path} is empty. It needs a header, and rows of numbers.")
        return max(candidates)[1:]

    def _drop_edges(self, body: Body, *, is_whole: bool) -> None:
        """A row of units under the header, and a last row that a kill cut short."""

        def filled(row: list[str]) -> int:
            return max(i for i, cell in enumerate(row) if cell.strip()) + 1

        number = re.compile(r"[\s\d.,'eE+−-]*\d[\s.]*|true|false|[-+]?(nan|inf)", re.IGNORECASE)
        if body and not any(map(number.fullmatch, body[0][1])):
            del body[0]
        if body and not is_whole:
            usual = filled(body[-2][1]) if len(body) > 1 else len(self.names)
            if filled(body[-1][1]) < usual:
                del body[-1]
        for line, row in body:
            if len(row) > len(self.names) and filled(row) > len(self.names):
                raise ValueError(
                    f"Line {line} of {self.path} has {filled(row)} cells, but the header has "
                    f"{len(self.names)}. If numbers have decimal commas, separate them with ';'."
                )
        if len(body) > 2:
            line, last = body[-1]
            for cell, *above in zip(last, body[-2][1], body[0][1], strict=False):
                if (
                    re.match(r"\W*(grand )?(total|sum|mean|average)\b", cell.lower())
                    and cell not in above
                ):
                    raise ValueError(
                        f"Line {line} of {self.path} holds a summary ('{cell}'). Remove it."
                    )

    def __len__(self) -> int:
        return len(self._body if self._plain_table is None else self._plain_table)

    def labels(self, place: int) -> NDArray[Any]:
        """A spreadsheet may give a label in its first row alone."""
        if self._plain_table is not None:
            return self._plain_table[:, place]
        named = self._cells(place)
        for row in range(1, len(named)):
            named[row] = named[row] or named[row - 1]
        return np.array([label.casefold() for label in named], object)

    def _cells(self, place: int) -> list[str]:
        try:
            return [row[place].strip() for _, row in self._body]
        except IndexError:
            line, row = next((line, row) for line, row in self._body if len(row) <= place)
            raise ValueError(
                f"Line {line} of {self.path} has {len(row)} of the {len(self.names)} columns. "
                "Complete it or remove it."
            ) from None

    def numbers(
        self, places: Sequence[int], decimal: str | None = None, *, gaps: bool = False
    ) -> NDArray[np.float64]:
        """With `gaps`, a cell may be empty or not finite."""
        if self._plain_table is not None and decimal != ",":
            return self._plain_table[:, places]
        columns = [self._cells(place) for place in places]
        has_commas = any("," in "".join(column) for column in columns)
        if decimal is None and (has_commas or self._separator == ";"):
            decimal = self._decimal_mark(columns)
        table = np.empty((len(self), len(places)))
        for index, (place, cells) in enumerate(zip(places, columns, strict=True)):
            try:
                if has_commas or decimal == ",":
                    raise ValueError
                table[:, index] = np.array(cells, float)
            except ValueError:
                table[:, index] = [_number(cell, decimal or ".") for cell in cells]
            for row in np.flatnonzero(~np.isfinite(table[:, index])):
                if not (gaps and cells[row].lower().lstrip("+-") in ("", "nan", "inf")):
                    raise ValueError(
                        f"Line {self._body[row][0]} of {self.path} has {cells[row]!r} for "
                        f"'{self.names[place]}', where a finite number must be. Mend it or remove "
                        "the line."
                    )
        return table

    def _decimal_mark(self, columns: list[list[str]]) -> str:
        doubtful = None
        for cell in (cell for column in columns for cell in column):
            marks = re.findall(r"[.,]", cell)
            if marks and _GROUPED[marks[-1]].fullmatch(cell) is None:
                return str(marks[-1])
            doubtful = doubtful or (cell if marks else None)
        if doubtful is None:
            return "."
        raise ValueError(
            f"In {self.path}, {doubtful} may have a decimal mark or a thousands separator. Give "
            "decimal='.' or decimal=',' (--decimal on the command line)."
        )


def _number(cell: str, decimal: str) -> float:
    text = _WORDS.get(cell.lower(), cell).translate(_SPACING)
    whole, mark, rest = text.partition(decimal)
    thousands = "," if decimal == "." else "."
    if _GROUPED[thousands].fullmatch(whole):
        whole = whole.replace(thousands, "")
    try:
        return np.nan if thousands in whole + rest else float(whole + ("." if mark else "") + rest)
    except ValueError:
        return np.nan
