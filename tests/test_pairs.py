"""Any two options work together, also in a file, or are refused with a reason.

The tests take every so many pairs, and all of them with `NEARKIN_ALL_PAIRS=1`.
"""

import os
from itertools import combinations

import polars as pl
import pytest
import specimens
from polars.testing import assert_frame_equal

from nearkin import Baskets, Memory, NearkinError, Recommender, load
from nearkin.cli.made_up import made_up_orders, made_up_ratings

pytestmark = pytest.mark.filterwarnings("ignore::nearkin.NearkinWarning")

CUSTOMERS = specimens.customers()[
    "customer_id", "age", "plan", "bill", "joined", "household", "story", "topics", "left"
]
RATINGS = made_up_ratings(30).with_columns(when=pl.int_range(pl.len()) % 97)
ORDERS = made_up_orders(300)

LEARN = {
    "task": ["class", "number", "codes"],
    "positive": ["no"],
    "id": ["household"],
    "time": ["joined"],
    "entity": ["household"],
    "ignore": ["joined"],
    "fields": [{"story": "text"}, {"household": "category"}],
    "distance": ["learned", "mean", "euclidean", "auto"],
    "combine": ["kernel", "ridge", "equal", "similarity", "median"],
    "k": [1, 500],
    "adjust": [True, False],
    "balance": [True],
    "keep": [0.3],
    "sample": [12],
    "missing": ["basic"],
}
PREDICT = {
    "reasons": [2],
    "neighbors": [3],
    "threshold": [0.3],
    "top": [2],
    "coverage": [0.5],
    "precision": [0.9],
    "carry": ["plan"],
}
TASTES = {
    "rating": [False],
    "time": ["when"],
    "wide": [True, False],
    "scale": [(0, 10)],
    "names": [{"Space1": "The First Orbit"}],
    "distance": ["euclidean", "cosine", "pearson"],
    "emphasis": ["liked", "obscure"],
    "k": [1],
    "within": [0.01],
    "min_overlap": [1, 50],
}
RECOMMEND = {
    "n": [500],
    "users": [["U1", "nobody"]],
    "profile": [{"Space1": 5}],
    "exclude": [["Space2"]],
    "among": [["Space2"]],
    "reasons": [3],
}
READ = {
    "order": [["customer", "date"]],
    "item": ["department"],
    "customer": [False],
    "quantity": [False],
    "form": ["lines", "lists", "flags"],
    "by": ["customer"],
    "groups": ["department"],
    "virtual": ["store", "weekday"],
}
MINE = {"min_count": [3], "min_support": [0.5], "max_length": [2], "top": [1], "level": ["department", "all", "auto"]}
RULES = MINE | {
    "min_confidence": [1.0],
    "keep": ["all", "significant"],
    "condition": ["paint"],
    "result": ["paint"],
    "not_condition": ["paint"],
    "not_result": ["paint"],
    "negative": [True],
    "known": [["paint=>brushes"]],
}
ITEMSETS = MINE | {"kind": ["closed", "maximal"], "min_length": [3]}


def predicting(target):
    def make(**options):
        return Memory.learn(
            CUSTOMERS.drop({"topics", "story"} - {target, *options.get("fields", ())}), target, **options
        )

    def ask(memory, **options):
        memory.explain(CUSTOMERS, row=0)
        return memory.predict(CUSTOMERS.head(3), **options)

    return make, LEARN, ask, PREDICT


def recommending(**fixed):
    return lambda **options: Recommender.learn(RATINGS, **fixed | options), TASTES, Recommender.recommend, RECOMMEND


def mining(verb, choices, **fixed):
    return lambda **options: Baskets.read(ORDERS, **fixed | options), READ, verb, choices


VERBS = {
    **{f"predict {target}": predicting(target) for target in ("left", "bill", "topics", None)},
    "recommend": recommending(),
    "recommend by the textbook": recommending(distance="cosine"),
    "rules": mining(Baskets.rules, RULES, groups="department"),
    "itemsets": mining(Baskets.itemsets, ITEMSETS, groups="department"),
}


@pytest.mark.parametrize("verb", VERBS)
def test_two_options_work_together_or_are_refused(verb, tmp_path):
    make, of_making, ask, of_asking = VERBS[verb]
    choices = [(name, value) for name, values in (of_making | of_asking).items() for value in values]
    pairs = [pair for pair in map(dict, combinations(choices, 2)) if len(pair) == 2]
    answered, models = 0, {}
    for number, pair in enumerate(pairs if os.environ.get("NEARKIN_ALL_PAIRS") else pairs[:: len(pairs) // 15]):
        print(pair)
        making, asking = ({name: pair[name] for name in pair.keys() & own} for own in (of_making, of_asking))
        try:
            model = models[str(making)] = models.get(str(making)) or make(**making)
            result = ask(model, **asking)
        except NearkinError:
            continue
        model.save(path := tmp_path / f"{number}.kin")
        assert_frame_equal(ask(load(path), **asking), result)
        answered += 1
    assert answered > 2
