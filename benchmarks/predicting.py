"""`Memory.predict` against scikit-learn's default pipeline, each from its own kind of frame."""

from functools import partial

from benchmarks import data, learners
from benchmarks.measure import duration, heading, row, timed, verdict
from nearkin import Memory

LEAST_ROWS = 10_000


def main():
    entries, ratios = data.index("tables"), []
    heading("Predicting the test rows", "table", "nearkin", "with 3 reasons", "scikit-learn", "ratio")
    for name, entry in entries.items():
        if entry["rows"] > LEAST_ROWS:
            target, (train, test) = entry["target"], data.split(data.typed_frame(entry))
            train = train.head(data.MOST_TRAINING_ROWS)
            memory = Memory.learn(train, target)
            memory.predict(test.head(1), reasons=3)  # so that no time includes compiling
            ours, result = timed(partial(memory.predict, test))
            with_reasons, _ = timed(partial(memory.predict, test, reasons=3))
            past, now = learners.for_pandas(train.drop(target), test.drop(target))
            pipeline = learners.default_pipeline(memory.task == "class").fit(past, train[target].to_numpy())
            theirs, predicted = timed(partial(pipeline.predict, now))
            assert len(predicted) == result["prediction"].count()
            ratios.append(theirs / ours)
            row(name, duration(ours), duration(with_reasons), duration(theirs), f"{ratios[-1]:.1f}x")
    verdict("Least", f"{min(ratios):.1f}x", "5x", min(ratios) >= 5)


if __name__ == "__main__":
    main()
