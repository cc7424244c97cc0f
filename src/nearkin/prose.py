"""A result that is told in sentences."""

import html
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from nearkin.errors import harmless


@dataclass(frozen=True, eq=False, repr=False)
class Prose:
    """It prints as text, and renders in a notebook with its first sentence in bold."""

    sentences: list[str]

    @property
    def headline(self) -> str:
        """The first sentence."""
        return self.sentences[0]

    def __str__(self) -> str:
        return "\n".join(map(harmless, self.sentences))

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        headline, *rest = map(html.escape, self.sentences)
        return f"<p><b>{headline}</b><br>{'<br>'.join(rest)}</p>"


def html_table(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [("th", heading), *(("td", row) for row in rows)]
    cells = (
        "".join(f"<{tag}>{'' if cell is None else html.escape(str(cell))}</{tag}>" for cell in row)
        for tag, row in lines
    )
    return f"<table><tr>{'</tr><tr>'.join(cells)}</tr></table>"
