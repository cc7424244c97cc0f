"""Market basket analysis: what is bought together, and which of it is worth acting on.

Reading: `recognition` completes one of the `forms`, `intake` reads the `orders` with their `flags` and `traits`, and a
`hierarchy` groups their items. The `store` keeps all that, and makes a `shelf` for each of the `levels`: the baskets,
with their items numbered from the commonest down.

Mining: `search` writes a compact log, which `itemsets` spells out within the `limits`. `subsets` ties each set to those
with one item less, from which come the `measures` of its rules and their `significance`. `counting` and `absences`
count what a search would not reach, for the `families` of sets that rules need.

Answering: `rules` picks what to show, with the help of `known`. `mining`, `contrast`, `summary`, and `asking` with
`suggesting` make the other results, and `frames` their tables.
"""

from nearkin.baskets.baskets import Baskets
from nearkin.baskets.summary import Summary

__all__ = ["Baskets", "Summary"]
