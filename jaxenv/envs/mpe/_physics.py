"""Discs of mass 1 that are pushed, slowed by friction, and repel each other where they overlap."""

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxenv import random

_SECONDS_PER_STEP = 0.1
_SPEED_KEPT = 0.75
_STIFFNESS = 100.0
_SOFTNESS = 0.001


def scatter(key: Array, agents: int, landmarks: int) -> tuple[Array, Array]:
    """Places for the agents and the landmarks, uniform from -1 to 1."""
    places = random.uniform(key, (agents + landmarks, 2), minval=-1, maxval=1)
    return places[:agents], places[agents:]


def scatter_with_goals(
    key: Array, agents: int, landmarks: int, goals: tuple[int, ...] = ()
) -> tuple[Array, Array, Array]:
    """The same, and landmarks' numbers, uniform and of the shape `goals`."""
    places_key, goals_key = random.split(key)
    return *scatter(places_key, agents, landmarks), random.randint(goals_key, goals, 0, landmarks)


def row(table: ArrayLike, number: Array) -> Array:
    """`table[number]` of a short table, by selections, which fuse where a gather does not."""
    rows = jnp.asarray(table, jnp.float32)
    is_chosen = number[..., None] == np.arange(len(rows), dtype=np.int32)
    return jnp.where(is_chosen[..., None], rows, 0).sum(-2)


def offsets(origins: Array, targets: Array) -> Array:
    """The vector from each origin to each target: (origins, targets, 2)."""
    return targets[None] - origins[:, None]


def of_the_others(values: Array) -> Array:
    """For each agent, the rows of all the others: (agents, agents - 1, columns)."""
    comes_earlier = np.tri(len(values), len(values) - 1, -1, dtype=bool)
    return jnp.where(comes_earlier[..., None], values[:-1], values[1:])


def to_the_others(position: Array) -> Array:
    return of_the_others(position) - position[:, None]


def square_length(vectors: Array) -> Array:
    return vectors[..., 0] ** 2 + vectors[..., 1] ** 2


def length(vectors: Array) -> Array:
    # Floored, so that the gradient at zero is zero and a division by the length is safe.
    return jnp.sqrt(jnp.maximum(square_length(vectors), np.float32(1e-24)))


def contact_force(towards: Array, reach: ArrayLike) -> Array:
    """The push on each agent of the discs that it has vectors to. `reach` is the sum of each pair's radii."""
    distance = length(towards)
    overlap = _SOFTNESS * jnp.logaddexp(np.float32(0), (reach - distance) / _SOFTNESS)
    return -(towards * (_STIFFNESS * overlap / distance)[..., None]).sum(1)


def advance(position: Array, velocity: Array, force: Array) -> tuple[Array, Array]:
    """The next position and velocity. The old velocity does the moving, so a force shows a step later."""
    return position + _SECONDS_PER_STEP * velocity, _SPEED_KEPT * velocity + _SECONDS_PER_STEP * force


def capped(velocity: Array, max_speed: Array) -> Array:
    return velocity * (max_speed / jnp.maximum(length(velocity), max_speed))[:, None]
