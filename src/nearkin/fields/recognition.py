"""Decide from its name and cells what a column is. No decision depends on the order of the rows."""

import re
from collections.abc import Mapping
from enum import StrEnum

import polars as pl

from nearkin.fields.cutting import UNSPACED
from nearkin.fields.place import Place
from nearkin.fields.postcode import is_named_postcode
from nearkin.tables import Table
from nearkin.tables.dates import has_date_shape
from nearkin.tables.degrees import coordinate_pairs, read_places
from nearkin.tables.labels import Labels, as_text, blanks_of, words_of
from nearkin.tables.lists import list_column
from nearkin.tables.numbers import could_be_numbers, is_blank, read_numbers

ENOUGH_TO_TELL = 20  # rows, before all being different means anything
DISTINCT_IN_AN_ID = 0.9  # below 1, since a house may be sold twice
DISTINCT_IN_A_NAMED_ID = 0.5
LONG_COUNTER = 200  # a shorter run of whole numbers may be ages or years, unless it starts at 0 or 1
STRAY_CELLS = 0.05  # the share of a column of numbers or dates that may be something else
MANY_VALUES = 20  # with more distinct numbers than this, even many stray cells do not make a category
FEW_WORDS, MANY_WORDS = 2.5, 6  # a name has two
SAMPLE = 2000

_ID_WORDS = {"id", "uuid", "guid", "key", "pk", "pid", "identifier"}
_COUNTER_NAME = re.compile(r"(.* )?(no|nr|number|code|ref)|row|index|order|rownames|unnamed")


class Looks(StrEnum):
    """What a column looks like. Those that are not kinds of field are set aside."""

    NUMBER = "number"
    CATEGORY = "category"
    DATE = "date"
    POSTCODE = "postcode"
    TAGS = "tags"
    VECTOR = "vector"
    TEXT = "text"
    ID = "looks like an id"
    CONSTANT = "the same in every row"
    EMPTY = "empty"
    NESTED = "not plain values"


_MAY_BE_DEGREES = Looks.NUMBER, Looks.CATEGORY, Looks.ID  # the last two with letters for the hemisphere


def recognize(table: Table, name: str) -> Looks:
    dtype = table.columns[name].dtype
    if dtype.is_nested() or isinstance(dtype, pl.Object | pl.Binary):
        return _recognize_lists(list_column(table, name))
    if is_named_postcode(name) and _are_zip_codes(table.text(name)):
        return Looks.POSTCODE
    cells, kind = table.column(name), kind_of(table, name)
    if kind is Looks.CATEGORY and cells.dtype == pl.String and not is_named_id(name) and _is_prose(cells):
        return Looks.TEXT
    if kind is Looks.NUMBER:
        cells = read_numbers(table, name)[0].values.cast(pl.Float64).fill_nan(None)
    elif kind is Looks.CATEGORY and cells.n_unique() <= ENOUGH_TO_TELL:
        text = as_text(cells)
        labels = Labels.of(text, blanks_of(name, text, table.reading.missing))
        codes = pl.Series(labels.codes(text))
        cells = codes.set(codes == labels.blank, None)
    known = cells.drop_nulls()
    distinct = known.n_unique()
    if distinct == 0:
        return Looks.EMPTY
    if distinct == 1 and len(known) == len(cells) > 1:
        return Looks.CONSTANT
    if distinct == 1 and len(known) < len(cells):
        return Looks.CATEGORY  # all that it says is whether there is a value
    is_code = kind is Looks.CATEGORY or (kind is Looks.NUMBER and (known % 1 == 0).all())
    if is_code and is_named_id(name):
        return Looks.ID if distinct > DISTINCT_IN_A_NAMED_ID * len(cells) else Looks.CATEGORY
    if is_code and len(cells) >= ENOUGH_TO_TELL and distinct >= DISTINCT_IN_AN_ID * len(cells):
        return Looks.ID if kind is Looks.CATEGORY or _is_counter(name, known) else kind
    return kind


def recognize_places(table: Table, looks: Mapping[str, Looks]) -> dict[str, Place]:
    """Each latitude beside its longitude, under a name that no column has."""
    places = {}
    for shared, pair in coordinate_pairs(name for name, look in looks.items() if look in _MAY_BE_DEGREES).items():
        cells, name = read_places(table, *pair), f"{shared}_place".lstrip("_")
        strays = 0 if cells.unreadable is None else cells.unreadable.count()
        if cells.values.struct[0].count() and strays <= max(1, STRAY_CELLS * len(table)):
            places[name if table.find(name) is None else "_".join(pair)] = Place(*pair)
    return places


def _recognize_lists(lists: pl.Series | None) -> Looks:
    if lists is None or not isinstance(lists.dtype, pl.List) or not (lengths := lists.list.len()).sum():
        return Looks.NESTED
    if lists.dtype.inner.is_float():
        usual = lengths.filter(lengths > 0)
        is_even = usual.value_counts()["count"].max() >= len(usual) - max(1, STRAY_CELLS * len(usual))  # type: ignore[operator]
        return Looks.VECTOR if is_even else Looks.NESTED
    return Looks.TAGS if isinstance(lists.dtype.inner, pl.String | pl.Categorical | pl.Enum) else Looks.NESTED


