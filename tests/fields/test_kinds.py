"""What is particular to each business kind: its spellings, its worked examples and its refusals."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

from nearkin import Memory, NearkinError, NearkinWarning, fields, load

pytestmark = pytest.mark.filterwarnings("ignore:The rows of the table look like")


def distances(past, asked, field, name="x"):
    """From each value asked about to each past one."""
    memory = Memory.learn({name: past}, fields={name: field})
    lines = memory.neighbors({name: asked}, k=len(past)).sort("row", "neighbor")
    return lines["distance"].to_numpy().reshape(len(asked), -1).round(9).tolist()


def kinds_of(table, **options):
    return dict(Memory.learn(table, **options).fields.drop_nulls("kind").select("name", "kind").rows())


def test_the_books_postcodes():
    past = ["20008", "20015", "98125", "94704"]
    expected = [[0, 0.1, 1, 1], [1, 1, 0.5, 0.5], [1, 1, 1, 1]]
    assert distances(past, ["20008", "95050", "02138"], "postcode") == expected


def test_the_books_solicitation_history():
    states = ["responded", "chosen", "available", None]
    expected = [[0, 0.3, 1, 0.3], [0.3, 0.1, 1, 0.3], [1, 1, 0.2, 0.3], [0.3] * 4]
    assert distances(states, ["Responded ", "CHOSEN", "available", ""], "solicitation") == expected


@pytest.mark.parametrize("past", [["02138", "94704"], [2138, 94704], [2138.0, 94704.0], ["02138-1234", "947041234"]])
@pytest.mark.parametrize("asked", ["02138", "2138", 2138, "2138.0", " 02138 1234", "21381234", "2138-1234"])
def test_zeros_are_kept_and_restored_and_zip_plus_four_is_cut(past, asked):
    assert distances(past, [asked], "postcode") == [[0, 1]]


def test_a_file_keeps_a_postcodes_zeros(write):
    memory = Memory.learn(write("zip,n\n02138,1\n94704,2\n2139,3\n"))
    assert memory.explain({"zip": [2138], "n": [1]}).table.filter(field="zip").row(0) == ("zip", "02138", "02138")


@pytest.mark.parametrize(
    ("past", "asked", "field", "expected"),
    [
        (["SW1A 1AA", "SW1B 2CD", "SE1 7PB", "N1 9GU"], "sw1a1aa", "postcode", [0, 0.1, 0.5, 1]),
        (["8001", "8002", "8400", "3000"], "8001", "postcode", [0, 0.1, 0.5, 1]),
        (["541511", "5415", "54", "11"], "541512", fields.Postcode(levels={4: 0.2, 2: 0.6}), [0.2, 0.2, 0.6, 1]),
        (["E11.0", "E11.9", "E10.1"], "e11.0", fields.Postcode(levels={3: 0.3}), [0, 0.3, 1]),
    ],
)
def test_other_hierarchical_codes(past, asked, field, expected):
    assert distances(past, [asked], field) == [expected]


def test_places_are_right_across_the_date_line_and_at_the_poles():
    past = {"lat": [0, 0, 90, 51.5074, 0], "long": [179.5, 170, 12, -0.1278, 0.5]}
    memory = Memory.learn(past, fields={"home": fields.Place("lat", "long", scale="none")})
    lines = memory.neighbors({"lat": [0, 90, 48.8566, 0], "long": [-179.5, -100, 2.3522, 180.5]}, k=1, by_field=True)
    assert lines["neighbor"].to_list() == [0, 2, 3, 0]
    np.testing.assert_allclose(lines["km_home"], [111.195, 0, 343.56, 111.195], atol=0.01)  # London to Paris
    np.testing.assert_allclose(lines["distance"], lines["km_home"])
    assert "row 3, 344 km away" in str(memory.explain({"lat": [48.8566], "long": [2.3522]}))


def test_a_place_is_over_the_width_of_the_historys_area_and_far_beyond_it():
    memory = Memory.learn(
        {"lat": [47.0, 48.0], "long": [-122.0, -122.0]}, fields={"place": fields.Place("lat", "long")}
    )
    result = memory.predict({"lat": [47.25, 47.25], "long": [-122, 122]})
    assert result["distance"][0] == pytest.approx(0.25)
    assert result.row(1)[2:] == ("far", "place (47.25, 122.0) is far outside the history's area")


@pytest.mark.parametrize("as_file", [False, True])
def test_a_table_turns_a_postcode_into_a_place(as_file, write, tmp_path):
    table = {"02138": (42.38, -71.13), "02139": (42.36, -71.1), "94704": (37.87, -122.26)}
    if as_file:
        table = write("City;Zip;Lat;Lng\n" + "".join(f"x;{int(code)};{a};{b}\n" for code, (a, b) in table.items()))
    past = {"zip": ["94704", "2139", None]}
    Memory.learn(past, fields={"zip": fields.Place(table=table)}).save(tmp_path / "m.kin")
    memory = load(tmp_path / "m.kin")
    memory.write_settings(tmp_path / "m.toml")
    for one in memory, Memory.learn(past, settings=tmp_path / "m.toml"):
        line = one.neighbors({"zip": ["02138-4401"]}, k=1, by_field=True)
        assert line.select("neighbor", "km_zip").row(0) == (1, pytest.approx(3.32, abs=0.01))
    with pytest.warns(NearkinWarning):
        assert memory.predict({"zip": ["11111"]})["note"][0] == 'zip "11111" is not in the table of postcodes'


LOPSIDED = [[0.5, 1], [3, 0]]


@pytest.mark.parametrize(
    "table",
    [
        {"a": {"a": 0.5, "b": 1}, "b": {"a": 3}},
        {("a", "a"): 0.5, ("a", "b"): 1, ("b", "a"): 3},
        lambda asked, past: LOPSIDED[asked == "b"][past == "b"],
        pl.DataFrame({"from": list("aab"), "to": list("aba"), "d": [0.5, 1, 3]}),
        pd.DataFrame(LOPSIDED, list("ab"), list("ab")),
        ",a,b\nA,0.5,1\nB,3,\n",
        "from;to;distance\na;a;0,5\na;b;1\nb;a;3\n",
        "Distance,note,To,From\n0.5,x,a,a\n1,x,b,a\n3,x,a,b\n",
        "value,b,a\nb,0,3\na,1,0.5\n",
    ],
)
def test_a_lookup_need_not_be_symmetric_or_zero_between_equals(table, write):
    field = fields.Lookup(write(table) if isinstance(table, str) else table)
    assert distances(["a", "b"], ["a", "b"], field) == LOPSIDED


def test_a_lookups_function_gets_numbers_and_a_pair_serves_both_ways():
    assert distances(["1", "4"], [4], fields.Lookup(lambda a, b: abs(a - b))) == [[3, 0]]
    assert distances(["a", "b", None], ["b"], fields.Lookup({("a", "b"): 2})) == [[2, 0, 0.5]]


@pytest.mark.parametrize(
    "levels",
    [
        ["none", "1", "2 to 4", "more than 4"],
        ["new", "2 years", "7 years", "more than 7"],
        ["less than 20,000", "20,000 to 29,000", "over 69,000"],
        ["\u22125", "1e-7", ".75", "1"],
        ["<18", "18-24", "25-64", "65+"],
        ["(-5, 0]", "(0, 10]", "(10, 100]"],
    ],
)
def test_bands_are_ordered_by_their_figures(levels):
    expected = np.linspace(0, 1, len(levels)).round(9).tolist()
    assert distances(levels[::-1], levels[:1], "ordered") == [expected[::-1]]


def test_an_ordered_column_keeps_its_order():
    sizes = pd.Categorical(["L", "S", "M"], ["S", "M", "L"], ordered=True)
    memory = Memory.learn(pd.DataFrame({"size": sizes}), fields={"size": "ordered"})
    assert memory.neighbors({"size": ["s"]}, k=3)["neighbor"].to_list() == [1, 2, 0]


@pytest.mark.parametrize(
    ("name", "past", "asked", "field", "expected"),
    [
        ("hour", [1, 12], 23, "cycle", [2 / 12, 11 / 12]),
        ("start", ["1:00 AM", "12:30 pm"], "23:00:00", "cycle", [2 / 12, 10.5 / 12]),
        ("start", [datetime.time(1), datetime.time(12)], 23, "cycle", [2 / 12, 11 / 12]),
        ("day", ["Mon", "Thurs"], "sunday", "cycle", [2 / 7, 6 / 7]),
        ("when", ["2024-01-15", "2023-06-01"], "Dec", fields.Cycle("month"), [1 / 6, 1]),
        ("wind", [350, 180], 10, fields.Cycle(360), [20 / 180, 170 / 180]),
    ],
)
def test_a_cycle_goes_the_shorter_way(name, past, asked, field, expected):
    assert distances(past, [asked], field, name)[0] == pytest.approx(expected)


@pytest.mark.parametrize(
    "past", [[["a", "b"], ["c"]], ["a|b", "c"], ["B, a, a", "c"], ["['a', 'b']", '["c"]'], ["['a' 'b']", "['c']"]]
)
def test_tags_as_people_write_them(past):
    assert distances(past, [["A", "x"]], "tags")[0] == pytest.approx([2 / 3, 1])


@pytest.mark.parametrize("past", [[[3.0, 4.0], [0.0, 2.0]], ["[3, 4]", "[0. 2.]"], ["3 4", "0 2"], ["3,0;4", "0;2"]])
def test_vectors_as_people_write_them(past):
    assert distances(past, [[0.0, 1.0]], "vector") == [[0.2, 0]]
    assert distances(past, ["0,0"], fields.Vector("euclidean")) == [[5, 2]]


def test_a_dates_weekday_and_season_are_learned():
    random = np.random.default_rng(0)
    days = pl.Series("day", np.datetime64("2015-01-01") + random.integers(0, 3000, 2500))
    sales = 10 * (days.dt.weekday() // 6) + 5 * (days.dt.ordinal_day() * 2 * np.pi / 365).cos()
    table = pl.DataFrame([days]).with_columns(sales=sales + random.normal(size=2500))
    assert Memory.learn(table, "sales").quality.metrics["rmse"] < 1.2


@pytest.mark.parametrize("kind", ["tags", "vector"])
def test_a_wide_field_earns_its_weight_among_junk(kind):
    random = np.random.default_rng(0)
    labels, centers = random.integers(0, 12, 1500), random.normal(size=(12, 60))
    vectors = centers[labels] + 1.2 * random.normal(size=(1500, 60))
    values = vectors if kind == "vector" else [[f"t{item}" for item in (row > 1).nonzero()[0]] for row in vectors]
    table = pl.DataFrame(random.random((1500, 5))).with_columns(
        x=pl.Series(values), y=pl.Series(labels).cast(str) + "!"
    )
    assert Memory.learn(table, "y").quality.metrics["accuracy"] > 0.85


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ({"ZipCode": [2138, 94704], "zipper": [10001, 20002]}, {"ZipCode": "postcode", "zipper": "number"}),
        ({"zip": [1, 22], "postal code": ["10001-1234", "20002"]}, {"zip": "number", "postal code": "postcode"}),
        (
            {"Latitude": [1.5, 2], "Longitude": [3, 4.5], "place": ["a", "b"]},
            {"Latitude_Longitude": "place", "place": "category"},
        ),
        (
            {"from_lat": [1.5, 2], "from_lng": [3, 4], "lat2": [1, 2], "lon2": [5, 6]},
            {"from_place": "place", "2_place": "place"},
        ),
        (
            {"zip_income": [30000, 99000], "rent_by_zip": [10001, 20002]},
            {"zip_income": "number", "rent_by_zip": "number"},
        ),
        ({"lat": [4100.5, 4200.5], "long": [3, 4]}, {"lat": "number", "long": "number"}),
        ({"lat": [1.5, 2], "how_long": [3, 4]}, {"lat": "number", "how_long": "number"}),
        ({"a": [["x"], []], "b": [[0.5, 1.0], [1.0, 2.0]], "c": [[1], [2, 3]]}, {"a": "tags", "b": "vector"}),
    ],
)
def test_kinds_are_recognized_where_that_is_safe(table, expected):
    assert kinds_of(table) == expected


def test_recognition_is_easy_to_overrule():
    table = {"zip": [10001, 20002], "lat": [1.5, 2], "long": [3, 4.5]}
    assert set(kinds_of(table, fields={"zip": "number", "lat": "number"}).values()) == {"number"}


GOOD = {"x": ["a", "b", "a"], "lat": [1, 2, 3], "long": [1, 2, 3], "v": [[1.0, 2.0]] * 3}
BAD = [
    ({"lat": [1, 2, 200]}, {"home": fields.Place("lat", "long")}, 'home "200, 3" is no place'),
    ({"x": ["a", "b", "c"]}, {"x": fields.Lookup({("a", "b"): 1})}, 'x "c" is not in its table'),
    ({"x": ["a", "b", "c"]}, {"x": fields.Ordered(["a", "b"])}, 'x "c" is none of its levels'),
    ({"v": [[1.0, 2.0], [2.0, 1.0], [1.0]]}, {"v": "vector"}, r'v "\[1.0\]" is not a vector of 2 numbers'),
    ({"v": [[1.0, 2.0], [2.0, 1.0], [0.0, 0.0]]}, {"v": "vector"}, "not all zero"),
    ({"v": ["1 2", "2 1", "1 two"]}, {"v": "vector"}, 'v "1 two" is not a vector'),
]


@pytest.mark.parametrize(("bad", "kinds", "message"), BAD)
def test_a_bad_value_is_an_error_when_learning_and_a_note_when_predicting(bad, kinds, message):
    with pytest.raises(NearkinError, match=f"row 2 .*{message}"):
        Memory.learn(GOOD | bad, fields=kinds)
    memory = Memory.learn(GOOD, fields=kinds)
    with pytest.raises(NearkinError, match=f"row 2 .*{message}"):
        memory.add(GOOD | bad)
    with pytest.warns(NearkinWarning, match="taken as blank"):
        assert memory.predict(pl.DataFrame(GOOD | bad)[2])["note"].str.contains(message).item()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: fields.Lookup({"a": {"b": -1}}), 'table of "x", row "a" has the distance "-1" to "b"'),
        (lambda: fields.Lookup(lambda a, b: None), 'has the distance "None"'),
        (lambda: fields.Lookup({("a", "b"): 1, ("a", "c"): 1}), 'no distance from "b" to "c"'),
        (lambda: fields.Lookup({("a", "b"): 1, ("A", "b"): 2}), "two distances"),
        (lambda: "lookup", "needs its table"),
        (lambda: "ordered", "Cannot tell the order"),
        (lambda: "cycle", "Cannot tell how long"),
        (lambda: "place", "needs its two columns"),
        (lambda: "vector", "is not a vector"),
        (lambda: fields.Place("lat", "long"), "Give the field another name"),
        (lambda: fields.Place(table={"a": (95, 0)}), r"row 0 \(code A\)"),
        (lambda: fields.Postcode(levels={3: 0.6, 1: 0.5}), "grow as fewer"),
        (lambda: fields.Ordered(["a", "A"]), "each once"),
        (lambda: fields.Cycle(0), "period cannot be"),
    ],
)
def test_a_field_that_makes_no_sense_is_refused(make, message):
    with pytest.raises(NearkinError, match=message):
        Memory.learn(GOOD, fields={"x": make()})


@pytest.mark.parametrize(
    "bands",
    [
        ["under 6 months", "1 year"],
        ["$0-$999", "$1M+", "$1,000-$9,999"],
        ["<6", "6-11", "1 year"],
        ["500-999", "1.000-1.999"],
        ["500", "2k"],
        ["No answer", "1", "2"],
    ],
)
def test_bands_in_doubt_are_not_guessed(bands):
    with pytest.raises(NearkinError, match="Cannot tell the order"):
        Memory.learn({"x": bands}, fields={"x": "ordered"})


def test_a_hemispheres_letter_is_a_sign():
    memory = Memory.learn({"lat": ["33.9 S", "34.9° N", "S35"], "lon": ["58.4 W", "58.5E", "57 w"]})
    assert memory.neighbors({"lat": [-33.9, 34.9], "lon": [-58.4, 58.5]}, k=1)["distance"].to_list() == [0, 0]


@pytest.mark.parametrize(
    ("past", "asked", "kind"),
    [
        ([["a", "b"], ["c"]], ["['a','b']", "a,b", "b|a", "[]"], "tags"),
        ([[1.0, 2.0], [2.0, 1.0]], ["[1,2]", "1,0;2", "1 2", "2;1"], "vector"),
        (["Mon", "Thu"], ["2024-01-01", "2024-01-01T21:00:00-05:00", "1", "Tue"], "cycle"),
    ],
)
def test_each_cell_is_read_whatever_the_others_are(past, asked, kind):
    assert [line[0] == 0 for line in distances(past, asked, kind)] == [True, True, True, False]


def test_a_number_beyond_its_named_cycle_is_no_such_value():
    with pytest.warns(NearkinWarning):
        assert Memory.learn({"hour": [1, 5]}, fields={"hour": "cycle"}).predict({"hour": [1430]})["note"][0]
