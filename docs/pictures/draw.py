"""Draw the manual's pictures from nearkin's own answers on made-up data: `python docs/pictures/draw.py [FOLDER]`."""

import sys
from pathlib import Path

import altair as alt
import numpy as np
import polars as pl

from nearkin import Baskets, Memory, Recommender
from nearkin.baskets.frames import in_words
from nearkin.cli.demo import NEW, PAST
from nearkin.cli.made_up import made_up_customers, made_up_orders, made_up_ratings
from nearkin.reports.charts import BLUE, CONFIG, GRAY, INK, ORANGE
from nearkin.search import Term, Terms
from nearkin.search.layout import Layout
from nearkin.search.partition import Partition

CUSTOMERS = made_up_customers(PAST + NEW)
HISTORY, CASE = CUSTOMERS.head(PAST), CUSTOMERS.filter(customer_id="C4003")
BACKGROUND = 700  # of the other customers


def neighborhood(memory, x, y, k=None):
    voters = memory.neighbors(CASE, k).join(HISTORY, left_on="neighbor", right_on="customer_id")
    place = {"x": alt.X(f"{x}:Q", scale={"zero": False, "nice": False}), "y": alt.Y(f"{y}:Q", scale={"zero": False})}
    others = alt.Chart(HISTORY.head(BACKGROUND)).mark_circle(size=9, color=GRAY, opacity=0.5)
    color = alt.Color("outcome", scale={"range": [BLUE, ORANGE]}, title="left")
    size = alt.Size("weight", scale={"range": [8, 90]}, legend=None)
    voting = alt.Chart(voters).mark_circle(opacity=0.75).encode(color=color, size=size)
    case = alt.Chart(CASE).mark_point(shape="diamond", size=160, fill="white", stroke=INK, opacity=1)
    return alt.layer(others, voting, case).encode(**place)


def neighbors():
    title = alt.Title(
        "C4003, and the 150 past customers who vote on it",
        subtitle="The diamond is C4003. A larger dot has a larger say, and a gray one has none",
    )
    chart = neighborhood(Memory.learn(HISTORY, "left"), "months", "bill")
    return chart.properties(width=560, height=220, title=title)


def learned():
    memories = {
        "Every field counts alike": Memory.learn(HISTORY, "left", distance="sum"),
        "Learned: months matter more than age": Memory.learn(HISTORY, "left"),
    }
    return alt.hconcat(
        *(
            neighborhood(one, "months", "age", 40).properties(width=290, height=220, title=title)
            for title, one in memories.items()
        )
    )


def tree():
    random, query = np.random.default_rng(3), np.array([0.6, 0.3])
    points = random.normal(size=(1500, 2)) * [1, 0.5] + random.choice([-1.3, 1.3], (1500, 1)) * [1, 0.4]
    layout = Layout.of(Terms.of([Term(), Term()]), points)
    parts, distances = Partition.of(layout, layout.place(points)), np.abs(points - query).sum(axis=1)
    leaves, reach = np.split(points[parts.order], parts.edges()[1:-1]), np.sort(distances)[9]
    low, high = (np.array([end(leaf, axis=0) for leaf in leaves]) for end in (np.min, np.max))
    is_read = np.abs(query.clip(low, high) - query).sum(axis=1) <= reach
    boxes = pl.DataFrame(np.hstack([low, high]), ["x", "y", "x2", "y2"]).with_columns(
        leaf=np.where(is_read, "must be read", "ruled out by its bounds")
    )
    fill = alt.Fill("leaf", scale={"range": ["#f8d9bd", "#eef1f5"]})
    dots = pl.DataFrame(points, ["x", "y"])
    return (
        alt.layer(
            alt.Chart(boxes).mark_rect(stroke=GRAY).encode(x2="x2", y2="y2", fill=fill),
            alt.Chart(dots).mark_circle(size=5, color=INK, opacity=0.4),
            alt.Chart(dots.filter(distances <= reach)).mark_circle(size=28, color=BLUE, opacity=1),
        )
        .encode(alt.X("x:Q", axis=None), alt.Y("y:Q", axis=None))
        .properties(
            width=560, height=260, title=f"The 10 nearest of 1,500 points need {is_read.sum()} of {len(leaves)} leaves"
        )
    )


def score():
    tastes = Recommender.learn(made_up_ratings())
    film = tastes.recommend(1, users="U7")["item"].item()
    parts = tastes.explain("U7", film).score_parts
    bars = (
        alt.Chart(parts)
        .mark_bar(color=BLUE)
        .encode(alt.X("part", title="part of the score"), alt.Y("id", sort="-x", title=None))
    )
    return bars.properties(
        width=460, height=280, title=f"The films that U7 rated, and what each adds to the score of {film}"
    )


def rules():
    baskets = Baskets.read(made_up_orders())
    every, useful = baskets.rules(min_count=10, keep="all"), in_words(baskets.rules())
    labels = alt.Chart(useful).mark_text(align="left", dx=8, color=INK).encode(text="rule")
    return (
        alt.layer(
            alt.Chart(every).mark_circle(size=14, color=GRAY),
            alt.Chart(useful).mark_circle(size=70, color=ORANGE, opacity=1),
            labels,
        )
        .encode(alt.X("count:Q", scale={"type": "log", "domain": [9, 1200]}, title="baskets"), y="confidence:Q")
        .properties(
            width=560,
            height=260,
            title=f"Of {len(every):,} rules in 10 baskets or more, {len(useful)} are worth reading",
        )
    )


if __name__ == "__main__":
    for draw in neighbors, learned, tree, score, rules:
        chart = draw().configure(font=CONFIG["font"], axis=CONFIG["axis"], view=CONFIG["view"], padding=8)
        chart.save(Path(*sys.argv[1:] or [Path(__file__).parent], f"{draw.__name__}.png"), scale_factor=1.5)
