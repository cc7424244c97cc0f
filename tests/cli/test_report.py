"""Reports and demos, as whole processes."""

import pytest

from nearkin import Baskets, Memory, Recommender
from nearkin.cli.made_up import made_up_orders, made_up_ratings


@pytest.mark.parametrize("job", [[], ["ratings"], ["baskets"]], ids=str)
def test_a_demo_ends_by_saying_where_its_report_is(python, tmp_path, job):
    run = python("-m", "nearkin", "demo", *job)
    (page,) = tmp_path.glob("*.html")
    assert run.stdout.splitlines()[-1].endswith(str(page))
    assert "<svg" in page.read_text()


def test_a_demo_may_save_over_its_own_files(python):
    assert [python("-m", "nearkin", "demo", "baskets", "--save", ".").returncode for _ in range(2)] == [0, 0]


def test_the_command_writes_the_librarys_page_for_each_job(python, tmp_path, customers):
    customers.write_csv(cases := tmp_path / "cases.csv")
    memory, tastes = Memory.learn(cases, "left"), Recommender.learn(made_up_ratings(100))
    for model, options, expected in [
        (
            memory,
            "--cases cases.csv --case C0009 --row 3 --hide age",
            {"cases": cases, "ids": "C0009", "rows": 3, "hide": "age"},
        ),
        (tastes, "--user U7", {"users": "U7"}),
        (Baskets.read(made_up_orders()), "", {}),
    ]:
        model.save(tmp_path / "m.kin")
        assert "m-report.html" in python("-m", "nearkin", "report", "m.kin", *options.split()).stderr
        assert (tmp_path / "m-report.html").read_text() == model.report(**expected).html
