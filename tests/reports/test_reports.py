"""Reports, as files and in a real browser."""

import html
import re

import numpy as np
import polars as pl
import pytest

from nearkin import Baskets, Memory, NearkinError, Recommender
from nearkin.cli.made_up import made_up_customers, made_up_orders, made_up_ratings

MARKUP = """</script><img src=x onerror="document.title='run'">{{7*7}}\\"""
KEYWORDS = ["constructor", "__proto__", "if"]  # which mean something to JavaScript or to Vega


def memory_report(past, target, **options):
    return Memory.learn(past[2:], target=target, **options).report(cases=past[:2])


def with_markup(customers):
    past = customers.with_columns(
        pl.col("contract").replace(["monthly", "one year", "two years"], [MARKUP, *KEYWORDS[:2]]),
        pl.col("left").replace(["yes", "no"], [MARKUP, "if"]),
        customer_id=MARKUP + pl.col("customer_id"),
    )
    return past.rename({"months": MARKUP, "left": f"{MARKUP}?", "support_calls": "a.b[0]"})


def coded(customers):
    codes = pl.concat_str(pl.col("contract").replace("monthly", MARKUP), "left", separator="|")
    return customers.select(
        "customer_id",
        "months",
        story=pl.format("a {} customer who says {} to us, on the {} plan", "contract", "left", "plan"),
        codes=codes,
    )


def with_films(**options):
    ratings = made_up_ratings(150).with_columns(film=MARKUP + pl.col("film"))
    return Recommender.learn(ratings.drop(options.pop("drop", [])), **options).report()


def with_products():
    names = dict(zip(["paint", "brushes", "primer", "paste"], [MARKUP, *KEYWORDS], strict=True))
    return Baskets.read(made_up_orders().with_columns(pl.col("product").replace(names))).report()


SHARED = ["Among its neighbors", "Field weights", "The loss for each k"]
REPORTS = {
    "two classes": (
        lambda past: memory_report(with_markup(past), f"{MARKUP}?"),
        ["Gains", "Calibration", "Confusion", MARKUP, *SHARED],
    ),
    "three classes": (lambda past: memory_report(with_markup(past), "contract"), ["Calibration", "Confusion", *SHARED]),
    "number": (lambda past: memory_report(with_markup(past), MARKUP), ["Estimate against actual", "contract", *SHARED]),
    "codes": (
        lambda past: memory_report(coded(past), "codes", fields={"story": "text"}),
        ["Precision against recall", "Among its neighbors"],
    ),
    "no target": (lambda past: memory_report(with_markup(past), None), ["Among its neighbors", "Field weights"]),
    "ratings": (lambda _: with_films(), ["Lists of ten", "Predicted ratings", "Ratings of each item"]),
    "purchases": (lambda _: with_films(drop=["rating"]), ["Lists of ten", "Purchases of each item"]),
    "baskets": (
        lambda _: with_products(),
        ["Breadth against depth", "Support against confidence", "The first 8 rules as a graph"],
    ),
}


@pytest.mark.parametrize("name", REPORTS)
def test_a_report_draws_its_charts_offline_and_text_stays_text(tab, customers, tmp_path, name):
    make, titles = REPORTS[name]
    (report := make(customers)).save(path := tmp_path / "report.html")
    tab.context.set_offline(True)
    tab.goto(path.as_uri())
    charts = tab.locator("figure:has(svg)")
    assert tab.inner_text("h1") == report.headline
    assert set(titles) <= set(charts.locator("h3").all_text_contents())
    for chart in charts.all():
        marks = chart.locator(".role-mark > [aria-label]")
        assert marks.count() >= 2
        assert chart.locator("svg").bounding_box()["height"] > 40
        assert not re.search("NaN|undefined|Infinity", chart.inner_html())
    marks.last.dispatch_event("pointerover")
    assert tab.text_content("#tip") == marks.last.get_attribute("aria-label")
    assert MARKUP in tab.text_content("main")
    assert (tab.locator("img").count(), tab.errors, tab.asked) == (0, [], [path.as_uri()])
    tab.set_viewport_size({"width": 360, "height": 700})
    tab.dispatch_event("h1", "pointerover")
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360


def test_the_rules_sort_by_any_column(tab):
    baskets = Baskets.read(made_up_orders())
    tab.set_content(baskets.report()._repr_html_())  # as a notebook shows it
    page, rules = tab.frame_locator("iframe"), baskets.rules()
    sentences = [
        f"If {' and '.join(condition)}, then {result}" for condition, result in rules["condition", "result"].rows()
    ]
    for heading, key, falls in ("baskets", "count", True), ("baskets", "count", False), ("lift", "lift", True):
        page.get_by_role("button", name=heading).click()
        expected = [sentences[place] for place in rules[key].arg_sort(descending=falls)]
        assert page.locator("tbody td:first-child").all_text_contents() == expected
    page.get_by_role("button", name="rule").click()
    assert page.locator("tbody td:first-child").all_text_contents() == sorted(sentences)
    assert tab.errors == []


def test_the_headline_is_what_acting_on_the_top_tenth_of_a_test_gains(customers):
    memory, test = Memory.learn(customers.head(400), target="left"), customers.tail(200)
    top = test[np.argsort(-memory.predict(test)["p_yes"].to_numpy())[:20]]
    share = (top["left"] == "yes").sum() / (test["left"] == "yes").sum()
    assert (
        f"reaches {share:.0%} of the cases where left is yes, {10 * share:.1f} times"
        in memory.report(test=test).headline
    )


