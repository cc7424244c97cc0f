"""Read numbers as people write them: `1.234,50`, `$19,000`, `(250)`, `12%`, `80 kg`."""

import math
from dataclasses import dataclass

import polars as pl

from nearkin.errors import NearkinError, notify, quote
from nearkin.tables.labels import BLANKS, as_text
from nearkin.tables.table import Cells, Table

NUMBER_BLANKS = sorted(BLANKS | {"-", "--", "\N{EN DASH}", "\N{EM DASH}", ".", "none", "n.a."})
DECISIVE_HEAD = 50  # most columns show their decimal mark this early, which spares a look at the rest

_SIGN = "[-+\N{MINUS SIGN}\N{EN DASH}]"
_CURRENCY = r"(?:[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF)"
_DRESSED = (
    rf"^(?<open>\()? ?(?<sign>{_SIGN})? ?(?<currency>{_CURRENCY})? ?(?<inner>{_SIGN}|\()? ?"
    r"(?<figure>[.,]?[0-9](?:[0-9.,]|[ '\x{2019}][0-9]{3})*(?:[eE][-+]?[0-9]+)?)"
    rf"(?<trailing>-)?(?<unit> ?%| ?{_CURRENCY}| [\p{{L}}°][\p{{L}}/23]{{0,9}})? ?(?<close>\))?$"
)
_WITH_POINT = r"^(?:[1-9][0-9]{0,2}(?:,[0-9]{2,3})*,[0-9]{3}|[0-9]*)(?:\.[0-9]*)?(?:[eE][-+]?[0-9]+)?$"
_WITH_COMMA = r"^(?:[1-9][0-9]{0,2}(?:\.[0-9]{3})+|[0-9]*)(?:,[0-9]+)?(?:[eE][-+]?[0-9]+)?$"
_EITHER_WAY = r"^[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}$"


@dataclass(frozen=True)
class Spelling:
    """How one file wrote a column of numbers."""

    decimal: str | None = None  # None if nothing showed it
    unit: str = ""  # "%", a currency or a word


_UNSPELLED = Spelling()


def read_numbers(table: Table, name: str, history: Spelling | None = None) -> tuple[Cells, Spelling]:
    """A column as numbers, and its spelling. Where the file is ambiguous, the history's spelling holds."""
    if (name, history) not in table.parsed:
        table.parsed[name, history] = _read(table, name, history)
    return table.parsed[name, history]  # type: ignore[no-any-return]


def _read(table: Table, name: str, history: Spelling | None) -> tuple[Cells, Spelling]:
    cells = table.column(name)
    if cells.dtype.is_integer() or (cells.dtype.is_float() and math.isfinite(cells.sum())):
        return Cells(cells), _UNSPELLED
    if isinstance(cells.dtype, pl.Duration):
        return Cells(cells.dt.total_microseconds() / 86_400e6), Spelling(".", "days")
    if cells.dtype == pl.Time:
        return Cells(cells.to_physical() / 3600e9), Spelling(".", "hours")
    if cells.dtype.is_numeric() or cells.dtype == pl.Boolean:
        values = cells.cast(pl.Float64).fill_nan(None)
        return _checked(values, values.cast(pl.String)), _UNSPELLED
    text = as_text(cells).str.strip_chars()
    if codes := table.codes.get(table.require(name)):
        text = text.replace(dict(codes))
    values = text.cast(pl.Float64, strict=False)
    odd = text.filter(values.is_null()).drop_nulls()
    if (odd.is_empty() or is_blank(odd).all()) and not _may_be_misread(table, text):
        mark = "." if text.str.contains(".", literal=True).any() else None
        return _checked(values, text), Spelling(table.settle(name, "--decimal", mark))
    parts = _undress(text)
    unit = _usual_unit(parts["unit"], history)
    mark = table.settle(name, "--decimal", _decide_mark(table, name, parts, history))
    values = _values(parts, mark or ".", unit)
    return _checked(values, text), Spelling(mark, unit)


def is_blank(text: pl.Series) -> pl.Series:
    """The cells that say there is no number."""
    return text.str.strip_chars().str.to_lowercase().is_in(NUMBER_BLANKS).fill_null(True)


def could_be_numbers(text: pl.Series) -> pl.Series:
    """The cells that are numbers under one decimal mark or the other, and in the column's usual unit."""
    parts = _undress(text.str.strip_chars())
    unit = _usual_unit(parts["unit"], None)
    return _values(parts, ".", unit).is_not_null() | _values(parts, ",", unit).is_not_null()