def _is_prose(text: pl.Series) -> bool:
    """Several words in a cell, which seldom repeats; or many, in more forms than a category has."""
    counts = text.alias("text").drop_nulls().value_counts()
    sample = counts["text"] if counts.height <= SAMPLE else counts.bottom_k(SAMPLE, by=pl.col("text").hash())["text"]
    words = sample.str.slice(0, 200).str.count_matches(rf"[{UNSPACED}]{{2}}|(?:^|\s)\W*\p{{L}}").to_numpy()
    is_varied = 2 * counts.height > text.count() and counts.height > 1
    return bool(
        len(words)
        and (words.mean() >= FEW_WORDS if is_varied else words.mean() >= MANY_WORDS and counts.height > MANY_VALUES)
    )


def _are_zip_codes(text: pl.Series) -> bool:
    """Five digits, with any that a spreadsheet cut, or ZIP+4; and not all the same."""
    known = text.filter(~is_blank(text)).str.strip_chars().str.replace(r"\.0$|^(\d\d?)[.,\s](\d{3})$", "$1$2")
    strays = (~known.str.contains(r"^[0-9]{3,5}([- ]?[0-9]{4})?$")).sum()
    has_five = known.str.contains(r"^[0-9]{5}([- ]?[0-9]{4})?$").any()
    return has_five and strays <= STRAY_CELLS * len(known) and known.n_unique() > 1


def kind_of(table: Table, name: str) -> Looks:
    """Whether a column's cells are numbers, dates or neither."""
    cells = table.column(name)
    if isinstance(cells.dtype, pl.Date | pl.Datetime):
        return Looks.DATE
    if cells.dtype.is_float() or isinstance(cells.dtype, pl.Duration | pl.Time | pl.Decimal):
        return Looks.NUMBER
    if cells.dtype.is_integer() and not _may_be_dates(name):
        return Looks.CATEGORY if (cells.cast(pl.Float64).abs() >= 1e15).any() else Looks.NUMBER
    text = as_text(cells).drop_nulls()
    if text.cast(pl.Float64, strict=False).null_count() == 0 and not _may_be_dates(name):
        return Looks.CATEGORY if _are_codes(text) else Looks.NUMBER
    counts = text.alias("text").value_counts().filter(~is_blank(pl.first()))  # type: ignore[arg-type]
    if counts.is_empty() or not counts["text"].str.contains(r"\d").any():
        return Looks.CATEGORY
    has_codes = _are_codes(counts["text"])
    counts = counts.bottom_k(SAMPLE, by=pl.col("text").hash())
    is_number = could_be_numbers(counts["text"])
    is_date = pl.Series(map(has_date_shape, counts["text"]))
    if _prevail(is_date if _may_be_dates(name) else is_date & ~is_number, counts["count"]):
        return Looks.DATE
    return Looks.NUMBER if _prevail(is_number, counts["count"]) and not has_codes else Looks.CATEGORY


def is_named_id(name: str) -> bool:
    """`id`, `customerID` and `order_id` are; `paid` is not."""
    words = words_of(name)
    return bool(words) and (words[-1] in _ID_WORDS or words[0] == "id") and "per" not in words


def _are_codes(text: pl.Series) -> bool:
    """Whether digits would not survive as numbers: they are very long, or leading zeros are their way."""
    likely = text.filter((text < "1") | (text.str.len_bytes() >= 16))  # which is much quicker than the pattern
    digits = likely.filter(likely.str.contains(r"^\s*(0[0-9]+|[0-9]{16,})\s*$")).str.strip_chars()
    if digits.is_empty():
        return False
    lengths = text.str.strip_chars().str.len_bytes()
    is_padded = (lengths == len(digits[0])).all() or len(digits) > max(1, STRAY_CELLS * len(text))
    return is_padded or (digits.str.len_bytes() >= 16).any()


def _may_be_dates(name: str) -> bool:
    """Whether eight digits, such as 20241231, are taken for a date."""
    return "date" in name.lower()


def _is_counter(name: str, numbers: pl.Series) -> bool:
    """Whether distinct whole numbers only count the rows, perhaps with gaps where some were taken out."""
    low, high = float(numbers.min()), float(numbers.max())  # type: ignore[arg-type]
    if numbers.n_unique() < len(numbers):
        return False
    if _COUNTER_NAME.fullmatch(" ".join(words_of(name))):
        return True
    return (
        high - low < 2 * len(numbers) if len(numbers) >= LONG_COUNTER else low in (0, 1) and high - low < len(numbers)
    )


def _prevail(fits: pl.Series, counts: pl.Series) -> bool:
    """Whether the distinct values that fit a kind make the column that kind."""
    fitting, cells, strays = int(fits.sum()), int(counts.sum()), int(counts.filter(~fits).sum())
    if 2 * fitting <= len(fits):
        return False
    seldom_repeat = 2 * fitting >= MANY_VALUES and 2 * fitting > cells - strays
    return strays <= max(1, STRAY_CELLS * cells) or fitting > MANY_VALUES or seldom_repeat
