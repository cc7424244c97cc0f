"""The commands of collaborative filtering."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import nearkin
from nearkin.addresses import is_saved
from nearkin.cli.cluster import joined, stream
from nearkin.cli.options import Group, Out, Reading, Spread
from nearkin.cli.output import deliver, deliver_metrics, say
from nearkin.cli.saved import SaveTo, changing, check_files, check_kin, for_workers, load_as, save
from nearkin.cli.writes import Database
from nearkin.errors import NearkinError, counted, quote

if TYPE_CHECKING:
    from nearkin import Recommender

JOB = "ratings"

Saved = Annotated[Path, Argument(metavar="FILE.kin", help="A recommender that learn saved.")]
Ratings = Annotated[str, Argument(metavar="RATINGS", help="A .kin file, or a table of ratings to learn from now.")]
Count = Annotated[int, Option("-n", "--n", metavar="N", help="How many to list.")]
Profile = Annotated[
    list[str] | None, Option(metavar="ITEM=RATING", help="A rating by someone who is not stored; or just ITEM.")
]


@dataclass(frozen=True)
class Learning(Group):
    """The options of `Recommender.learn`."""

    user: Annotated[list[str] | None, Option(metavar="COLUMN", help="The people. With a .kin file, some of them.")] = (
        None
    )
    item: Annotated[str | None, Option(metavar="COLUMN", help="The items. With a .kin file, one of them.")] = None
    rating: Annotated[str | None, Option(metavar="COLUMN", help="The ratings; none for purchases.")] = None
    time: Annotated[str | None, Option(metavar="COLUMN", help="When each was given.")] = None
    wide: Annotated[bool | None, Option("--wide/--long", help="A row for each person, or for each rating.")] = None
    scale: Annotated[str | None, Option(metavar="LOW:HIGH", help="Refuse any rating outside this range.")] = None
    names: Annotated[str | None, Option(metavar="TABLE", help="The names of the items.")] = None
    distance: Annotated[
        str | None, Option(metavar="NAME", help="euclidean, cosine or pearson, for the textbook method.")
    ] = None
    emphasis: Annotated[list[str] | None, Option(metavar="ITEMS", help="Count liked or obscure items for more.")] = None
    k: Annotated[int | None, Option("-k", "--k", metavar="N", help="The number of neighbors.")] = None
    within: Annotated[float | None, Option(metavar="DISTANCE", help="The greatest distance of a neighbor.")] = None
    min_overlap: Annotated[int | None, Option(metavar="N", help="The fewest items that a neighbor shares.")] = None

    def one_user(self) -> str | None:
        if self.user and len(self.user) > 1:
            raise NearkinError("--user can be given only once here.")
        return self.user[0] if self.user else None

    def keywords(self) -> dict[str, Any]:
        try:
            scale = self.scale and tuple(map(float, self.scale.replace(",", ":").split(":")))
        except ValueError:
            raise NearkinError(f"Cannot read --scale {quote(self.scale)}. Write it as 1:5.") from None
        return super().keywords() | {"scale": scale, "user": self.one_user()}


def learn(ratings: Ratings, out: SaveTo = None, *, learning: Learning, reading: Reading) -> None:
    """Learn from a table of ratings, purchases or plays.

    A .kin file is learned again from the ratings that it holds, so that new items join.
    """
    check_kin(out)
    if not is_saved(ratings):
        save(recall(ratings, learning, reading), out)
    elif (out is None or Path(out).resolve() == Path(ratings).resolve()) and not learning.given():
        with changing(JOB, Path(ratings)) as tastes:
            tastes.relearn()
        say(f"Learned {ratings} again: {tastes.summary().headline}")
    else:
        tastes = recall(ratings, learning, reading)
        tastes.relearn()
        save(tastes, out)


def predict(
    ratings: Ratings,
    pairs: Annotated[str, Argument(metavar="PAIRS", help='A table of users and items; "-" is standard input.')],
    out: Out = None,
    *,
    learning: Learning,
    reading: Reading,
) -> None:
    """Predict the rating of each pair of a user and an item."""
    stream(partial(recall(ratings, learning, reading, out, pairs).predict, pairs, **reading.keywords()), out)


def recommend(
    ratings: Ratings,
    users: Annotated[list[str] | None, Argument(metavar="[USER]...", help="For whom; by default everyone.")] = None,
    n: Count = 10,
    profile: Profile = None,
    exclude: Annotated[list[str] | None, Option(metavar="ITEM", help="Leave an item out.")] = None,
    among: Annotated[list[str] | None, Option(metavar="ITEM", help="Choose only among these items.")] = None,
    reasons: Annotated[int, Option(metavar="N", help="Name the N strongest reasons for each item.")] = 0,
    out: Out = None,
    cluster: Spread = None,
    *,
    learning: Learning,
    reading: Reading,
) -> None:
    """List the best unseen items for each person."""
    if is_saved(ratings) and learning.user is not None:
        users, learning = [*(users or ()), *learning.user], replace(learning, user=None)
    if cluster and profile:
        raise NearkinError("A --profile is one person, for whom there is nothing to spread over a --cluster.")
    asked: dict[str, Any] = {"n": n, "users": users or None, "exclude": exclude, "among": among, "reasons": reasons}
    with joined(cluster) as workers:
        if workers is None:
            tastes = recall(ratings, learning, reading, out)
            stream(partial(tastes.recommend, **asked, profile=_profile(tastes, profile)), out)
        elif is_saved(ratings):
            check_files(out, [ratings])
            stream(partial(workers.recommend, for_workers(ratings, learning.given()), **asked), out)
        else:
            stream(partial(workers.recommend, recall(ratings, learning, reading, out), **asked), out)


def starters(ratings: Ratings, n: Count = 20, out: Out = None, *, learning: Learning, reading: Reading) -> None:
    """List what a newcomer should rate first."""
    deliver(recall(ratings, learning, reading, out).starters(n), out)


def similar(
    ratings: Ratings,
    id: Annotated[str | None, Argument(metavar="[ID]", help="A user or, with --items, an item.")] = None,
    items: Annotated[bool, Option("--items", help="List similar items, and not people.")] = False,
    n: Count = 10,
    profile: Profile = None,
    out: Out = None,
    *,
    learning: Learning,
    reading: Reading,
) -> None:
    """List the people most like one, or the items most like one."""
    user, item, learning = _pair(ratings, None if items else id, id if items else None, learning)
    if sum(asked is not None for asked in (user, item, profile)) != 1 or (items and item is None):
        raise NearkinError("Name one user, or one item with --items, or give a --profile.")
    tastes = recall(ratings, learning, reading, out)
    if item is not None:
        deliver(tastes.similar_items(item, n), out)
    else:
        deliver(tastes.similar_users(user, n, profile=_profile(tastes, profile)), out)


def explain(
    ratings: Ratings,
    who: Annotated[str | None, Argument(metavar="[USER]", help="Left out with --profile.")] = None,
    what: Annotated[str | None, Argument(metavar="[ITEM]")] = None,
    profile: Profile = None,
    out: Out = None,
    *,
    learning: Learning,
    reading: Reading,
) -> None:
    """Say which rated items and similar people are behind a prediction. With -o, write every part."""
    user, item, learning = _pair(ratings, *((None, who) if profile and what is None else (who, what)), learning)
    tastes = recall(ratings, learning, reading, out)
    explanation = tastes.explain(user, item, profile=_profile(tastes, profile))
    print(explanation)
    if out is not None:
        deliver(explanation.parts, out)


def evaluate(
    ratings: Ratings,
    test: Annotated[str | None, Argument(metavar="[TEST]", help="Other ratings; or else a fifth is held out.")] = None,
    split: Annotated[str | None, Option(metavar="WHICH", help="Hold out random ratings, or the latest.")] = None,
    n: Annotated[int, Option("-n", "--n", metavar="N", help="The length of the lists.")] = 10,
    out: Out = None,
    *,
    learning: Learning,
    reading: Reading,
) -> None:
    """Judge the predictions and the lists, beside popularity. With -o, write the metrics as a table."""
    deliver_metrics(
        recall(ratings, learning, reading, out, test).evaluate(test, split=split, n=n, **reading.keywords()), out
    )


def rate(
    saved: Saved,
    user: Annotated[str, Argument(metavar="USER")],
    item: Annotated[str, Argument(metavar="ITEM")],
    rating: Annotated[str | None, Argument(metavar="[RATING]", help="Left out for a purchase or a play.")] = None,
) -> None:
    """Record one rating, in place of any earlier one."""
    with changing(JOB, saved) as tastes:
        tastes.rate(user, item, rating)
    say(f"Recorded. {saved} now holds {tastes.summary().headline}")


def add(
    saved: Saved, rows: Annotated[str, Argument(metavar="TABLE", help="Further ratings.")], *, reading: Reading
) -> None:
    """Record a table of ratings."""
    with changing(JOB, saved) as tastes:
        added = tastes.add(rows, **reading.keywords())
    say(f"Recorded {counted(added, 'row')}. {saved} now holds {tastes.summary().headline}")


def forget(saved: Saved, users: Annotated[list[str], Argument(metavar="USER...")], database: Database = None) -> None:
    """Remove people from a saved recommender, and from any service's database, for good."""
    with changing(JOB, saved, database, users) as tastes:
        forgotten = tastes.forget(users)
    say(f"Forgot {counted(forgotten, 'rating')}. {saved} now holds {tastes.summary().headline}")


