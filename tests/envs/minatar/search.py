"""Skilled play, found by a search that knows the keys to come."""

import jax
import jax.numpy as jnp
import numpy as np

import jaxenv

_TRIES = 256


def progress(state):
    """What is worth seeking beside the reward: Seaquest's divers and levels."""
    state = jaxenv.innermost_state(state)
    return 3 * state.on_board + 4 * state.level if hasattr(state, "on_board") else 0


def skilled_actions(env, first_key, keys):
    """An action for each of `keys`. Many tries play at random, and those that do well replace the others."""
    env = jaxenv.wrappers.AutoReset(env)

    def step(states, keys):
        action_key, pick_key = jaxenv.random.split(keys[1])
        actions = env.action_space.expand((_TRIES,)).sample(action_key)
        after, timestep = jax.vmap(env.step, (None, 0, 0))(keys[0], states, actions)
        gain = timestep.reward + jnp.maximum(progress(after) - progress(states), 0)
        weights = jnp.cumsum(jnp.where(timestep.done, timestep.done.all(), jnp.exp(gain)))
        marks = (jnp.arange(_TRIES) + jaxenv.random.uniform(pick_key, (), minval=0.01, maxval=0.99)) / _TRIES
        parents = jnp.searchsorted(weights, marks * weights[-1])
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
