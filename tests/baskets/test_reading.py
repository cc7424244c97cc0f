"""Baskets as people have them."""

import json
from collections import Counter

import baskets_oracle as oracle
import pandas as pd
import polars as pl
import pytest

from nearkin import Baskets, NearkinError

BASKETS = [["tea"], ["jam", "whole milk", "tea"], ["dates", "tea"], ["whole milk", "jam"], ["tea", "jam"]]
ITEMS = "tea", "jam", "whole milk", "dates"
LINES = [(order, item) for order, basket in enumerate(BASKETS, 101) for item in basket]


def text(rows, separator=",", header=""):
    return header + "".join(separator.join(map(str, row)) + "\n" for row in rows)


def flags(yes, no):
    return [[yes if item in basket else no for item in ITEMS] for basket in BASKETS]


FILES = {
    "order lines": text(LINES, header="order,item\n"),
    "other names": text([(item, 2, order) for order, item in LINES], ";", "Product Name;Qty;Receipt No\n"),
    "unknown names": text(LINES, header="Bon,Ware\n"),
    "a title": text(LINES, header="Sales of March\n\norder,item\n"),
    "lines without a header": text(LINES, "\t"),
    "a customer on a day": text(
        [(order % 2, f"2024-03-{order - 80}", item) for order, item in LINES], header="member,date,item\n"
    ),
    "a basket on each line": text(BASKETS),
    "spaces after commas, blank lines": text(BASKETS, ", ").replace("\n", "\r\n\r\n"),
    "quoted": text([[f'"{item}"' for item in basket] for basket in BASKETS], ";"),
    "padded": text([[*basket, "", ""][:3] for basket in BASKETS]),
    "padded, with a header": text([[*basket, "", ""][:3] for basket in BASKETS], header="Item 1,Item 2,Item 3\n"),
    "joined": text([(order, "|".join(basket)) for order, basket in enumerate(BASKETS)], header="order,items\n"),
    "one column of lists": text([[f'"{",".join(basket)}"'] for basket in BASKETS], header="items\n"),
    "written by Python": text([(order, f'"{basket}"') for order, basket in enumerate(BASKETS)], header="id,basket\n"),
    "a basket in one quoted cell": text([[f'"{",".join(basket)}"'] for basket in BASKETS]),
    "padded with NA, and an id": text(
        [[n, *basket, "NA", "NA"][:4] for n, basket in enumerate(BASKETS)], header="id,Item1,Item2,Item3\n"
    ),
    "joined, with a price": text(
        [(order, f'"{",".join(basket)}"', 3) for order, basket in enumerate(BASKETS)], header="order,items,price\n"
    ),
    "a row number before the order": text([(n, *line) for n, line in enumerate(LINES)], header="id,Beleg,product\n"),
    "an unusual order beside a customer": text([(7, *line) for line in LINES], header="customer,visit_id,product\n"),
    "a line number": text(
        [(order, n % 3, item) for n, (order, item) in enumerate(LINES)], header="order_id,item_no,product\n"
    ),
    "flags with the id last, under a title": text(
        [("# Exported",), (*ITEMS, "id"), *((*row, n + 7) for n, row in enumerate(flags("ja", "nein")))]
    ),
    "padded by pandas": pd.DataFrame([[*basket, None, None][:3] for basket in BASKETS]).to_csv(index=False),
    "the item first": text([line[::-1] for line in LINES], header="Ware,Bon\n"),
    "joined, by customer": text([(7, "|".join(basket)) for basket in BASKETS], header="customer,items\n"),
    "flags": text([ITEMS, *flags(1, 0)]),
    "flags with an id": text([("tid", *ITEMS), *((order, *row) for order, row in enumerate(flags("yes", "no")))]),
    "crosses": text([("", *ITEMS), *((f"B{order}", *row) for order, row in enumerate(flags("X", "")))], ";"),
}
FRAMES = {
    "lists": BASKETS,
    "lists padded with NaN": [[*basket, float("nan"), pd.NA][:3] for basket in BASKETS],
    "a series of lists": pl.Series(BASKETS),
    "a series of pandas": pd.DataFrame(LINES, columns=["order", "item"]).groupby("order")["item"].apply(list),
    "sets": tuple(map(set, BASKETS)),
    "a list column": pl.DataFrame({"note": "a", "bought": BASKETS}),
    "a list column of pandas": pd.DataFrame({"basket": BASKETS}),
    "categories": pd.DataFrame(LINES, columns=["order", "item"]).astype("category"),
    "booleans": pd.DataFrame(flags(True, False), columns=ITEMS),
    "quantities": pd.DataFrame(flags(2.0, None), columns=ITEMS),
}


