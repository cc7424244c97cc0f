"""Learn a distance from outcomes. This package knows arrays only.

`bases` cuts each coordinate into slots, and `design` places rows among them. `additive` fits an effect for
each slot, and `effects` adds the sharp conditions that `rules` finds. `descent` then weighs each
coordinate's plain difference, its difference in effect, and the difference in the total, by leave-one-out
loss. `adjusting` fits how a neighbor's amount is adjusted. `learn` runs it all and gives a `Space`: the
coordinates and terms that the search uses.
"""
