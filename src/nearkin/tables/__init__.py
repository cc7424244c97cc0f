"""Files, databases and frames in and out.

A file is read with every cell as text. What a column holds is decided later, over the whole column,
by `numbers`, `dates` and `labels`.
"""

from nearkin.tables.reading import Reading, ReadingOptions
from nearkin.tables.sources import Opening, Source, open_table
from nearkin.tables.table import Cells, Result, Table

__all__ = ["Cells", "Opening", "Reading", "ReadingOptions", "Result", "Source", "Table", "open_table"]