def found_in(baskets):
    found = baskets.itemsets(1)
    return len(baskets), {frozenset(items): count for items, count in zip(found["items"], found["count"], strict=True)}


@pytest.mark.parametrize("form", [*FILES, *FRAMES])
def test_every_form_gives_the_same_baskets(write, form):
    baskets = Baskets.read(write(FILES[form]) if form in FILES else FRAMES[form])
    assert found_in(baskets) == (5, oracle.itemsets(BASKETS, 1))
    assert isinstance(baskets.rules(), pd.DataFrame) == isinstance(FRAMES.get(form), pd.DataFrame | pd.Series)


@pytest.mark.parametrize(
    "rows", [[[1, 2, 3], [1, 2], [7]], [[1, 2, 3], [1, 2, 4]], [[1, 3, 5, 7, 9, 11], [2, 3, 5, 7, 9, 12]], [[5], [6]]]
)
@pytest.mark.parametrize("end", ["\n", " \n"])
def test_numbers_between_spaces_are_baskets(write, rows, end):
    expected = oracle.itemsets([list(map(str, row)) for row in rows], 1)
    assert found_in(Baskets.read(write(text(rows, " ").replace("\n", end)))) == (len(rows), expected)


@pytest.mark.filterwarnings("ignore:.*count as two items")
def test_items_are_only_trimmed_and_keep_their_type():
    assert Baskets.read([["a ", "A", "007", "7", "NA"]]).itemsets(max_length=1)["items"].explode().sort().to_list() == [
        "007",
        "7",
        "A",
        "NA",
        "a",
    ]
    assert Baskets.read({"order": [1, 1], "item": [7, 2**60]}).itemsets(kind="maximal")["items"].to_list() == [
        [7, 2**60]
    ]


@pytest.mark.parametrize(
    "rows",
    [
        [["item", "ticket", "toys"], ["milk"], ["item", "milk"], ["ticket", "jam", "toys"]],
        [["paint"], ["drill", "tape"]],
        [["seeds", "pots"], ["paint", "tape"]],
        [["3", "4", "6"], ["3", "5", "6"], ["4", "5", "7"]],
        [["baker's jam", '12" pizza'], ["tea"]],
    ],
)
def test_no_basket_is_taken_for_a_header_or_a_title(write, rows):
    assert found_in(Baskets.read(write(text(rows)))) == (len(rows), oracle.itemsets(rows, 1))


def test_a_lone_item_above_codes_is_no_header_when_a_later_basket_has_it(write):
    rows = [["mix"], ["12"], ["305", "mix", "9"], ["7", "12"], ["12", "305", "41", "9"]]
    assert found_in(Baskets.read(write(text(rows, "|")))) == (len(rows), oracle.itemsets(rows, 1))


def test_a_short_padded_basket_of_a_code_and_a_word_is_no_header(write):
    baskets = Baskets.read(write("88,mix,,\n12,41,88,\nrye,7,9,\n7,88,41,305\n88,,,\n"))
    assert (len(baskets), baskets.items().row(0)) == (5, ("88", 4))


def test_flags_keep_a_header_whose_name_is_also_a_value(write):
    path = write("tea,milk,jam,favorite\n" + "1,0,1,tea\n0,1,1,milk\n1,1,0,tea\n" * 5)
    with pytest.warns(match="held no flags"):
        assert dict(Baskets.read(path).items().rows()) == {"tea": 10, "milk": 10, "jam": 10}


@pytest.mark.parametrize("first", [None, 0, 1])
def test_one_long_basket_pads_the_others_without_making_them_flags(write, first):
    rows = [*BASKETS * 5, [f"part {letter}" for letter in "abcdefghijklmnop"], *BASKETS * 25]
    header = "" if first is None else text([[f"Item {place + first}" for place in range(16)]])
    baskets = Baskets.read(write(text(([*row, *[""] * (16 - len(row))] for row in rows), header=header)))
    assert (len(baskets), dict(baskets.items().rows())) == (
        len(rows),
        Counter(item for row in rows for item in set(row)),
    )


