"""The public face of market basket analysis."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self, Unpack

import polars as pl

from nearkin import storage
from nearkin.baskets import mining
from nearkin.baskets.asking import suggestions, suggestions_in_batches
from nearkin.baskets.contrast import contrast
from nearkin.baskets.forms import Form
from nearkin.baskets.frames import in_words, read_rules
from nearkin.baskets.hierarchy import group_columns
from nearkin.baskets.intake import question_first_row
from nearkin.baskets.known import read_known
from nearkin.baskets.limits import ANY_LENGTH, checked_share, least_count
from nearkin.baskets.recognition import completed
from nearkin.baskets.rules import KEEPS, USUAL_LENGTH, USUAL_TOP, Request, rules_table
from nearkin.baskets.store import Store
from nearkin.baskets.summary import Summary
from nearkin.errors import NearkinError, check_choice, checked_count, counted, harmless, listed
from nearkin.files import PathLike
from nearkin.notices import Notices
from nearkin.reports import Report
from nearkin.tables import Reading, ReadingOptions, Result, Source
from nearkin.tables.ids import question_spellings
from nearkin.tables.table import Column
from nearkin.tables.writing import Sink, write_table


class Baskets:
    """Orders, ready to say what is bought together. Make one with `Baskets.read` or `nearkin.load`.

    Results are Polars frames, or pandas frames where the table was one. Where a method takes a `level`, that is a
    level of the `groups`, or `"all"` for every level at once, or `"auto"` to roll rare items up into their groups.

    >>> baskets = Baskets.read([["tea", "jam"], ["tea", "jam", "egg"], ["egg"]])
    >>> baskets.itemsets(min_count=2, kind="maximal")["items"].to_list()
    [['egg'], ['jam', 'tea']]
    """

    JOB: ClassVar[str] = "baskets"

    def __init__(self, store: Store, origin: storage.Origin | None = None, *, is_pandas: bool = False) -> None:
        self._store = store
        self._origin = origin
        self._is_pandas = is_pandas

    @classmethod
    def read(
        cls,
        table: Source,
        order: Column | Sequence[Column] = None,
        item: Column = None,
        *,
        customer: Column = None,
        time: Column = None,
        quantity: Column = None,
        price: Column = None,
        form: str | None = None,
        by: str = "order",
        groups: Any = None,
        virtual: str | Sequence[str] = (),
        **reading: Unpack[ReadingOptions],
    ) -> Self:
        """Read order lines, a basket on each line, a column of lists, a table of flags, or a list of baskets.

        Args:
            order, item, customer, time, quantity, price: Columns, by name or by number from 1. Those left out are
                recognized, unless given as False. Several columns can name an order together.
            form: `"lines"`, `"lists"` or `"flags"`.
            by: `"customer"` makes a basket of all that one customer ever bought.
            groups: A table of items and their groups at any number of levels, or such columns of the order lines.
            virtual: Columns of the order that become items, such as `country=France`; or `weekday`, `month`, `hour`.
        """
        check_choice("by", by, ("order", "customer"))
        how, traits, levels = Reading.of(reading), listed(virtual), group_columns(groups)
        shape = Form(form, tuple(listed(order)), item, customer, time, quantity, price, (*traits, *levels))
        source = shape.open(table, how)
        store = Store.read(source, completed(shape, source), traits, groups, by == "customer")
        question_spellings(store.orders.items, source.name)
        if store.form.kind == "lists" and source.reading.header is False:
            question_first_row(store.orders, source.name)
        return cls(store, is_pandas=source.pandas_index is not None)

    def summary(self) -> Summary:
        """Orders, their sizes and values, the commonest items and pairs, and the depth and breadth of customers."""
        return self._store.summary()

    def items(self) -> Result:
        """Each product as an `item`, with the `count` of baskets that have it, the commonest first."""
        shelf = self._store.shelf(None, None)
        return self._answer(
            pl.DataFrame({"item": shelf.labels.values, "count": shelf.counts}).filter(~shelf.is_virtual)
        )

    def customers(self, level: str | None = None) -> Result:
        """A row for each `customer`: `orders`, `breadth`, any `spending`, and a `share_<group>` for each group.

        The groups are those of one level, by default the coarsest.
        """
        return self._answer(self._store.customers(level))

    def itemsets(
        self,
        min_count: int | None = None,
        *,
        min_support: float | None = None,
        kind: str = "all",
        min_length: int = 1,
        max_length: int | None = None,
        top: int | None = None,
        level: str | None = None,
    ) -> Result:
        """Every set of `items` that enough baskets hold, with its `count` and `support`.

        With no threshold, the 100 commonest.

        Args:
            kind: `"closed"` leaves out a set if a larger one has the same count, and `"maximal"` if any is frequent.
            top: Give only so many, the commonest first.
        """
        check_choice("kind", kind, mining.KINDS)
        least, longest = (
            least_count(len(self), min_count, min_support),
            _checked("max_length", max_length) or ANY_LENGTH,
        )
        if checked_count("min_length", min_length) > longest:
            raise NearkinError("min_length is above max_length, so no set could fit.")
        wanted = mining.Wanted(mining.KINDS[kind], int(min_length), min(longest, ANY_LENGTH))
        return self._answer(mining.itemsets(self._store.shelf(level, least), wanted, least, _checked("top", top)))

    def rules(
        self,
        min_count: int | None = None,
        *,
        min_support: float | None = None,
        min_confidence: float = 0.0,
        max_length: int | None = None,
        keep: str = "useful",
        top: int | None = None,
        condition: Any = None,
        result: Any = None,
        not_condition: Any = None,
        not_result: Any = None,
        negative: bool = False,
        known: Any = None,
        level: str | None = None,
    ) -> Result:
        """Rules from a `condition` to one `result`, by leverage. With no threshold, the top 50 of up to four items.

        The other columns are `count`, `support`, `confidence`, `lift`, `leverage`, `conviction`, `improvement` and
        `p_value`.

        Args:
            keep: `"significant"` rules beat every simpler rule, with a corrected p-value of at most 0.05. `"useful"`
                ones are those, with each pattern in one direction only. Or `"all"`.
            condition: Items that the condition must all have.
            result: Items of which the result must be one.
            not_condition, not_result: Items that are barred there.
            negative: Add rules whose result is absent, which are marked as `negated`.
            known: Rules to hide, with what follows from them: pairs such as `("paint", "brushes")`, or a table.
        """
        check_choice("keep", keep, KEEPS)
        least, top = least_count(len(self), min_count, min_support), _checked("top", top)
        longest = min(_checked("max_length", max_length) or (ANY_LENGTH if least else USUAL_LENGTH), ANY_LENGTH)
        if longest < 2:
            raise NearkinError("max_length counts a rule's condition and its result, so it is at least 2.")
        shelf = self._store.shelf(level, least)
        request = Request(
            keep,
            least,
            checked_share("min_confidence", min_confidence),
            longest,
            top or (None if least or keep == "significant" else USUAL_TOP),
            shelf.numbers(condition, "condition"),
            shelf.numbers(result, "result"),
            shelf.numbers(not_condition, "not_condition"),
            shelf.numbers(not_result, "not_result"),
            bool(negative),
            read_known(shelf, known),
        )
        return self._answer(rules_table(shelf, request))

    def compare(
        self, column: str, a: object, b: object = None, *, top: int = USUAL_TOP, level: str | None = None
    ) -> Result:
        """The rules whose confidence differs between two values of a `virtual` column, or one and the rest.

        Each has its `count`, `confidence` and `lift` in both, as `_a` and `_b`, their `difference`, and a `p_value`.
        """
        shelf = self._store.shelf(level, None)
        first, second = (None if value is None else self._store.virtual_item(shelf, column, value) for value in (a, b))
        if first is None:
            raise NearkinError("Name the value whose baskets to compare.")
        return self._answer(contrast(shelf, first, second, checked_count("top", top)))

    def suggest(
        self,
        baskets: Any,
        n: int = 5,
        *,
        rules: Source | None = None,
        level: str | None = None,
        order: Column | Sequence[Column] = None,
        item: Column = None,
        out: Sink | None = None,
        **reading: Unpack[ReadingOptions],
    ) -> Result:
        """What should be in a basket but is not.

        The columns are `rank` and `item`, and the `condition`, `confidence`, `lift` and `count` of the rule behind it.

        Args:
            baskets: A list of items; or many baskets in any form that `read` takes, which adds their `order`.
            rules: Those to go by, at this `level`. By default the saved ones, or else all significant ones.
            order, item: The table's columns, where they are named unlike those that were read.
            out: Write there a batch at a time, and return the number of rows.
        """
        store = self._store if rules is None and level is None else self._store.advised(rules, level)
        form = replace(store.form, order=tuple(listed(order)) or store.form.order, item=item or store.form.item)
        asked = store, form, baskets, checked_count("n", n), Reading.of(reading)
        if out is not None:
            return write_table(Notices().among(suggestions_in_batches(*asked)), out)
        table, found = suggestions(*asked)
        return self._answer(found) if table.pandas_index is None else found.to_pandas()

    def report(self, path: PathLike | None = None, *, rules: Source | None = None) -> Report:
        """A page on the orders and the rules, written to any `path`.

        Args:
            rules: Those to show, as `rules` gives them. By default, those that it gives with no options.
        """
        from nearkin.baskets.report import report  # its libraries take a while to import

        return report(
            self.summary(), read_rules(self.rules(level=self._store.rules_level) if rules is None else rules), len(self)
        ).saved(path)

    def save(self, path: PathLike, rules: Source | None = None, level: str | None = None) -> None:
        """Write a `.kin` file of the orders and the rules for `suggest`. On any failure the old file stays whole."""
        store = self._store if rules is None and level is None else self._store.advised(rules, level)
        self._origin = storage.write(path, storage.Contents(self.JOB, *store.stored()), self._origin)

    @staticmethod
    def export(rules: Source, path: PathLike) -> None:
        """Write rules in the format of a file's extension, such as `.csv` or `.xlsx`, each also as a sentence."""
        write_table(in_words(read_rules(rules).frame), path)

    @classmethod
    def restore(cls, contents: storage.Contents, origin: storage.Origin) -> Self:
        """The baskets in a file's contents. Users call `nearkin.load`."""
        return cls(Store.restore(contents.settings, contents.tables), origin)

    def __str__(self) -> str:
        return harmless(f"{counted(len(self), 'basket')}. {' '.join(self._store.how())}")

    def __len__(self) -> int:
        return self._store.count

    def __repr__(self) -> str:
        return f"<Baskets: {len(self):,}>"

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()

    def _answer(self, frame: pl.DataFrame) -> Result:
        return frame.to_pandas() if self._is_pandas else frame


def _checked(option: str, value: int | None) -> int | None:
    return None if value is None else checked_count(option, value)
