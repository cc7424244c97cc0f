"""Plain data in, HTML and charts out. Nothing here knows a job, or works out a figure.

A `page` is sections of blocks. `charts` draws with Altair, and turns each chart into SVG at once, so that a report
needs no library and no network when it is opened. `graph` lays out rules.
"""

from nearkin.reports.page import Chart, Figure, Report, Section, Table, Text

__all__ = ["Chart", "Figure", "Report", "Section", "Table", "Text"]