def test_a_title_above_baskets_is_none_of_them(write):
    with pytest.warns(match="left out as a title"):
        assert len(Baskets.read(write("Sales\nExported on,1 March\n\n" + text(BASKETS * 5)))) == 25


@pytest.mark.parametrize("separator", [",", " "])
@pytest.mark.parametrize("top", ["# Till 2, north\n", "#\r\n# Sales\r\n#\r\n", "## Sales\n\n# as 1,2 or 3\n"])
def test_comments_above_baskets_are_none_of_them(write, top, separator):
    rows = [["1", "2", "3"], ["2"], ["1", "3"]]
    with pytest.warns(match="comments at the top"):
        assert found_in(Baskets.read(write(top + text(rows, separator)))) == (3, oracle.itemsets(rows, 1))


def test_a_hash_alone_makes_no_comment(write):
    assert len(Baskets.read(write("#2 pencil\n" + text(BASKETS)))) == 6
    assert len(Baskets.read(write("# of line,order,item\n1,7,tea\n2,7,jam\n3,8,tea\n"))) == 2


@pytest.mark.parametrize("width", [0, 9])
def test_a_first_row_that_may_be_a_header_is_pointed_out(write, width):
    rows = [[*row, *[""] * (width - len(row))] for row in [["Values"], *BASKETS * 5]]
    with pytest.warns(match='first row .*, "Values", was read as a basket'):
        assert len(Baskets.read(write(text(rows)))) == 26


def test_ratings_read_as_baskets_have_the_films_as_items(write):
    path = write("userId,movieId,rating\n1,10,4\n1,20,4\n2,10,5\n2,30,4\n")
    assert found_in(Baskets.read(path)) == (2, oracle.itemsets([["10", "20"], ["10", "30"]], 1))


@pytest.mark.parametrize(
    "table",
    [
        "movieId,genres\n1,War|Drama\n2,War\n",
        "movieId,genre\n1,War\n1,Drama\n2,War\n",
        "movieId,War,Drama\n7,1,1\n9,1,0\n",
    ],
)
def test_with_no_people_a_film_is_a_basket(write, table):
    assert found_in(Baskets.read(write(table))) == (2, oracle.itemsets([["War", "Drama"], ["War"]], 1))


def test_a_row_with_nothing_ticked_is_an_empty_basket(write):
    baskets = Baskets.read(write("books,toys,games\nx,x,\n,,\n,x,\n\n"))
    assert found_in(baskets) == (3, oracle.itemsets([["books", "toys"], ["toys"]], 1))


def test_a_table_of_counts_may_have_an_item_in_every_basket():
    counts = {"tea": [2, 1, 4], "jam": [0, 3, 0], "egg": [1, 0, 0]}
    assert found_in(Baskets.read(counts)) == (3, oracle.itemsets([["tea", "egg"], ["tea", "jam"], ["tea"]], 1))


def test_names_with_commas_or_brackets_stay_whole():
    lines = pl.DataFrame({"order": [1, 1, 2], "product": ["[A1] Desk [oak]", "Salt, coarse", "[A1] Desk [oak]"]})
    baskets = Baskets.read(lines)
    assert baskets.suggest(lines[1], rules=baskets.rules(1, keep="all"))["item"].to_list() == ["[A1] Desk [oak]"]


@pytest.mark.parametrize("when", [{"date": "2026-03-01 20:05:00 -0800"}, {"Date": "2026-03-01", "Time": "20:05"}])
def test_the_weekday_and_hour_are_by_the_stores_clock(when):
    baskets = Baskets.read([{"order": 1, "item": "tea", **when}], virtual=["weekday", "hour"])
    assert set(baskets.itemsets(kind="maximal")["items"][0]) == {"tea", "weekday=Sunday", "hour=20"}


def test_an_order_with_a_blank_price_has_no_value():
    with pytest.warns(match="1 line with no price"):
        baskets = Baskets.read({"order": [1, 1, 2, 2], "item": list("abab"), "price": [2, 3, 2, None]})
    assert baskets.summary().figures["order_value"] == 5


@pytest.mark.parametrize(
    "groups", [{"x": ["a", "b"], "y": ["c"]}, {"a": "x", "b": "x", "c": "y"}, pd.Series(list("xxy"), list("abc"))]
)
def test_groups_can_be_a_dictionary_either_way(groups):
    assert Baskets.read([["a", "b"], ["b", "c"]], groups=groups).itemsets(2, level="group").rows() == [(["x"], 2, 1)]


