"""Charts, each as the text of an SVG element.

Vega reads the names of fields and categories as code and as keys. So a user's text is only ever the value of a
`tip`, or a title, or a label that is looked up by number.
"""

import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import altair as alt
import vl_convert

from nearkin.errors import harmless

WIDTH, WIDE, HEIGHT, ROW = 330, 760, 240, 22  # pixels; the first suits a phone
BLUE, ORANGE, GRAY, INK, SOFT = "#1f66b0", "#e07b21", "#a7b0bc", "#1c2530", "#5b6675"
COLORS = [BLUE, ORANGE, "#2e9678", "#9562b8", "#c9485b", GRAY]
SHADES = ["#bcd6ef", "#0d3f75"]
LONGEST_LABEL = 22
CONFIG = {
    "font": "Arial, Liberation Sans, sans-serif",
    "background": "transparent",
    "padding": 2,
    "view": {"stroke": None},
    "axis": {"labelFontSize": 11, "titleFontSize": 12, "titleFontWeight": "normal", "titlePadding": 8, "tickCount": 5}
    | {"labelColor": SOFT, "titleColor": SOFT, "gridColor": "#edf0f3", "domain": False, "ticks": False}
    | {"labelPadding": 6, "titleLimit": WIDTH - 60},
    "legend": {"labelFontSize": 11, "titleFontSize": 11, "titleFontWeight": "normal", "orient": "bottom"}
    | {"labelColor": SOFT, "titleColor": SOFT, "offset": 10, "layout": {"bottom": {"margin": 30}}},
}


@dataclass(frozen=True)
class Along:
    """Values along an axis. With `labels` they are places in that list; a date is in seconds since 1970."""

    title: str | None
    values: Iterable[Any]
    format: str | None = None  # as in d3
    scale: str = "linear"  # or "log" or "utc"
    span: tuple[float, float] | None = None
    labels: Sequence[str] = ()
    is_whole: bool = False

    def numbers(self) -> list[float]:
        return [float(value) * (1000 if self.scale == "utc" else 1) for value in self.values]

    def channel(self, kind: Any, name: str, **scale: Any) -> Any:
        axis: dict[str, Any] = {"title": self.title and harmless(self.title), "labelOverlap": "greedy"}
        if self.labels:
            places = list(range(len(self.labels)))
            axis |= {
                "values": places,
                "tickCount": len(places),
                "labelExpr": _looked_up(self.labels),
                "grid": False,
                "labelOverlap": kind is alt.X,
            }
            scale = {"domain": [-0.5, len(places) - 0.5], "nice": False, "reverse": kind is alt.Y}
        elif self.scale == "log":
            axis |= {"values": _ticks(self.numbers()), "format": self.format or ",~r", "labelSeparation": 6}
            scale = {"type": "log", "nice": False, "padding": 12}
        elif self.scale == "linear":
            axis |= {"format": self.format or _short_format(self.numbers()), "labelSeparation": 6}
            axis |= {"tickMinStep": 1} if self.is_whole else {}
            scale = {"domain": self.span, "nice": False} if self.span else {"zero": False, **scale}
        else:
            return kind(name, type="temporal", axis=alt.Axis(**axis), scale=alt.Scale(type="utc", **scale))
        return kind(name, type="quantitative", axis=alt.Axis(**axis), scale=alt.Scale(**scale))


def curve(
    x: Along,
    y: Along,
    tips: Sequence[str],
    *,
    guide: Sequence[tuple[float, float]] = (),
    marked: int | None = None,
    spreads: Sequence[float] = (),
    height: int = HEIGHT,
) -> str:
    """Points on a line, beside a dashed `guide`. Each may have a bar of its spread, and one may be `marked`."""
    rows = rows_of(x=x.numbers(), y=y.numbers(), tip=tips)
    place = {"x": x.channel(alt.X, "x"), "y": y.channel(alt.Y, "y")}
    ends = [{"x": across * (1000 if x.scale == "utc" else 1), "y": up} for across, up in guide]
    bars = [row | {"y": row["y"] - far, "top": row["y"] + far} for row, far in zip(rows, spreads, strict=False)]
    layers = [
        of(ends).mark_line(color=GRAY, strokeDash=[4, 4], strokeWidth=1.5, aria=False).encode(**place),
        of(bars).mark_rule(color=BLUE, opacity=0.3, strokeWidth=3, aria=False).encode(**place, y2="top:Q"),
        of(rows).mark_line(color=BLUE, strokeWidth=2, aria=False).encode(**place),
        of(rows).mark_circle(color=BLUE, size=34, opacity=1).encode(**place, description="tip:N"),
    ]
    if marked is not None:
        layers.append(
            of([rows[marked]]).mark_circle(color=ORANGE, size=130, opacity=1).encode(**place, description="tip:N")
        )
    return drawn(layers, height=height)


