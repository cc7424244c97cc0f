"""`Recommender` beside Surprise, implicit and EASE, from frames to answers."""

import warnings
from functools import partial

from benchmarks.data import rating_frame, split
from benchmarks.measure import duration, heading, row, timed, verdict
from benchmarks.recommenders import SURPRISE, by_ease, by_implicit, by_surprise, ndcg, rmse
from nearkin import Recommender

RATED = "MovieLens 100K", "MovieLens small", "MovieLens 1M", "FilmTrust", "Jester", "InstEval", "bfi"
UNRATED = "MovieLens 100K", "MovieLens small", "MovieLens 1M", "FilmTrust", "Last.fm", "InstEval", "Online Retail"
TIMED = "MovieLens 1M"


def predicted(train, test):
    return Recommender.learn(train).predict(test)["prediction"]


def recommended(train):
    return Recommender.learn(train).recommend(10)


def predicting():
    heading("RMSE, and the time to learn and predict", "data", "nearkin", *SURPRISE, "our time", "item kNN", "SVD")
    leads, speeds = [], {}
    for name in RATED:
        train, test = split(rating_frame(name))
        predicted(train.head(5000), test.head(5))  # compiles
        seconds, ours = timed(partial(predicted, train, test))
        peers = {peer: timed(partial(by_surprise, peer, train, test), most=3) for peer in SURPRISE}
        errors = [rmse(ours, test), *(rmse(answers, test) for _, answers in peers.values())]
        ratios = [peers[peer][0] / seconds for peer in ("item kNN", "SVD")]
        row(name, *(f"{error:.3f}" for error in errors), duration(seconds), *(f"{ratio:.1f}x" for ratio in ratios))
        leads.append(errors[0] < min(errors[1:]))
        speeds[name] = ratios[0]
    verdict("Sets on which the RMSE is below every peer's", sum(leads), len(leads), all(leads))
    verdict(f"Speed beside item kNN on {TIMED}", f"{speeds[TIMED]:.0f}x", "15x", speeds[TIMED] >= 15)


def recommending():
    heading(
        "nDCG@10 with no ratings, and the time", "data", "nearkin", "EASE", "implicit", "our time", "implicit", "EASE"
    )
    gaps, ratios = [], {}
    for name in UNRATED:
        train, test = split(rating_frame(name).drop("rating"))
        ease = timed(partial(by_ease, train), most=1)
        rounds = [[timed(partial(call, train)) for call in (recommended, by_implicit)] for _ in range(3)]
        ours, cosine = (min(runs, key=lambda run: run[0]) for runs in zip(*rounds, strict=True))
        gains, ratios[name] = [ndcg(lists, train, test) for _, lists in (ours, ease, cosine)], cosine[0] / ours[0]
        times = duration(ours[0]), f"{ratios[name]:.1f}x", f"{ease[0] / ours[0]:.0f}x"
        row(name, *(f"{gain:.3f}" for gain in gains), *times)
        gaps.append(gains[0] - gains[1])
    verdict("The least lead over EASE", f"{min(gaps):+.3f}", "-0.005", min(gaps) >= -0.005)
    verdict(f"Speed beside implicit on {TIMED}", f"{ratios[TIMED]:.1f}x", "2x", ratios[TIMED] >= 2)


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # of test rows with unknown items
    recommending()
    predicting()
