"""Ratings as people have them."""

import pandas as pd
import polars as pl
import pytest

from nearkin import NearkinError, NearkinWarning, Recommender

ROWS = [("1", "10", 4.5), ("1", "20", 0.0), ("2", "10", -1.0), ("3", "20", 2.0), ("3", "30", 5.0), ("3", "10", 1.0)]


def lines(separator, header="", tail=""):
    return header + "".join(separator.join(map(str, row)) + tail + "\n" for row in ROWS)


FORMS = {
    "a header": lines(",", "user,item,rating\n"),
    "other names": lines(",", "Customer ID,Movie_ID,Stars\n"),
    "unknown names": lines(",", "who,what,rating\n"),
    "a title": lines(",", "Ratings of 2024,,\n\nuser,item,rating\n"),
    "no header": lines(","),
    "no header, a title": lines("\t", "Ratings of 2024\n\n"),
    "tabs and times": lines("\t", tail="\t881250949"),
    "no header, further columns": lines(",", tail=",2024-01-01,web,1"),
    "spaces": lines(" "),
    "aligned": lines("   ", tail=" "),
    "spaces and a header": lines(" ", "user item rating\n"),
    "colons": lines("::", tail="::881250949"),
    "decimal commas": lines(";").replace(".", ","),
    "another order": "rating,title,item,user\n" + "".join(f"{r},Film {i},{i},{u}\n" for u, i, r in ROWS),
    "a row number": ",uid,iid,rating\n" + "".join(f"{n},{u},{i},{r}\n" for n, (u, i, r) in enumerate(ROWS)),
    "further numbers": lines(",", "user_id,anime_id,rating,timestamp,year,helpful\n", ",881250949,1999,3"),
    "a time of day": lines(",", "user,item,rating,date,time\n", ",2024-01-13,10:00"),
    "wide, by item": "film,1,2,3\n10,4.5,-1,1\n20,0,,2\n30,,,5\n",
    "wide, items out of order": "id,30,10,20\n1,,4.5,0\n2,,-1,\n3,5,1,2\n",
    "wide": "user,10,20,30\n1,4.5,0,\n2,-1,,\n3,1,2,5\n",
    "wide, no corner": ",10,20,30\n2,-1,,\n1,4.5,0,NA\n3,1,2,5\n",
    "wide, decimal commas": "user;10;20;30\n1;4,5;0;\n2;-1;;\n3;1;2;5\n",
}


def held(tastes):
    return sorted(pl.DataFrame(tastes.ratings()).cast({"user": pl.String, "item": pl.String}).rows())


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_ratings(write, form):
    assert held(Recommender.learn(write(FORMS[form]))) == sorted(ROWS)


SHEET = {"Joke 1": [5, 4, 3], "Reader": [1, 2, None], "Up": [2, None, 4]}


@pytest.mark.filterwarnings("ignore:Left out", "ignore:The last row")
@pytest.mark.parametrize(
    ("sheet", "people"),
    [
        (pd.DataFrame(SHEET, index=["Ann", "Bo", "Cy"]), "Ann Bo Cy"),
        (pd.DataFrame(SHEET, index=pd.CategoricalIndex(["Ann", "Bo", "Cy"])), "Ann Bo Cy"),
        (pd.DataFrame(SHEET, index=pd.period_range("2021", periods=3, freq="Y")), "2021 2022 2023"),
        ("Joke 1,Reader,Up\n5,1,2\n4,2,\n3,,4\n", "1 2 3"),
        ("Name,Joke 1,Reader,Up\nAnn,1,1,1\nAnn,5,1,2\nBo,4,2,\nCy,3,,4\nAverage,4,2,3\n", "Ann Bo Cy"),
        (
            "Date,Email,Joke 1,Reader,Up,Total\n2024-01-01,a@b,5,1,2,8\n2024-01-01,c@d,4,2,,6\n2024-01-02,e@f,3,,4,7",
            "a@b c@d e@f",
        ),
    ],
)
def test_a_sheets_people_and_items_are_told_apart(write, sheet, people):
    ratings = pl.DataFrame(Recommender.learn(write(sheet) if isinstance(sheet, str) else sheet).ratings())
    expected = [
        (who, item, rating) for item in SHEET for who, rating in zip(people.split(), SHEET[item], strict=True) if rating
    ]
    assert sorted(ratings.cast({"user": pl.String}).rows()) == sorted(expected)


