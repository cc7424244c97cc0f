"""The service answers as the library does, and names the field of a bad request."""

import json

import polars as pl
import pytest

import nearkin


@pytest.fixture(scope="module")
def served(saved, serve_for_long):
    """For a job, its service and the same file in the library. No test may change them."""
    paths = {job: saved(job) for job in ("memory", "ratings", "baskets")}
    return {job: (serve_for_long(path), nearkin.load(path)) for job, path in paths.items()}


def test_a_memory_answers_as_the_library_does(served, customers, newcomers):
    (service, memory), frame = served["memory"], customers.tail(200)
    assert service.ask("/health") == {"status": "ok", "warm": True}
    assert service.ask("/predict", newcomers) == {"rows": memory.predict(frame).to_dicts()}
    options = {"reasons": 2, "neighbors": 1, "threshold": 0.2}
    assert service.ask("/predict", newcomers, **options)["rows"] == memory.predict(frame, **options).to_dicts()
    assert service.ask("/neighbors", newcomers[:3])["rows"] == memory.neighbors(frame.head(3)).to_dicts()
    listed = service.ask("/neighbors", newcomers, k=3, by_field=True)["rows"]
    assert listed == memory.neighbors(frame, 3, by_field=True).to_dicts()
    told, explanation = (
        service.ask("/explain", newcomers[:2], peers=4)["rows"][1],
        memory.explain(frame, row=1, peers=4),
    )
    assert told["sentences"] == explanation.sentences
    assert told["neighbors"] == explanation.neighbors.to_dicts()
    assert told["table"]["columns"][2:6] == explanation.neighbors["neighbor"][:4].to_list()


def test_a_recommender_answers_as_the_library_does(served):
    service, tastes = served["ratings"]
    assert service.ask("/starters")["rows"] == tastes.starters(20).to_dicts()
    assert service.ask("/ratings", user="U7")["rows"] == tastes.ratings("U7")["item", "rating"].to_dicts()
    assert service.ask("/ratings", user="nobody") == {"rows": []}
    best = service.ask("/recommendations", user="U7", n=4, reasons=2)
    assert best == {"rows": tastes.recommend(4, users="U7", reasons=2).to_dicts()}
    stranger = service.ask("/recommendations", user="nobody", n=3)
    assert [row["item"] for row in stranger["rows"]] == tastes.starters(3)["item"].to_list()
    assert "unknown user" in stranger["notes"][0]


def test_baskets_come_in_any_of_four_shapes(served):
    service, baskets = served["baskets"]
    one, two = ["primer", "wallpaper"], ["drill"]
    expected = baskets.suggest(one, 2).to_dicts()
    assert len(expected) == 2
    assert service.ask("/suggest", one, n=2)["rows"] == expected
    assert service.ask("/suggest", [{"item": item} for item in one], n=2)["rows"] == expected
    assert service.ask("/suggest", [{"items": one}, {"items": two}])["rows"] == baskets.suggest([one, two]).to_dicts()
    lines = [{"order": "A", "item": "primer"}, {"order": "B", "item": "drill"}, {"order": "A", "item": "wallpaper"}]
    assert service.ask("/suggest", lines)["rows"] == baskets.suggest(pl.DataFrame(lines)).to_dicts()
    assert {row["item"] for row in service.ask("/items", search=" PA")["rows"]} == {"paint", "paste", "wallpaper"}


def test_a_cell_that_is_no_number_is_noted_in_a_question(served, newcomers):
    answer = served["memory"][0].ask("/predict", [newcomers[0] | {"months": "soon"}])
    assert 'months "soon" is no number' in answer["rows"][0]["note"]
    assert '"months"' in answer["notes"][0]


ROW = {"customer_id": "N1", "age": 30, "contract": "monthly", "plan": "plus", "months": 3, "bill": 50.0}
ROW |= {"support_calls": 1, "left": "yes"}
RATING = {"user": "Ann", "item": "Space1", "rating": 4}


