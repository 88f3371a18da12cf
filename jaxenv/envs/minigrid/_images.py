"""The images that the agent observes.

Its own is made in stages, each compiled apart so that XLA vectorises it: over the lanes while a view is a few
words, and then over the cells.
"""

import functools
from collections.abc import Iterable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv.envs.minigrid import _cells, _maze_image, _sight
from jaxenv.envs.minigrid._sight import AGENT_SPOT, OUT_OF_VIEW, SIDE, Board
from jaxenv.envs.minigrid._state import CARRIED, MiniGridState, cell_of, place, place_of, position_of
from jaxenv.ops import compiled_apart, union

# The spot of each cell in the image's order, padded to whole vectors.
_SPOTS = np.resize([8 * j + i for i in range(SIDE) for j in range(SIDE)], 64).astype(np.uint8)


class Eyes(NamedTuple):
    """What decides the agent's view, besides the state."""

    width: int  # of the grid
    view_size: int
    see_through_walls: bool
    only_walls_and_goal: bool = False


class _Scene(NamedTuple):
    terrain: list[Board]
    spots: Array  # of the things
    cells: Array  # of the things
    visible: Board | None


@functools.partial(jax.jit, static_argnums=1)
def partial_image(state: MiniGridState, eyes: Eyes) -> Array:
    """uint8 (view_size, view_size, 3), with the agent in the middle of the last row of each channel."""
    if eyes.only_walls_and_goal and eyes.see_through_walls and eyes.view_size <= _maze_image.SIDE:
        return _maze_image.maze_image(state, eyes.width, eyes.view_size)
    image = _channels(_painted(_scene(state, eyes))).reshape(SIDE, SIDE, 3)
    margin = (SIDE - eyes.view_size) // 2
    return image[margin : SIDE - margin, 2 * margin :]


def full_image(state: MiniGridState, width: int) -> Array:
    """uint8 (width, height, 3), with the agent and its direction in its cell."""
    x, y = np.indices((width, state.terrain.shape[1], 1), np.int32)[:2]
    agent = jnp.array([_cells.AGENT, _cells.RED, state.direction], jnp.uint8)
    return jnp.where((x == state.x) & (y == state.y), agent, _cells.channels(grid(state, width)))


def grid(state: MiniGridState, width: int) -> Array:
    """uint8 (width, height): every cell, without the agent."""
    x, y = np.indices((width, state.terrain.shape[1]), np.int32)
    layers = (layer >> x.astype(np.uint32) & 1 == 1 for layer in state.terrain)
    return _overlaid(layers, place(x, y), place_of(state.things), jnp.uint8(cell_of(state.things)))


def seen(state: MiniGridState, eyes: Eyes) -> Array:
    """bool (width, height): the cells of the grid that the agent sees."""
    spots = _sight.spot_of(state, *np.indices((eyes.width, state.terrain.shape[1]), np.int32))
    margin, visible = (SIDE - eyes.view_size) // 2, _scene(state, eyes).visible
    in_view = (spots != OUT_OF_VIEW) & (spots >> 3 >= 2 * margin) & (abs((spots & 7) - 3) <= 3 - margin)
    return in_view if visible is None else in_view & _sight.holds(visible, spots)


def _scene(state: MiniGridState, eyes: Eyes) -> _Scene:
    terrain, spots, cells = _placed(state, _cut_out(eyes.width)(state))
    visible = None if eyes.see_through_walls else _lit(eyes.view_size)(terrain[0], spots, cells)
    return _Scene(terrain, spots, cells, visible)


@functools.cache
def _cut_out(width: int) -> Any:
    def cut_out(state: MiniGridState) -> list[Board]:
        return [_sight.cut_out(state, layer, width, outside=n == 0) for n, layer in enumerate(state.terrain)]

    return compiled_apart(cut_out)


@compiled_apart
def _placed(state: MiniGridState, terrain: list[Board]) -> tuple[list[Board], Array, Array]:
    # The agent's cell shows what it carries, not what it stands on.
    spots = _sight.spot_of(state, *position_of(state.things))
    spots = jnp.where(spots == AGENT_SPOT, OUT_OF_VIEW, spots)
    spots = jnp.where(place_of(state.things) == CARRIED, AGENT_SPOT, spots)
    terrain = [_sight.turned(board, state.direction) for board in terrain]
    terrain = [Board(far, near & ~np.uint32(1 << AGENT_SPOT - 32)) for far, near in terrain]
    return terrain, jnp.uint8(spots), jnp.uint8(cell_of(state.things))


@functools.cache
def _lit(view_size: int) -> Any:
    def lit(walls: Board, spots: Array, cells: Array) -> Board:
        shut = jnp.where(_cells.kind_of(cells) >= _cells.CLOSED_DOOR, jnp.int32(spots), OUT_OF_VIEW)
        opaque = Board(*map(union, zip(walls, *map(_sight.board_of, shut), strict=True)))
        return _sight.visible(opaque, view_size)

    return compiled_apart(lit)


@compiled_apart
def _painted(scene: _Scene) -> Array:
    cells = _overlaid(map(_unpacked, scene.terrain), _SPOTS, scene.spots, scene.cells)
    return cells if scene.visible is None else jnp.where(_unpacked(scene.visible), cells, _cells.UNSEEN)


@compiled_apart
def _channels(cells: Array) -> Array:
    return _cells.channels(cells[: SIDE * SIDE])


def _overlaid(terrain: Iterable[Array], places: np.ndarray, things_places: Array, cells: Array) -> Array:
    """The cell at each of `places`, from the terrain's bools there and the things."""
    found = jnp.uint8(_cells.EMPTY)
    for layer, cell in zip(terrain, _cells.TERRAIN, strict=False):
        found = jnp.where(layer, cell, found)
    for at, own in zip(things_places, cells, strict=True):
        found = jnp.where(at == places, own, found)
    return found


def _unpacked(board: Board) -> Array:
    """A bool for each of `_SPOTS`. In bytes, a vector holds four times as many as in words."""
    masks = [np.where(j == _SPOTS >> 3, 1 << (_SPOTS & 7), 0).astype(np.uint8) for j in range(SIDE)]
    return union(jnp.uint8(board[j // 4] >> 8 * (j % 4)) & mask for j, mask in enumerate(masks)) != 0