@pytest.mark.parametrize(
    ("learned", "added", "message"),
    [
        ("item,user,rating\n10,1,5\n", "12,1,4\n", "has no header"),
        ("name,Alien,Heat,Up\nAnn,1,2,3\n", "Di,1,2,3\nEd,2,2,3\n", "has no header"),
        ("Alien,Heat,Up\n1,2,3\n2,2,1\n", "Alien,Heat,Up\n3,3,3\n", "whose ratings"),
    ],
)
def test_an_added_table_that_is_in_doubt_is_refused(write, learned, added, message):
    with pytest.raises(NearkinError, match=message):
        Recommender.learn(write(learned)).add(write(added, "added.csv"))


def test_an_added_table_may_have_other_names_or_be_wide_and_its_dates_follow_the_history(write):
    tastes = Recommender.learn(write("user,item,rating,date\n1,10,5,13/01/2024\n2,20,1,20/01/2024\n"))
    with pytest.warns(NearkinWarning, match="as in the history"):
        tastes.add(write("uid,iid,rating,date\n2,20,2,01/02/2024\n"))
    tastes.add(write("user,10,20\n3,4,\n"))
    assert held(tastes) == [("1", "10", 5), ("2", "20", 2), ("3", "10", 4)]


def test_a_frame_may_have_any_index():
    frame = pd.DataFrame(ROWS, columns=["uid", "iid", "rating"]).astype({"uid": int, "iid": int})
    assert held(Recommender.learn(pd.concat({"old": frame[:3], "new": frame[3:]}))) == sorted(ROWS)


def test_a_workbook_needs_no_header(tmp_path):
    pd.DataFrame(ROWS).to_excel(tmp_path / "ratings.xlsx", header=False, index=False)
    assert held(Recommender.learn(tmp_path / "ratings.xlsx")) == sorted(ROWS)


def test_a_pivot_gives_pandas_back():
    frame = pd.DataFrame(ROWS, columns=["user", "item", "rating"])
    tastes = Recommender.learn(frame.pivot(index="user", columns="item", values="rating"))
    assert sorted(tastes.ratings().itertuples(index=False, name=None)) == sorted(ROWS)
    assert tastes.predict(frame[::-2]).index.tolist() == [5, 3, 1]


@pytest.mark.parametrize("columns", [(2, 1, 3), ("column_2", "1", "3")])
def test_columns_without_names_go_by_number(write, columns):
    assert held(Recommender.learn(write(lines(" ")), *columns)) == sorted((i, u, r) for u, i, r in ROWS)


def test_naming_the_user_and_the_item_alone_means_purchases(write):
    with pytest.warns(NearkinWarning, match='If "rating" holds ratings'):
        tastes = Recommender.learn(write(FORMS["a header"] + "1,10,3\n"), user="USER", item="item")
    assert (tastes.scale, len(tastes)) == (None, 6)
    with pytest.raises(NearkinError, match="learned with no ratings"):
        tastes.rate(1, 30, 4)


def test_a_first_row_of_words_is_data_if_they_recur(write):
    assert len(Recommender.learn(write("ann,book\nann,jam\nbo,book\n"))) == 3
    with pytest.warns(NearkinWarning, match="--no-header"):
        assert len(Recommender.learn(write("cy,tea\nann,jam\nbo,jam\n"))) == 2
    assert len(Recommender.learn(write("cy,tea\nann,jam\nbo,jam\n"), header=False)) == 3


def test_a_blank_rating_is_none_and_a_mark_for_one_spares_the_ids(write):
    with pytest.warns(NearkinWarning, match="Left out 2 rows"):
        tastes = Recommender.learn(write(lines(",") + "4,10,\n4,20,99\n99,99,3\n"), missing=99)
    assert held(tastes) == sorted([*ROWS, ("99", "99", 3)])


@pytest.mark.filterwarnings("ignore:.*count as two items")
def test_ids_come_back_as_given():
    ids = ["007", "7", "NA", "Ann", "ann", "=1+1", "9223372036854775809"]
    tastes = Recommender.learn({"user": ids * 2, "item": ["a"] * 7 + ids})
    assert sorted(set(tastes.recommend()["user"])) == sorted(ids)
    assert Recommender.learn({"user": [-5, 2**62], "item": [1, 2]}).recommend()["user"].to_list() == [-5, 2**62]


