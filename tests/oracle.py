"""Nearest neighbors the slow and obvious way. It imports nothing from nearkin.

A row is a dict, a blank is None, and a field is a dict with its `kind` and any choices.
"""

import math
import statistics
from collections import Counter, defaultdict

TIE = 1e-9


def by_prefix(field, a, b):
    levels = field.get("levels", {3: 0.1, 1: 0.5})
    return 0 if a == b else min([1, *(cost for length, cost in levels.items() if a[:length] == b[:length])])


def kilometers(a, b):
    """By Vincenty's formula for a sphere."""
    north, other, east = math.radians(a[0]), math.radians(b[0]), math.radians(a[1] - b[1])
    across = math.cos(north) * math.sin(other) - math.sin(north) * math.cos(other) * math.cos(east)
    along = math.sin(north) * math.sin(other) + math.cos(north) * math.cos(other) * math.cos(east)
    return 6371.0088 * math.atan2(math.hypot(math.cos(other) * math.sin(east), across), along)


def by_jaccard(field, a, b):
    return 1 - len(set(a) & set(b)) / len(set(a) | set(b)) if a or b else 0


def by_vector(field, a, b):
    if field.get("distance") == "euclidean":
        return math.dist(a, b)
    return 0 if a == b else 1 - sum(x * y for x, y in zip(a, b, strict=True)) / math.hypot(*a) / math.hypot(*b)


def by_steps(field, a, b):
    return abs(field["levels"].index(a) - field["levels"].index(b)) / (len(field["levels"]) - 1)


OWN_DISTANCES = {
    "postcode": by_prefix,
    "place": lambda field, a, b: kilometers(a, b) / field["scale"],
    "lookup": lambda field, a, b: field["table"][a][b],
    "ordered": by_steps,
    "cycle": lambda field, a, b: min((a - b) % field["period"], (b - a) % field["period"]) / (field["period"] / 2),
    "tags": by_jaccard,
    "vector": by_vector,
}


def field_distance(field, history_values):
    """A function from two values to the field's own distance."""
    if field["kind"] == "category":
        return lambda a, b: float(a != b)
    if field["kind"] == "text":
        return text_distance(history_values, field.get("distance"))
    if field["kind"] in OWN_DISTANCES:
        between = OWN_DISTANCES[field["kind"]]
        has_blank = field["kind"] == "lookup" and None in field["table"]
        return lambda a, b: 0.5 if None in (a, b) and not has_blank else between(field, a, b)
    known = sorted(value for value in history_values if value is not None)
    scale, position, span = field.get("scale", "range"), lambda value: value, 1
    if scale == "range":
        span = known[-1] - known[0]
    elif scale == "standard":
        span = statistics.pstdev(known)
    elif scale == "rank":
        position = ranker(known)
    elif scale != "none":
        span = scale
    power = 2 if field.get("difference") == "squared" else 1
    return lambda a, b: 0.5 if None in (a, b) else (abs(position(a) - position(b)) / (span or 1)) ** power


def text_distance(texts, distance):
    holders = Counter(word for text in texts for word in set(words_of(text)))

    def vector(text):
        counts = Counter(words_of(text)).items()
        rarity = {word: math.log((1 + len(texts)) / (1 + max(holders[word], 1))) + 1 for word, _ in counts}
        return {word: (1 + math.log(count)) * rarity[word] for word, count in counts}

    def cosine(a, b):
        a, b = vector(a), vector(b)
        product = sum(a[word] * b.get(word, 0) for word in a)
        return round(1 - product / math.hypot(*a.values()) / math.hypot(*b.values()), 14) if product else 1

    def score(a, b):
        return sum(-math.log2(max(holders[word], 1) / len(texts)) for word in set(words_of(a)) & set(words_of(b)))

    return cosine if distance is None else lambda a, b: round(1 - score(a, b) / (score(a, a) or 1), 14)


