"""Exact nearest neighbors over a sum of terms. This package knows arrays only.

`terms` defines the distance, with `measures` and `wide` for gaps that are no plain difference, and `points`
merges identical rows. `layout`, `partition` and `tree` arrange the points in float32. `scan` walks that tree
for candidates, a `packet` of queries at a time and in `lanes`; with a wide measure, `sweep` visits every
leaf. `fairness` bars later rows and repeated entities. `nearest` settles the candidates in float64. `index`
runs it all, on every core.
"""

from nearkin.search.index import Index
from nearkin.search.nearest import TIE, LeftOut, Nearest
from nearkin.search.points import Points
from nearkin.search.terms import MATCH, Guard, Measure, Novel, Term, Terms

__all__ = ["MATCH", "TIE", "Guard", "Index", "LeftOut", "Measure", "Nearest", "Novel", "Points", "Term", "Terms"]
