"""Free text by its meaning, as a sentence model's vector."""

from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from nearkin.arrays import Floats
from nearkin.errors import NearkinError, quote
from nearkin.fields.field import Facet, Field
from nearkin.fields.prose import NOTHING_SHARED, FittedProse, read_prose
from nearkin.fields.sentences import sentence_model
from nearkin.fields.vector import FittedVector
from nearkin.files import PathLike
from nearkin.search import Novel
from nearkin.tables import Cells, Table

MODEL = "Xenova/all-MiniLM-L6-v2"
PROBE = "Is this the same model as before?"
PROBED = 8  # numbers of its vector are kept


@dataclass(frozen=True)
class Embedding(Field):
    """Text, compared by the cosine between a sentence model's vectors. It needs the extra `embed`.

    Args:
        column: The text, if it is not the column that the field is named for. That column then stays a field
            too, as in `fields={"meaning": Embedding("text")}`.
        model: A name on Hugging Face, or a folder, with `tokenizer.json` and an ONNX model.
    """

    column: str | None = None
    _: KW_ONLY
    model: PathLike = MODEL
    takes_columns: ClassVar[bool] = False

    def sources(self, name: str) -> tuple[str, ...]:
        return (self.column or name,)

    def fit(self, table: Table, name: str) -> tuple[FittedEmbedding, Cells]:
        folder, column = Path(str(self.model)).expanduser(), table.require(self.column or name)
        model = str(folder.absolute() if folder.is_dir() else self.model)
        probe = sentence_model(model).embed([PROBE])[0]
        nothing = FittedVector(name, None, "cosine", pl.Series(probe[None]).clear())
        field = FittedEmbedding(
            name, self.weight, column, model, probe[:PROBED].tolist(), pl.Series(dtype=pl.String), nothing
        )
        cells = field.read(table)
        return field.covering(cells.values), cells


@dataclass(frozen=True, eq=False)
class FittedEmbedding(FittedProse):
    """A value holds the `text` and its `vector`."""

    kind: ClassVar[str] = "embedding"
    column: str
    model: str
    probe: list[float]
    history: pl.Series  # its texts
    vectors: FittedVector

    @property
    def sources(self) -> tuple[str, ...]:
        return (self.column,)

    @property
    def facets(self) -> list[Facet]:
        return [facet._replace(term=facet.term._replace(blank=NOTHING_SHARED)) for facet in self.vectors.facets]

    def written(self, values: pl.Series) -> pl.Series:
        return values.struct["text"]

    def read(self, table: Table) -> Cells:
        """A text that the history has keeps its vector, so that it is found at distance 0."""
        texts = read_prose(table, self.column).to_frame("text")
        known = pl.DataFrame({"text": self.history, "vector": self.vectors.history}).drop_nulls().unique("text")
        new = texts.drop_nulls().unique().join(known, "text", "anti").sort("text")
        if new.height:
            model = sentence_model(self.model)
            if not np.allclose(model.embed([PROBE])[0, :PROBED], self.probe, atol=1e-3):
                raise NearkinError(
                    f"The model {quote(self.model)} has changed since learning. Restore it, or learn again."
                )
            known = pl.concat([known, new.with_columns(vector=pl.Series(model.embed(new["text"].to_list())))])
        return Cells(texts.join(known, "text", "left", maintain_order="left").to_struct())

    def covering(self, values: pl.Series) -> Self:
        return replace(self, history=values.struct["text"], vectors=self.vectors.covering(values.struct["vector"]))

    def coordinates(self, values: pl.Series) -> list[Floats]:
        return self.vectors.coordinates(values.struct["vector"])

    def ask(self, values: pl.Series) -> tuple[list[Floats], Novel]:
        return self.vectors.ask(values.struct["vector"])

    def extent(self) -> str:
        return f"of {self.column}, by {self.model}"

    def choices(self) -> dict[str, Any]:
        return {"column": self.column, "model": self.model}

    def settings(self) -> dict[str, Any]:
        return super().settings() | self.choices() | {"probe": self.probe}

    @classmethod
    def restore(cls, settings: dict[str, Any], values: pl.Series) -> Self:
        vectors = FittedVector(settings["name"], None, "cosine", values.struct["vector"])
        rest = settings["column"], settings["model"], settings["probe"]
        return cls(settings["name"], settings["weight"], *rest, values.struct["text"], vectors)
