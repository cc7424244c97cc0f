"""The curves of a quality, against sums over the predictions."""

import numpy as np
import polars as pl
import pytest

from nearkin import Memory


@pytest.mark.parametrize(("target", "claim"), [("left", "p_yes"), ("bill", "prediction"), ("contract", "confidence")])
def test_calibration_averages_each_tenth_of_the_predictions(customers, target, claim):
    memory, test = Memory.learn(customers.head(400), target), customers.tail(200)
    answers = memory.predict(test)
    truth = test[target] if target == "bill" else test[target] == ("yes" if target == "left" else answers["prediction"])
    pairs = np.array(sorted(zip(answers[claim], truth, strict=True))).reshape(10, 20, 2)
    found = memory.evaluate(test).calibration
    np.testing.assert_allclose(found["predicted", "actual"], pairs.mean(axis=1))
    np.testing.assert_allclose(found["deviation"], np.diff(pairs).std(axis=(1, 2)))


def test_the_gains_of_an_amount_are_shares_of_its_total(customers):
    memory, test = Memory.learn(customers.head(400), "bill"), customers.tail(200)
    bills = test["bill"].to_numpy()[np.argsort(-memory.predict(test)["prediction"].to_numpy())]
    np.testing.assert_allclose(memory.evaluate(test).gains["gain"], bills.cumsum()[19::20] / bills.sum())


def test_precision_and_recall_are_those_of_each_threshold(customers):
    coded = customers.select("months", "bill", codes=pl.concat_list("plan", "left"))
    memory, test = Memory.learn(coded.head(400), "codes"), coded.tail(200)
    for threshold, precision, recall in memory.evaluate(test).tradeoff[::4].rows():
        given = memory.predict(test, threshold=threshold)["prediction"]
        right = sum(len({*ours} & {*theirs}) for ours, theirs in zip(given, test["codes"], strict=True))
        assert (precision, recall) == pytest.approx((right / given.list.len().sum(), right / 400))
