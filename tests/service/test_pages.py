"""The service's pages, in a real browser."""

import polars as pl
import pytest
from playwright.sync_api import expect

import nearkin
from nearkin.cli.made_up import made_up_orders, made_up_ratings

MARKUP = '<img src=x onerror="document.title=1">'


@pytest.fixture
def visit(tab, serve):
    """Open a file's page. It must log no error, ask no other site, fit a phone, and take no text for markup."""
    services = []

    def open_page(path, page="/"):
        services.append(serve(path))
        tab.goto(services[0].address + page)
        return services[0]

    yield open_page
    assert tab.errors == []
    assert all(address.startswith((services[0].address, "data:")) for address in tab.asked)
    assert tab.locator("img[src=x]").count() == 0
    tab.set_viewport_size({"width": 360, "height": 700})
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360


def names(tab, list_id):
    return tab.locator(f"#{list_id} .name")


def test_changing_a_value_moves_the_answer_and_the_neighbors(visit, tab, customers, tmp_path):
    past = customers.with_columns(pl.col("contract").replace("monthly", MARKUP)).rename({"months": MARKUP})
    (memory := nearkin.Memory.learn(past, target="left")).save(tmp_path / "churn.kin")
    visit(tmp_path / "churn.kin")
    row = dict(memory.inputs["name", "usual"].rows())
    assert row["contract"] == MARKUP
    for change in (
        {},
        {MARKUP: "1", "support_calls": "6"},
        {"contract": "two years", MARKUP: "60", "support_calls": "0"},
    ):
        for name, value in change.items():
            field = tab.locator("label").nth(list(row).index(name)).locator("input, select")
            (field.select_option if name == "contract" else field.fill)(value)
        answer, nearest = memory.predict([row := row | change]), memory.neighbors([row])["neighbor"][:5]
        expect(tab.locator("#answer")).to_have_text(f"left: {answer['prediction'][0]}")
        expect(tab.locator(".share").last).to_contain_text(f"{answer['p_yes'][0]:.0%}")
        expect(tab.locator("#peers th")).to_contain_text(nearest.to_list())
    expect(tab.locator("#peers")).to_contain_text(MARKUP)


def test_a_newcomer_rates_twenty_items_and_corrects_one(visit, tab, tmp_path):
    ratings = made_up_ratings(150).with_columns(film=MARKUP + pl.col("film"))
    (tastes := nearkin.Recommender.learn(ratings)).save(tmp_path / "films.kin")
    service, starters = visit(tmp_path / "films.kin"), tastes.starters(20)["item"].to_list()
    expect(names(tab, "starters")).to_have_text(starters)
    user = tab.input_value("#user")

    def rate(place, rating):
        tab.locator("#starters li").nth(place).get_by_role("button", name=str(rating)).click()
        tastes.rate(user, starters[place], rating)
        best = tastes.recommend(users=user, reasons=2)
        expect(tab.locator("#starters li").nth(place).locator("[aria-pressed=true]")).to_have_text(str(rating))
        expect(names(tab, "recommendations")).to_have_text(best["item"].to_list())
        expect(tab.locator("#recommendations .aside").first).to_contain_text(f"Because of {best['reason_1'][0]}")
        return best["item"].to_list()

    lists = [rate(place, 5 if place < 3 else 3) for place in range(20)]
    assert rate(0, 1) != lists[-1]
    assert len(service.ask("/ratings", user=user)["rows"]) == 20
    tab.once("dialog", lambda dialog: dialog.accept())
    tab.click("#forget")
    expect(tab.locator("[aria-pressed=true]")).to_have_count(0)
    assert service.ask("/ratings", user=user) == {"rows": []}


def test_filling_a_basket_changes_its_suggestions(visit, tab, tmp_path):
    baskets = nearkin.Baskets.read(made_up_orders().with_columns(pl.col("product").replace("paint", MARKUP)))
    baskets.save(tmp_path / "orders.kin")
    visit(tmp_path / "orders.kin")
    tab.fill("#search", "prim")
    expect(tab.locator("#catalog button")).to_have_text(["primer"])
    tab.press("#search", "Enter")
    expect(names(tab, "suggestions")).to_have_text([MARKUP, "brushes"])
    tab.locator("#suggestions button").first.click()
    expect(names(tab, "suggestions")).to_have_text(["brushes"])
    for left in [MARKUP], []:
        tab.locator("#basket button").first.click()
        expect(tab.locator("#basket button")).to_have_text(left)
    expect(names(tab, "suggestions")).to_have_count(0)


def test_the_reference_works_offline_and_its_example_runs(visit, tab, saved):
    visit(saved("memory"), "/docs")
    for label in "/predict", "Try it out", "Execute":
        tab.get_by_text(label, exact=True).first.click()
    expect(tab.locator(".live-responses-table")).to_contain_text("p_yes")
