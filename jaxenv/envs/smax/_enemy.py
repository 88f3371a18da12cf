"""The heuristic enemy. Arrays end in an axis of lanes."""

import jax.numpy as jnp
from jax import Array

from jaxenv.envs._lanewise import below, nth, places, take, total
from jaxenv.envs.smax._battle import distance
from jaxenv.envs.smax._units import SIDE, STOP, SMAXState, stats_of


def orders(state: SMAXState, words: Array, aims_at_random: bool, shoots: bool) -> tuple[Array, Array]:
    """Each enemy's action and new target. `words` has two random uint32s for each: (2, enemies).

    It keeps firing at one ally while that is in reach. With none in reach it walks towards any that it sees,
    or else towards its destination.
    """
    allies = len(state.health) - len(state.target)
    stats, own = stats_of(state.kind[allies:]), state.position[allies:]
    theirs, choice = state.position[:allies][::-1], places(allies, 2)
    gap = distance(*(theirs[:, None, axis] - own[:, axis] for axis in range(2)))
    in_sight = (gap < stats.sight) & (state.health[:allies, None][::-1] > 0) & (state.health[allies:] > 0)
    in_reach = in_sight & (gap < stats.reach)

    if aims_at_random:
        fresh = _any_of(in_reach, words[0])
    else:
        gap = jnp.where(in_reach, gap, 2 * SIDE).view(jnp.int32)  # in the same order, and quicker to compare
        fresh = jnp.where(gap == gap.min(0), choice, allies).min(0)
    goes_on = (in_reach & (choice == state.target)).any(0)
    target = jnp.where(goes_on, state.target, jnp.where(in_reach.any(0), fresh, -1))

    followed, sees = _any_of(in_sight, words[1]), in_sight.any(0)
    dx, dy = (
        jnp.where(sees, take(theirs[:, axis], followed), state.destination[:, axis]) - own[:, axis]
        for axis in range(2)
    )
    longest = jnp.maximum(abs(dx), abs(dy))
    move = jnp.where(dy == longest, 0, jnp.where(dx == longest, 1, jnp.where(-dy == longest, 2, 3)))
    return jnp.where(shoots & (target >= 0), STOP + 1 + target, move), target


def _any_of(flags: Array, word: Array) -> Array:
    return jnp.minimum(nth(flags, below(word, total(flags)))[0], len(flags) - 1)
