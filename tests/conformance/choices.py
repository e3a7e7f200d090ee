"""Weighted choices over a hypothesis `draw`. Each shrinks towards "no", or the first option."""

import functools

from hypothesis import strategies as st


@functools.cache
def _make_index_strategy(count):
    return st.sampled_from(range(count))


class WeightedChooser:
    """Draws choices from hypothesis."""

    def __init__(self, draw):
        self._draw = draw

    def pick(self, options):
        options = list(options)
        return options[self._draw(_make_index_strategy(len(options)))]

    def pick_weighted(self, weights):
        return self.pick(option for option, weight in weights.items() for _ in range(weight))

    def draw_boolean(self, percent):
        return self.pick(range(95, -1, -5)) < percent

    def pick_subset(self, options, percent):
        return [option for option in options if self.draw_boolean(percent)]
