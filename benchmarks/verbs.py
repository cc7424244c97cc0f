"""Every verb of every job, through Python, the command line and the service, on tables of awkward shapes.

`python -m benchmarks.verbs JOB SHAPE` times one table.
"""

import copy
import subprocess
import sys
import tempfile
import warnings
from contextlib import chdir
from typing import Any, NamedTuple

import fim
import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import surprise

from benchmarks import learners, recommenders, shapes
from benchmarks.clients import send, server
from benchmarks.measure import duration, heading, row, timed
from nearkin import Baskets, Memory, Recommender, load

REQUESTS = 9


class Verb(NamedTuple):
    name: str
    call: Any
    command: str | None = None
    requests: list | None = None  # about one row, person or basket each
    peer: tuple[str, Any] | None = None


def posts(path, lists):
    return [(path, {"rows": rows}) for rows in lists]


def memory_verbs(past, now):
    past.write_csv("past.csv")
    now.write_csv("now.csv")
    inputs, outcomes = ("case_id", "outcome"), past["outcome"].to_numpy()
    (train, test), memory = (
        learners.for_pandas(past.drop(inputs), now.drop(inputs)),
        Memory.learn("past.csv", "outcome"),
    )
    memory.save("model.kin")
    memory.warm()
    pipeline, ones = (
        learners.default_pipeline(True).fit(train, outcomes),
        [[one] for one in now.head(REQUESTS).to_dicts()],
    )
    assert memory.evaluate(now).metrics["log_loss"] < memory.quality.baseline["log_loss"] * 1.05

    def boost():
        frame = pd.read_csv("past.csv").drop(columns="case_id")
        frame = frame.astype(dict.fromkeys(frame.select_dtypes(exclude="number"), "category"))
        lightgbm.LGBMClassifier(n_jobs=1, verbose=-1).fit(frame.drop(columns="outcome"), frame["outcome"])

    voting = "scikit-learn", lambda: pipeline.predict_proba(test)
    listing = "scikit-learn", lambda: pipeline[-1].kneighbors(pipeline[0].transform(test), 10)
    return memory, [
        Verb(
            "learn",
            lambda: Memory.learn("past.csv", "outcome"),
            "learn past.csv --target outcome",
            None,
            ("LightGBM", boost),
        ),
        Verb("predict", lambda: memory.predict(now), "predict model.kin now.csv", posts("/predict", ones), voting),
        Verb(
            "neighbors",
            lambda: memory.neighbors(now, 10),
            "neighbors model.kin now.csv -k 10",
            posts("/neighbors?k=10", ones),
            listing,
        ),
        Verb(
            "explain",
            lambda: str(memory.explain(now, row=0)),
            "explain model.kin now.csv --row 0",
            posts("/explain", ones),
        ),
        Verb("evaluate", lambda: memory.evaluate(now).metrics, "evaluate model.kin now.csv", None, voting),
        Verb("report", lambda: memory.report("page.html"), "report model.kin -o page.html"),
        Verb("add", lambda: copy.copy(memory).add(now), "add changed.kin now.csv", posts("/cases", ones)),
        Verb("forget", lambda: copy.copy(memory).forget(0), "forget changed.kin 0", posts("/forget", [[0], [1], [2]])),
    ]


def ratings_verbs(frame):
    is_held = np.random.default_rng(0).random(len(frame)) < min(0.1, 20_000 / len(frame))
    (pairs := frame.filter(is_held)).write_csv("now.csv")
    (frame := frame.filter(~is_held)).write_csv("past.csv")
    pairs = pairs.join(frame, "user", "semi").join(frame, "item", "semi")
    (tastes := Recommender.learn("past.csv")).save("model.kin")
    users, (user, item) = pairs["user"].unique(maintain_order=True).head(shapes.ASKED).to_list(), pairs.row(0)[:2]
    error = recommenders.rmse(tastes.predict(pairs)["prediction"], pairs)
    assert error < pairs["rating"].std() or len(pairs) < 100  # so few tell nothing
    svd, matrix = surprise.SVD(random_state=0), recommenders.as_matrix(frame)
    cosine, places = recommenders.fitted_implicit(matrix[2]), np.flatnonzero(np.isin(matrix[0], users))

    def factorize():
        svd.fit(surprise.Dataset.load_from_df(pd.read_csv("past.csv"), surprise.Reader()).build_full_trainset())

    listing = "implicit", lambda: cosine.recommend(places, matrix[2][places], N=10)
    asking = [(f"/recommendations?user={one}", None) for one in users[:REQUESTS]]
    rating = [("/ratings", {"user": one, "item": item, "rating": 3}) for one in users[:REQUESTS]]
    return tastes, [
        Verb(
            "learn", lambda: Recommender.learn("past.csv"), "ratings learn past.csv", None, ("Surprise SVD", factorize)
        ),
        Verb(
            "predict",
            lambda: tastes.predict(pairs),
            "ratings predict model.kin now.csv",
            None,
            ("Surprise SVD", lambda: svd.test(pairs.rows())),
        ),
        Verb(
            "recommend",
            lambda: tastes.recommend(users=users),
            f"ratings recommend model.kin {' '.join(map(str, users))}",
            asking,
            listing,
        ),
        Verb("similar_users", lambda: tastes.similar_users(user), f"ratings similar model.kin {user}"),
        Verb("similar_items", lambda: tastes.similar_items(item), f"ratings similar model.kin {item} --items"),
        Verb("starters", tastes.starters, "ratings starters model.kin", [("/starters", None)] * REQUESTS),
        Verb("explain", lambda: str(tastes.explain(user, item)), f"ratings explain model.kin {user} {item}"),
        Verb("evaluate", lambda: tastes.evaluate(pairs).metrics, "ratings evaluate model.kin now.csv"),
        Verb("report", lambda: tastes.report("page.html", test=pairs), "report model.kin --test now.csv -o page.html"),
        Verb(
            "rate", lambda: copy.copy(tastes).rate(user, item, 3), f"ratings rate changed.kin {user} {item} 3", rating
        ),
        Verb("add", lambda: copy.copy(tastes).add(pairs), "ratings add changed.kin now.csv"),
        Verb(
            "forget",
            lambda: copy.copy(tastes).forget(user),
            f"ratings forget changed.kin {user}",
            posts("/forget", [[one] for one in users[:3]]),
        ),
    ]


