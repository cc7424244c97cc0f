"""What `keep` costs, beside a random sample of the same size."""

import warnings

from benchmarks import data
from benchmarks.accuracy import loss_of
from benchmarks.measure import geometric_mean, heading, row, verdict
from nearkin import Memory, NearkinWarning

SHARE, LEAST_ROWS, SAMPLES = 0.1, 4000, 3


def main():
    warnings.simplefilter("ignore", NearkinWarning)
    entries, ratios = data.index("tables"), []
    heading("Loss with a tenth of the rows, over that with all", "table", "keep", "random sample")
    for name, entry in entries.items():
        if entry["rows"] > LEAST_ROWS:
            target, (train, test) = entry["target"], data.split(data.typed_frame(entry))
            train = train.head(data.MOST_TRAINING_ROWS)
            memories = [Memory.learn(train, target), Memory.learn(train, target, keep=SHARE)]
            memories += [Memory.learn(train.sample(len(memories[1]), seed=seed), target) for seed in range(SAMPLES)]
            whole, kept, *sampled = (loss_of(memory, test, test[target]) for memory in memories)
            ratios.append(kept / geometric_mean(sampled))
            row(name, f"{kept / whole:.3f}", f"{geometric_mean(sampled) / whole:.3f}")
    verdict("Over a random sample", f"{geometric_mean(ratios):.3f}", "under 1", geometric_mean(ratios) < 1)


if __name__ == "__main__":
    main()
