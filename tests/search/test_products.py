import numpy as np
import pytest

from nearkin.ragged import Lists
from nearkin.search.products import Product, largest


def lists_of(matrix):
    rows, columns = np.nonzero(matrix)
    return Lists(rows.searchsorted(np.arange(len(matrix) + 1)), columns.astype(np.int32), matrix[rows, columns])


@pytest.mark.parametrize(("columns", "density"), [(1, 1), (64, 0.5), (200, 0.3), (9000, 0.002)])
@pytest.mark.parametrize("k", [1, 7, 500])
@pytest.mark.parametrize("are_ones", [False, True])
def test_the_largest_entries_are_those_of_the_dense_product(columns, density, k, are_ones):
    """Small whole numbers make every sum exact, and many of them tie."""
    random = np.random.default_rng(columns)
    left = (random.integers(-1, 4, (30, 40)) * (random.random((30, 40)) < 0.2)).astype(np.float32)
    chances = np.where(np.arange(columns) < 64, 0.3, density)
    right = (random.integers(1, 2 if are_ones else 4, (40, columns)) * (random.random((40, columns)) < chances)).astype(
        "f"
    )
    scale, barred = random.integers(0, 3, columns).astype(np.float32), random.random((30, columns)) < 0.1
    product = (
        Product.with_ones(lists_of(left), lists_of(right), columns)
        if are_ones
        else Product(lists_of(left), lists_of(right))
    )
    found = largest(product, k, scale, lists_of(barred), "")
    for row, scores in enumerate(left @ right * scale * ~barred):
        best = [column for column in np.argsort(-scores, kind="stable")[:k] if scores[column] > 0]
        assert found.items[found.span(row)].tolist() == best
        assert found.weights[found.span(row)].tolist() == scores[best].tolist()
