"""A small made-up model of each kind, and questions that use all that its file holds.

`python tests/specimens.py FOLDER` stores them with their answers, as is done once for each new format.
"""

import datetime
import json
import sys
import warnings
from contextlib import closing
from pathlib import Path

import numpy as np
import polars as pl

from nearkin import Baskets, Memory, Recommender, fields, load
from nearkin.cli.made_up import made_up_customers, made_up_orders, made_up_ratings

ROWS, ASKED = 120, 4
WORDS = {"wheat": "grain", "corn": "grain", "oil": "crude", "barrel": "crude", "bank": "money", "rate": "money"}
ATLAS = {"02138": (42.38, -71.13), "02139": (42.36, -71.10), "94704": (37.87, -122.26)}
FIELDS = {
    "age": fields.Number(scale="rank", weight=1),
    "plan": fields.Ordered(["basic", "plus", "family"], weight=1),
    "joined": fields.Date(weight=1),
    "hour": fields.Cycle("hour", weight=1),
    "zip": fields.Postcode(weight=1),
    "home": fields.Place("lat", "long", weight=1),
    "shop": fields.Place(table=ATLAS, weight=1),
    "tier": fields.Lookup({"a": {"b": 0.2, "c": 0.9}, "b": {"c": 0.5}}, weight=1),
    "mailing": fields.Solicitation(weight=1),
    "likes": fields.Tags(weight=1),
    "taste": fields.Vector(weight=1),
    "story": fields.Text(weight=1),
}


def customers():
    random, count = np.random.default_rng(0), ROWS + ASKED
    stories = [random.choice(list(WORDS), 3).tolist() for _ in range(count)]
    columns = {
        "joined": [datetime.date(2024, 1, 1) + datetime.timedelta(int(day)) for day in random.integers(0, 900, count)],
        "hour": random.integers(0, 24, count),
        "zip": random.choice([*ATLAS, "20008"], count),
        "lat": random.uniform(40, 45, count),
        "long": random.uniform(-75, -70, count),
        "shop": random.choice(list(ATLAS), count),
        "tier": random.choice(list("abc"), count),
        "mailing": random.choice(["responded", "chosen", "available"], count),
        "likes": [sorted(set(random.choice(list("pqrs"), 2).tolist())) for _ in range(count)],
        "taste": random.normal(size=(count, 3)).tolist(),
        "story": list(map(" ".join, stories)),
        "topics": [sorted({WORDS[word] for word in story}) for story in stories],
        "household": random.integers(0, 80, count),
    }
    return made_up_customers(count).hstack(pl.DataFrame(columns))


def models():
    past, ratings = customers().head(ROWS), made_up_ratings(25)
    plain = past[:, :8].with_columns(past["joined", "household"])
    return {
        "classes": Memory.learn(past, "left", fields=FIELDS, ignore=["topics", "household"]),
        "amounts": Memory.learn(plain, "bill", time="joined", entity="household", keep=100),
        "codes": Memory.learn(past["story", "topics"], "topics", fields={"story": "text"}),
        "lookalikes": Memory.learn(plain, distance="euclidean"),
        "ratings": Recommender.learn(ratings, names={"Space1": "The First Orbit"}),
        "textbook": Recommender.learn(ratings, distance="pearson", k=5, emphasis="liked"),
        "plays": Recommender.learn(ratings.drop("rating")),
        "baskets": Baskets.read(made_up_orders(300), groups="department", virtual="store"),
    }


def answers(model, asked):
    """Frames, by name."""
    if isinstance(model, Memory):
        found = {"fields": model.fields.drop("treatment", "set_aside"), "predict": model.predict(asked).drop("note")}
        return found | {"neighbors": model.neighbors(asked, 3, by_field=True)}
    if isinstance(model, Recommender):
        return {
            "recommend": model.recommend(3, users=["U1", "U2"], reasons=1),
            "predict": model.predict({"user": ["U1", "U3"], "film": ["Space1", "Comedy2"]}),
            "similar_items": model.similar_items("Space1", 3),
            "ratings": model.ratings("U1"),
        }
    return {
        "itemsets": model.itemsets(top=5, level="all"),
        "customers": model.customers().head(3),
        "suggest": model.suggest(["primer", "wallpaper"]),
    }


def store(folder):
    from nearkin.service.keeper import Keeper

    (asked := customers().tail(ASKED)).write_parquet(folder / "asked.parquet")
    recorded = {}
    for name, model in models().items():
        model.save(folder / f"{name}.kin")
        recorded[name] = {"size": len(model)} | {
            verb: frame.to_dicts() for verb, frame in answers(model, asked).items()
        }
    (folder / "answers.json").write_text(json.dumps(recorded, indent=1))
    writes = {
        "lookalikes": json.loads(asked[:, :8].with_columns(asked["joined", "household"]).write_json()),
        "ratings": [{"user": "Zoe", "item": "Space1", "rating": 4.0}],
    }
    (folder / "writes.json").write_text(json.dumps(writes, indent=1))
    for name, rows in writes.items():
        load(folder / f"{name}.kin").save(served := folder / f"served-{name}.kin")
        with closing((keeper := Keeper(served, None)).journal):
            keeper.open()
            keeper.write([keeper.read(rows, "first")])
    for lock in folder.glob(".*"):
        lock.unlink()


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    Path(sys.argv[1]).mkdir()
    store(Path(sys.argv[1]))
