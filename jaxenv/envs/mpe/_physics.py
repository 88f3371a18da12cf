"""Discs of mass 1 that are pushed, slowed by friction, and repel each other where they overlap."""

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxenv import random
from jaxenv.ops import computed_once, short_sum

_SECONDS_PER_STEP = 0.1
_SPEED_KEPT = 0.75
_STIFFNESS = 100.0
_SOFTNESS = 0.001


def scatter(key: Array, agents: int, landmarks: int) -> tuple[Array, Array]:
    """Places for the agents and the landmarks, uniform from -1 to 1."""
    count = 2 * (agents + landmarks)
    # A row that fills whole vector registers is drawn several times faster than a shorter one.
    drawn = computed_once(random.uniform(key, (count + -count % 8,), minval=-1, maxval=1))
    places = drawn[:count].reshape(-1, 2)
    return places[:agents], places[agents:]


def scatter_with_goals(
    key: Array, agents: int, landmarks: int, goals: tuple[int, ...] = ()
) -> tuple[Array, Array, Array]:
    """The same, and landmarks' numbers, uniform and of the shape `goals`."""
    places_key, goals_key = random.split(key)
    return *scatter(places_key, agents, landmarks), random.randint(goals_key, goals, 0, landmarks)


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
    overlap = _SOFTNESS * softplus((reach - distance) / _SOFTNESS)
    return -short_sum(towards * (_STIFFNESS * overlap / distance)[..., None], 1)


def advance(position: Array, velocity: Array, force: Array) -> tuple[Array, Array]:
    """The next position and velocity. The old velocity does the moving, so a force shows a step later."""
    return position + _SECONDS_PER_STEP * velocity, _SPEED_KEPT * velocity + _SECONDS_PER_STEP * force


def capped(velocity: Array, max_speed: Array) -> Array:
    return velocity * (max_speed / jnp.maximum(length(velocity), max_speed))[:, None]


def softplus(x: Array) -> Array:
    """log(1 + exp(x)) to within 2e-6, by the series of 2 atanh, since a logarithm is slow on CPU."""
    tail = jnp.where(jnp.abs(x) < 20, jnp.exp(-jnp.abs(x)), 0)
    ratio = tail / (2 + tail)
    square = ratio * ratio
    series = 1 + square * (1 / 3 + square * (1 / 5 + square * (1 / 7 + square * (1 / 9))))
    return jnp.maximum(x, 0) + 2 * ratio * series
