"""Gymnasium's LunarLander on Box2D, and its state as ours."""

import warnings

import gymnasium
import jax
import numpy as np

from jaxenv.envs.box2d.lunar_lander import LunarLanderState
from jaxenv.physics.planar import NO_IMPULSES, Body, Vector

with warnings.catch_warnings():
    warnings.simplefilter("ignore", DeprecationWarning)  # raised as an error, SWIG's crashes Python
    from gymnasium.envs.box2d.lunar_lander import heuristic

__all__ = ["heuristic", "let_converge", "make", "start", "state_of"]


class _Repeating:
    """Stands in for the generator from which the engines draw their dispersion."""

    def __init__(self, draws):
        self._draws = draws

    def uniform(self, low, high):
        self._draws = self._draws[::-1]
        return self._draws[1]


def make(id, **params):
    return gymnasium.make(id, disable_env_checker=True, **params)


def start(original, seed, draws=(0.0, 0.0)):
    """Begins an episode in which every step has the same two draws: by default, no dispersion."""
    obs, _ = original.reset(seed=seed)
    original.unwrapped.np_random = _Repeating(draws)
    return obs


def let_converge(original, converges=True):
    """For the rest of the episode, gives Box2D's velocity solver 4,000 passes in place of Gymnasium's 180."""
    world = original.unwrapped.world
    world.Step = lambda dt, passes, most: type(world).Step(world, dt, 4000 if converges else passes, most)


def state_of(original):
    """All but how long the lander has been still, which Box2D does not tell."""
    game = original.unwrapped
    hull, *legs = (
        Body(Vector(*body.worldCenter), body.angle, Vector(*body.linearVelocity), body.angularVelocity)
        for body in (game.lander, *game.legs)
    )
    touching = sum(
        1 << 2 * index + round(link.contact.fixtureA.shape.vertices[0][0] / 2) % 2
        for index, leg in enumerate(game.legs)
        for link in leg.contacts
        if link.contact.touching
    )
    return LunarLanderState(
        *jax.tree.map(np.float32, (hull, tuple(legs))),
        terrain=np.float32([poly[0][1] for poly in game.sky_polys] + [game.sky_polys[-1][1][1]]),
        ground_contact=tuple(np.bool_(leg.ground_contact) for leg in game.legs),
        touching=np.int32(touching),
        impulses=(NO_IMPULSES,) * 2,
        steps_still=np.int32(0),
        wind_index=np.int32(getattr(game, "wind_idx", 0)),
        torque_index=np.int32(getattr(game, "torque_idx", 0)),
        main_throttle=np.float32(0),
        side_throttle=np.float32(0),
    )