@pytest.mark.parametrize(
    "names",
    [
        'item,title\n10,"""Weird"" Al, live"\n20,Up\n30,Heat\n',
        '20::Up::Comedy|Drama\n10::"Weird" Al, live::Music\n30::Heat::Crime\n',
        'id\tname\turl\n10\t"Weird" Al, live\ta\n20\tUp\tb\n30\tHeat\tc\n',
        'row,movieId,title\n30,10,"""Weird"" Al, live"\n10,20,Up\n20,30,Heat\n',
        'Name,Item\n"""Weird"" Al, live",10\nUp,20\nHeat,30\n',
    ],
)
def test_names_are_shown_beside_items(write, names):
    tastes = Recommender.learn(write(lines(",")), names=write(names, "names.dat"))
    assert tastes.starters().rows() == [("10", '"Weird" Al, live', 3), ("20", "Up", 2), ("30", "Heat", 1)]


def test_the_ratings_themselves_are_no_names(write):
    path = write(FORMS["a header"])
    with pytest.raises(NearkinError, match='several names for the items "10"'):
        Recommender.learn(path, names=path)


def test_of_two_names_for_an_item_the_last_stands(write):
    names = {"item": [10, 20, 30, 10, 20], "name": [*"ABCD", None]}
    with pytest.warns(match='several names for the items "10"'):
        tastes = Recommender.learn(write(lines(",")), names=names)
    assert tastes.starters()["name"].to_list() == ["D", "B", "C"]


def test_a_name_serves_for_an_id():
    ratings = pl.DataFrame(ROWS, ["user", "item", "rating"], orient="row").cast({"item": pl.Int64})
    tastes = Recommender.learn(ratings, names={10: "20", 20: "Up", 30: "Heat", 40: "Twin", 50: "Twin"})
    assert tastes.similar_items(" UP").equals(tastes.similar_items("20"))
    assert tastes.recommend(profile={"Up": 5}, exclude="heat").equals(tastes.recommend(profile={20: 5}, exclude=30))
    assert tastes.predict({"user": ["1"], "item": ["Heat"]})["name"].item() == "Heat"
    tastes.rate("Zoe", "Heat", 4)
    assert tastes.ratings("Zoe").row(0) == ("Zoe", 30, "Heat", 4)
    with pytest.raises(NearkinError, match='"40", "50" are all named "Twin"'):
        tastes.rate("Zoe", "Twin", 4)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("user,item,rating\n", {}, "has no ratings"),
        ("1,101,unrated\n1,102,3\n2,101,4\n", {}, '"unrated", which is no number'),
        ("user,colour,size,rating\n1,red,S,3\n1,blue,S,3\n", {}, "Name them with --user and --item"),
        ("Ann,5,3,1\nBo,4,,2\n", {}, "add --wide"),
        ("name,tea,jam\nAnn,good,bad\nBo,good,\n", {"wide": True}, "no column of numbers"),
        ("name,Alien,Heat,Up\nAnn,5,3,x\nBo,4,,x\nCy,,1,5\n", {}, '"x", which is no number'),
        (FORMS["wide"].replace("4.5", "inf"), {}, '"inf", which is no number'),
        ("1\n2\n", {}, "one column"),
        ("a,b,c,d,e,f\nx,y,z,x,y,z\nx,y,z,x,y,z\n", {"header": True}, "Name them with --user and --item"),
        (FORMS["a header"], {"user": "person"}, 'no column "person"'),
        (FORMS["a header"], {"user": "user", "item": "user"}, "different columns"),
        (FORMS["a header"], {"scale": (5, 1)}, "lowest and highest"),
        (FORMS["a header"], {"k": 5}, "Give a distance"),
        (FORMS["a header"], {"distance": "sum"}, "euclidean, cosine, pearson"),
        (FORMS["a header"], {"names": {"99": "Up"}}, "none of the items"),
        (FORMS["a header"] + "4,10,99\n", {}, "--missing 99"),
        (FORMS["a header"] + "4,10,1e30\n", {}, "must be below"),
        (FORMS["wide"], {"wide": True, "rating": "10"}, "only user or item"),
        (FORMS["wide"] + "4,1,good,\n", {}, 'rating of "20" by "4" in row 4 .* "good"'),
        ("user,item\na,b\n", {"distance": "cosine"}, "compares ratings"),
        ("user,item\na,b\n", {"scale": (1, 5)}, "no column of ratings"),
    ],
)
def test_what_cannot_be_learned_is_explained(write, text, options, message):
    with pytest.raises(NearkinError, match=message):
        Recommender.learn(write(text), **options)