@pytest.mark.parametrize(
    ("job", "address", "body", "named"),
    [
        ("memory", "/predict", {}, "rows"),
        ("memory", "/predict", {"rows": []}, "rows"),
        ("memory", "/predict", {"rows": [3]}, "rows.0"),
        ("memory", "/predict", {"rows": [{"age": 30}]}, 'no column "'),
        ("memory", "/predict", {"rows": [ROW], "k": 3}, "k: Extra inputs are not permitted. Options go in the address"),
        ("memory", "/predict", {"rows": [ROW | {"months": {"a": 1}}]}, '"months"'),
        ("memory", "/predict", {"rows": [ROW | {"months": [1]}]}, '"months"'),
        ("memory", "/predict", {"rows": [ROW, ROW | {"months": [1]}]}, '"months"'),
        ("memory", "/predict", {"rows": [ROW | {"months": 10**30}]}, '"months"'),
        ("memory", "/predict", {"rows": [ROW | {"months": float("nan")}]}, '"months"'),
        ("memory", "/predict", {"rows": [ROW | {"plan": "\ud800"}]}, '"plan"'),
        ("memory", "/predict", {"rows": [ROW] * 10_001}, "rows: List should have at most 10000"),
        ("memory", "/predict", {"rows": [{str(name): 1} for name in range(2001)]}, "rows: has over 2,000"),
        ("memory", "/predict?reason=1", {"rows": [ROW]}, "reason"),
        ("memory", "/predict?coverage=0.5", {"rows": [ROW]}, "coverage"),
        ("memory", "/neighbors?k=0", {"rows": [ROW]}, "k: "),
        ("memory", "/neighbors?k=1001", {"rows": [ROW]}, "k: "),
        ("memory", "/neighbors?k=400", {"rows": [ROW] * 3000}, "1,000,000 lines. Give a small k"),
        ("memory", "/explain", {"rows": [ROW] * 21}, "rows: at most 20"),
        ("memory", "/cases", {"rows": [ROW, ROW | {"left": None}]}, 'Row 1 (from 0) of the table has no usable "left"'),
        ("memory", "/cases", {"rows": [ROW | {"left": "yess"}]}, 'left cannot be "yess"'),
        ("memory", "/cases", {"rows": [ROW | {"months": "soon"}]}, 'months "soon" is no number'),
        ("memory", "/cases", {"rows": [ROW | {"customer_id": " "}]}, '"customer_id"'),
        ("memory", "/forget", {"rows": ["C0001", 1.5]}, "rows.1: must be a whole number"),
        ("ratings", "/ratings", RATING | {"rating": 6}, "rating: must be a number from 1 to 5"),
        ("ratings", "/ratings", RATING | {"rating": True}, "rating: "),
        ("ratings", "/ratings", {"user": "Ann", "item": "Space1"}, "rating: "),
        ("ratings", "/ratings", RATING | {"user": ""}, "user: "),
        ("ratings", "/ratings", {"rows": [RATING, RATING | {"item": None}]}, "rows.1.item: "),
        ("ratings", "/ratings", {"rows": [RATING, RATING | {"rating": 0}]}, "rows.1.rating: "),
        ("ratings", "/ratings", None, "user: "),
        ("ratings", "/recommendations?user=U7&n=1001", None, "n: "),
        ("ratings", "/starters?n=x", None, "n: "),
        ("baskets", "/suggest", {"rows": ["paint", {"item": "tape"}]}, "rows: give all alike"),
        ("baskets", "/suggest", {"rows": [{"product": "tape"}]}, "rows.0.item: "),
        ("baskets", "/suggest?n=0", {"rows": ["paint"]}, "n: "),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_is_refused_by_its_field_and_changes_nothing(served, job, address, body, named):
    (service, model), headers = served[job], {"Content-Type": "application/json"}
    response = (
        service.post(address, content=json.dumps(body), headers=headers) if body is not None else service.get(address)
    )
    assert response.status_code == 422
    assert named in response.json()["detail"]
    assert service.ask("/about")["size"] == len(model)


def test_a_body_must_be_json_and_within_its_limit(served):
    service, headers = served["memory"][0], {"Content-Type": "application/json"}
    assert service.post("/predict", content='{"rows": []}').status_code == 415
    assert "not JSON at character 9" in service.post("/predict", content='{"rows": }', headers=headers).text
    assert service.post("/predict", content="[" * 100_000, headers=headers).status_code == 400
    megabytes = [b" " * 2**20] * 11
    for content in b"".join(megabytes), iter(megabytes):  # with a stated length, and without
        response = service.post("/predict", content=content, headers=headers)
        assert (response.status_code, "10 MB" in response.text) == (413, True)


@pytest.mark.parametrize("job", ["memory", "ratings", "baskets"])
def test_schemathesis_finds_no_server_error(saved, serve, python, job):
    run = python(
        *("-m", "schemathesis.cli", "run", f"{serve(saved(job)).address}/openapi.json"),
        *("--checks", "not_a_server_error,response_schema_conformance,content_type_conformance"),
        *("--max-examples", 40, "--seed", 1, "--phases", "examples,coverage,fuzzing", "--suppress-health-check", "all"),
    )
    assert run.returncode == 0, run.stdout
    assert "passed" in run.stdout
