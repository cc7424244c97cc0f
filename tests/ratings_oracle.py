"""Collaborative filtering by its definitions, on a dense matrix with NaN for no rating. It imports no nearkin."""

import numpy as np


def baseline(ratings):
    """The average, each person's lean and each item's."""
    average, people, is_rated = np.nanmean(ratings), np.zeros(len(ratings)), ~np.isnan(ratings)
    for _ in range(8):
        items = np.nansum(ratings - average - people[:, None], axis=0) / (is_rated.sum(axis=0) + 5)
        people = np.nansum(ratings - average - items, axis=1) / (is_rated.sum(axis=1) + 5)
    return average, people, items


def residuals(ratings, average, items):
    leans = np.nansum(ratings - average - items, axis=1) / ((~np.isnan(ratings)).sum(axis=1) + 5)
    return ratings - average - items - leans[:, None], leans


def similarities(rows):
    agreement = np.array([[np.nansum(a * b + 0.25) for b in rows] for a in rows])
    similar = agreement / np.sqrt(np.outer(agreement.diagonal() + 20, agreement.diagonal() + 20))
    np.fill_diagonal(similar, 0)
    return similar


def nearest_shares(closeness, k):
    """1 for the k closest; those who tie for the last place share it."""
    closeness = np.where(closeness > 0, closeness, 0)
    shares = np.zeros(len(closeness))
    for value in sorted(set(closeness[closeness > 0]), reverse=True):
        shares[closeness == value] = np.clip((k - shares.sum()) / (closeness == value).sum(), 0, 1)
    return shares


def vote(similar, values, k, damping):
    weights = nearest_shares(np.where(np.isnan(values), 0, similar), k) * similar**3
    return np.nansum(weights * values) / (weights.sum() + damping)


def predictions(learned, now, pairs, blend):
    """From what the `learned` ratings show of items, and everyone's ratings `now`."""
    average, _, item_leans = baseline(learned)
    unit = np.nanstd(residuals(learned, average, item_leans)[0])
    items = similarities(residuals(learned, average, item_leans)[0].T / unit)
    rest, leans = residuals(now, average, item_leans)
    people = similarities(rest / unit)
    return [
        average
        + leans[person]
        + item_leans[item]
        + blend["item_share"] * vote(items[item], rest[person], 30, blend["item_damping"])
        + blend["people_share"] * vote(people[person], rest[:, item], 60, blend["people_damping"])
        for person, item in pairs
    ]


def leads(has):
    """Column j has the weights of the items that lead to j, by projected gradient descent to the optimum."""
    say = has.sum(axis=1) ** -0.5
    together = has.T @ (has * (say * has.sum() / (say @ has.sum(axis=1)))[:, None])
    selves, weights = together.diagonal(), np.zeros_like(together)
    for item in range(len(together)):
        telling = np.where(np.arange(len(selves)) == item, 0, together[item] / (selves + 10) ** 0.7)
        others = [other for other in np.argsort(-telling)[:128] if telling[other] > 0]
        system = together[np.ix_(others, others)] + np.diag(30 + 0.75 * selves[item] + 0.75 * selves[others])
        found, rate = np.zeros(len(others)), 1 / np.abs(system).sum(axis=1).max(initial=1)
        for _ in range(600):
            found = np.maximum(found + rate * (together[item, others] - system @ found), 0)
        weights[others, item] = found
    return weights


def distance(a, b, kind, importance):
    shared = ~np.isnan(a + b)
    a, b, weights = a[shared], b[shared], importance[shared] / importance[shared].mean()
    if kind == "euclidean":
        return np.sqrt(weights @ (a - b) ** 2)
    if kind == "pearson":
        a, b = a - np.average(a, weights=weights), b - np.average(b, weights=weights)
    norms = np.sqrt((weights @ a**2) * (weights @ b**2))
    return 1 - weights @ (a * b) / norms if norms > 1e-9 else np.nan


def distances(ratings, person, kind, least, importance):
    return np.array(
        [
            distance(ratings[person], other, kind, importance)
            if place != person and (~np.isnan(ratings[person] + other)).sum() >= least
            else np.nan
            for place, other in enumerate(ratings)
        ]
    )


def inverse_average(distances, values, k):
    """NaN if nobody has a say."""
    distances = np.where(np.isnan(values), np.nan, distances).round(9)
    if (distances == 0).any():
        return values[distances == 0].mean()
    weights = nearest_shares(np.nan_to_num(1 / distances), k) * np.nan_to_num(1 / distances)
    return np.nansum(weights * values) / weights.sum() if weights.any() else np.nan
