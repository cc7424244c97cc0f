"""Read CSV and its relatives, with every cell as text."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import polars as pl

from nearkin.errors import NearkinError, counted, notify, quote
from nearkin.tables.formulas import unguard, unguard_cells
from nearkin.tables.grid import MOST_COLUMNS, further, names_above, tidy
from nearkin.tables.headers import (
    HEAD_ROWS,
    SEPARATORS,
    Heading,
    count_expected,
    filled,
    find_top,
    is_all_figures,
    shows_header,
)
from nearkin.tables.lines import read_lines

COLONS, _FOR_COLONS = "::", "\x1f"  # readers split at one character
HEAD_CHARACTERS = 2**21
LONGEST_CELL = 2**27

_EXCEL_HINT = re.compile(r'"?sep=(.)"?[,;\t]*\r?\n', re.IGNORECASE)
_OPENING_FENCE, _CLOSING_FENCE = re.compile(r"\s*```\w*(?=\r?\n)"), "```"  # around a table pasted from Markdown
_COMMENTS = re.compile(r"(?:\s*+#+(?: .*|\r?)\n)+")  # and not "#2 pencil"
_LONE_RETURN = re.compile(r"\r(?!\n)")


class _Layout(NamedTuple):
    """How a file's first rows look under one separator. The greater of two layouts is the likelier."""

    named: int
    has_columns: bool
    even_rows: int
    width: int
    separator: str
    header: list[str]
    header_lines: int  # lines down to the end of the header
    is_grid: bool  # and not lists of different lengths
    heading: Heading  # without the names that proved to be values


def read_delimited(
    texts: Iterable[tuple[str, bool]], name: str, separator: str | None, heading: Heading
) -> Iterator[tuple[pl.DataFrame, str, bool]]:
    """For each piece of a text and whether it is the last: its rows, the separator, and whether there was a header."""
    csv.field_size_limit(max(LONGEST_CELL, csv.field_size_limit()))
    layout, names, kept, has_header, lines = None, list[str](), list[str](), False, 0
    is_fenced = False
    for text, is_last in texts:
        if layout is None and (fence := _OPENING_FENCE.match(text)):
            text, is_fenced = text[fence.end() :], True
        if is_fenced and is_last:
            text = text.rstrip().removesuffix(_CLOSING_FENCE)
        if layout is None and (hint := _EXCEL_HINT.match(text)):
            separator, text = separator or hint[1], text[hint.end(1) :].lstrip('",;\t')
        if "\r" in text:
            text = _LONE_RETURN.sub("\n", text)
        is_first = layout is None
        if layout is None:
            text, layout = _opening(text, name, separator, heading)
        if not layout.is_grid:
            yield (
                read_lines(text, name, layout.separator, heading if is_first else None, lines),
                layout.separator,
                False,
            )
        elif is_first:
            top = list(map(unguard, layout.header))
            frame, has_header = tidy(top, _body(text, layout, name, 0), name, layout.heading, is_last=is_last)
            names = names_above(top, has_header)
            kept = frame.columns
            yield frame, layout.separator, has_header
        else:
            body = _body(text, layout._replace(header_lines=0), name, lines)
            yield further(body, names, kept, name, is_last=is_last and has_header), layout.separator, has_header
        lines += 0 if is_last else text.count("\n")


def _opening(text: str, name: str, separator: str | None, heading: Heading) -> tuple[str, _Layout]:
    """A first piece and its layout. Lists have no header to tell where they begin, so comments above them go."""
    layout = _layout_of(text[:HEAD_CHARACTERS], name, separator, heading)
    if layout.is_grid or not (comments := _COMMENTS.match(text)):
        return text, layout
    notify(f"The comments at the top of {name}, from {quote(comments[0].strip().splitlines()[0])}, were left out.")
    text = "\n" * comments[0].count("\n") + text[comments.end() :]  # lines keep their numbers
    return text, _layout_of(text[:HEAD_CHARACTERS], name, separator, heading)


def _layout_of(head: str, name: str, separator: str | None, heading: Heading) -> _Layout:
    if not head.strip():
        raise NearkinError(f"{name} is empty.")
    if head.count("\0") * 10 > len(head):
        raise NearkinError(f"{name} is not a table of text. If it is UTF-16, add --encoding utf-16-le.")
    layout = _likeliest(head, separator, heading)
    if not layout.is_grid:
        commonest = max(SEPARATORS, key=head.count) if any(map(head.count, SEPARATORS)) else " "
        return layout._replace(separator=separator or commonest)
    if layout.width > MOST_COLUMNS:
        raise NearkinError(f"{name} has {layout.width:,} columns, and the limit is {MOST_COLUMNS:,}.")
    return layout


def _body(text: str, layout: _Layout, name: str, lines_above: int) -> pl.DataFrame:
    if layout.separator == _FOR_COLONS:
        text = text.replace(COLONS, _FOR_COLONS)
    body = _read_regular(text, layout)
    if body is None:
        body = _read_irregular(text, layout, name, lines_above)
    return unguard_cells(body) if "'" in text else body