def baskets_verbs(lines, count):
    lines = lines.with_columns(customer=pl.col("order") // 3, store=pl.col("order") % 2)
    lines.write_csv("past.csv")
    (asked := lines.filter(pl.col("order") < shapes.ASKED)).write_csv("now.csv")
    (baskets := Baskets.read("past.csv", virtual="store")).save("model.kin")
    some = asked.group_by("order").agg("item")["item"].head(REQUESTS).to_list()

    def mine():
        return fim.fpgrowth(pd.read_csv("past.csv").groupby("order")["item"].agg(list).tolist(), supp=-count)

    def anew():
        """These verbs remember their work, so each starts from the file."""
        return Baskets.read("past.csv")

    assert 0 <= len(anew().itemsets(count)) - len(mine()) <= 1
    return baskets, [
        Verb("read", anew),
        Verb("summary", lambda: anew().summary(), "baskets summary past.csv"),
        Verb("customers", lambda: anew().customers(), "baskets customers past.csv"),
        Verb(
            "itemsets",
            lambda: anew().itemsets(count),
            f"baskets itemsets past.csv --min-count {count}",
            None,
            ("pyfim", mine),
        ),
        Verb("rules", lambda: anew().rules(), "baskets rules past.csv"),
        Verb(
            "compare",
            lambda: Baskets.read("past.csv", virtual="store").compare("store", 0),
            "baskets compare past.csv store 0",
        ),
        Verb("suggest", lambda: baskets.suggest(asked), "baskets suggest model.kin now.csv", posts("/suggest", some)),
        Verb("report", lambda: anew().report("page.html"), "baskets report past.csv -o page.html"),
    ]


JOBS = {
    "memory": (shapes.CASES, lambda pair: memory_verbs(*pair)),
    "ratings": (shapes.RATINGS, ratings_verbs),
    "baskets": (shapes.ORDERS, lambda pair: baskets_verbs(*pair)),
}


def as_a_command(words):
    command = [sys.executable, "-m", "nearkin", *words.split()]
    return timed(lambda: subprocess.run(command, capture_output=True, check=True), most=1)[0]


def as_requests(port, requests):
    replies = send(port, requests, 1)
    assert not replies.failures, replies.replies[0]
    return replies.percentile(50)


def time_shape(job, shape):
    tables, verbs_of = JOBS[job]
    model, verbs = verbs_of(tables[shape]())
    for name in "changed.kin", "served.kin":
        load("model.kin").save(name)
    verbs += [Verb("save", lambda: model.save("again.kin")), Verb("load", lambda: load("model.kin"))]
    reading = "reading the file", timed(lambda: pd.read_csv("past.csv"))[0]
    with server("nearkin", "serve", "served.kin") as port:
        for verb in verbs:
            if shape == "200 rows":  # each job's first table, so that no time includes compiling
                verb.call()
            peer, its_time = (verb.peer[0], timed(verb.peer[1])[0]) if verb.peer else reading
            times = timed(verb.call)[0], verb.command and as_a_command(verb.command)
            times += (verb.requests and as_requests(port, verb.requests),)
            cells = (duration(seconds) if seconds else "" for seconds in times)
            row(job, shape, verb.name, *cells, f"{duration(its_time)}, {peer}", f"{its_time / times[0]:.2g}x")


def main():
    heading("Every verb", "job", "table", "verb", "Python", "command", "a request", "beside", "ratio in Python")
    for job, (tables, _) in JOBS.items():
        for shape in tables:
            subprocess.run([sys.executable, "-m", "benchmarks.verbs", job, shape], check=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    if not sys.argv[1:]:
        main()
    else:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            time_shape(*sys.argv[1:])