def _checked(values: pl.Series, text: pl.Series) -> Cells:
    """Blank what is not finite, and keep the text of the cells that were not blank already."""
    is_number = values.is_finite().fill_null(False)
    if is_number.all():
        return Cells(values)
    failed = (~is_number).arg_true()
    unreadable = failed.filter(~is_blank(text[failed]))
    kept = pl.select(pl.when(is_number).then(values)).to_series()
    if unreadable.is_empty():
        return Cells(kept)
    return Cells(kept, text.clear(len(text)).scatter(unreadable, text[unreadable]))


def _may_be_misread(table: Table, text: pl.Series) -> bool:
    """Whether cells that all parse as they stand might still mean something else: `1.234` for 1234."""
    if table.reading.decimal:
        return table.reading.decimal == ","
    if text.head(DECISIVE_HEAD).str.contains(r"\.([0-9]{1,2}|[0-9]{4,})$").any():
        return False
    return bool(text.str.contains(".", literal=True).any())


def _undress(text: pl.Series) -> pl.DataFrame:
    """Each cell's bare `figure`, whether it is `negative`, and its `unit`."""
    parts = text.str.normalize("NFKC").str.extract_groups(_DRESSED).struct.unnest()
    signs = pl.concat_str("open", "sign", "inner", "trailing", ignore_nulls=True)
    is_sound = (signs.str.len_chars() <= 1) & ((signs == "(") == pl.col("close").is_not_null())
    return parts.select(
        figure=pl.when(is_sound).then(pl.col("figure").str.replace_all(r"[ '\x{2019}]", "")),
        negative=~signs.is_in(["", "+"]),
        unit=pl.when(pl.col("figure").is_not_null())
        .then(pl.coalesce("unit", "currency", pl.lit("")))
        .str.strip_chars(),
    )


def _usual_unit(units: pl.Series, history: Spelling | None) -> str:
    """The one unit that a column's cells may carry. A word is a unit only if most numbers have it."""
    if history and history.unit:
        return history.unit
    counts = units.drop_nulls().value_counts().sort("count", "unit", descending=True)
    for unit, count in counts.filter(pl.col("unit") != "").head(1).rows():
        if not unit.isalpha() or 2 * count > counts["count"].sum():
            return str(unit)
    return ""


def _values(parts: pl.DataFrame, mark: str, unit: str) -> pl.Series:
    figure, carried = pl.col("figure"), pl.col("unit")
    grouping, pattern = (",", _WITH_POINT) if mark == "." else (".", _WITH_COMMA)
    plain = figure.str.replace_all(grouping, "", literal=True).str.replace(",", ".", literal=True)
    value: pl.Expr = pl.when(figure.str.contains(pattern) & carried.is_in(["", unit])).then(
        plain.cast(pl.Float64, strict=False)
    )
    if unit == "%":  # among percentages, bare numbers that run past 1 have only lost their sign
        value = pl.when((carried == "%") | (value.filter(carried == "").max() > 1)).then(value / 100).otherwise(value)
    return parts.select(pl.when("negative").then(-value).otherwise(value)).to_series()


def _mark_shown(text: pl.Series) -> str | None:
    """The decimal mark that most cells of a column of numbers prove, if any does."""
    parts = _undress(text.drop_nulls().unique().str.strip_chars())
    return _mark_proven(parts) if 2 * parts["figure"].null_count() <= parts.height else None


def _mark_proven(parts: pl.DataFrame) -> str | None:
    point, comma = parts["figure"].str.contains(_WITH_POINT), parts["figure"].str.contains(_WITH_COMMA)
    points, commas = (point & ~comma).sum(), (comma & ~point).sum()
    return None if points == commas == 0 else "." if points >= commas else ","


def _decide_mark(table: Table, name: str, parts: pl.DataFrame, history: Spelling | None) -> str | None:
    """The user's word, the column's own cells, the rest of the file, the history, and last, custom."""
    if mark := table.reading.decimal or _mark_proven(parts):
        return mark
    doubtful = parts["figure"].filter(parts["figure"].str.contains(_EITHER_WAY))
    if doubtful.is_empty():
        return None
    if mark := table.earlier(name, "--decimal") or table.clue(_mark_shown):
        return str(mark)
    example = doubtful[0]
    if history and history.decimal:
        if history.decimal == "," or "," in example:
            notify(
                f"{quote(example)} in column {quote(name)} of {table.name} was read with "
                f'"{history.decimal}" as its decimal mark, as in the history. Overrule that with --decimal.'
            )
        return history.decimal
    if "," in example and parts["unit"].is_in(["$", "US$", "USD", "£", "GBP"]).any():
        return "."
    if not doubtful.str.contains(",").any() and table.reading.separator != ";":
        return "."
    raise NearkinError(
        f"{quote(example)} in column {quote(name)} of {table.name} could be {example.replace(',', '.')} or "
        f"{example[:-4]}{example[-3:]}, and nothing else in the file says which. "
        'Name the decimal mark with --decimal "." or --decimal ",".'
    )
