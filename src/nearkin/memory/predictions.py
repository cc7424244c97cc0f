"""The columns of `predict`."""

import polars as pl

from nearkin.memory.reasoner import Answers
from nearkin.memory.targets import Classes, Target


def prediction_columns(answers: Answers, target: Target) -> list[pl.Series]:
    if not isinstance(target, Classes):
        return [pl.Series("prediction", answers.prediction, nan_to_null=True)]
    winners = pl.Series(answers.prediction, nan_to_null=True).cast(pl.UInt32)
    shares = zip(target.labels.names, answers.shares.T, strict=True)
    return [
        target.values.gather(winners).alias("prediction"),
        pl.Series("confidence", answers.shares.max(axis=1), nan_to_null=True),
        *(pl.Series(f"p_{name}", share, nan_to_null=True) for name, share in shares),
        pl.Series("tied", answers.tied),
    ]
