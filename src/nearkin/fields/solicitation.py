"""What became of a customer in an earlier campaign. The distances are Berry and Linoff's."""

from dataclasses import dataclass
from typing import Any, ClassVar

from nearkin.fields.field import Field
from nearkin.fields.lookup import BLANK, FittedLookup, Pair, completed
from nearkin.tables import Cells, Table
from nearkin.tables.labels import blanks_of

STATES = "responded", "chosen", "available", BLANK
DISTANCES = (0, 0.3, 1, 0.3), (0.3, 0.1, 1, 0.3), (1, 1, 0.2, 0.3), (0.3, 0.3, 0.3, 0.3)


@dataclass(frozen=True, kw_only=True)
class Solicitation(Field):
    """A customer `responded`, was `chosen` and did not, was `available` and not chosen, or is blank."""

    def fit(self, table: Table, name: str) -> tuple[FittedSolicitation, Cells]:
        blanks = blanks_of(name, table.text(name), table.reading.missing) | {BLANK, "not considered"}
        pairs: list[Pair] = [(a, b, DISTANCES[i][j]) for i, a in enumerate(STATES) for j, b in enumerate(STATES)]
        field = FittedSolicitation(name, self.weight, *completed(pairs, name, blanks))
        return field, field.read(table)


@dataclass(frozen=True, eq=False)
class FittedSolicitation(FittedLookup):
    kind: ClassVar[str] = "solicitation"

    @property
    def fault(self) -> str:
        return f"is none of {', '.join(STATES)}"

    def extent(self) -> str:
        return ", ".join(STATES)

    def choices(self) -> dict[str, Any]:
        return {}
