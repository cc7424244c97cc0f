from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from nearkin import Memory, NearkinError, fields

N = 40
pytestmark = pytest.mark.filterwarnings("ignore:.*taken as blank")


def repeated(*values):
    return (list(values) * N)[:N]


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("x", repeated("1", "2.5", " ", "NA", "?"), "number"),
        ("x", repeated("$5", "$1,200.50"), "number"),
        ("x", repeated("80 kg", "75 kg"), "number"),
        ("x", [*map(str, np.arange(N - 1) * 1.5), "about 3"], "number"),
        ("age", list(range(20, 20 + N)), "number"),
        ("paid", [7 * row for row in range(N)], "number"),
        ("x", ["0770", *(str(700 + 37 * (row % 30)) for row in range(N - 1))], "number"),
        ("x", [*(str(row * 1.5) for row in range(18)), *["tbd"] * 22], "number"),
        ("x", repeated("1", "2", "3", "4+"), "category"),
        ("x", repeated("1 year", "2 days", "3 weeks"), "category"),
        ("x", repeated("02138", "94704"), "category"),
        ("x", repeated(True, False), "category"),
        ("x", repeated(5, None), "category"),
        ("store_id", repeated(3, 17, 40), "category"),
        ("x", repeated("2024-01-31", "2023-05-02", ""), "date"),
        ("x", repeated("31.12.2024", "01.02.2024"), "date"),
        ("x", repeated("20141013T000000", "20150102T000000"), "date"),
        ("sale_date", repeated(20241231, 20240102), "date"),
        ("x", repeated(20241231, 20240102), "number"),
        ("x", [date(2024, 1, 1) + timedelta(row) for row in range(N)], "date"),
        ("x", [f"C-{row}" for row in range(N)], "the id"),
        ("x", [str(10**18 + 977 * row) for row in range(N)], "the id"),
        ("x", list(range(1, N + 1)), "the id"),
        ("customerID", [977 * (row % 35) for row in range(N)], "the id"),
        ("PolicyNumber", [977 * row for row in range(N)], "the id"),
        ("x", [f"Remark {row} " * 9 for row in range(N)], "text"),
        ("x", repeated("Gold", " gold"), "the same in every row"),
        ("x", repeated("", "NA", None), "empty"),
        ("x", repeated(float("nan")), "empty"),
        ("x", repeated([1], [2]), "not plain values"),
    ],
)
def test_a_column_is_recognized(name, cells, expected):
    column = Memory.learn({name: cells, "other": repeated("u", "v")}).fields.row(0, named=True)
    assert (column["kind"] or column["set_aside"]) == expected


def test_the_users_word_overrules_recognition():
    memory = Memory.learn({"id": range(N), "zip": repeated(1, 2, 3)}, fields={"ID": "number", "zip": "Category"})
    assert memory.fields["kind"].to_list() == ["number", "category"]


@pytest.mark.parametrize(("others", "na_is_blank"), [(["US", "DE"], False), (["red", "green"], True)])
def test_na_is_a_blank_except_among_country_codes(others, na_is_blank):
    memory = Memory.learn({"x": [*others, "NA", None]})
    assert (memory.neighbors({"x": [""]}, k=2)["distance"].to_list() == [0, 0]) == na_is_blank


def test_the_users_own_blanks_hold_for_later_tables():
    memory = Memory.learn({"x": [10, 20, -999], "c": ["NA", "none", "u"]}, missing=[-999, "None"])
    result = memory.neighbors({"x": ["-999.0"], "c": [None]}, k=2, by_field=True)
    assert result.select("neighbor", "d_x", "d_c").rows() == [(1, 0.5, 0), (0, 0.5, 1)]


def test_a_dates_own_scale_is_in_days():
    memory = Memory.learn({"on": ["2024-01-01", "2024-03-01"]}, fields={"on": fields.Date(scale=7)})
    assert memory.neighbors({"on": [date(2024, 1, 15)]}, k=1)["distance"].item() == pytest.approx(2)


def test_notes_name_each_odd_cell():
    history = {"x": [1.0, 3.0], "on": ["2024-01-01", "2024-03-01"], "y": ["a", "b"]}
    now = {"x": ["two", "inf", "3.9"], "on": ["2024-02-30", "1999-01-01", "2024-03-20"]}
    assert Memory.learn(history, "y").predict(now)["note"].to_list() == [
        'on "2024-02-30" is no date; x "two" is no number',
        'on 1999-01-01 is far outside 2024-01-01 to 2024-03-01; x "inf" is no number',
        None,
    ]


def test_many_cells_are_matched_as_few_are():
    memory, spellings = (Memory.learn({"c": ["Gold", "basic", None]}), ["Gold", " GOLD", None, "n/a", "new", "basic"])
    few, many = (memory.neighbors({"c": spellings * times}, k=1)["neighbor", "distance"] for times in (1, 100))
    assert few.rows() == [(0, 0), (0, 0), (2, 0), (2, 0), (1, 1), (1, 0)]
    assert many.equals(pl.concat([few] * 100))


@pytest.mark.parametrize(
    "choices", [{"scale": "minmax"}, {"scale": 0}, {"scale": (5, 5)}, {"weight": -1}, {"difference": "cubed"}]
)
def test_an_impossible_choice_is_refused(choices):
    with pytest.raises(NearkinError, match=f"{next(iter(choices))} cannot be"):
        fields.Number(**choices)
