"""A graph of rules in three columns, so that no label covers another: what leads, the rules, and what follows."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

import altair as alt

from nearkin.reports.charts import GRAY, INK, WIDE, Along, colored, drawn, of, rows_of, shortened, sized

LEFT, MIDDLE, RIGHT = 0.33, 0.5, 0.67
ROW = 24  # pixels
LONGEST_LABEL = 34
SWEEPS = 8


def graph(
    conditions: Sequence[Sequence[str]], results: Sequence[str], tips: Sequence[str], sizes: Along, shades: Along
) -> str:
    """A dot for each rule, with a line from each item of its condition and an arrow to its result."""
    sides = conditions, [[result] for result in results]
    heights = _untangled(sides)
    labels, edges = [], []
    for side, x in zip(sides, (LEFT, RIGHT), strict=True):
        places = _spread(_pulled(side, heights))
        labels.append(
            of(
                rows_of(
                    x=[x] * len(places),
                    y=places.values(),
                    text=(shortened(one, LONGEST_LABEL) for one in places),
                    tip=places,
                )
            )
        )
        edges += [
            {"x": x, "y": places[item], "x2": MIDDLE, "y2": y}
            for items, y in zip(side, heights, strict=True)
            for item in items
        ]
    place = {
        "x": alt.X("x:Q", axis=None, scale=alt.Scale(domain=[0, 1])),
        "y": alt.Y("y:Q", axis=None, scale=alt.Scale(domain=[1, 0])),
    }
    rules = rows_of(x=[MIDDLE] * len(tips), y=heights, size=sizes.values, color=shades.values, tip=tips)
    words = {"text": "text:N", "description": "tip:N"}
    layers = [
        of(edges).mark_rule(color=GRAY, aria=False).encode(**place, x2="x2:Q", y2="y2:Q"),
        labels[0].mark_circle(color=GRAY, size=25, opacity=1, aria=False).encode(**place),
        labels[1]
        .mark_point(shape="triangle-right", filled=True, color=GRAY, size=70, opacity=1, aria=False)
        .encode(**place),
        labels[0].mark_text(align="right", dx=-9, color=INK).encode(**place, **words),
        labels[1].mark_text(align="left", dx=10, color=INK).encode(**place, **words),
        of(rules)
        .mark_circle(opacity=1, stroke="white")
        .encode(**place, size=sized(sizes), color=colored(shades), description="tip:N"),
    ]
    rows = max(len(tips), *(len(chart.data["values"]) for chart in labels))
    return drawn(layers, WIDE, ROW * rows + 70)


def _untangled(sides: Sequence[Sequence[Sequence[str]]]) -> list[float]:
    """The height of each rule. Rules that are linked by items adjoin, and each moves to the average of its items."""
    families = list(range(len(sides[0])))
    for rule in range(len(families)):
        for other in range(rule):
            if any({*side[rule]} & {*side[other]} for side in sides):
                kept, gone = sorted((families[rule], families[other]))
                families = [kept if family == gone else family for family in families]
    heights = list(map(float, families))
    for _ in range(SWEEPS):
        pulls = [_pulled(side, heights) for side in sides]
        keys = {
            rule: (family, fmean(pull[item] for side, pull in zip(sides, pulls, strict=True) for item in side[rule]))
            for rule, family in enumerate(families)
        }
        places = _spread(keys)
        heights = [places[rule] for rule in keys]
    return heights


def _pulled(side: Sequence[Sequence[str]], heights: Sequence[float]) -> dict[str, float]:
    """The average height of each item's rules."""
    found: dict[str, list[float]] = {}
    for items, height in zip(side, heights, strict=True):
        for item in items:
            found.setdefault(item, []).append(height)
    return {item: fmean(some) for item, some in found.items()}


def _spread(keys: dict[Any, Any]) -> dict[Any, float]:
    """Even places between 0 and 1, in the order of the keys."""
    return {name: (place + 0.5) / len(keys) for place, name in enumerate(sorted(keys, key=keys.__getitem__))}