@pytest.mark.filterwarnings("ignore::nearkin.NearkinWarning")
@pytest.mark.parametrize(
    ("file", "names", "options", "ratings", "top"),
    [
        ("ml-100k.u.data", "ml-100k.u.item", {}, 100_000, "Star Wars (1977)"),
        ("ml-1m.ratings.dat", "ml-1m.movies.dat", {}, 1_000_203, "American Beauty (1999)"),
        ("ml-latest-small.ratings.csv", "ml-latest-small.movies.csv", {}, 100_836, "Forrest Gump (1994)"),
        ("lastfm-2k.user_artists.dat", "lastfm-2k.artists.dat", {}, 92_834, "Lady Gaga"),
        ("filmtrust.ratings.txt", None, {}, 35_494, None),
        ("jester5k.csv", None, {"missing": 99}, 363_209, None),
    ],
)
def test_public_sets_read_as_they_are(real_table, file, names, options, ratings, top):
    folder = real_table("", "ratings").parent
    tastes = Recommender.learn(folder / f"{file}.gz", names=names and folder / f"{names}.gz", **options)
    assert len(tastes) == ratings
    assert not names or tastes.starters(1)["name"].item() == top


def test_a_mark_for_no_rating_is_not_taken_for_one(real_table):
    with pytest.warns(NearkinWarning, match="counts each row"), pytest.raises(NearkinError, match="--missing 99"):
        Recommender.learn(real_table("jester5k", "ratings"))


@pytest.mark.parametrize(("yes", "no", "zero"), [("x", "", ""), ("Yes", "no", "0"), ("TRUE", "FALSE", "0")])
@pytest.mark.parametrize("people", [("ann", "bob", "cy"), (101, 102, 103)])
def test_a_sheet_of_marks_is_read_as_one_of_ones(write, people, yes, no, zero):
    sheet = ",Alien,Up,Heat\n{},{y},{n},{y}\n{},{n},{y},{y}\n{},{y},{y},{n}\n"
    marked = Recommender.learn(write(sheet.format(*people, y=yes, n=no), "marks.csv"))
    plain = Recommender.learn(write(sheet.format(*people, y=1, n=zero), "ones.csv"))
    assert marked.ratings().equals(plain.ratings())
    assert len(marked.ratings()) == (9 if no else 6)


def test_items_that_look_alike_are_named():
    with pytest.warns(match='"Up" and "up" count as two items, like 1 more'):
        Recommender.learn({"user": [1, 2, 3, 3], "item": ["Up", "up", "Wall-E", "Wall-e"], "rating": [1, 2, 3, 4]})


def test_marks_count_only_in_a_sheet_that_was_learned_as_one_of_marks(write):
    sheet = "name,A,B,C,D\nann,x,,x,\nbob,,x,x,\ncy,x,x,skip,\n"
    marked = Recommender.learn(pd.read_csv(write(sheet)), missing="skip")
    marked.add({"name": ["di"], "A": ["x"], "B": [None], "C": [1]})
    assert sorted(marked.ratings("di")["item"]) == ["A", "C"]
    with pytest.raises(NearkinError, match='"skip", which is no number'):
        Recommender.learn(write(sheet))
    starred = Recommender.learn(write("name,A,B,C\nX,5,3,1\nY,4,,2\nN,1,2,5\n"))
    with pytest.warns(match='Left out "A"'):
        starred.add(write("name,A,B,C\nY,x,,1\n"))
    assert sorted(starred.ratings("Y").select("item", "rating").rows()) == [("A", 4), ("C", 1)]
    assert len(Recommender.learn(write("name,A,B,C\nann,1,x,0\nbob,x,1,1\ncy,0,1,x\n"), missing="x").ratings()) == 6
