"""Gymnasium's LunarLander on Box2D, and its state as ours."""

import warnings

import gymnasium
import jax
import numpy as np

from jaxenv.envs.box2d._bodies import Body, Vector
from jaxenv.envs.box2d._impulses import NO_IMPULSES
from jaxenv.envs.box2d.lunar_lander import LunarLanderState

with warnings.catch_warnings():
    warnings.simplefilter("ignore", DeprecationWarning)  # raised as an error, SWIG's crashes Python
    from gymnasium.envs.box2d.lunar_lander import heuristic

__all__ = ["heuristic", "make", "start", "state_of"]


class _Steady:
    """A generator whose every draw is the middle of its range, which turns the engines' dispersion off."""

    def uniform(self, low, high):
        return (low + high) / 2


def make(id, **params):
    return gymnasium.make(id, disable_env_checker=True, **params)


def start(original, seed):
    """Begins an episode without dispersion, and gives its first observation."""
    original.unwrapped.np_random = np.random.default_rng(seed)
    obs, _ = original.reset()
    original.unwrapped.np_random = _Steady()
    return obs


def state_of(original):
    """All but how long the lander has been still, which Box2D does not tell."""
    game = original.unwrapped
    hull, *legs = (
        Body(Vector(*body.worldCenter), body.angle, Vector(*body.linearVelocity), body.angularVelocity)
        for body in (game.lander, *game.legs)
    )
    hull, legs = jax.tree.map(np.float32, (hull, tuple(legs)))
    terrain = np.float32([poly[0][1] for poly in game.sky_polys] + [game.sky_polys[-1][1][1]])
    indices = (np.int32(getattr(game, name, 0)) for name in ("wind_idx", "torque_idx"))
    touching = sum(
        1 << 2 * index + round(link.contact.fixtureA.shape.vertices[0][0] / 2) % 2
        for index, leg in enumerate(game.legs)
        for link in leg.contacts
        if link.contact.touching
    )
    contacts, zero = tuple(np.bool_(leg.ground_contact) for leg in game.legs), np.float32(0)
    return LunarLanderState(
        hull,
        legs,
        (NO_IMPULSES,) * 2,
        np.int32(touching),
        contacts,
        np.int32(0),
        terrain,
        *indices,
        zero,
        zero,
    )
