"""Free text."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Literal, Self

import numpy as np
import polars as pl

from nearkin.arrays import Flags, Floats, Integers, entries_of, order_by, owners_of, starts_of
from nearkin.errors import check_choice, counted
from nearkin.fields.field import Facet, Field
from nearkin.fields.prose import NOTHING_SHARED, FittedProse, read_prose
from nearkin.fields.words import STAR, Counts, Tallies, shares, unit_vectors
from nearkin.learning.purity import rarity
from nearkin.ragged import Lists
from nearkin.search import Novel, Term
from nearkin.search.sparse import Sparse
from nearkin.search.wide import Form
from nearkin.tables import Cells, Table
from nearkin.tables.ids import places_among
from nearkin.tables.lists import as_lists

SHARED_WORDS = 5
HEADLINE = 2  # under learned weights, a headline counts so many times more


@dataclass(frozen=True)
class Text(Field):
    """Words in any script. Texts that share none are at distance 1, as is a blank from anything.

    Args:
        distance: `"cosine"` is 1 less the cosine between the texts' weighted words. `"feedback"` is
            1 - score(A, B) / score(A, A), where a score adds -log2 of each shared word's share of the history.
    """

    distance: Literal["cosine", "feedback"] = "cosine"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("A text's distance", self.distance, ("cosine", "feedback"))

    def fit(self, table: Table, name: str) -> tuple[FittedText, Cells]:
        values = read_prose(table, name)
        corpus = Corpus.of(values)
        lists, repeats = (
            corpus.counts.tallies,
            np.bincount(corpus.numbers(values), minlength=len(corpus.texts) + 1)[:-1],
        )
        counts = np.bincount(lists.items, repeats.repeat(np.diff(lists.starts)), len(corpus.counts.terms))
        holders = np.append(counts, 1).astype(np.float64)
        weights = rarity(holders, len(values)) if self.distance == "cosine" else np.log2(len(values) / holders)
        return FittedText(name, self.weight, self.distance, corpus, weights, is_learned=False), Cells(values)


@dataclass(frozen=True, eq=False)
class Corpus:
    """A history's distinct texts, in order, and their terms."""

    texts: pl.Series
    counts: Counts

    @classmethod
    def of(cls, values: pl.Series) -> Self:
        texts = values.drop_nulls().unique().sort()
        return cls(texts, Counts.of(texts))

    def numbers(self, values: pl.Series) -> Integers:
        """Of each text, or one past the last for any other."""
        return places_among(self.texts, values).astype(np.int64)

    @cached_property
    def is_stem(self) -> Flags:
        return self.counts.terms.str.ends_with(STAR).to_numpy()


