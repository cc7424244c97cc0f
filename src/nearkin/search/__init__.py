"""Exact nearest neighbors over a sum of terms. This package knows arrays only.

`terms` defines the distance and `points` merges identical rows. `layout`, `partition` and `tree` arrange
the points in float32, and `scan` walks that tree for candidates, in `lanes`. `nearest` settles the
candidates in float64. `index` runs it all, on every core.
"""

from nearkin.search.index import Index
from nearkin.search.nearest import TIE, LeftOut, Nearest
from nearkin.search.points import Points
from nearkin.search.terms import MATCH, Term, Terms

__all__ = ["MATCH", "TIE", "Index", "LeftOut", "Nearest", "Points", "Term", "Terms"]
