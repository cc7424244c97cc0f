"""Market basket analysis: what is bought together, and which of it is worth acting on.

Reading: `forms` finds the columns, `intake` reads the `orders`, and a `hierarchy` groups their items. A `shelf` holds
the baskets at one level, with its items numbered from the commonest down.

Mining: `search` writes a compact log, which `itemsets` spells out within the `limits`. `subsets` ties each set to those
with one item less, from which come the `measures` of its rules and their `significance`. `counting` and `absences`
count what a search would not reach.

Answering: `rules` picks what to show, with the help of `known`. `contrast`, `suggesting`, `summary` and `frames` make
the other results.
"""

from nearkin.baskets.baskets import Baskets
from nearkin.baskets.summary import Summary

__all__ = ["Baskets", "Summary"]
