"""The parts of observations that the tasks share."""

import jax.numpy as jnp
from jax import Array

from jaxenv.ops import compiled_apart, union

_WORTH_A_SCATTER = 100  # cells; on fewer, comparing them all is faster


def board(shape: tuple[int, int], *places: tuple[Array | int, Array]) -> Array:
    """Float32 zeros, with a 1 at each (row, column). A row below the last marks nothing."""
    count, cells = shape[0] * shape[1], [row * shape[1] + column for row, column in places]
    if count < _WORTH_A_SCATTER:
        return _by_comparing(jnp.arange(count, dtype=jnp.int32), cells).reshape(shape)
    return jnp.zeros(count, jnp.float32).at[jnp.stack(cells)].set(1, mode="drop").reshape(shape)


def share(part: Array, whole: Array | int) -> Array:
    """`part / whole`, rounded once as in bsuite. XLA would multiply by a constant's rounded reciprocal."""
    return jnp.float32(part) / jnp.float32(jnp.maximum(part, whole))


@compiled_apart  # as one long loop over the cells, which vectorises where a short row does not
def _by_comparing(every_cell: Array, cells: list[Array]) -> Array:
    return jnp.float32(union(every_cell == cell for cell in cells))
