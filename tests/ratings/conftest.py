import numpy as np
import polars as pl
import pytest


@pytest.fixture(scope="session")
def made_up():
    """A matrix of made-up half-star ratings with NaN for none, and the same as rows. Its ids are its places."""

    def make(people, items, density, seed=0):
        random = np.random.default_rng(seed)
        tastes = random.standard_normal((people, 2)) @ random.standard_normal((2, items))
        matrix = (2 * (3 + 0.7 * tastes + 0.5 * random.standard_normal((people, items)))).round().clip(2, 10) / 2
        is_rated = random.random((people, items)) < density * random.uniform(0.3, 1.7, items)
        is_rated[np.arange(people), random.integers(0, items, people)] = True
        is_rated[random.integers(0, people, items), np.arange(items)] = True
        user, item = np.nonzero(is_rated)
        return np.where(is_rated, matrix, np.nan), pl.DataFrame(
            {"user": user, "item": item, "rating": matrix[is_rated]}
        )

    return make


@pytest.fixture(scope="session")
def rows(made_up):
    return made_up(80, 40, 0.4)[1]