def _records(text: str, separator: str, strict: bool) -> Iterator[tuple[int, list[str]]]:
    """Each record, with the number of its last line."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict)
    return ((reader.line_num, record) for record in reader)


def _likeliest(head: str, separator: str | None, heading: Heading) -> _Layout:
    marks = [separator] if separator else [*SEPARATORS, *[COLONS] * (COLONS in head)]
    layout = max((_lay_out(head, mark, heading) for mark in marks), key=lambda one: one[:4])
    has_marks = layout.named > 1 or (heading.is_ragged is not False and any(map(head.count, marks)))
    if heading.is_bare and not separator and not has_marks:
        return max(layout, _lay_out(head, " ", heading), key=lambda one: one[1:3])
    return layout


def _lay_out(head: str, separator: str, heading: Heading) -> _Layout:
    if separator == COLONS:
        head, separator = head.replace(COLONS, _FOR_COLONS), _FOR_COLONS
    lines, rows = zip(*islice(_records(head, separator, strict=False), HEAD_ROWS), strict=True)
    heading = heading.among(rows)
    place = find_top(rows, heading)
    header = rows[place]
    even = sum(len(row) == len(header) for row in rows[place:])
    named = count_expected(header, heading.expected)
    has_columns = len(filled(header)) > 1 and not (place and heading.is_present and is_all_figures(header))
    is_grid = heading.is_ragged is False or _is_grid(rows, place, heading)
    return _Layout(named, has_columns, even, len(header), separator, header, lines[place], is_grid, heading)


def _is_grid(rows: Sequence[list[str]], top: int, heading: Heading) -> bool:
    """A header shows it. So do rows that are all as long, unless the user has said that they are lists."""
    lengths = [len(row) == len(rows[top]) for row in rows[top:] if filled(row)]
    if count_expected(rows[top], heading.expected) > 1:
        return True
    if heading.is_present or (heading.is_present is None and shows_header(rows[top], rows[top + 1 :], heading)):
        return 5 * sum(lengths) > 4 * len(lengths)
    return not heading.is_ragged and all(lengths) and len(rows[top]) > 1 and not any(map(filled, rows[:top]))


def _read_regular(text: str, layout: _Layout) -> pl.DataFrame | None:
    """The rows below the header, at Polars' speed; or None if they need more patience than it has."""
    if '"' in text and f'{layout.separator} "' in text:
        return None  # Polars would keep these quotes as part of the cell
    if layout.separator == " " and ("  " in text or "\n " in text):
        return None  # and would see an empty cell between two spaces
    try:
        return pl.read_csv(
            text.encode(),
            has_header=False,
            separator=layout.separator,
            skip_lines=layout.header_lines,
            schema={str(place): pl.String for place in range(layout.width)},
        )
    except pl.exceptions.PolarsError:
        return None


def _unquoted(text: str, layout: _Layout) -> list[tuple[int, list[str]]]:
    """The records, if every line is one. Programs that divide cells by a rare mark often quote nothing."""
    lines = enumerate(re.split(r"\r?\n", text), 1)
    records = [
        (number, line.split(layout.separator)) for number, line in lines if line and number > layout.header_lines
    ]
    is_even = layout.separator not in ",; " and all(len(record) == layout.width for _, record in records)
    return records if is_even else []


def _read_irregular(text: str, layout: _Layout, name: str, lines_above: int) -> pl.DataFrame:
    """Read rows with stray quotes or a separator at every end, and name the line of a real fault."""
    spaced = re.sub(rf'" +(?=[{re.escape(layout.separator)}\r\n]|$)', '"', text)
    below = spaced.split("\n", layout.header_lines)[layout.header_lines :]
    records, line = [], 0
    try:
        for line, record in _records("".join(below), layout.separator, strict=True):
            records.append((layout.header_lines + line, record))
    except csv.Error as error:
        records = _unquoted(text, layout)
        if not records:
            raise NearkinError(
                f"Line {lines_above + layout.header_lines + line + 1:,} of {name} has a quotation mark that is not "
                "closed where its cell ends. Close it, and double any that belongs to the text."
            ) from error
    all_overlong = all(len(record) > layout.width for _, record in records if filled(record))
    for line, record in records:
        if len(record) > layout.width and filled(record[layout.width :] if all_overlong else record):
            raise NearkinError(
                f"Line {lines_above + line:,} of {name} has {len(record)} cells, but the header has "
                f"{counted(layout.width, 'column')}. Put quotation marks around any cell that holds "
                f"{layout.separator!r}, or name the right separator with --separator."
                + f" A header must be within the first {HEAD_ROWS} lines."
                * (layout.width == 1 and line > HEAD_ROWS)
            )
    rows = [record + [""] * (layout.width - len(record)) for _, record in records]
    columns = {str(place): [row[place] or None for row in rows] for place in range(layout.width)}
    return pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String))
