"""What is drawn for a new episode."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import random
from jaxenv.envs._lanewise import distinct
from jaxenv.envs.overcooked import _kitchen as the
from jaxenv.envs.overcooked._kitchen import COOKED, INGREDIENT, PLATE, POT_SIZE, Kitchen, OvercookedState
from jaxenv.ops import lookup, short_lookup


def tidy(key: Array, kitchen: Kitchen) -> OvercookedState:
    cooks, empty = len(kitchen.starts), jnp.zeros(kitchen.fixtures.shape, jnp.int32)
    y, x = map(jnp.int32, np.divmod(kitchen.starts, kitchen.fixtures.shape[1]))
    as_they_are = jnp.tile(jnp.arange(kitchen.ingredients, dtype=jnp.int32), (cooks, 1))
    facing, held = jnp.full_like(x, the.UP), jnp.zeros_like(x)
    return OvercookedState(
        x, y, facing, held, empty, empty, order(key, kitchen), jnp.bool_(False), as_they_are
    )


def order(key: Array, kitchen: Kitchen, shape: tuple[int, ...] = ()) -> Array:
    if len(kitchen.orders) == 1:
        return jnp.full(shape, kitchen.orders[0])
    return short_lookup(kitchen.orders, random.randint(key, shape, 0, len(kitchen.orders)))


def with_permutations(key: Array, state: OvercookedState, ingredients: tuple[int, ...]) -> OvercookedState:
    among = np.array(ingredients, np.int32)
    shuffled = jax.vmap(lambda key: random.permutation(key, among))(random.split(key, len(state.x)))
    return state._replace(permutations=state.permutations.at[:, among].set(shuffled))


def with_cooks_anywhere(key: Array, state: OvercookedState, kitchen: Kitchen) -> OvercookedState:
    """Each stays in the room where the map puts it."""
    place_key, direction_key = random.split(key)
    rooms = [the.room_of(kitchen.fixtures, start) for start in kitchen.starts.tolist()]
    words = random.bits(place_key, state.x.shape)
    cells = jnp.zeros_like(state.x)
    for room in dict.fromkeys(rooms):
        cooks = np.flatnonzero([each == room for each in rooms])
        cells = cells.at[cooks].set(
            lookup(np.array(room, np.int32), distinct(words[cooks, None], len(room))[:, 0])
        )
    y, x = jnp.divmod(cells, kitchen.fixtures.shape[1])
    return state._replace(x=x, y=y, direction=random.randint(direction_key, x.shape, 0, 4))


def with_clutter(
    key: Array, state: OvercookedState, kitchen: Kitchen, starts_by_hand: bool
) -> OvercookedState:
    """Things in hands, on counters and in pots."""
    hand_key, counter_key, pot_key, fill_key, count_key, timer_key = random.split(key, 6)
    cells = kitchen.fixtures.shape
    added = _ingredients(fill_key, kitchen, (POT_SIZE, *cells))
    is_in = np.arange(POT_SIZE)[:, None, None] <= random.randint(count_key, cells, 0, POT_SIZE)
    some = jnp.where(is_in, added, 0).sum(0, jnp.int32)
    soup = some if starts_by_hand else added.sum(0, jnp.int32)
    stage, is_pot = _which(pot_key, cells, (40, 35, 15, 10)), kitchen.fixtures == the.POT
    in_pots = jnp.where(is_pot, short_lookup([np.int32(0), some, soup, soup | COOKED], stage), 0)
    on_counters = _anything(counter_key, kitchen, cells, (50, 10, 30, 10))
    return state._replace(
        held=_anything(hand_key, kitchen, state.held.shape, (50, 10, 25, 15)),
        items=jnp.where(kitchen.fixtures == the.COUNTER, on_counters, in_pots),
        timers=jnp.where(
            is_pot & (stage == 2), random.randint(timer_key, cells, 1, the.COOKING_STEPS + 1), 0
        ),
    )


def _anything(key: Array, kitchen: Kitchen, shape: tuple[int, ...], percents: tuple[int, ...]) -> Array:
    """Nothing, a plate, an ingredient or a dish."""
    which_key, ingredient_key, dish_key = random.split(key, 3)
    ingredient = _ingredients(ingredient_key, kitchen, shape)
    dish = order(dish_key, kitchen, shape) | PLATE | COOKED
    return short_lookup([np.int32(0), np.int32(PLATE), ingredient, dish], _which(which_key, shape, percents))


def _ingredients(key: Array, kitchen: Kitchen, shape: tuple[int, ...]) -> Array:
    return INGREDIENT << 2 * random.randint(key, shape, 0, kitchen.ingredients)


def _which(key: Array, shape: tuple[int, ...], percents: tuple[int, ...]) -> Array:
    return lookup(
        np.repeat(np.arange(len(percents), dtype=np.int32), percents), random.randint(key, shape, 0, 100)
    )
