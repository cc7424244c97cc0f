"""Made-up data for the demo and the manual."""

import numpy as np
import polars as pl

GENRES = "Western", "Comedy", "Thriller", "Romance", "Space", "Musical"
SHELVES = {
    "decorating": "paint brushes tape primer wallpaper paste",
    "garden": "seeds soil pots hose charcoal lighter",
    "tools": "drill bits screws plugs hammer nails",
}
HABITS = [
    ("primer", "paint", 0.7),
    ("paint", "brushes", 0.6),
    ("wallpaper", "paste", 0.8),
    ("seeds pots", "soil", 0.9),
    ("drill", "bits", 0.5),
    ("charcoal", "lighter", 0.7),
]


def made_up_customers(count: int) -> pl.DataFrame:
    """Subscribers who are likelier to leave when new, uncommitted, overcharged or often on the phone."""
    random = np.random.default_rng(7)
    contract = random.choice(3, count, p=[0.55, 0.25, 0.2])
    plan = random.choice(3, count, p=[0.4, 0.4, 0.2])
    months = np.clip(random.gamma(1.5, 10 + 9 * contract), 1, 96).astype(int)
    bill = (25 + 25 * plan) * random.lognormal(0, 0.15, count)
    calls = random.poisson(1.2, count)
    age = pl.Series(random.integers(18, 80, count)).scatter(random.choice(count, count // 30), None)
    urge = -0.6 - 1.5 * contract - 0.07 * months + 0.025 * (bill - 45) + 0.8 * calls
    return pl.DataFrame(
        {
            "customer_id": [f"C{number:04}" for number in range(1, count + 1)],
            "age": age,
            "contract": np.array(["monthly", "one year", "two years"])[contract],
            "plan": np.array(["basic", "plus", "family"])[plan],
            "months": months,
            "bill": bill.round(2),
            "support_calls": calls,
            "left": np.where(random.logistic(size=count) < urge, "yes", "no"),
        }
    )


def made_up_ratings(people: int = 400) -> pl.DataFrame:
    """Viewers who mostly watch, and like, two of six genres."""
    random = np.random.default_rng(7)
    genre = np.arange(len(GENRES)).repeat(15)
    titles = np.array([f"{GENRES[kind]}{film % 15 + 1}" for film, kind in enumerate(genre)])
    is_fan = (random.random((people, len(GENRES))).argsort() < 2)[:, genre]
    person, film = np.nonzero(random.random(is_fan.shape) < random.beta(2, 4, len(genre)) * np.where(is_fan, 1.3, 0.4))
    leans = random.normal(0, 0.4, people)[person] + random.normal(0, 0.4, len(genre))[film]
    stars = 2.5 + 1.5 * is_fan[person, film] + leans + random.normal(0, 0.6, len(film))
    users = [f"U{number + 1}" for number in person]
    return pl.DataFrame({"user": users, "film": titles[film], "rating": stars.round().clip(1, 5).astype(int)})


def made_up_orders(count: int = 5000) -> pl.DataFrame:
    """Order lines of a hardware store, with a few habits. Charcoal goes with lighters only in the south."""
    random = np.random.default_rng(7)
    products = [(name, group) for group, names in SHELVES.items() for name in names.split()]
    place, store = {name: number for number, (name, _) in enumerate(products)}, random.integers(0, 2, count)
    has = random.random((count, len(products))) < random.uniform(0.03, 0.14, len(products))
    for condition, result, chance in HABITS:
        is_led = has[:, [place[name] for name in condition.split()]].all(axis=1) & (
            (result != "lighter") | (store == 1)
        )
        has[:, place[result]] |= is_led & (random.random(count) < chance)
    order, item = np.nonzero(has)
    names, groups = np.array(products).T
    return pl.DataFrame(
        {
            "order": order + 1,
            "customer": [f"C{number:04}" for number in random.integers(1, count // 5, count)[order]],
            "date": np.datetime64("2026-03-01") + order * 60 // count,
            "store": np.array(["north", "south"])[store[order]],
            "product": names[item],
            "department": groups[item],
            "quantity": random.integers(1, 4, len(item)),
            "price": random.uniform(2, 30, len(products)).round(2)[item],
        }
    )
