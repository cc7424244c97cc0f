"""The learners that people use today, each set up as a careful analyst would."""

import time

import lightgbm
import numpy as np
import polars as pl
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

KS = (1, 3, 5, 10, 20, 40, 80)
TUNING_ROWS = 2000


def loss(predicted, truth):
    """RMSE, or for a matrix of probabilities the log loss, clipped at 0.001."""
    if predicted.ndim == 1:
        return float(np.sqrt(np.mean((predicted - truth) ** 2)))
    clipped = np.maximum(predicted, 0.001)
    return float(-np.log(clipped[np.arange(len(truth)), truth] / clipped.sum(axis=1)).mean())


def for_pandas(train, test):
    """Both frames with dates as numbers, and text as the same pandas categories."""
    both = pl.concat([train, test]).with_columns(pl.col(pl.Datetime, pl.Boolean).cast(pl.Int64))
    both = both.with_columns(pl.col(pl.String).fill_null("(blank)")).to_pandas()
    both.columns = [f"c{place}" for place in range(train.width)]
    both = both.astype(dict.fromkeys(both.select_dtypes(exclude="number"), "category"))
    return both[: train.height], both[train.height :]


def boosting(train, outcomes, test, classes):
    """LightGBM, stopped early on a fifth of the rows and refitted; and the time of the first fit alone."""
    kind = lightgbm.LGBMClassifier if classes else lightgbm.LGBMRegressor
    options, cut = {"learning_rate": 0.05, "n_jobs": 1, "verbose": -1}, len(train) * 4 // 5
    began = time.perf_counter()
    stopped = kind(n_estimators=5000, **options).fit(
        train[:cut],
        outcomes[:cut],
        eval_X=train[cut:],
        eval_y=outcomes[cut:],
        callbacks=[lightgbm.early_stopping(50, verbose=False)],
    )
    seconds = time.perf_counter() - began
    model = kind(n_estimators=stopped.best_iteration_, **options).fit(train, outcomes)
    return model.predict_proba(test) if classes else model.predict(test), seconds


def encoder(**options):
    return make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), make_column_selector(dtype_include="number")),
        (OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_exclude="number")),
        **options,
    )


def default_pipeline(classes):
    return make_pipeline(encoder(), KNeighborsClassifier() if classes else KNeighborsRegressor())


def tuned_neighbors(train, outcomes, test, classes):
    """scikit-learn's kNN with the best k, weights and p on held-out training rows."""
    dense, cut = encoder(sparse_threshold=0), len(train) - min(len(train) // 5, TUNING_ROWS)
    past, now = dense.fit_transform(train), dense.transform(test)
    kind, values = (KNeighborsClassifier, np.eye(classes)[outcomes]) if classes else (KNeighborsRegressor, outcomes)
    losses = {}
    for power in 1, 2:
        distances, rows = kind(max(KS), p=power).fit(past[:cut], outcomes[:cut]).kneighbors(past[cut:])
        for name, weights in ("uniform", np.ones_like(distances)), ("distance", 1 / (distances + 1e-12)):
            for k in KS:
                shares = weights[:, :k] / weights[:, :k].sum(axis=1, keepdims=True)
                predicted = np.einsum("qk,qk...->q...", shares, values[rows[:, :k]])
                losses[k, name, power] = loss(predicted, outcomes[cut:])
    k, name, power = min(losses, key=losses.get)
    model = kind(k, weights=name, p=power).fit(past, outcomes)
    return model.predict_proba(now) if classes else model.predict(now)