@dataclass(frozen=True, eq=False)
class FittedText(FittedProse):
    kind: ClassVar[str] = "text"
    distance: str
    corpus: Corpus
    weights: Floats  # of each term, and last of any other
    is_learned: bool
    stored: tuple[pl.Series, Floats] | None = None  # terms and weights, of which a shard's corpus has only some

    @cached_property
    def facets(self) -> list[Facet]:
        return [Facet(Term(blank=NOTHING_SHARED, measure=self._measure), has_effect=False)]

    def taught(self, weights: Floats) -> Self:
        """This field with learned weights, for stems too, and with a louder headline."""
        return replace(self, weights=weights, is_learned=True) if self.distance == "cosine" else self

    def read(self, table: Table) -> Cells:
        return Cells(read_prose(table, self.name))

    def covering(self, values: pl.Series) -> Self:
        corpus = Corpus.of(values)
        weights = _carried(self.corpus.counts.terms, self.weights, corpus)
        return replace(self, corpus=corpus, weights=weights, stored=None)

    def coordinates(self, values: pl.Series) -> list[Floats]:
        numbers = self.corpus.numbers(values)
        return [np.where(np.append(np.diff(self.corpus.counts.tallies.starts), 0)[numbers] > 0, numbers, np.nan)]

    def ask(self, values: pl.Series) -> tuple[list[Floats], Novel]:
        """A text with no known word is as good as a blank."""
        (terms, lists), known = Counts.of(values), self.corpus.counts.terms
        places, numbers = places_among(known, terms), self.corpus.numbers(values)
        is_stem, is_known = terms.str.ends_with(STAR).to_numpy(), places < len(known)
        weights = self.weights[places] if self.stored is None else self.stored[1][places_among(self.stored[0], terms)]
        weights *= self.is_learned | ~is_stem
        novel = self._weighted(lists, weights)._replace(items=places[lists.items])
        has_known = np.bincount(owners_of(lists.starts), (is_known & (weights > 0))[lists.items], len(values)) > 0
        codes = np.where(numbers < len(self.corpus.texts), numbers, ~np.arange(len(values)))
        return [np.where(has_known, codes, np.nan)], {self._measure: replace(self._measure, novel=novel)}

    def shared_words(self, novel: Novel, starts: Integers, these: Floats, those: Floats, weights: Floats) -> pl.Series:
        """For each query, the words that most tie it to its group of past texts, which have these weights."""
        measure, is_asked = novel.get(self._measure, self._measure), ~np.isnan(these)
        assert isinstance(measure, Sparse)
        entries = entries_of(starts, asked := is_asked.nonzero()[0])
        codes = these[asked].astype(np.int64), np.fmax(those[entries], -1).astype(np.int64)
        parts = measure.shared(starts_of(np.diff(starts)[asked]), *codes, weights[entries])
        kept = ((parts.weights > 0) & ~np.append(self.corpus.is_stem, True)[parts.items]).nonzero()[0]
        queries, words = asked[owners_of(parts.starts)[kept]], self.corpus.counts.terms.gather(parts.items[kept])
        ranked = words[order_by(queries, -parts.weights[kept].round(12))]
        return as_lists(starts_of(np.bincount(queries, minlength=len(these))), ranked).list.head(SHARED_WORDS)

    def extent(self) -> str:
        words = counted(int((~self.corpus.is_stem).sum()), "word")
        return words if self.distance == "cosine" else f"{words}, by relevance feedback"

    def choices(self) -> dict[str, Any]:
        return {"distance": self.distance}

    def settings(self) -> dict[str, Any]:
        terms = pl.DataFrame({"term": self.corpus.counts.terms, "weight": self.weights[:-1]})
        rest = {"distance": self.distance, "is_learned": self.is_learned, "other": self.weights[-1]}
        return super().settings() | rest | {"terms": terms}

    @classmethod
    def restore(cls, settings: dict[str, Any], values: pl.Series) -> Self:
        corpus, terms = Corpus.of(values), settings["terms"]
        stored = terms["term"], np.append(terms["weight"], settings["other"])
        learned = _carried(*stored, corpus), settings["is_learned"], stored if len(terms) else None
        return cls(settings["name"], settings["weight"], settings["distance"], corpus, *learned)

    def _weighted(self, tallies: Tallies, weights: Floats) -> Lists:
        if self.distance == "feedback":
            return shares(tallies, weights)
        return unit_vectors(tallies, weights, HEADLINE * self.is_learned)

    @cached_property
    def _measure(self) -> Sparse:
        scaled = self._weighted(
            self.corpus.counts.tallies, self.weights[:-1] * (self.is_learned | ~self.corpus.is_stem)
        )
        if self.distance == "cosine":
            return Sparse(Form.COSINE, scaled)
        return Sparse(Form.COSINE, scaled._replace(weights=np.sign(scaled.weights)), asking=scaled)


def _carried(terms: pl.Series, weights: Floats, corpus: Corpus) -> Floats:
    """Weights for another corpus, in which a new term is as rare as any."""
    return np.append(weights[places_among(terms, corpus.counts.terms)], weights[-1])
