"""Collaborative filtering: what a person would like, from what they and others have rated or bought.

Reading: `layout` and `sheets` find the columns, and `intake` reads the `opinions`. The `ledger` keeps everyone's
profile, and takes changes at once.

Learning: the `baseline` explains what it can by how each person and item leans. `likeness` finds similar items, and
the `crowd` similar people. `blending` weighs the two for a prediction, and `leads` learns which items lead to which.

Answering: the `model` puts a question to its method, which is `learned` or `textbook`. `listing`, `explanation` and
`evaluation` make the results.
"""

from nearkin.ratings.evaluation import Evaluation
from nearkin.ratings.explanation import Explanation
from nearkin.ratings.recommender import Recommender

__all__ = ["Evaluation", "Explanation", "Recommender"]
