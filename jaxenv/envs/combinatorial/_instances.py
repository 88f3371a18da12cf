"""Tables of a user's instances, with a row for each, and the draws that start an episode."""

import dataclasses
from collections.abc import Sequence
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import random
from jaxenv.envs._draws import draw_below
from jaxenv.ops import computed_once, is_concrete, numpy_for
from jaxenv.validate import as_count, require

DEFAULT_CAPACITY = 20

Table = TypeVar("Table")

# An instance's own draws count up from 0, and those of wrappers down from the top.
_SIZE_COUNTER = np.uint32(2**31)


def draw_size(key: Array, least: Any, capacity: int) -> Array:
    """Uniform from `least`, by default half the capacity, to the capacity. `key` stays free for draws."""
    least = (capacity + 1) // 2 if least is None else jnp.clip(least, 1, capacity)
    return computed_once(random.randint(random.fold_in(key, _SIZE_COUNTER), (), least, capacity + 1))


def draw_row(key: Array, table: Table) -> tuple[Array, Table]:
    """The number of a uniform instance, and its row."""
    count = count_rows(table)
    number = draw_below(key, count) if count > 1 else jnp.int32(0)
    return number, jax.tree.map(lambda column: jnp.asarray(column)[number], table)


def count_rows(table: Any) -> int:
    return 1 if table is None else len(table[0])


def summary(sizes: Any, noun: str) -> str:
    if not isinstance(sizes, (np.ndarray, jax.Array)) or not is_concrete(sizes):
        return "<traced instances>"
    several = f"{np.size(sizes):,} instances of up to" if np.size(sizes) > 1 else "1 instance of"
    return f"<{several} {np.asarray(sizes).max():,} {noun}>"


def refuse_unused(env: Any, given: str, *names: str) -> None:
    """Raises if a parameter of the random instances was changed, though the user's own replace those."""
    for field in dataclasses.fields(env):
        value = getattr(env, field.name)
        if (
            field.name in names
            and value is not field.default
            and (field.default is None or value != field.default)
        ):
            raise ValueError(
                f"{type(env).__name__}.{field.name} is for random instances, so it cannot go with {given}"
            )


def require_size_range(name: str, least: Any, limit: str, capacity: int) -> None:
    if least is not None and is_concrete(least) and least > capacity:
        raise ValueError(f"{name} ({least:,}) must not exceed {limit} ({capacity:,})")


def capacity_for(name: str, sizes: Any, room: int, noun: str, given: Any, most: int) -> int:
    """The capacity for instances of these `sizes`: the one `given`, or else the least that holds them.

    Traced sizes are taken to fill the `room` that their arrays have.
    """
    largest = int(np.asarray(sizes).max()) if is_concrete(sizes) else room
    capacity = most if given is None else as_count(f"max_{noun}", given)
    if capacity > most:
        raise ValueError(f"max_{noun} must be at most {most:,}, got {capacity:,}")
    limit = "the most supported" if given is None else f"max_{noun}"
    require(largest <= capacity, f"{name} has {largest:,} {noun}, but {limit} is {capacity:,}")
    return max(largest, 1) if given is None else capacity


def stacked(rows: Sequence[Any]) -> Any:
    """Arrays of different lengths as one, with zeros after the shorter."""
    longest = max(map(len, rows))
    return numpy_for(rows).concatenate([resized(row[None], longest) for row in rows])


def resized(column: Any, capacity: int) -> Any:
    """A table's column with more or less padding."""
    xp = numpy_for(column)
    column = xp.asarray(column)[:, :capacity]
    return xp.pad(column, [(0, 0), (0, capacity - column.shape[1])] + [(0, 0)] * (column.ndim - 2))
