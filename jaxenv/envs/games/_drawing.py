"""Pictures of boards."""

from collections.abc import Sequence

import jax.numpy as jnp
from jax import Array

from jaxenv.render import Canvas


def board(view: Array, tiles: Sequence[Canvas]) -> Canvas:
    """Player 0's view, from the tiles for an empty cell, a piece of player 0 and a piece of player 1."""
    return Canvas.grid(jnp.int32(view[..., 0]) + 2 * jnp.int32(view[..., 1]), tiles)


def marks() -> list[Canvas]:
    empty = Canvas(64, 64, "sand").rectangle((0, 0), (0.92, 0.92), "paper", radius=0.1)
    cross = empty.line((-0.24, -0.24), (0.24, 0.24), 0.12, "red").line(
        (-0.24, 0.24), (0.24, -0.24), 0.12, "red"
    )
    return [empty, cross, empty.circle((0, 0), 0.26, "blue", outline=0.11)]


def discs(empty: Canvas, first: str, second: str, radius: float = 0.42) -> list[Canvas]:
    return [empty, empty.circle((0, 0), radius, first), empty.circle((0, 0), radius, second)]