def words_of(text):
    return "".join(letter if letter.isalnum() else " " for letter in (text or "").lower()).split()


def ridge(similarities, to_query, penalty):
    """Weights, none negative, by many sweeps of one at a time."""
    weights = [0.0] * len(to_query)
    for _ in range(600):
        for this, line in enumerate(similarities):
            others = sum(a * b for a, b in zip(line, weights, strict=True)) - weights[this]
            weights[this] = max((to_query[this] - others) / (1 + penalty), 0)
    return weights


def ranker(known):
    rank = {value: (known.index(value) + (known.count(value) - 1) / 2) / (len(known) - 1) for value in set(known)}

    def position(value):
        below = max((other for other in rank if other <= value), default=known[0])
        above = min((other for other in rank if other >= value), default=known[-1])
        return rank[below] + (rank[above] - rank[below]) * (value - below) / ((above - below) or 1)

    return position


def distances(history, queries, fields, distance, scaled_on=None):
    """For each query, its distance to every row of the history."""
    measures = {
        name: field_distance(field, [row[name] for row in scaled_on or history]) for name, field in fields.items()
    }
    weights = {name: field.get("weight", 1) for name, field in fields.items()}

    def between(a, b):
        parts = {name: measure(a[name], b[name]) for name, measure in measures.items()}
        if distance == "euclidean":
            return math.sqrt(math.fsum(weights[name] * part**2 for name, part in parts.items()))
        total = math.fsum(weights[name] * part for name, part in parts.items())
        return total / sum(weights.values()) if distance == "mean" else total

    return [[between(query, row) for row in history] for query in queries]


def places(distances, k, left_out=()):
    """How much of a place among the k nearest each row gets, for the rows that get any."""
    eligible = {row: distance for row, distance in enumerate(distances) if row not in left_out}
    if len(eligible) <= k:
        return dict.fromkeys(eligible, 1.0)
    last = sorted(eligible.values())[k - 1]
    tied = [row for row, distance in eligible.items() if abs(distance - last) <= TIE * last]
    sure = [row for row, distance in eligible.items() if last - distance > TIE * last]
    return dict.fromkeys(sure, 1.0) | dict.fromkeys(tied, (k - len(sure)) / len(tied))


def fair_places(distances, k, times, entities, time, entity):
    """The same among earlier rows, where each other entity has one place: that of its nearest and latest."""
    rows_of = defaultdict(list)
    for row, (when, whose) in enumerate(zip(times, entities, strict=True)):
        if when < time and (whose is None or whose != entity):
            rows_of[("alone", row) if whose is None else whose].append(row)
    nearest, standing = [], []
    for rows in rows_of.values():
        nearest.append(min(distances[row] for row in rows))
        rows = [row for row in rows if distances[row] <= nearest[-1] * (1 + TIE)]
        latest = max(times[row] for row in rows)
        standing.append([row for row in rows if times[row] == latest])
    return {row: place / len(standing[one]) for one, place in places(nearest, k).items() for row in standing[one]}


def weights(distances, k, combine, left_out=()):
    """Each neighbor's share of the vote."""
    raw = {
        row: place / (1 + distances[row]) if combine == "inverse" else place
        for row, place in places(distances, k, left_out).items()
    }
    return {row: weight / sum(raw.values()) for row, weight in raw.items()}


def shares(weights, outcomes):
    totals = defaultdict(float)
    for row, weight in weights.items():
        totals[outcomes[row]] += weight
    return totals


def estimate(weights, outcomes, combine):
    if combine != "median":
        return sum(weight * outcomes[row] for row, weight in weights.items())
    by_outcome, seen = sorted(shares(weights, outcomes).items()), 0
    for place, (outcome, share) in enumerate(by_outcome):
        seen += share
        if math.isclose(seen, 0.5):
            return (outcome + by_outcome[place + 1][0]) / 2
        if seen > 0.5:
            return outcome
    raise AssertionError("the weights do not sum to 1")