def test_a_basket_can_be_all_that_a_customer_bought():
    lines = {"order": [1, 2, 3, 4], "item": ["tea", "jam", "tea", "egg"], "customer": ["Ann", "Ann", "Bo", None]}
    with pytest.warns(match="leave out 1 order"):
        baskets = Baskets.read(lines, by="customer")
    assert found_in(baskets) == (2, oracle.itemsets([["tea", "jam"], ["tea"]], 1))


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("order,item\n", {}, "has no items"),
        (FILES["order lines"], {"item": "sku"}, 'no column "sku"'),
        (FILES["order lines"], {"order": "item", "item": "item"}, "both in column"),
        (FILES["order lines"], {"by": "customer"}, "--customer"),
        (FILES["order lines"], {"virtual": "weekday"}, "--time"),
        (FILES["order lines"], {"groups": "aisles.csv"}, "groups takes a file, or columns"),
        (FILES["order lines"], {"form": "wide"}, "lines, lists, flags"),
        ("order,item,quantity\n1,tea,2\n1,jam,a few\n", {}, 'Row 2 .* "a few" in column "quantity"'),
        ("order,item,aisle\n1,tea,A\n2,tea,B\n2,jam,B\n", {"groups": "aisle"}, '"tea" has more than one "aisle"'),
        ("tea,jam\n1,0\n1,maybe\n", {"form": "flags"}, '"maybe" in column "jam", which is no flag'),
        ('a,b\n"big burger,fries\ncola,tea,a\nmilk\n', {}, "Line 2 .* quotation mark"),
        ("Datum,Bon,Artikel\n1.3.24,1,tea\n1.3.24,1,jam\n", {}, "Name them with --order and --item"),
        ("order,item,date\n1,tea,2024-03-01\n", {"virtual": "hour"}, "no times of day"),
        ("a,b,c,d,e,f\n1,5,7,x,z,1\n1,6,8,u,v,2\n", {}, "Name them with --order and --item"),
    ],
)
def test_what_cannot_be_read_is_explained(write, content, options, message):
    with pytest.raises(NearkinError, match=message):
        Baskets.read(write(content), **options)


def test_a_first_basket_of_words_above_numbers_is_no_header(write):
    path = write("305;41;mix;9;rye\n7;88;9;rye;12\nmix;12;9;rye;\n7;;;;\nmix;9;;;\n305;41;;;\n12;305;41;9;\n")
    assert dict(Baskets.read(path).items().rows())["mix"] == 3


def test_an_empty_first_line_above_single_items_is_no_basket(write):
    assert len(Baskets.read(write("\nBrie\t\t\ntea\tjam\t\negg\t\t\n"))) == 3


@pytest.mark.parametrize("content", [text(BASKETS), text(LINES, header="order,item\n")])
def test_a_markdown_fence_is_no_basket(write, content):
    assert len(Baskets.read(write(f"```csv\n{content}```\n"))) == len(BASKETS)


@pytest.mark.parametrize("written", [repr, json.dumps, ascii])
def test_a_written_list_keeps_its_items_marks_and_accents(written):
    items = ['12" plate', "child's 7\" bowl, red", 'tray 9"', "caf\xe9", "salt\\pepper", "'n'", "\N{CROISSANT}"]
    baskets = Baskets.read({"items": [written(items), written(items[:2])]})
    assert sorted(baskets.itemsets(1, max_length=1)["items"].explode()) == sorted(items)


@pytest.mark.parametrize("other", ["Whole Milk", "whole\N{NO-BREAK SPACE}milk", "whole  milk", "whole milk."])
def test_items_that_look_alike_stay_apart_with_a_note(other):
    with pytest.warns(match="count as two items. They differ only"):
        baskets = Baskets.read([["whole milk", "tea"], [other, "tea"]])
    assert baskets.itemsets(2).rows() == [(["tea"], 2, 1)]


def test_a_padded_basket_of_one_word_is_no_header_of_numbered_items(write):
    baskets = Baskets.read(write("rye bread||||\n9|305|41|12|7\n305||||\n7|12|||\n12|305|41|9|\n"))
    assert dict(baskets.items().rows()) == {"rye bread": 1, "9": 2, "305": 3, "41": 2, "12": 3, "7": 2}
