"""What requests and answers look like, and their limits."""

import json
import math
from collections.abc import Mapping
from typing import Annotated, Any

from fastapi import Header, Response
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, WithJsonSchema

from nearkin.errors import quote

MOST_BYTES = 10 * 2**20
MOST_ROWS = 10_000
MOST_COLUMNS = 2000
MOST_LISTED = 1000  # for k and n
MOST_LINES = 1_000_000  # in an answer
LONGEST_ID = 500


def _checked_value(value: Any) -> Any:
    """What JSON allows, and a table cannot hold, is refused."""
    if isinstance(value, dict | list):
        raise ValueError("must be a text, a number or null")
    if isinstance(value, int | float) and not (
        -(2**63) <= value < 2**63 or (isinstance(value, float) and math.isfinite(value))
    ):
        raise ValueError("must be a finite number that fits 64 bits")
    if isinstance(value, str) and not value.isascii() and any("\ud800" <= letter <= "\udfff" for letter in value):
        raise ValueError("has half of a surrogate pair")
    return value


def _checked_id(value: Any) -> Any:
    value = int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**53 else value
    if isinstance(value, bool) or not isinstance(value, str | int) or not 0 < len(str(value).strip()) <= LONGEST_ID:
        raise ValueError(f"must be a whole number, or a text of 1 to {LONGEST_ID} characters")
    return _checked_value(value)


def _checked_row(row: dict[str, Any]) -> dict[str, Any]:
    for name, cell in row.items():
        try:
            for value in (name, *cell) if isinstance(cell, list) else (name, cell):
                _checked_value(value)
        except ValueError as error:
            raise ValueError(f"{quote(name)} {error}") from None
    return row


def _checked_table(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    if len(set().union(*rows)) > MOST_COLUMNS:
        raise ValueError(f"has over {MOST_COLUMNS:,} different fields")
    lists = {name for row in rows for name, cell in row.items() if isinstance(cell, list)}
    for name in lists:
        if not all(isinstance(row.get(name), list | None) for row in rows):
            raise ValueError(f"{quote(name)} must be a list in all rows or in none")
    return rows


Id = Annotated[
    Any,
    AfterValidator(_checked_id),
    WithJsonSchema({"anyOf": [{"type": "string", "minLength": 1, "maxLength": LONGEST_ID}, {"type": "integer"}]}),
]
Row = Annotated[dict[str, Any], AfterValidator(_checked_row)]
Count = Annotated[int, Field(ge=1, le=MOST_LISTED)]
Key = Annotated[
    str | None,
    Header(alias="Idempotency-Key", max_length=LONGEST_ID, description="Send the same again with a retry."),
]


class Strict(BaseModel):
    """A misspelled field is an error, and not a default."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Rows[Element](Strict):
    rows: Annotated[list[Element], Field(min_length=1, max_length=MOST_ROWS)]


class Cases(Strict):
    rows: Annotated[list[Row], Field(min_length=1, max_length=MOST_ROWS), AfterValidator(_checked_table)]


class Answer(BaseModel):
    rows: list[dict[str, Any]] = Field(description="They have the columns of the library's result.")
    notes: list[str] = Field([], description="Anything that was left out or assumed.")


class Written(BaseModel):
    added: int
    repeated: int = Field(description="Rows that an earlier request had brought, and that do not count again.")
    notes: list[str] = []


class Forgotten(BaseModel):
    forgotten: int = Field(description="The cases or ratings that are gone.")
    notes: list[str] = Field([], description="Any ids that were not there, as after a retry.")


class Problem(BaseModel):
    detail: str = Field(description="What is wrong, and with which field.")


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    return Response(json.dumps({"detail": detail}), status, headers, "application/json")
