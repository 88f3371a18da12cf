"""Walking, handling things, and cooking. Arrays end in an axis of lanes."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxenv.envs._lanewise import bit, places, take, total
from jaxenv.envs.overcooked import _kitchen as the
from jaxenv.envs.overcooked._kitchen import COOKED, INGREDIENT, PLATE, OvercookedState
from jaxenv.ops import lookup, short_lookup

STAY, INTERACT = 4, 5
_FACING = [np.int32(way) for way in (the.RIGHT, the.DOWN, the.LEFT, the.UP)]  # after each move
_DELIVERY, _BUTTON_COST = 20, 5
_GOOD_INGREDIENT, _GOOD_START, _GOOD_SOUP, _GOOD_PLATE = 3, 5, 5, 3  # the shaped rewards


class Rules(NamedTuple):
    fixtures: Any  # int32 (height, width)
    starts_by_hand: bool
    wrong_soup_costs: bool


class Earnings(NamedTuple):
    """Of each cook."""

    reward: Array
    shaped: Array
    delivers: Array


def stepped(rules: Rules, state: OvercookedState, action: Array) -> tuple[OvercookedState, Earnings]:
    width = rules.fixtures.shape[1]
    direction = jnp.where(action < STAY, short_lookup(_FACING, action), state.direction)
    stride = short_lookup([np.int32(by) for by in (-width, width, 1, -1)], direction)
    here = state.y * width + state.x
    walks = (action < STAY) & (lookup(rules.fixtures.ravel(), here + stride) == the.FLOOR)
    walks = _unhindered(here, jnp.where(walks, here + stride, here))
    dx, dy = jnp.where(abs(stride) == 1, stride, 0), jnp.where(abs(stride) == 1, 0, jnp.sign(stride))
    state = state._replace(x=state.x + walks * dx, y=state.y + walks * dy, direction=direction)

    plates_held, recipe = total(state.held == PLATE), state.recipe

    def interact(now: Any, cook: tuple[Array, Array, Array]) -> Any:
        return _interacted(rules, now[0], now[1], *cook, plates_held, recipe)

    by_cell = tuple(each.reshape(rules.fixtures.size, -1) for each in (state.items, state.timers))
    (items, timers), (held, earnings) = jax.lax.scan(
        interact, by_cell, (action == INTERACT, here + stride, state.held)
    )

    is_done = (rules.fixtures.reshape(-1, 1) == the.POT) & (timers == 1)
    items, timers = jnp.where(is_done, items | COOKED, items), jnp.maximum(timers - 1, 0)
    items, timers = items.reshape(state.items.shape), timers.reshape(state.items.shape)
    return state._replace(held=held, items=items, timers=timers, delivered=earnings.delivers.any(0)), earnings


def _unhindered(here: Array, wanted: Array) -> Array:
    """Who moves. Cooks who would share a cell stay, as do those whom that blocks, and two who would swap."""
    others = places(len(here), 2) != places(len(here))

    def give_way(_: Array, there: Array) -> Array:
        return jnp.where((others & (there[:, None] == there)).any(0), here, there)

    there = jax.lax.fori_loop(0, len(here) - 1, give_way, wanted)
    return (there != here) & ~(others & (there[:, None] == here) & (here[:, None] == there)).any(0)


def _interacted(
    rules: Rules,
    items: Array,
    timers: Array,
    acts: Array,
    cell: Array,
    held: Array,
    plates_held: Array,
    recipe: Array,
) -> tuple[tuple[Array, Array], tuple[Array, Earnings]]:
    """One cook handles what is in `cell`. Cooks do so in their order."""
    fixture = jnp.where(acts, lookup(rules.fixtures.ravel(), cell), the.FLOOR)
    item, timer, is_free = take(items, cell), take(timers, cell), held == 0
    at_counter, at_pot = fixture == the.COUNTER, fixture == the.POT
    is_ready = at_pot & (item & COOKED != 0)
    is_idle = at_pot & (timer == 0) & ~is_ready

    takes_soup = is_ready & (held == PLATE)
    takes = takes_soup | is_free & ((fixture >= the.PLATES) | at_counter & (item != 0))
    fills = is_idle & (held >= INGREDIENT) & (held & PLATE == 0) & (_count(item) < the.POT_SIZE)
    puts = fills | at_counter & (item == 0) & ~is_free
    serves = (fixture == the.WINDOW) & (held & COOKED != 0)
    presses = (fixture == the.BUTTON) & is_free
    of_pile = jnp.where(fixture == the.PLATES, PLATE, INGREDIENT * jnp.int32(bit(2 * (fixture - the.PILE))))
    new_held = jnp.where(takes, of_pile + item + held, jnp.where(puts | serves, 0, held))
    new_item = jnp.where(puts, item + held, jnp.where(takes, 0, item))
    starts = is_idle & ((item != 0) & is_free if rules.starts_by_hand else _count(new_item) == the.POT_SIZE)
    new_timer = jnp.where(starts, the.COOKING_STEPS, jnp.where(presses, the.BUTTON_STEPS, timer))

    delivers = serves & (held == recipe | PLATE | COOKED)
    reward = (
        _DELIVERY * (jnp.int32(delivers) - (serves & ~delivers & rules.wrong_soup_costs))
        - _BUTTON_COST * presses
    )
    pots_in_use = total((rules.fixtures.reshape(-1, 1) == the.POT) & (items != 0))
    needs_plate = (plates_held < pots_in_use) & ~(items == PLATE).any(0)
    shaped = (
        _GOOD_INGREDIENT * (fills & (item & 3 * held < recipe & 3 * held))
        + _GOOD_START * (starts & (item == recipe) & rules.starts_by_hand)
        + _GOOD_SOUP * (takes_soup & (item == recipe | COOKED))
        + _GOOD_PLATE * (takes & (new_held == PLATE) & needs_plate)
    )
    is_handled = places(len(items)) == cell
    changed = jnp.where(is_handled, new_item, items), jnp.where(is_handled, new_timer, timers)
    return changed, (new_held, Earnings(reward, shaped, delivers))


def _count(item: Array) -> Array:
    """Of its ingredients."""
    return lax.population_count(item & 0x55555554) + 2 * lax.population_count(item & 0x2AAAAAA8)
