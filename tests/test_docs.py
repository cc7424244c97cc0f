"""Every example in the manual runs, and every link in it leads somewhere."""

import doctest
import inspect
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import nearkin
from nearkin.baskets import baskets
from nearkin.cli.demo import NEW, PAST
from nearkin.cli.made_up import made_up_customers, made_up_orders, made_up_ratings
from nearkin.memory import memory
from nearkin.ratings import recommender

ROOT = Path(__file__).parent.parent
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch, request):
    if "sales.csv.gz" in page.read_text():
        shutil.copy(request.getfixturevalue("real_table")("king_county"), tmp_path / "sales.csv.gz")
    if "## Embeddings" in page.read_text():
        request.getfixturevalue("onnx")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    blocks, names = BLOCK.findall(page.read_text()), {}
    if not any("--save ." in code for _, code in blocks):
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
    for path, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text()):
        headings = re.findall(r"^#+ (.*)", (page.parent / (path or page.name)).read_text("latin-1"), re.MULTILINE)
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]


def test_the_readmes_table_runs(tmp_path, monkeypatch, python):
    monkeypatch.chdir(tmp_path)
    python("-m", "nearkin", "demo", "--save", ".", check=True)
    pairs = re.findall(r"\| `nearkin (.*)` \| `(.*)` \|", (ROOT / "README.md").read_text())
    assert len(pairs) == 3
    for command, call in pairs:
        lines = python("-m", "nearkin", *command.split(), check=True).stdout.splitlines()
        assert len(lines) - 1 == len(eval(f"nearkin.{call}", {"nearkin": nearkin})) > 0


def test_the_readmes_explanation_is_a_real_one():
    customers = made_up_customers(PAST + NEW)
    explanation = memory.Memory.learn(customers.head(PAST), "left").explain(customers.tail(NEW), "C4003")
    assert "\n".join(explanation.sentences) in (ROOT / "README.md").read_text()


def test_the_pictures_can_be_drawn_again(tmp_path, python):
    python(ROOT / "docs/pictures/draw.py", tmp_path, check=True)
    assert {path.name for path in tmp_path.iterdir()} == {path.name for path in ROOT.glob("docs/pictures/*.png")}


@pytest.mark.parametrize("module", [memory, recommender, baskets])
def test_docstring_examples_run(module):
    failed, attempted = doctest.testmod(module)
    assert attempted
    assert not failed


@pytest.mark.parametrize("job", [memory.Memory, recommender.Recommender, baskets.Baskets])
def test_a_notebook_can_show_the_signature_of_every_verb(job):
    """That evaluates the annotations, and so fails on a name that only the type checker imports."""
    for name, verb in inspect.getmembers(job, inspect.isroutine):
        assert name.startswith("_") or inspect.signature(verb).return_annotation is not inspect.Signature.empty
