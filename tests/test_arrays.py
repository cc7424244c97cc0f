import numpy as np
import pytest

from nearkin.arrays import order_by


@pytest.mark.parametrize("seed", range(20))
def test_order_by_agrees_with_lexsort(seed):
    random = np.random.default_rng(seed)
    pools = [[0, 1], [0.5, -3, np.nan], np.arange(290), random.random(200)]
    keys = [random.choice(pools[pool], 150).repeat(2) for pool in random.integers(0, 4, random.integers(1, 30))]
    keys[-1] = random.permutation(keys[-1])
    assert order_by(*keys).tolist() == np.lexsort(keys[::-1]).tolist()
