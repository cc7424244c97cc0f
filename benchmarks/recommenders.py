"""The peers of `Recommender`, each from a frame of `user`, `item` and `rating`, and what judges them all."""

import numpy as np
import polars as pl
import surprise
from implicit.nearest_neighbours import CosineRecommender
from scipy import sparse

TOP = 10
EASE_PENALTY = 500
SURPRISE = {
    "item kNN": lambda: surprise.KNNBaseline(
        sim_options={"name": "pearson_baseline", "user_based": False}, verbose=False
    ),
    "user kNN": lambda: surprise.KNNBaseline(sim_options={"name": "pearson_baseline"}, verbose=False),
    "SVD": lambda: surprise.SVD(random_state=0),
}


def by_surprise(name, train, test):
    reader = surprise.Reader(rating_scale=(train["rating"].min(), train["rating"].max()))
    model = SURPRISE[name]().fit(surprise.Dataset.load_from_df(train.to_pandas(), reader).build_full_trainset())
    return np.array([prediction.est for prediction in model.test(test.rows())])


def by_implicit(train):
    users, items, matrix = as_matrix(train)
    return _frame(users, items, fitted_implicit(matrix).recommend(np.arange(len(users)), matrix, N=TOP)[0])


def fitted_implicit(matrix):
    model = CosineRecommender()
    model.fit(matrix, show_progress=False)
    return model


def by_ease(train):
    """Steck's closed form (2019)."""
    users, items, matrix = as_matrix(train)
    inverse = np.linalg.inv((matrix.T @ matrix).toarray() + EASE_PENALTY * np.eye(len(items)))
    scores = matrix @ (inverse / -inverse.diagonal())
    scores[matrix.nonzero()] = -np.inf
    return _frame(users, items, np.argsort(-scores, axis=1)[:, :TOP])


def rmse(predictions, test):
    return float(np.sqrt(np.mean((np.asarray(predictions) - test["rating"].to_numpy()) ** 2)))


def ndcg(lists, train, test):
    """Over the people in both parts, with every test item as relevant."""
    test = test.join(train, "user", "semi")
    gains = (
        lists.join(test, ["user", "item"], "semi").group_by("user").agg(gain=(1 / (pl.col("rank") + 1).log(2)).sum())
    )
    people = test.group_by("user").len().join(gains, "user", "left").fill_null(0)
    ideal = np.cumsum(1 / np.log2(np.arange(TOP) + 2))[people["len"].clip(upper_bound=TOP) - 1]
    return float((people["gain"] / ideal).mean())


def as_matrix(train):
    (users, rows), (items, columns) = (_numbered(train[name]) for name in ("user", "item"))
    return users, items, sparse.csr_matrix((np.ones(len(rows)), (rows, columns)))


def _numbered(ids):
    numbers, distinct = ids.to_pandas().factorize()
    return distinct.to_numpy(), numbers


def _frame(users, items, best):
    ranks = np.tile(np.arange(1, TOP + 1), len(users))
    return pl.DataFrame({"user": users.repeat(TOP), "rank": ranks, "item": items[best.ravel()]}).filter(
        best.ravel() >= 0
    )
