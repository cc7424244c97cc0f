"""The learning kernels against dense algebra, and the gradient against finite differences."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, Ridge

from nearkin.learning import additive, descent
from nearkin.learning.additive import inverse_of
from nearkin.learning.bases import Curve, Levels
from nearkin.learning.design import Design
from nearkin.learning.rules import Condition
from nearkin.learning.space import Adjustment
from nearkin.search import Term, Terms


@pytest.fixture
def design_and_matrix():
    random = np.random.default_rng(0)
    numbers, codes = np.append(random.uniform(-1, 4, 199), np.nan), random.integers(-1, 4, 200)
    rule = Condition(0, ">", 1.5), Condition(1, "!=", 2)
    design = Design.of(
        [Curve(np.array([0, 1, 3.0])), Levels(np.array([2, 0]))], [rule], np.column_stack([numbers, codes])
    )
    hats = [np.nan_to_num(np.interp(numbers, [0, 1, 3], peak)) for peak in np.eye(3)]
    levels = [codes == 2, codes == 0, ~np.isin(codes, [0, 2])]
    return design, np.column_stack([np.ones(200), *hats, np.isnan(numbers), *levels, (numbers > 1.5) & (codes != 2)])


def test_a_design_acts_as_its_matrix(design_and_matrix):
    (design, matrix), random = design_and_matrix, np.random.default_rng(1)
    table, amounts, covariance = (random.random((9, 2)), random.random((200, 2)), np.cov(random.random((9, 30))))
    np.testing.assert_allclose(design.times(table), matrix @ table)
    np.testing.assert_allclose(design.sums(amounts), matrix.T @ amounts)
    np.testing.assert_allclose(design.gram(amounts[:, 0]), (matrix.T * amounts[:, 0]) @ matrix)
    np.testing.assert_allclose(design.variances(covariance), np.diag(matrix @ covariance @ matrix.T))


def test_the_products_of_a_design_grow_with_its_rules(design_and_matrix):
    design, matrix = design_and_matrix
    np.testing.assert_allclose(design.products, matrix.T @ matrix)
    matrix = np.column_stack([matrix, matrix[:, 2] > 0.5])
    np.testing.assert_allclose(design.with_rules([(Condition(2, ">", 0.5),)], matrix).products, matrix.T @ matrix)


def test_at_fixed_variances_an_amount_is_fitted_by_ridge_regression(design_and_matrix):
    design, matrix = design_and_matrix
    targets = (np.random.default_rng(1).normal(size=200) + matrix[:, 1] - matrix[:, 8])[:, None]
    fit = additive.refine(additive.Fit(np.zeros((1, 1)), np.ones(1), 1, False), design, [np.eye(8)], targets, 1)
    peer = Ridge().fit(matrix[:, 1:], targets[:, 0])  # its default penalty is 1
    np.testing.assert_allclose(fit.effects[1:, 0], peer.coef_, atol=1e-5)
    squares = np.square(peer.predict(matrix[:, 1:]) - targets[:, 0]).sum()
    assert squares / 199 < fit.noise < squares / 191  # between one degree of freedom and nine


def test_at_fixed_variances_the_fit_is_ridge_logistic_regression(design_and_matrix):
    design, matrix = design_and_matrix
    targets = (np.random.default_rng(1).logistic(size=200) < matrix[:, 1] - matrix[:, 8])[:, None] * 1.0
    fit = additive.Fit.start(targets, logistic=True)
    for _ in range(6):
        fit = additive.refine(additive.Fit(fit.effects, np.ones(1), 1, True), design, [np.eye(8)], targets, 1)
    peer = LogisticRegression(tol=1e-10).fit(matrix[:, 1:], targets[:, 0])  # its default penalty is 1
    np.testing.assert_allclose(fit.effects[1:, 0], peer.coef_[0], atol=1e-4)
    without_first = peer.fit(matrix[1:, 1:], targets[1:, 0]).decision_function(matrix[:1, 1:])
    assert additive.unseen_scores(fit, design, targets)[0] == pytest.approx(without_first, abs=0.01)


@pytest.mark.parametrize("size", [3, 65, 301])
def test_the_inverse_is_numpys(size):
    rows = np.random.default_rng(0).random((size, size // 2))
    matrix = 1e6 * rows @ rows.T + np.eye(size)
    np.testing.assert_allclose(inverse_of(matrix), np.linalg.inv(matrix), atol=1e-6)


@pytest.mark.parametrize("classes", [0, 2])
def test_the_gradient_is_the_slope_of_the_loss(classes):
    random = np.random.default_rng(0)
    costs, gaps = random.random((40 * 7, 3)).astype(np.float32), random.normal(size=(40, 7))
    values = (random.random((40, 7)) < 0.5) * 1.0 if classes else 1 + random.random((40, 7))
    batch = descent._Batch(random.random(40) + (not classes), costs, values, gaps, np.zeros((40, 7), bool).nonzero())
    groups, adjustment = np.array([0, 1, 1]), None if classes else Adjustment(True, 0.4)
    problem = descent.Problem(
        None, None, Terms.of([Term()] * 3), groups, None, np.zeros(2, bool), None, classes, adjustment, 7
    )

    def loss(parameters):
        distances = (costs @ np.exp(parameters[groups])).reshape(40, 7)
        votes, prior = (np.exp(distances.min(axis=1, keepdims=True) - distances), np.exp(parameters[2]) * bool(classes))
        seen = values if classes else values * np.exp(0.4 * np.tanh(parameters[3] * gaps / 0.4))
        predicted = ((votes * seen).sum(axis=1) + prior * batch.truth) / (votes.sum(axis=1) + prior)
        return -np.log(predicted + 1e-4).mean() if classes else np.square(predicted - batch.truth).mean()

    at = np.array([0.3, -0.2, 0.1, 0.8])
    *found, usual = descent._gradient(problem, batch, descent.Weights(np.exp(at[:2]), np.exp(at[2]), at[3]), 5.0)
    slopes = np.array([(loss(at + step) - loss(at - step)) / 2e-6 for step in np.eye(4) * 1e-6])
    np.testing.assert_allclose(np.hstack(found), slopes / (1 if classes else 4 * usual**2), rtol=1e-3, atol=1e-9)