def bars(
    labels: Sequence[str],
    sizes: Along,
    texts: Sequence[str] = (),
    *,
    muted: Sequence[int] = (),
    height: int | None = None,
) -> str:
    """Bars that lie flat, each with any text at its end. Negative ones have another color, and `muted` ones none."""
    values = sizes.numbers()
    colors = [GRAY if place in muted else ORANGE if value < 0 else BLUE for place, value in enumerate(values)]
    tips = [f"{label}: {text}" for label, text in zip(labels, texts or [f"{one:+.2f}" for one in values], strict=True)]
    rows = rows_of(x=values, y=range(len(values)), zero=[0] * len(values), color=colors, tip=tips, text=texts or tips)
    place = {"x": sizes.channel(alt.X, "x", zero=True), "y": Along(None, (), labels=labels).channel(alt.Y, "y")}
    if texts:
        place["x"] = alt.X("x:Q", axis=None, scale=alt.Scale(domain=[0, max(values) * 1.4 or 1], nice=False))
    layers = [
        of(rows)
        .mark_rule(strokeWidth=ROW - 7)
        .encode(**place, x2="zero:Q", color=alt.Color("color:N", scale=None), description="tip:N"),
        of(rows * bool(texts)).mark_text(align="left", dx=5, color=INK, aria=False).encode(**place, text="text:N"),
    ]
    return drawn(layers, height=height or ROW * len(rows) + 4)


def columns(x: Along, y: Along, tips: Sequence[str]) -> str:
    """Bars that stand at evenly spaced numbers."""
    places = x.numbers()
    half = min((after - before for before, after in zip(places, places[1:], strict=False)), default=1) / 2  # noqa: RUF007
    rows = rows_of(
        x=[one - 0.85 * half for one in places], end=[one + 0.85 * half for one in places], y=y.numbers(), tip=tips
    )
    place = {"x": x.channel(alt.X, "x", nice=False, padding=4), "y": y.channel(alt.Y, "y", zero=True)}
    return drawn([of(rows).mark_rect(color=BLUE).encode(**place, x2="end:Q", y2=alt.datum(0), description="tip:N")])


def dots(
    x: Along,
    y: Along,
    tips: Sequence[str],
    *,
    sizes: Along | None = None,
    colors: Along | None = None,
    own: tuple[float, float, str] | None = None,
) -> str:
    """A dot for each tip. Colors are shades, or with labels distinct. `own` is one more point, with its name."""
    rows = rows_of(x=x.numbers(), y=y.numbers(), tip=tips)
    place = {"x": x.channel(alt.X, "x", padding=12, nice=False), "y": y.channel(alt.Y, "y", padding=12, nice=False)}
    looks: dict[str, Any] = {"description": "tip:N"}
    for name, along, channel in ("size", sizes, sized), ("color", colors, colored):
        if along is not None:
            rows = [row | {name: value} for row, value in zip(rows, along.numbers(), strict=True)]
            looks[name] = channel(along)
    marks = of(rows).mark_circle(size=80, color=BLUE, opacity=0.6 if sizes else 0.85, stroke="white", strokeWidth=0.6)
    layers = [marks.encode(**place, **looks)]
    if own is not None:
        across, up = (
            value * (1000 if along.scale == "utc" else 1) for value, along in zip(own[:2], (x, y), strict=True)
        )
        point = of([{"x": across, "y": up, "tip": own[2]}]).encode(**place, description="tip:N")
        layers.append(point.mark_point(shape="diamond", size=190, color=INK, strokeWidth=2.2, opacity=1))
    return drawn(layers, height=HEIGHT + 50)


