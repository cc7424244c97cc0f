"""The default `Memory`, from raw files with no column kinds given, beside LightGBM and tuned kNN."""

import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import data, learners
from benchmarks.measure import duration, geometric_mean, heading, row, timed, verdict
from nearkin import Memory, NearkinWarning
from nearkin.cli.made_up import made_up_customers


def loss_of(memory, table, truth):
    """Our loss on a table, whose true outcomes are given as numbers or as text."""
    result = memory.predict(table)
    if memory.task == "number":
        return learners.loss(result["prediction"].to_numpy(), truth.cast(float).to_numpy())
    names = list(memory.base_rates)
    codes = np.array([names.index(label) for label in truth.cast(str)])
    return learners.loss(result.select(f"p_{name}" for name in names).to_numpy(), codes)


def compare(name, entry):
    """Print one table's line, and return our ratio to LightGBM and the two times to learn."""
    target, is_class = entry["target"], entry["task"] == "classification"
    with tempfile.TemporaryDirectory() as folder:
        (past, now), (train, test) = data.write_raw(entry, Path(folder))
        seconds, memory = timed(partial(Memory.learn, past, target, ignore=data.left_out(entry)), most=1)
        ours = loss_of(memory, now, test[target])
    labels = np.unique(train[target].to_numpy()) if is_class else ()
    outcomes, truth = (
        np.searchsorted(labels, rows[target].to_numpy()) if is_class else rows[target].cast(float).to_numpy()
        for rows in (train, test)
    )
    frames = learners.for_pandas(train.drop(target), test.drop(target))
    boosted, their_seconds = learners.boosting(frames[0], outcomes, frames[1], len(labels))
    theirs = learners.loss(boosted, truth)
    tuned = learners.loss(learners.tuned_neighbors(frames[0], outcomes, frames[1], len(labels)), truth)
    losses = (f"{loss:,.0f}" if loss > 100 else f"{loss:.3f}" for loss in (ours, theirs, tuned))
    row(name, *losses, f"{ours / theirs:.3f}", duration(seconds), duration(their_seconds))
    return ours / theirs, seconds, their_seconds


def main():
    warnings.simplefilter("ignore", NearkinWarning)
    for target in "left", "bill":  # so that no time includes compiling, with or without a place
        Memory.learn(made_up_customers(500), target)
        Memory.learn(made_up_customers(500).rename({"age": "lat", "months": "long"}), target)
    for folder, title, mean, worst in (
        ("tables", "Tuned on", 0.93, 1.02),
        ("fresh_tables", "Not tuned on", 1.00, 1.10),
    ):
        entries = {name: entry for name, entry in data.index(folder).items() if entry.get("benchmark", True)}
        columns = "table", "nearkin", "LightGBM", "tuned kNN", "ratio", "our learning", "its first fit"
        heading(f"Log loss or RMSE. {title}", *columns)
        ratios, ours, theirs = zip(*(compare(name, entry) for name, entry in entries.items()), strict=True)
        verdict("Geometric mean", f"{geometric_mean(ratios):.3f}", mean, geometric_mean(ratios) <= mean)
        verdict("Worst", f"{max(ratios):.3f}", worst, max(ratios) <= worst)
        if folder == "tables":
            verdict("Learning", duration(sum(ours)), duration(sum(theirs)), sum(ours) <= sum(theirs))


if __name__ == "__main__":
    main()
