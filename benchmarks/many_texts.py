"""Time and memory for half a million made-up texts."""

from functools import partial

import numpy as np
import polars as pl

from benchmarks.measure import duration, heading, peak_gigabytes, timed
from nearkin import Memory

ROWS, QUERIES, WORDS, VOCABULARY, TOPICS = 500_000, 10_000, 60, 200_000, 100


def made_up_texts(rows, seed):
    """Words of Zipf's frequencies, a fifth of them from one or two topics."""
    design, random = np.random.default_rng(0), np.random.default_rng(seed)
    words = pl.Series(["".join(letters) for letters in design.choice(list("abcdefghiklmnoprstuw"), (VOCABULARY, 7))])
    parts = []
    for size in np.diff([*range(0, rows, 20_000), rows]):
        topics = random.integers(0, TOPICS, (size, 2))
        topics[:, 1] = np.where(random.random(size) < 0.3, topics[:, 1], topics[:, 0])
        ranks = (VOCABULARY ** random.random((size, WORDS))).astype(int)
        ranks[:, ::5] = (ranks[:, ::5] + 1000 * (1 + np.tile(topics, WORDS // 10))) % VOCABULARY
        texts = words[ranks.ravel()].reshape((size, WORDS)).arr.join(" ")
        parts.append(pl.DataFrame({"text": texts, "codes": [f"t{one}|t{other}" for one, other in topics]}))
    return pl.concat(parts)


def main():
    heading(f"{ROWS:,} made-up texts of {WORDS} words, and {QUERIES:,} new ones")
    past, now = made_up_texts(ROWS, seed=1), made_up_texts(QUERIES, seed=2)
    Memory.learn(past.head(500), "codes").predict(now.head(9))  # so that no time includes compiling
    learning, memory = timed(partial(Memory.learn, past, "codes"), most=1)
    predicting, result = timed(partial(memory.predict, now), most=1)
    right = result["prediction"].list.set_intersection(now["codes"].str.split("|")).list.len() > 0
    assert right.mean() > 0.9
    print(f"Learning: {duration(learning)}. Predicting: {duration(predicting)}.")
    print(f"Peak memory of the process, frames included: {peak_gigabytes():.2f} GB")


if __name__ == "__main__":
    main()
