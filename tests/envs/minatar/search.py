"""Skilled play, found by a search that knows the keys to come."""

import jax
import jax.numpy as jnp
import numpy as np

import jaxenv

_TRIES = 256


def progress(before, after):
    """What is worth seeking beside the reward: Freeway's next row, and Seaquest's divers and levels."""
    if hasattr(after, "chicken_y"):
        return after.chicken_y < before.chicken_y
    if hasattr(after, "on_board"):
        return 8 * (after.on_board > before.on_board) + (after.level > before.level)
    return 0


def skilled_actions(env, first_key, keys):
    """An action for each of `keys`. Many tries play at random, and those that do well replace the others."""
    env = jaxenv.wrappers.AutoReset(env)

    def step(states, keys):
        action_key, pick_key = jaxenv.random.split(keys[1])
        actions = env.action_space.expand((_TRIES,)).sample(action_key)
        after, timestep = jax.vmap(env.step, (None, 0, 0))(keys[0], states, actions)
        gain = jnp.minimum(jnp.int32(timestep.reward) + progress(states, after), 8)
        # In integers, so that every compiler finds the same play.
        weights = jnp.cumsum(jnp.where(timestep.done, timestep.done.all(), 1 << gain))
        marks = (
            jnp.arange(_TRIES) * weights[-1] + jaxenv.random.randint(pick_key, (), 0, weights[-1])
        ) // _TRIES
        parents = jnp.searchsorted(weights, marks, side="right")
        return jax.tree.map(lambda leaf: leaf[parents], after), (parents, actions)

    @jax.jit
    def search(first_key, keys):
        start = jax.vmap(lambda: env.reset(first_key)[0], axis_size=_TRIES)()
        return jax.lax.scan(step, start, (keys, jax.random.split(jax.random.key(7), len(keys))))[1]

    line, actions = 0, []
    for parents, tried in zip(*(np.asarray(each)[::-1] for each in search(first_key, keys)), strict=True):
        line = parents[line]
        actions.append(tried[line])
    return np.array(actions[::-1])
