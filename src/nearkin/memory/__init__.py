"""Memory-based reasoning: answer for a new row from the most similar rows of a history.

Learning: `columns` decides what each column is, `intake` reads the rows, and `history` holds them.
`recipe` makes a distance and a method from some rows, `training` judges that on the held-out `folds`,
and the result is a `model`.

Answering: `questions` reads a table, a distance places its rows, and the `reasoner` searches. `cases` ties
the search's points back to rows, and `votes` combines them, with `ridge` for text and `coding` for codes.
`predictions`, `neighbors`, `explanation` and `evaluation` make the results.
"""

from nearkin.memory.evaluation import Evaluation
from nearkin.memory.explanation import Explanation
from nearkin.memory.memory import Memory
from nearkin.memory.quality import Quality

__all__ = ["Evaluation", "Explanation", "Memory", "Quality"]