COMMANDS = learn, predict, recommend, starters, rate, similar, explain, evaluate, add, forget


def recall(
    ratings: str, learning: Learning, reading: Reading, out: str | None = None, other: str | None = None
) -> Recommender:
    """The recommender that a question is put to, once the quick checks have passed."""
    check_files(out, list(filter(None, (ratings, other, learning.names))))
    if is_saved(ratings):
        return load_as(JOB, ratings, learning.given())  # type: ignore[no-any-return]
    tastes = nearkin.Recommender.learn(ratings, **learning.keywords(), **reading.keywords())
    for line in tastes.summary().sentences:
        say(line)
    return tastes


def _pair(ratings: str, user: str | None, item: str | None, learning: Learning) -> tuple[Any, Any, Learning]:
    """A .kin file knows its columns, so there --user and --item name one of each."""
    if is_saved(ratings) and user is None:
        user, learning = learning.one_user(), replace(learning, user=None)
    if is_saved(ratings) and item is None:
        item, learning = learning.item, replace(learning, item=None)
    return user, item, learning


def _profile(tastes: Recommender, given: list[str] | None) -> dict[str, str] | list[str] | None:
    if given is None or tastes.scale is None:
        return given
    if bare := [text for text in given if "=" not in text]:
        raise NearkinError(f"--profile {quote(bare[0])} needs a rating, as in --profile {quote(bare[0] + '=4')}.")
    return {item: rating for item, _, rating in (text.rpartition("=") for text in given)}
