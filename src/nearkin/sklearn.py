"""`Memory` as scikit-learn estimators, for pipelines and searches. Needs `pip install "nearkin[sklearn]"`.

A frame goes in as it is, with its text, dates and blanks. The columns of a plain array are numbers
named `x0`, `x1` and so on.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_consistent_length, check_is_fitted, column_or_1d, validate_data

from nearkin.arrays import Floats
from nearkin.fields import Field
from nearkin.memory import Memory
from nearkin.memory.columns import Brief
from nearkin.tables import Reading, open_table

__all__ = ["MemoryClassifier", "MemoryRegressor"]

_TARGET = "<target>"


class _MemoryEstimator(BaseEstimator):  # type: ignore[misc]
    def __init__(
        self,
        k: int | None = None,
        *,
        distance: str | None = None,
        combine: str | None = None,
        fields: Mapping[str, str | Field] | None = None,
        id: str | None = None,
        time: str | None = None,
        entity: str | None = None,
        ignore: Sequence[str] = (),
        adjust: bool | None = None,
        balance: bool = False,
        keep: float | None = None,
    ) -> None:
        self.k = k
        self.distance = distance
        self.combine = combine
        self.fields = fields
        self.id = id
        self.time = time
        self.entity = entity
        self.ignore = ignore
        self.adjust = adjust
        self.balance = balance
        self.keep = keep

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _checked_target(self, y: Any, dtype: Any) -> NDArray[Any]:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        return np.asarray(column_or_1d(check_array(y, ensure_2d=False, dtype=dtype, input_name="y"), warn=True))

    def _learn(self, X: Any, outcomes: NDArray[Any], task: str) -> None:
        frame, options = self._frame(X, reset=True), self.get_params()
        check_consistent_length(frame, outcomes)
        if not _is_frame(X):
            ignored = [self.ignore] if isinstance(self.ignore, str) else self.ignore or ()
            numbers = set(frame.columns) - {self.id, self.entity, *ignored, *Brief(fields=self.fields or {}).named()}
            options["fields"] = dict.fromkeys(numbers, "number") | dict(self.fields or {})
        history = frame.with_columns(pl.Series(_TARGET, outcomes))
        self.memory_ = Memory.learn(history, _TARGET, task=task, **options)

    def _answer(self, X: Any) -> pl.DataFrame:
        check_is_fitted(self)
        result: pl.DataFrame = self.memory_.predict(self._frame(X, reset=False))
        return result

    def _frame(self, X: Any, *, reset: bool) -> pl.DataFrame:
        """Columns go by their place, as scikit-learn expects, under the names that they had in `fit`."""
        if _is_frame(X):
            validate_data(self, X, reset=reset, skip_check_array=True)
            frame = open_table(X, Reading()).frame[:, -self.n_features_in_ :]  # without a pandas index
        else:
            least = 2 if reset else 1
            array = validate_data(self, X, reset=reset, ensure_all_finite="allow-nan", ensure_min_samples=least)
            frame = pl.DataFrame(array.astype(np.float64), orient="row")
        # scikit-learn 1.6 sees no names in a Polars frame, so they are kept and checked here too.
        names = frame.columns if _is_frame(X) and all(isinstance(name, str) for name in X.columns) else None
        if reset:
            self._names = names
        elif names and self._names and names != self._names:
            raise ValueError("The feature names should match those that were passed during fit, in the same order.")
        frame.columns = self._names or [f"x{place}" for place in range(frame.width)]
        return frame


class MemoryClassifier(ClassifierMixin, _MemoryEstimator):  # type: ignore[misc]
    """Predict a class. The parameters are those of `Memory.learn`, and `memory_` is the fitted `Memory`."""

    def fit(self, X: Any, y: Any) -> Self:
        labels = self._checked_target(y, dtype=None)
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        self._learn(X, codes, "class")
        return self

    def predict_proba(self, X: Any) -> Floats:
        result = self._answer(X)
        rates = (self.memory_.base_rates.get(str(code), 0.0) for code in range(len(self.classes_)))
        shares = (
            result[f"p_{code}"].fill_null(rate) if rate else np.zeros(len(result)) for code, rate in enumerate(rates)
        )
        return np.column_stack(list(shares))

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest class. Unlike `Memory.predict`, a tie goes to the first, as the contract demands."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])


class MemoryRegressor(RegressorMixin, _MemoryEstimator):  # type: ignore[misc]
    """Estimate a number. The parameters are those of `Memory.learn`, and `memory_` is the fitted `Memory`."""

    def fit(self, X: Any, y: Any) -> Self:
        amounts = self._checked_target(y, dtype=np.float64)
        self._learn(X, amounts, "number")
        self.mean_ = float(amounts.mean())
        return self

    def predict(self, X: Any) -> Floats:
        """A row that is allowed no neighbor gets the mean, since the contract has no place for no answer."""
        return self._answer(X)["prediction"].fill_null(self.mean_).to_numpy(writable=True)


def _is_frame(X: Any) -> bool:
    return hasattr(X, "columns")
