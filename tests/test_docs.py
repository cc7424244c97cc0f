"""Every example in the manual runs, and every link in it leads somewhere."""

import doctest
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from nearkin.baskets import baskets
from nearkin.cli.demo import NEW, PAST
from nearkin.cli.made_up import made_up_customers, made_up_orders, made_up_ratings
from nearkin.memory import memory
from nearkin.ratings import recommender

ROOT = Path(__file__).parent.parent
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch, request):
    if "sales.csv.gz" in page.read_text():
        shutil.copy(request.getfixturevalue("real_table")("king_county"), tmp_path / "sales.csv.gz")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    blocks, names = BLOCK.findall(page.read_text()), {}
    if not any("demo --save" in code for _, code in blocks):
        customers = made_up_customers(PAST + NEW)
        customers.head(PAST).write_csv("past.csv")
        customers.tail(NEW).drop("left").write_csv("now.csv")
        made_up_ratings().write_csv("ratings.csv")
        made_up_orders().write_csv("orders.csv")
    for language, code in blocks:
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        else:
            subprocess.run(["sh", "-ec", code], check=True, timeout=300)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([\w./]*)#?([\w-]*)\)", page.read_text()):
        headings = re.findall(r"^#+ (.*)", (page.parent / (path or page.name)).read_text(), re.MULTILINE)
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]


@pytest.mark.parametrize("module", [memory, recommender, baskets])
def test_docstring_examples_run(module):
    failed, attempted = doctest.testmod(module)
    assert attempted
    assert not failed