def test_a_report_holds_no_past_row_beyond_those_it_shows(customers):
    memory, case = Memory.learn(customers[1:], target="left"), customers[:1]
    assert not re.findall(r"C\d{4}", memory.report().html)
    shown = {*memory.neighbors(case)["neighbor"][:25], *memory.explain(case).table.columns[1:]}
    assert set(re.findall(r"C\d{4}", memory.report(cases=case).html)) == shown


@pytest.mark.parametrize("target", ["left", "bill"])
def test_hidden_columns_leave_no_name_or_value(customers, target):
    past = customers.with_columns(
        diary=pl.format("quokka {} wombat and then {} came to the numbat", "contract", "left"),
        tell=(pl.col("left") + "-echo") if target == "left" else pl.col("bill") * 1000,
    ).rename({"contract": "pledge"})
    with pytest.warns(match="leak"):
        memory = Memory.learn(past[2:], target=target, fields={"diary": "text"}, distance="mean")
    cases = past[:2].with_columns(pledge=pl.Series(["monthly", "lifelong"]))
    secrets = ["pledge", "monthly", "lifelong", "diary", "quokka", '"tell"', "tell =", "C0", "customer_id"]
    open_page, page = (
        html.unescape(memory.report(cases=cases, hide=hide).html)
        for hide in ([], ["PLEDGE", "diary", "tell", "customer_id"])
    )
    assert all(secret in open_page for secret in secrets)
    assert [secret for secret in secrets if secret in page] == []
    assert "looks like a leak" in page
    assert "support_calls" in page


def test_a_recommenders_report_names_only_the_people_asked_for():
    tastes = Recommender.learn(made_up_ratings(150), distance="pearson")
    assert not re.findall(r"\bU\d+", tastes.report().html)
    page = tastes.report(users="U7").html
    assert all(item in page for item in tastes.recommend(5, users="U7")["item"])


@pytest.mark.parametrize(
    "make",
    [
        lambda: Memory.learn({"x": [1, 2, 3], "y": ["a", "b", "a"]}, target="y").report(cases={"x": [None, 9]}),
        lambda: Memory.learn({"x": [1] * 60, "y": [0.5, -1.5] * 30}, target="y").report(),
        lambda: Recommender.learn({"user": [1, 1, 2, 2, 3, 3], "item": [1, 2, 1, 2, 1, 3]}).report(),
        lambda: Baskets.read([["tea"], ["tea", "jam"]]).report(),
    ],
    ids=["three rows", "no fields", "three people", "no rules"],
)
def test_there_is_a_report_on_next_to_nothing(make):
    assert not re.search(r"\bnan\b|NaN|\binf\b", make().html)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hide": "income"}, 'no column "income"'),
        ({"hide": "left"}, "cannot be hidden"),
        ({"ids": "C0001"}, "--cases"),
        ({"path": "report.csv"}, "is an .html file"),
    ],
)
def test_a_mistake_in_the_options_is_named(customers, options, message):
    with pytest.raises(NearkinError, match=message):
        Memory.learn(customers, target="left").report(**options)


def test_models_render_in_a_notebook_and_text_stays_text(customers):
    memory = Memory.learn(with_markup(customers), target=f"{MARKUP}?")
    tastes = Recommender.learn(made_up_ratings(50).rename({"film": MARKUP}), "user", MARKUP, "rating")
    for shown in memory, tastes, Baskets.read([[MARKUP, "tea"]]):
        assert html.escape(MARKUP[:25]) in shown._repr_html_()
        assert "<img" not in shown._repr_html_()


@pytest.mark.filterwarnings("ignore:The added rows bring new")
def test_figures_keep_their_class_and_say_that_the_rows_have_changed(customers):
    memory = Memory.learn(customers, target="left")
    before = memory.report().headline
    assert "where left is yes" in before
    memory.add(customers[:1].with_columns(left=pl.lit("maybe"), customer_id=pl.lit("N1")))
    assert (memory.report().headline, memory.report().lead[-1]) == (before, "Cases have been added or forgotten since.")


def test_a_balanced_memory_speaks_of_the_whole_history():
    past = made_up_customers(4000)
    page = Memory.learn(past[1:], target="left", balance=True).report(cases=past[:1]).html
    share = int(re.findall(r"<td>yes \((\d+)%\)", page)[1])
    assert share == pytest.approx(100 * (past["left"] == "yes").mean(), abs=1.5)


def test_a_test_of_the_historys_own_rows_is_called_that(customers):
    past = customers.drop("customer_id")
    with pytest.warns(match="history's own"):
        assert "too good" in Memory.learn(past, target="left").report(test=past).warnings[0]


def test_rules_of_other_baskets_are_refused_and_a_negative_one_reads_plainly():
    baskets = Baskets.read([["tea", "jam"]] * 60 + [["coffee", "jam"]] * 135 + [["tea", "coffee"]] * 5)
    rules = baskets.rules(negative=True, condition="tea", result="coffee", max_length=2)
    assert (
        baskets.report(rules=rules).headline == "Of the baskets with tea, only 7.7% have coffee, against 70.0% of all."
    )
    with pytest.raises(NearkinError, match="not found in these"):
        Baskets.read(made_up_orders()).report(rules=rules)
