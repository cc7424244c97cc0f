"""Memory-based reasoning: answer for a new row from the most similar rows of a history.

Data takes one way. `columns` decides what each column is, and `history` holds the rows. `distances`
turns their fields into terms for the search, `cases` ties its points back to rows, `votes` combines the
neighbors, and `predictions` and `neighbors` make the results. `tuning` chooses what the user left open.
"""

from nearkin.memory.memory import Memory
from nearkin.memory.quality import Quality

__all__ = ["Memory", "Quality"]
