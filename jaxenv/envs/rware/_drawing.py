"""A picture of the warehouse."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv.envs._colors import rgb
from jaxenv.envs.rware._floor import Floor, WarehouseState, as_flags
from jaxenv.envs.rware._traffic import STEPS
from jaxenv.render import Canvas


def picture(floor: Floor, state: WarehouseState) -> Array:
    side = max(min(28, 420 // max(floor.racks.shape)), 6)
    empty = Canvas(side, side, "sand").rectangle((0, 0), (0.94, 0.94), "paper")
    shelf, request = (empty.rectangle((0, 0), (0.86, 0.86), color, radius=0.1) for color in ("gray", "teal"))
    ground = np.zeros(floor.racks.shape, np.int32)
    ground[tuple(floor.goals.T)] = 3
    shelves, requested = (as_flags(rows, ground.shape[1]) for rows in (state.shelves, state.requested))
    cells = jnp.where(requested, 2, jnp.where(shelves, 1, ground))
    canvas = Canvas.grid(cells, [empty, shelf, request, Canvas(side, side, "ink")])

    centers = jnp.stack([state.x, state.y], 1)
    noses = centers + 0.28 * jnp.array(STEPS, jnp.float32)[state.direction]
    paints = jnp.asarray(rgb(("orange", "red")))[jnp.int32(state.carries)]
    for center, nose, paint in zip(centers, noses, paints, strict=True):
        canvas = canvas.circle(center, 0.34, paint).line(center, nose, 0.12, "ink")
    return canvas.image()
