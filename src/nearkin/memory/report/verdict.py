"""How good a memory's answers are, for someone who will act on them."""

import polars as pl

from nearkin.memory.history import History
from nearkin.memory.metrics import DECILES, show
from nearkin.memory.quality import Quality
from nearkin.memory.wording import about
from nearkin.reports import Chart, Figure, Section, Table, charts
from nearkin.reports.charts import Along

SHARES = (0.0, 1.0)
DIAGONAL = (0.0, 0.0), (1.0, 1.0)
MOST_IN_GRID = 8  # classes; with more, a table lists each
LABELS = {
    "lift": "Lift of the top tenth",
    "auc": "Ranking (AUC)",
    "accuracy": "Right answers",
    "log_loss": "Log loss",
    "mae": "Average miss",
    "rmse": "Root mean square error",
    "coverage": "Inside the 80% range",
    "f1": "F1",
    "macro_f1": "F1, averaged over codes",
}


def headline(history: History, quality: Quality) -> str:
    figures, usual = quality.metrics, quality.baseline
    if history.target is None:
        return "This memory finds similar cases, and predicts nothing."
    if not quality.rows:
        return f"There are too few past cases to tell how well {history.target.name} is predicted."
    if "lift" in figures:
        what = claim(history, quality.positive)
        return (
            f"Acting on the top tenth reaches {quality.found[0]:.0%} of the cases where {what}, "
            f"{figures['lift']:.1f} times as many as choosing at random."
        )
    if history.codes:
        return (
            f"{figures['precision']:.0%} of the codes given are right, "
            f"and {figures['recall']:.0%} of the right ones are found."
        )
    if history.classes:
        return (
            f"The answer for {history.target.name} is right in {figures['accuracy']:.0%} of cases. "
            f"Always giving the commonest one is right in {usual['accuracy']:.0%}."
        )
    return (
        f"Estimates of {history.target.name} miss by {about(figures['mae'])} on average. "
        f"Giving every case the average misses by {about(usual['mae'])}."
    )


def claim(history: History, label: str | None) -> str:
    """`left is yes`."""
    assert history.target
    return f"{history.target.name} {'has' if history.codes else 'is'} {label}"


def figures(history: History, quality: Quality) -> list[Figure]:
    labels = {"precision": "Precision", "recall": "Recall"} | LABELS if history.codes else LABELS
    return [
        Figure(
            label,
            show(name, quality.metrics[name]),
            f"{show(name, quality.baseline[name])} by guessing" if name in quality.baseline else "of actual outcomes",
        )
        for name, label in labels.items()
        if name in quality.metrics
    ]


def section(history: History, quality: Quality) -> Section:
    blocks: list[Chart | Table] = []
    if quality.found:
        blocks.append(_gains(history, quality))
    if quality.steps:
        blocks.append(_calibration(history, quality) if history.classes else _estimates(quality))
    if quality.pairs:
        blocks.append(_confusion(quality) if len(quality.confusion) <= MOST_IN_GRID else _by_class(quality))
    if quality.cuts:
        blocks += [_tradeoff(quality), _by_frequency(quality)]
    if quality.codes:
        formats = dict.fromkeys(("precision", "recall", "f1"), ".2f")
        caption = "Precision is how many of the assigned are right, and recall how many of the actual are found."
        blocks.append(Table("Code by code", quality.by_code, formats, caption, is_sortable=True))
    return Section("How good are the answers?", blocks)


def _gains(history: History, quality: Quality) -> Chart:
    assert history.target
    what = (
        f"the cases where {claim(history, quality.positive)}"
        if history.classes
        else f"the total of {history.target.name}"
    )
    chosen, found = [0, *DECILES], [0, *quality.found]
    svg = charts.curve(
        Along("Cases acted on, highest first", chosen, ".0%", span=SHARES),
        Along("Share reached", found, ".0%", span=SHARES),
        [f"The top {some:.0%} have {share:.0%} of {what}" for some, share in zip(chosen, found, strict=True)],
        guide=DIAGONAL,
        marked=1,
    )
    caption = f"The top tenth has {found[1]:.0%} of {what}, and the top half {found[5]:.0%}. The dashed line is chance."
    return Chart("Gains", svg, caption)


