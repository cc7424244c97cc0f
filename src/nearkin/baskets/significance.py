"""Fisher's exact test, corrected for all the rules that could have been found.

Counting only the rules that a search did find would pass too many, since they were found for standing out. The rules
with c conditions share 2^-c of the allowed error (Webb's layers), so a p-value does not depend on any threshold.
"""

import math

import numpy as np

from nearkin.arrays import Floats
from nearkin.compiled import step

type Count = int | np.int64  # their products overflow in 32 bits

LEVEL = 0.05
PRECISION = 1e-9
LEAST_LOG = -745.0  # of a positive float64


def log_corrections(items: int, longest: int) -> Floats:
    """By the number of conditions: the log of what a p-value is multiplied by."""
    conditions = np.arange(1, longest + 1)
    choices = np.log(np.maximum(items - conditions, 1) / conditions).cumsum()
    return np.append(0.0, math.log(max(items, 1)) + choices + conditions * math.log(2))


@step
def fisher(
    both: Count, rows: Count, columns: Count, total: Count, log_factorials: Floats, log_correction: float
) -> float:
    """The corrected chance of so many in both or more, when `rows` and `columns` of the total are drawn apart."""
    if both * total <= rows * columns:
        return 1.0
    only_rows, only_columns, neither = rows - both, columns - both, total - rows - columns + both
    margins = (
        log_factorials[rows] + log_factorials[total - rows] + log_factorials[columns] + log_factorials[total - columns]
    )
    cells = log_factorials[both] + log_factorials[only_rows] + log_factorials[only_columns] + log_factorials[neither]
    first = margins - cells - log_factorials[total] + log_correction
    if not LEAST_LOG < first < 0:
        return 1.0 if first >= 0 else 0.0
    term = tail = 1.0
    for more in range(min(only_rows, only_columns)):
        term *= (only_rows - more) * (only_columns - more) / ((both + more + 1) * (neither + more + 1))
        tail += term
        if term < PRECISION:
            break
    return min(math.exp(first) * tail, 1.0)
