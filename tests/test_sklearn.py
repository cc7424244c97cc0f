import pickle

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, parametrize_with_checks

from nearkin import Memory
from nearkin.sklearn import MemoryClassifier, MemoryRegressor

pytestmark = pytest.mark.filterwarnings("ignore::nearkin.NearkinWarning")


@parametrize_with_checks([MemoryClassifier(), MemoryRegressor()])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", [MemoryClassifier(), MemoryRegressor()])
def test_column_names_are_checked(estimator):
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


def test_reordered_polars_columns_are_refused(customers):
    estimator = MemoryClassifier().fit(customers["age", "bill"], customers["left"])
    with pytest.raises(ValueError, match="feature names should match"):
        estimator.predict(customers["bill", "age"])


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_grid_search_over_a_pipeline_takes_a_mixed_frame(customers, library):
    table = customers.drop("left").to_pandas() if library == "pandas" else customers.drop("left")
    grid = {"memoryclassifier__k": [1, 25], "memoryclassifier__distance": ["sum", "euclidean"]}
    search = GridSearchCV(make_pipeline(FunctionTransformer(), MemoryClassifier()), grid, scoring="roc_auc", cv=3)
    search.fit(table, customers["left"].to_numpy())
    assert search.best_params_["memoryclassifier__k"] == 25
    assert search.best_score_ > 0.7


def test_the_regressor_cross_validates_on_a_mixed_frame(customers):
    table = customers.to_pandas()
    assert cross_val_score(MemoryRegressor(), table.drop(columns="bill"), table["bill"], cv=3).mean() > 0.5


def test_a_pickled_estimator_gives_the_memorys_own_answers(customers):
    past, now = customers[:500], customers[500:].drop("left")
    estimator = pickle.loads(pickle.dumps(MemoryClassifier().fit(past.drop("left"), past["left"])))
    np.testing.assert_allclose(estimator.predict_proba(now)[:, 1], Memory.learn(past, "left").predict(now)["p_yes"])