def _calibration(history: History, quality: Quality) -> Chart:
    steps, what = (
        quality.calibration,
        "the answer is right" if quality.positive is None else claim(history, quality.positive),
    )
    top = min(1.0, 1.15 * max(*steps["predicted"], *steps["actual"], 0.01))
    svg = charts.curve(
        Along("Predicted", steps["predicted"], "~%", span=(0, top)),
        Along("Came true", steps["actual"], "~%", span=(0, top)),
        [f"{rows:,} cases: {said:.1%} predicted, and {true:.1%} came true" for rows, said, true, _ in steps.rows()],
        guide=((0, 0), (top, top)),
    )
    caption = f"Each dot is a group of cases. Near the dashed line, the chance that {what} can be taken at face value."
    return Chart("Calibration", svg, caption)


def _estimates(quality: Quality) -> Chart:
    steps = quality.calibration
    svg = charts.curve(
        Along("Estimate", steps["predicted"]),
        Along("Actual", steps["actual"]),
        [
            f"{rows:,} cases: estimated at {about(said)}, and {about(true)} in fact"
            for rows, said, true, _ in steps.rows()
        ],
        guide=[(steps["predicted"][end],) * 2 for end in (0, -1)],
        spreads=steps["deviation"].to_list(),
    )
    caption = (
        "Each dot is the average of a group of cases, and its bar the standard deviation of their errors. "
        "On the dashed line, estimates are right on average."
    )
    return Chart("Estimate against actual", svg, caption)


def _confusion(quality: Quality) -> Chart:
    table = quality.confusion
    actuals, called = table["actual"].to_list(), [name.removeprefix("as_") for name in table.columns[1:]]
    cells = [(x, y, count, sum(row[1:])) for y, row in enumerate(table.rows()) for x, count in enumerate(row[1:])]
    svg = charts.grid(
        Along("Predicted", [cell[0] for cell in cells], labels=called),
        Along("Actual", [cell[1] for cell in cells], labels=actuals),
        [count / total for _, _, count, total in cells],
        [f"{count:,}" for _, _, count, _ in cells],
        [f"{count:,} of the {total:,} that were {actuals[y]} were called {called[x]}" for x, y, count, total in cells],
    )
    return Chart(
        "Confusion", svg, "Cases by their actual class and the likeliest one. The shade is the share of the row."
    )


def _by_class(quality: Quality) -> Table:
    pairs = pl.DataFrame(quality.pairs, {"class": pl.String, "called": pl.String, "cases": pl.Int64}, orient="row")
    is_right = pl.col("class").eq_missing(pl.col("called"))
    classes = (
        pairs.sort("cases", descending=True, maintain_order=True)
        .group_by("class", maintain_order=True)
        .agg(
            pl.sum("cases"),
            (pl.col("cases").filter(is_right).sum() / pl.sum("cases")).alias("right"),
            pl.col("called").filter(~is_right).first().alias("most often confused with"),
            pl.col("cases").filter(~is_right).first().alias("times"),
        )
    )
    shown = classes.with_columns(pl.col("class").fill_null("(unseen)")).sort("right", "class")
    return Table(
        "Confusion, class by class", shown, {"right": ".0%"}, "The hardest classes come first.", is_sortable=True
    )


def _tradeoff(quality: Quality) -> Chart:
    cuts = quality.tradeoff
    svg = charts.curve(
        Along("Recall", cuts["recall"], ".0%"),
        Along("Precision", cuts["precision"], ".0%"),
        [f"From a score of {cut:g}: precision {right:.0%}, recall {found:.0%}" for cut, right, found in cuts.rows()],
    )
    return Chart(
        "Precision against recall",
        svg,
        "Each dot is a threshold. A higher one gives fewer codes, and more of them are right.",
    )


def _by_frequency(quality: Quality) -> Chart:
    codes = quality.by_code.filter(pl.col("actual") > 0)
    svg = charts.dots(
        Along("Cases with the code", codes["actual"], scale="log"),
        Along("F1", codes["f1"]),
        [f"{code}: F1 {f1:.2f} on {cases:,}" for code, f1, cases in codes["code", "f1", "actual"].rows()],
    )
    return Chart("Common and rare codes", svg, "Each dot is a code. F1 joins precision and recall, and is 1 at best.")
