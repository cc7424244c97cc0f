"""Numbers and dates, as a column spells them."""

from datetime import datetime

import polars as pl
import pytest

from nearkin import Memory, NearkinError, NearkinWarning
from nearkin.tables import Reading, open_table
from nearkin.tables.dates import read_dates
from nearkin.tables.numbers import read_numbers


def table(cells, other=None, **options):
    return open_table({"x": cells} | ({"other": other} if other else {}), Reading.of(options))


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1.234,50", "1.234", ",5"], [1234.5, 1234, 0.5]),
        (["1,234.50", "1,234", "12,34,567"], [1234.5, 1234, 1234567]),
        (["1.234.567", "2.000"], [1234567, 2000]),
        (["1.234", "2.000"], [1.234, 2]),
        (["0,125", "1,234"], [0.125, 1.234]),
        (["$19,000", "-$5", "($7)", "$ (8)"], [19000, -5, -7, -8]),
        (["1 234,5", "1'000", "\N{MINUS SIGN}3", "4-", "+5"], [1234.5, 1000, -3, -4, 5]),
        (["12%", "7.5 %", "30"], [0.12, 0.075, 0.3]),
        (["12%", "0.3"], [0.12, 0.3]),
        (["80 kg", "75 kg", "9 kg", "90", "160 lb"], [80, 75, 9, 90, None]),
        (["1e3", "\N{FULLWIDTH DIGIT SEVEN}", "5k", "(4", "1-2", "--3", "1,2,3"], [1000, 7, *[None] * 5]),
        (["", "N/A", "#DIV/0!", "-", "nan", None, "1"], [*[None] * 6, 1]),
    ],
)
def test_numbers_are_read(cells, numbers):
    assert read_numbers(table(cells), "x")[0].values.to_list() == pytest.approx(numbers)


def test_an_unclear_decimal_mark_is_settled_by_the_file_or_the_user():
    with pytest.raises(NearkinError, match=r'"1,234" in column "x".* 1\.234 or 1234.*--decimal'):
        read_numbers(table(["1,234", "5"]), "x")
    for settled, number in [
        (table(["1,234"], ["2.5"]), 1234),
        (table(["1,234"], ["2,5"]), 1.234),
        (table(["1.234"], ["2,5"]), 1234),
        (table(["1.234"], ["31.12.2024"]), 1.234),
        (table(["1,234"], decimal=","), 1.234),
        (table(["1.234"], decimal=","), 1234),
    ]:
        assert read_numbers(settled, "x")[0].values.item() == number


def test_a_point_between_semicolons_is_unclear(write):
    with pytest.raises(NearkinError, match="--decimal"):
        Memory.learn(write("x;c\n1.234;u\n950;v\n"))


@pytest.mark.parametrize(
    ("history", "cell", "neighbor", "notice"),
    [
        (["1,2", "1.200,5"], "1.234", 1, "as in the history"),
        (["1.2", "1,200.5"], "1,234", 1, "as in the history"),
        (["31/01/2024", "02/12/2023"], "01/02/2024", 0, "day first, as in the history"),
        (["01/31/2024", "01/01/2024"], "01/02/2024", 1, "month first, as in the history"),
        (["1", "12"], "11%", 1, "50% in .* is read as 50\\."),
        (["5%", "40%"], "6", 0, "0.5 in .* is read as 0.5%"),
    ],
)
def test_the_historys_spelling_settles_a_new_file(history, cell, neighbor, notice):
    with pytest.warns(NearkinWarning, match=notice):
        assert Memory.learn({"x": history}).neighbors({"x": [cell]}, k=1)["neighbor"].item() == neighbor


@pytest.mark.parametrize(("history", "cell"), [([0.05, 0.4], "40%"), (["5%", "40%"], 0.4)])
def test_a_percentage_is_its_fraction(history, cell):
    with pytest.warns(NearkinWarning, match="percent signs"):
        assert Memory.learn({"x": history}).neighbors({"x": [cell]}, k=1)["distance"].item() == 0


def test_dates_of_many_spellings_share_a_column():
    midnight = ["2024-12-31", "2024/12/31", "31.12.24", "31/12/2024", "31-Dec-24", "31 December 2024", "45657"]
    evening = [
        *[
            "2024-12-31T18:30:00",
            "2024-12-31 18:30",
            "31/12/2024 6:30 PM",
            "20241231T183000",
            " 2024-12-31T18:30:00.000Z",
        ],
        *["2025-01-01T00:00:00+05:30", "2024-12-31 13:30:00 -0500", "Dec 31, 2024, 18:30", "2024-12-31 18:30:00 UTC"],
    ]
    cells = read_dates(table([*midnight, *evening, "", "2024-13-01"]), "x")[0]
    expected = [datetime(2024, 12, 31)] * len(midnight) + [datetime(2024, 12, 31, 18, 30)] * len(evening)
    assert cells.values.to_list() == [*expected, None, None]
    assert cells.unreadable.drop_nulls().to_list() == ["2024-13-01"]


def test_a_typed_time_with_a_zone_becomes_utc():
    cells = pl.Series([datetime(2024, 1, 1, 1)]).dt.replace_time_zone("Europe/Paris")
    assert read_dates(table(cells), "x")[0].values.item() == datetime(2024, 1, 1)


def test_an_unclear_date_order_is_settled_by_the_file_or_the_user():
    with pytest.raises(NearkinError, match=r'"01/02/2024" in column "x".*--dayfirst or --monthfirst'):
        read_dates(table(["01/02/2024"]), "x")
    with pytest.raises(NearkinError, match='"13/02/2024" has the day first and "02/13/2024" the month'):
        read_dates(table(["13/02/2024", "02/13/2024"]), "x")
    for settled, month in [
        (table(["01/02/2024"], ["25/02/2024"]), 2),
        (table(["01/02/2024"], ["02/25/2024"]), 1),
        (table(["01/02/2024"], dayfirst=True), 2),
        (table(["01/02/2024"], dayfirst=False), 1),
    ]:
        assert read_dates(settled, "x")[0].values.item().month == month
