"""The episodes that `make.py` draws for MinAtar."""

import jax

import jaxenv
from tests.envs.minatar.search import skilled_actions

STEPS = 150


def scene(picture, game):
    env, key = jaxenv.make(f"MinAtar/{game}-v1"), jax.random.key(0)
    keys = jax.vmap(jax.random.fold_in, (None, 0))(key, jax.numpy.arange(1, STEPS + 1))  # as in `episode`
    actions = skilled_actions(env.unwrapped, key, keys)
    return picture, env, lambda obs, step: actions[step], 0, STEPS, 0


def scenes():
    games = "Asterix", "Breakout", "Freeway", "Seaquest"
    return [*(scene(game.lower(), game) for game in games), scene("space-invaders", "SpaceInvaders")]
