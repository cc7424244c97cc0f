"""SPSS files."""

import polars as pl
import pyreadstat
import pytest
from polars.testing import assert_frame_equal

from nearkin import Memory, NearkinError, Recommender
from nearkin.cli.made_up import made_up_ratings
from nearkin.tables import Reading, open_table

STARS = {1: "poor", 2: "fair", 3: "good", 4: "fine", 5: "great"}


def written(path, frame, **about):
    pyreadstat.write_sav(frame.to_pandas(), path, **about)
    return path


@pytest.mark.parametrize("packing", [{}, {"row_compress": True}, {"compress": True}], ids=str)
def test_labels_are_shown_and_declared_missing_values_are_blank(tmp_path, packing):
    codes = {
        "id": [7, 8, 9, 10],
        "sex": [1, 2, 9, 3],
        "age": [30.5, 999, 41, -1],
        "mood": [1, 3, 4, 7],
        "stars": [5, 1, 2, 5],
    }
    path = written(
        tmp_path / "survey.sav",
        pl.DataFrame(codes | {"town": ["N", "S", "X", "N"]}, strict=False),
        variable_value_labels={
            "sex": {1: "man", 2: "woman", 9: "refused"},
            "age": {999: "unknown"},
            "mood": {1: "worst", 7: "best"},
            "stars": STARS,
            "town": {"N": "North", "S": "Süd"},
        },
        missing_ranges={"sex": [9], "age": [999, {"lo": -5, "hi": -1}], "town": ["X"]},
        variable_measure={"sex": "nominal", "age": "scale", "mood": "ordinal", "stars": "ordinal"},
        **packing,
    )
    frame = open_table(path, Reading()).frame
    assert frame.to_dict(as_series=False) == codes | {
        "sex": ["man", "woman", None, "3"],
        "age": [30.5, None, 41, None],
        "stars": ["great", "poor", "fair", "great"],
        "town": ["North", "Süd", None, "North"],
    }
    assert (frame["id"].dtype, frame["stars"].dtype) == (pl.Int64, pl.Enum(["poor", "fair", "great"]))


def test_a_memory_learns_from_labels_as_from_text(customers, tmp_path):
    labels = {name: dict(enumerate(customers[name].unique().sort(), 1)) for name in ("contract", "plan", "left")}
    coded = customers.with_columns(pl.col(name).rank("dense") for name in labels)
    past, now = (
        written(tmp_path / f"{len(rows)}.sav", rows, variable_value_labels=labels)
        for rows in (coded[:500], coded[500:])
    )
    assert_frame_equal(
        Memory.learn(past, "left").predict(now), Memory.learn(customers[:500], "left").predict(customers[500:])
    )


def test_a_labeled_scale_is_still_a_number_where_one_is_needed(tmp_path):
    ratings = made_up_ratings(60)
    path = written(tmp_path / "r.sav", ratings, variable_value_labels={"rating": STARS})
    assert_frame_equal(Recommender.learn(path).recommend(), Recommender.learn(ratings).recommend())


def test_a_damaged_file_is_named(tmp_path, customers):
    path = written(tmp_path / "past.sav", customers)
    path.write_bytes(path.read_bytes()[:-500])
    with pytest.raises(NearkinError, match=r"past\.sav as an SPSS file"):
        open_table(path, Reading())
