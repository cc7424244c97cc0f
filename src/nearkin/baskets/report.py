"""A report on baskets: the orders at a glance, and the rules."""

import polars as pl

from nearkin import tables
from nearkin.baskets.frames import in_words
from nearkin.baskets.summary import Summary
from nearkin.errors import NearkinError, counted, percent
from nearkin.reports import Chart, Figure, Report, Section, Table, Text, charts
from nearkin.reports.charts import Along
from nearkin.reports.graph import graph
from nearkin.tables.labels import as_text
from nearkin.tables.roles import read_amounts

MOST_LISTED, MOST_IN_GRAPH = 500, 20
MOST_SIZES = 40
BINS_IN_A_DECADE = 4
MEASURES = {"confidence": ".1%", "lift": ",.2f", "count": ",", "support": ".2%"}
FIGURES = {
    "orders": ("Orders", ",.0f"),
    "items": ("Different items", ",.0f"),
    "items_per_order": ("Items per order", ".1f"),
    "order_value": ("Value of an order", ",.2f"),
    "customers": ("Customers", ",.0f"),
    "orders_per_customer": ("Orders per customer", ".1f"),
}


def report(summary: Summary, given: tables.Table, baskets: int) -> Report:
    """The rules come as `rules` gives them, the most important first."""
    measures = (pl.Series(name, read_amounts(given, given.require(name))) for name in MEASURES)
    rules = given.frame.with_columns(measures).drop_nans(list(MEASURES)).cast({"count": pl.Int64})
    if ((rules["count"] / rules["support"] / baskets - 1).abs() > 0.01).any():
        raise NearkinError(
            f"The rules of {given.name} were not found in these {baskets:,} baskets. Report on their own orders."
        )
    figures = [
        Figure(label, format(summary.figures[name], spec), "on average" * (not spec.endswith(".0f")))
        for name, (label, spec) in FIGURES.items()
        if name in summary.figures
    ]
    shown = in_words(rules.head(MOST_LISTED)).with_columns(
        pl.col("condition").cast(pl.List(pl.String)), pl.col("result").cast(pl.String)
    )
    if "negated" in shown:
        shown = shown.with_columns(result=pl.when("negated").then("not " + pl.col("result")).otherwise("result"))
    lead = [f"That is the first of {counted(len(rules), 'rule')}."] * (len(rules) > 1)
    lead.append(f"The page is drawn from {summary.sentences[0]}")
    sections = [_glance(summary), _rules(shown, len(rules)), Section("About the data", [Text(summary.sentences)])]
    return Report("Market baskets", _headline(shown), lead, figures, sections)


def _headline(rules: pl.DataFrame) -> str:
    if rules.is_empty():
        return "No rule on what is bought together stands out."
    first = rules.row(0, named=True)
    condition, confidence, lift = " and ".join(first["condition"]), first["confidence"], first["lift"]
    if first.get("negated"):
        result, usual = first["result"].removeprefix("not "), 1 - confidence / lift
        return f"Of the baskets with {condition}, only {1 - confidence:.1%} have {result}, against {usual:.1%} of all."
    finding = f"Of the baskets with {condition}, {percent(confidence)} also have {first['result']}"
    return f"{finding}: {lift:,.1f} times the usual share."


def _glance(summary: Summary) -> Section:
    items, sizes = summary.items, summary.sizes.filter(pl.col("items") <= max(MOST_SIZES, summary.sizes["items"][0]))
    commonest = charts.bars(
        as_text(items["item"]).to_list(), Along(None, items["support"]), [f"{share:.1%}" for share in items["support"]]
    )
    spread = charts.columns(
        Along("Items", sizes["items"], is_whole=True),
        Along("Orders", sizes["orders"], is_whole=True),
        [f"{counted(orders, 'order')} of {counted(size, 'item')}" for size, orders in sizes.rows()],
    )
    larger = int(summary.sizes["orders"][len(sizes) :].sum())
    blocks = [
        Chart("The commonest items", commonest, "The share of orders that have each."),
        Chart("The size of an order", spread, f"Not shown: {counted(larger, 'larger order')}." * bool(larger)),
    ]
    return Section(
        "The orders at a glance", blocks + ([] if summary.relationships is None else [_bubbles(summary.relationships)])
    )


def _bubbles(relationships: pl.DataFrame) -> Chart:
    """Both counts have a long tail, so bubbles gather them on a log scale."""
    bins = {f"{name}_bin": (pl.col(name).log10() * BINS_IN_A_DECADE).round() for name in ("depth", "breadth")}
    ends = {name: (pl.min(name), pl.max(name)) for name in ("depth", "breadth")}
    spans = {
        name: pl.when(low == high).then(low.cast(pl.String)).otherwise(pl.format("{} to {}", low, high))
        for name, (low, high) in ends.items()
    }
    bubbles = relationships.group_by(**bins, maintain_order=True).agg(pl.sum("customers"), **spans)
    svg = charts.dots(
        Along("Depth: orders", 10 ** (bubbles["depth_bin"] / BINS_IN_A_DECADE), scale="log"),
        Along("Breadth: different items", 10 ** (bubbles["breadth_bin"] / BINS_IN_A_DECADE), scale="log"),
        [
            f"{counted(count, 'customer')}. Orders: {depth}. Different items: {breadth}"
            for *_, count, depth, breadth in bubbles.rows()
        ],
        sizes=Along("Customers", bubbles["customers"], is_whole=True),
    )
    return Chart("Breadth against depth", svg, "Customers at the top right come often and buy widely.")


def _rules(rules: pl.DataFrame, total: int) -> Section:
    if rules.is_empty():
        return Section("", [])
    tips = [
        f"{rule}. Confidence {confidence:.1%}, lift {lift:,.2f}, in {counted(count, 'basket')}"
        for rule, confidence, lift, count in rules["rule", "confidence", "lift", "count"].rows()
    ]
    scatter = charts.dots(
        Along("Support", rules["support"], "~%"),
        Along("Confidence", rules["confidence"], "~%"),
        tips,
        colors=Along("Lift", rules["lift"]),
    )
    top = rules.head(MOST_IN_GRAPH)
    links = graph(
        top["condition"].to_list(),
        top["result"].to_list(),
        tips[: len(top)],
        Along("Baskets", top["count"], is_whole=True),
        Along("Lift", top["lift"]),
    )
    meanings = (
        "Support is the share of all baskets that have the whole rule. Confidence is how often the result follows "
        "the condition. Lift is that against how often the result holds in all baskets."
    )
    table = rules.select("rule", *MEASURES).rename({"count": "baskets"})
    blocks: list[Chart | Table] = [
        Table("The rules", table, MEASURES, "Click a heading to sort.", is_sortable=True),
        Chart(
            "Support against confidence",
            scatter,
            "Each dot is a rule. Those at the top are sure, and those at the right are common.",
        ),
        Chart(
            f"The first {counted(len(top), 'rule')} as a graph",
            links,
            "A basket with all the items at the left of a dot tends to have what is at its right.",
            is_wide=True,
        ),
    ]
    cut = f" These are the first {len(rules):,} of {total:,}." * (total > len(rules))
    return Section("What is bought together?", blocks, meanings + cut)
