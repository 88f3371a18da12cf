"""The planes that the cooks observe. Arrays end in an axis of lanes."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv.envs._lanewise import bit, places, take, total
from jaxenv.envs.overcooked import _kitchen as the
from jaxenv.envs.overcooked._kitchen import Kitchen, OvercookedState
from jaxenv.ops import Packed, lookup


class Sight(NamedTuple):
    kitchen: Kitchen
    reach: int | None  # of a partial view
    shows_delivery: bool
    is_permuted: bool
    is_global: bool = False  # the first cook's alone, with the recipe in every cell and the buttons' timers

    @property
    def shape(self) -> tuple[int, ...]:
        cells = self.kitchen.fixtures.shape if self.reach is None else (2 * self.reach + 1,) * 2
        return *cells, len(self.highest)

    @property
    def highest(self) -> Any:
        """In each plane."""
        item = [1, 1] + [the.POT_SIZE] * self.kitchen.ingredients
        cook, fixture = [1] * 5 + item, [1] * (the.PILE + self.kitchen.ingredients)
        return np.array([*cook, *cook, *fixture, *item, *item, the.COOKING_STEPS, *[1] * self.shows_delivery])


def planes(sight: Sight, state: OvercookedState) -> Packed:
    """For each cook and each cell that it sees."""
    kitchen, viewers = sight.kitchen, 1 if sight.is_global else len(state.x)
    kinds, (cell, fixture, items, timers) = kitchen.ingredients, _seen(sight, state)

    def permuted(value: Array, first: int, bits: int) -> Array:
        """`value`, whose ingredients start at the bit `first`, with them in each viewer's own order."""
        if not sight.is_permuted:
            return value
        own = state.permutations.swapaxes(0, 1)[:, :, None]
        parts = (value >> first + bits * own & 2**bits - 1) << first + bits * places(kinds, 3)
        return value & 2**first - 1 | total(parts)

    cooks = 1 | 2 << state.direction | state.held << 5
    stands = (state.y * kitchen.fixtures.shape[1] + state.x)[:, None]
    own = jnp.where(stands[:viewers] == cell, cooks[:viewers, None], 0)
    others = total(jnp.where(stands[:, None] == cell, cooks[:, None, None], 0)) - own
    shows_recipe = (fixture == the.INDICATOR) | (fixture == the.BUTTON) & (timers > 0) | sight.is_global
    item = (1, 1, *[2] * kinds)
    return Packed.of(
        [
            *((permuted(each, 7, 2), (1,) * 5 + item) for each in (own, others)),
            (permuted(jnp.int32(bit(fixture)), the.PILE, 1), the.PILE + kinds),
            (permuted(items, 2, 2), item),
            (permuted(jnp.where(shows_recipe, state.recipe, 0), 2, 2), item),
            (jnp.where((fixture == the.POT) | sight.is_global, timers, 0), [5]),
            *[((fixture == the.WINDOW) & state.delivered, 1)] * sight.shows_delivery,
        ]
    )


def _seen(sight: Sight, state: OvercookedState) -> tuple[Any, Any, Array, Array]:
    """By viewer and place in its view: the cell, or -1 outside; and its fixture, item and timer."""
    fixtures = sight.kitchen.fixtures
    items, timers = (each.reshape(fixtures.size, -1) for each in (state.items, state.timers))
    if sight.reach is None:
        return places(fixtures.size)[None], fixtures.reshape(1, -1, 1), items[None], timers[None]
    dy, dx = np.indices(sight.shape[:2], np.int32).reshape(2, -1, 1) - sight.reach
    y, x, (height, width) = state.y[:, None] + dy, state.x[:, None] + dx, fixtures.shape
    is_inside = (y >= 0) & (y < height) & (x >= 0) & (x < width)
    cell = jnp.where(is_inside, y * width + x, 0)
    found = jnp.where(is_inside, take(items << 5 | timers, cell), 0)
    fixture = jnp.where(is_inside, lookup(fixtures.ravel(), cell), the.FLOOR)
    return jnp.where(is_inside, cell, -1), fixture, found >> 5, found & 31
