"""`nearkin baskets`, as whole processes."""

import io

import polars as pl
import pytest

from nearkin import Baskets
from nearkin.cli.made_up import made_up_orders


@pytest.fixture
def baskets(python, tmp_path):
    made_up_orders().write_csv(tmp_path / "orders.csv")
    return lambda line, **options: python("-m", "nearkin", "baskets", *line.split(), **options)


def printed(run):
    assert run.returncode == 0, run.stderr
    return pl.read_csv(io.StringIO(run.stdout))


def test_rules_are_pythons_and_read_as_sentences(baskets):
    expected = Baskets.read(made_up_orders(), virtual="store").rules(20, known="paint=>brushes", not_result="bits")
    found = printed(baskets("rules orders.csv --virtual store --min-count 20 --known paint=>brushes --not-result bits"))
    assert found["leverage"].to_list() == pytest.approx(expected["leverage"].to_list())
    assert "If wallpaper, then paste" in found["rule"]


def test_the_usual_top_is_told(baskets):
    assert "the 100 commonest" in baskets("itemsets orders.csv").stderr
    assert "the top 50" in baskets("rules orders.csv --keep all").stderr
    assert "the top" not in baskets("rules orders.csv --keep all --top 50").stderr


def test_saved_rules_suggest_for_one_basket_or_a_file(baskets):
    assert "Saved" in baskets("rules orders.csv -o rules.kin").stderr
    assert printed(baskets("suggest rules.kin seeds pots -n 1"))["item"].to_list() == ["soil"]
    found = printed(baskets("suggest rules.kin - -n 1", input="bits\nwallpaper,hose\n"))
    assert found.select("row", "item").rows() == [(0, "drill"), (1, "paste")]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("itemsets orders.csv --kind open", "all, closed, maximal"),
        ("compare orders.csv store east", '"north", "south"'),
    ],
)
def test_a_mistake_gets_a_short_message(baskets, line, message):
    run = baskets(line)
    assert (run.returncode, run.stdout) == (1, "")
    assert message in run.stderr.splitlines()[-1]