def grid(across: Along, down: Along, shares: Sequence[float], texts: Sequence[str], tips: Sequence[str]) -> str:
    """Cells at places among labels, each shaded by its share."""
    rows = rows_of(x=across.values, y=down.values, share=shares, text=texts, tip=tips)
    is_tight = len(across.labels) * max(map(len, across.labels)) > 30
    place = {
        name: kind(
            f"{name}:O",
            scale=alt.Scale(domain=list(range(len(along.labels))), paddingInner=0.05),
            axis=alt.Axis(title=along.title, labelExpr=_looked_up(along.labels, 14), labelAngle=angle),
        )
        for name, kind, along, angle in (("x", alt.X, across, -40 * is_tight), ("y", alt.Y, down, 0))
    }
    shade = alt.Color(
        "share:Q", scale=alt.Scale(domain=[0, 1], range=["#f3f7fc", BLUE], interpolate="rgb"), legend=None
    )
    ink = alt.when(alt.datum.share > 0.6).then(alt.value("white")).otherwise(alt.value(INK))
    words = of(rows).mark_text(fontSize=14 if len(across.labels) < 5 else 9, aria=False)
    layers = [of(rows).mark_rect(cornerRadius=3).encode(**place, color=shade, description="tip:N")]
    return drawn([*layers, words.encode(**place, text="text:N", color=ink)], height=HEIGHT + 50 * is_tight)


def sized(along: Along) -> Any:
    """By a count."""
    largest = max(along.numbers())
    legend = alt.Legend(
        title=along.title,
        format=along.format or ",~r",
        values=sorted({float(f"{max(largest * share, 1):.1g}") for share in (0.04, 0.3, 0.8)}),
        symbolFillColor=GRAY,
    )
    return alt.Size("size:Q", scale=alt.Scale(domain=[0, largest], range=[12, 460]), legend=legend)


def colored(along: Along) -> Any:
    title = along.title and shortened(along.title, 40)
    if along.labels:
        scale = alt.Scale(domain=list(range(len(along.labels))), range=COLORS)
        return alt.Color(
            "color:N", scale=scale, legend=alt.Legend(title=title, labelExpr=_looked_up(along.labels, 14), columns=3)
        )
    spec = along.format or _short_format(along.numbers())
    legend = alt.Legend(title=title, format=spec, gradientLength=150, gradientThickness=8, tickCount=3)
    return alt.Color("color:Q", scale=alt.Scale(range=SHADES, interpolate="rgb"), legend=legend)


def rows_of(**columns: Iterable[Any]) -> list[dict[str, Any]]:
    plain = ([harmless(one) if isinstance(one, str) else float(one) for one in values] for values in columns.values())
    return [dict(zip(columns, row, strict=True)) for row in zip(*plain, strict=True)]


def of(rows: list[dict[str, Any]]) -> alt.Chart:
    return alt.Chart(alt.InlineData(values=rows))


def drawn(layers: Sequence[alt.Chart], width: int = WIDTH, height: int = HEIGHT) -> str:
    chart = alt.LayerChart(layer=[layer for layer in layers if layer.data["values"]], width=width, height=height)
    spec = chart.to_dict(validate=False) | {"config": CONFIG, "autosize": {"type": "fit", "contains": "padding"}}
    return vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])


def shortened(text: str, longest: int = LONGEST_LABEL) -> str:
    return harmless(text if len(text) <= longest else f"{text[: longest - 1]}\N{HORIZONTAL ELLIPSIS}")


def _looked_up(labels: Sequence[str], longest: int = LONGEST_LABEL) -> str:
    """An expression for the label at a tick. Vega's parser trips on a string such as "if", so each gets a space."""
    return f"{json.dumps([f' {shortened(label, longest)}' for label in labels])}[datum.value]"


def _short_format(values: Sequence[float]) -> str:
    largest = max(map(abs, values), default=0)
    return "~s" if 1e4 <= largest < 1e9 else "~g" if largest >= 1e9 or largest < 1e-3 else "~r"


def _ticks(values: Sequence[float]) -> list[float]:
    """Of a log scale."""
    low, high = math.floor(math.log10(min(values))), math.ceil(math.log10(max(values)))
    steps = (1,) if high - low > 3 else (1, 2, 5)
    return [step * 10.0**power for power in range(low, high + 1) for step in steps]
