"""A picture of the kitchen."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv.envs._colors import rgb
from jaxenv.envs.overcooked import _kitchen as the
from jaxenv.envs.overcooked._kitchen import COOKED, PLATE, POT_SIZE, Kitchen, OvercookedState
from jaxenv.render import Canvas

_PAINTS = ("yellow", "green", "red", "purple", "orange", "teal", "brown", "blue", "ice", "ink")
_APRONS = ("blue", "red", "purple", "teal")
_SPOTS = np.array([(0, 0.13), (-0.12, -0.08), (0.12, -0.08)])


def picture(kitchen: Kitchen, state: OvercookedState) -> Array:
    """Each cell is drawn in layers, of which each is looked up in a few tiles."""
    fixtures, side = kitchen.fixtures, max(min(56, 448 // max(kitchen.fixtures.shape)), 8)
    row, column = np.indices(fixtures.shape)
    stands = (state.y[:, None, None] == row) & (state.x[:, None, None] == column)

    def under_cooks(values: Array) -> Array:
        return jnp.where(stands, values[:, None, None], 0).sum(0, jnp.int32)

    shows_recipe = (fixtures == the.INDICATOR) | (fixtures == the.BUTTON) & (state.timers > 0)
    item = jnp.where(shows_recipe, state.recipe, state.items + under_cooks(state.held))
    cooks = under_cooks(1 + state.direction + 4 * (np.arange(len(state.x), dtype=np.int32) % len(_APRONS)))
    image = Canvas.grid(fixtures + 1, _fixtures(side)).image()

    def over(numbers: Array, shapes: list[tuple[Any, str]]) -> Array:
        """`image`, with the shape of each number from 1 on. A shape draws on a tile, in one colour."""
        blank = Canvas(side, side, "#000000")
        cover = Canvas.grid(numbers, [blank, *(draw(blank) for draw, _ in shapes)]).image() / np.float32(255)
        paint = jnp.asarray(rgb(["white", *(color for _, color in shapes)]))[numbers]
        return jnp.uint8(image + cover * (paint.repeat(side, 0).repeat(side, 1) - image) + 0.5)

    def disc(center: Any, radius: float) -> Any:
        return lambda tile: tile.circle(center, radius, "white")

    def cook(dx: int, dy: int) -> Any:
        return lambda tile: disc((0.3 * dx, 0.3 * dy), 0.16)(disc((0, 0), 0.36)(tile))

    def bar(share: float) -> Any:
        return lambda tile: tile.line((-0.4, -0.43), (0.8 * share - 0.4, -0.43), 0.08, "white")

    image = over(
        cooks, [(cook(*way), apron) for apron in _APRONS for way in ((0, 1), (0, -1), (1, 0), (-1, 0))]
    )
    image = over(
        item & (PLATE | COOKED), [(disc((0, 0), 0.29), color) for color in ("white", "orange", "white")]
    )
    running = jnp.stack([item >> 2 * kind + 2 & 3 for kind in range(kitchen.ingredients)]).cumsum(0)
    for place in range(POT_SIZE):
        kind = jnp.where(running[-1] > place, 1 + (running <= place).sum(0), 0)
        image = over(kind, [(disc(_SPOTS[place], 0.11), paint) for paint in _PAINTS])
    return over(
        state.timers, [(bar(left / the.COOKING_STEPS), "red") for left in range(1, the.COOKING_STEPS + 1)]
    )


def _fixtures(side: int) -> list[Canvas]:
    """From the floor on."""
    counter = Canvas(side, side, "gray")
    sign = counter.rectangle((0, 0), (0.8, 0.8), "sky", radius=0.1)

    def heap(color: str) -> Canvas:
        tile = counter
        for spot in 1.7 * _SPOTS:
            tile = tile.circle(spot, 0.2, "slate").circle(spot, 0.17, color)
        return tile

    return [
        Canvas(side, side, "sand").rectangle((0, 0), (0.96, 0.96), "paper"),
        counter,
        counter.rectangle((0, 0), (0.8, 0.8), "green", radius=0.1),
        counter.line((-0.42, 0), (0.42, 0), 0.12, "ink").circle((0, 0), 0.36, "ink"),
        sign,
        sign.circle((0, 0), 0.31, "red", outline=0.07),
        *map(heap, ("white", *_PAINTS)),
    ]
