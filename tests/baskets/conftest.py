import numpy as np
import pytest

from nearkin import Baskets
from nearkin.cli.made_up import made_up_orders


@pytest.fixture(scope="session")
def made_up():
    """Baskets of numbers, in which some items bring others along, and now and then one is in every basket."""

    def make(seed, count=None, items=None):
        random = np.random.default_rng(seed)
        count, items = count or random.choice([1, 7, 70, 1300]), items or random.integers(2, 10)
        has = random.random((count, items)) < random.uniform(0.05, 0.75, items)
        for one, other in random.integers(0, items, (3, 2)):
            has[:, other] |= has[:, one] & (random.random(count) < random.choice([0.8, 1]))
        has[: count if seed % 3 == 0 else 1, 0] = True
        return [np.flatnonzero(row).tolist() for row in has]

    return make


@pytest.fixture(scope="session")
def store():
    return Baskets.read(made_up_orders(), groups="department")
