"""Pieces of self-contained HTML. Every text that is given to them stays text."""

import base64
from collections.abc import Iterable, Mapping, Sequence
from html import escape

lazy from matplotlib.figure import Figure

lazy from ._plots import encoded

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #222; background: #fff; margin: 2em auto;
       max-width: 66em; padding: 0 1em; overflow-wrap: anywhere }
table { border-collapse: collapse; margin: 1em 0 }
th, td { padding: .25em .9em; border-bottom: 1px solid #ddd }
strong { color: #a30 }
"""
_LEFT = ' style="text-align: left"'


def heading(text: str, level: int = 2) -> str:
    return f"<h{level}>{escape(text)}</h{level}>"


def paragraph(text: str, *, urgent: bool = False) -> str:
    return f"<p><strong>{escape(text)}</strong></p>" if urgent else f"<p>{escape(text)}</p>"


def _row(cells: Iterable[object], tag: str) -> str:
    return f"<tr>{''.join(f'<{tag}{_LEFT}>{escape(str(cell))}</{tag}>' for cell in cells)}</tr>"


def table(header: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    lines = [*([_row(header, "th")] if header else []), *(_row(row, "td") for row in rows)]
    return f"<table>{''.join(lines)}</table>"


def facts(values: Mapping[str, object]) -> str:
    return table((), values.items())


def folded(title: str, contents: str) -> str:
    return f"<details><summary>{escape(title)}</summary>{contents}</details>"


def picture(figure: Figure, description: str) -> str:
    data = base64.b64encode(encoded(figure, "png")).decode()
    size = f"width: {figure.get_figwidth() * 96:.0f}px; max-width: 100%"
    return f'<img alt="{escape(description)}" style="{size}" src="data:image/png;base64,{data}">'


def page(title: str, body: str) -> bytes:
    policy = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
    return (
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{escape(title)}</title>'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<style>{_STYLE}</style><body>{heading(title, 1)}{body}</body></html>\n"
    ).encode(errors="backslashreplace")
