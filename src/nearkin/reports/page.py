"""What a report is made of, and its one HTML file."""

import base64
import hashlib
import html
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

import polars as pl

from nearkin.errors import NearkinError
from nearkin.files import PathLike, replacing

if TYPE_CHECKING:
    import jinja2

TEMPLATES = Path(__file__).with_name("templates")
NOTEBOOK_HEIGHT = 720  # pixels


class Figure(NamedTuple):
    """A number in large type."""

    label: str
    value: str
    beside: str = ""


@dataclass(frozen=True)
class Text:
    sentences: Sequence[str]


@dataclass(frozen=True)
class Chart:
    title: str
    svg: str
    caption: str = ""
    is_wide: bool = False


@dataclass(frozen=True)
class Table:
    """`formats` has the format spec of any column of numbers."""

    title: str
    frame: pl.DataFrame
    formats: dict[str, str] = field(default_factory=dict)
    caption: str = ""
    is_sortable: bool = False
    is_wide: bool = True
    marked: int | None = None  # the column to stand out

    def cells(self) -> list[list[tuple[str, object]]]:
        """Each as its text and, if it is a number, the value to sort by."""
        specs = [self.formats.get(cells.name, ",") if cells.dtype.is_numeric() else "" for cells in self.frame]
        return [
            [("", None) if value is None else (format(value, spec), value if spec else None) for value, spec in pairs]
            for pairs in (zip(row, specs, strict=True) for row in self.frame.rows())
        ]


type Block = Text | Chart | Table


@dataclass(frozen=True)
class Section:
    """One with no blocks is left out."""

    title: str
    blocks: Sequence[Block]
    lead: str = ""


@dataclass(frozen=True, eq=False)
class Report:
    """A page that works offline. It renders in a notebook.

    Attributes:
        headline: The main finding, in plain words.
    """

    subject: str
    headline: str
    lead: Sequence[str]
    figures: Sequence[Figure]
    sections: Sequence[Section]
    warnings: Sequence[str] = ()

    @cached_property
    def html(self) -> str:
        """The whole file. Its policy lets one script run, which sorts tables and shows tips, and lets nothing load."""
        style, script = ((TEMPLATES / name).read_text("utf-8") for name in ("style.css", "report.js"))
        digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
        sections = [section for section in self.sections if section.blocks]
        return _template().render(report=self, sections=sections, style=style, script=script, digest=digest)

    def save(self, path: PathLike) -> None:
        """Write the file, whole or not at all."""
        check_path(path)
        with replacing(path) as file:
            file.write(self.html.encode())

    def saved(self, path: PathLike | None) -> Self:
        if path is not None:
            self.save(path)
        return self

    def __repr__(self) -> str:
        return f"<Report: {self.headline}>"

    def _repr_html_(self) -> str:
        size = f"width: 100%; height: {NOTEBOOK_HEIGHT}px; border: 0"
        return (
            f'<iframe title="Report" sandbox="allow-scripts" style="{size}" srcdoc="{html.escape(self.html)}"></iframe>'
        )


def check_path(path: PathLike | None) -> None:
    if path is not None and Path(path).suffix.lower() not in (".html", ".htm"):
        raise NearkinError(f"A report is an .html file, and {path} is not one.")


@cache
def _template() -> jinja2.Template:
    import jinja2

    loader = jinja2.FileSystemLoader(TEMPLATES)
    environment = jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.tests |= {
        "chart": lambda block: isinstance(block, Chart),
        "table": lambda block: isinstance(block, Table),
    }
    return environment.get_template("report.html")
