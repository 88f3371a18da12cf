"""A maze's level from arrays or from text, and back. Untraced parts stay in NumPy, so nothing compiles."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv.envs.minigrid import _cells
from jaxenv.envs.minigrid._cells import CLOSED_DOOR, GREEN_GOAL, OPEN_DOOR
from jaxenv.envs.minigrid._notation import Plan, read_plans
from jaxenv.envs.minigrid._state import (
    CARRIED,
    GONE,
    MiniGridState,
    beyond,
    cell_of,
    place,
    place_of,
    position_of,
    thing,
)
from jaxenv.ops import is_concrete, numpy_for
from jaxenv.validate import describe

_CALL = "Maze.from_arrays"
# The last axes of each part, with a name for those of any length.
_AXES: dict[str, tuple[Any, ...]] = {
    "walls": ("height", "width"),
    "agent_pos": (2,),
    "agent_dir": (),
    "goal_pos": (2,),
    "objects": ("count", 5),
    "lava": ("height", "width"),
}


class Capacity(NamedTuple):
    width: int
    height: int
    objects: int
    lava: bool


class Parts(NamedTuple):
    """The arguments of `Maze.from_arrays`."""

    walls: Any
    agent_pos: Any
    agent_dir: Any
    goal_pos: Any
    objects: Any
    lava: Any


def packed(parts: Parts, capacity: Capacity) -> MiniGridState:
    parts = _shaped(parts, capacity)
    if is_concrete(parts):
        _check_values(parts)
    return _state(parts, capacity)


def from_text(text: Any, capacity: Capacity) -> MiniGridState:
    plans, is_list = read_plans("Maze.from_text: text", text)
    levels = [_parts_of(plan, capacity) for plan in plans]
    return _state(Parts(*map(np.stack, zip(*levels, strict=True))) if is_list else levels[0], capacity)


@jax.jit
def _objects_of(things: Array) -> Array:
    position = jnp.where(place_of(things)[..., None] == CARRIED, -1, jnp.stack(position_of(things), -1))
    rows = jnp.concatenate([position, jnp.int32(_cells.channels(jnp.uint8(cell_of(things))))], -1)
    return jnp.where(place_of(things)[..., None] == GONE, 0, rows)


def unpacked(state: MiniGridState, width: int) -> dict[str, Array]:
    layers = state.terrain[..., None] >> np.arange(width, dtype=np.uint32) & 1 == 1
    things = _objects_of(state.things)
    parts = {
        "walls": layers[..., 0, :, :],
        "agent_pos": jnp.stack([state.x, state.y], -1),
        "agent_dir": state.direction,
        "goal_pos": things[..., 0, :2],
    }
    if things.shape[-2] > 1:
        parts["objects"] = things[..., 1:, :]
    if layers.shape[-3] > 1:
        parts["lava"] = layers[..., 1, :, :]
    return parts


def _state(parts: Parts, capacity: Capacity) -> MiniGridState:
    """From parts that fit, all with the same batch axes."""
    xp = numpy_for(parts)
    batch, (height, width) = parts.agent_dir.shape, parts.walls.shape[-2:]
    unpadded = [(0, 0)] * len(batch)

    def rows(cells: Any, padding: bool) -> Any:
        margins = [*unpadded, (0, capacity.height - height), (0, capacity.width - width)]
        cells = xp.pad(cells != 0, margins, constant_values=padding)
        return (cells * 2 ** np.arange(capacity.width, dtype=np.uint32)).sum(-1, dtype=np.uint32)

    terrain = [
        rows(parts.walls, True) | beyond(capacity.width),
        *([rows(parts.lava, False)] if capacity.lava else []),
    ]
    objects = xp.pad(parts.objects, [*unpadded, (0, capacity.objects - parts.objects.shape[-2]), (0, 0)])
    x, y, kind, color, door = xp.moveaxis(objects.astype(np.int32), -1, 0)
    cells = _cells.cell(xp.where(door > 0, CLOSED_DOOR - 1 + door, kind), color)
    others = xp.where(kind == 0, thing(GONE, 0), thing(xp.where(x < 0, CARRIED, place(x, y)), cells))
    goal = thing(place(*xp.moveaxis(parts.goal_pos.astype(np.int32), -1, 0)), GREEN_GOAL)
    state = MiniGridState(
        x=parts.agent_pos[..., 0].astype(np.int32),
        y=parts.agent_pos[..., 1].astype(np.int32),
        direction=parts.agent_dir.astype(np.int32),
        terrain=xp.stack(terrain, -2),
        things=xp.concatenate([goal[..., None], others], -1).astype(np.int32),
        mission=xp.zeros(batch, np.int32),
        steps=xp.zeros(batch, np.int32),
    )
    return jax.device_put(state) if xp is np else state


def _shaped(parts: Parts, capacity: Capacity) -> Parts:
    """The parts as arrays with the same batch axes, and none missing."""
    xp = numpy_for(parts)
    if parts.lava is not None and not capacity.lava:
        raise ValueError(f"{_CALL} got lava, which needs a maze with allow_lava=True")
    walls = _as_array("walls", parts.walls, xp)
    absent = {"objects": np.zeros((0, 5), np.int32), "lava": np.zeros(walls.shape[-2:], bool)}
    arrays = {
        name: _as_array(name, absent.get(name) if part is None else part, xp)
        for name, part in parts._asdict().items()
    }
    height, width = walls.shape[-2:]
    _require_room(f"{_CALL}: the level", width, height, arrays["objects"].shape[-2], capacity)
    if (shape := arrays["lava"].shape[-2:]) != (height, width):
        raise ValueError(f"{_CALL}: lava must have the shape of walls, {height, width}, got {shape}")
    own = {name: array.shape[: array.ndim - len(_AXES[name])] for name, array in arrays.items()}
    if len(batches := set(own.values()) - {()}) > 1:
        found = ", ".join(f"{name} {batch}" for name, batch in own.items() if batch)
        raise ValueError(f"{_CALL}: each part must have the same batch axes or none, got {found}")
    batch = batches.pop() if batches else ()
    return Parts(*(xp.broadcast_to(a, batch + a.shape[len(own[name]) :]) for name, a in arrays.items()))


def _as_array(name: str, given: Any, xp: Any) -> Any:
    is_map, axes = name in ("walls", "lava"), _AXES[name]
    try:
        array = xp.asarray(given)
    except (TypeError, ValueError):
        array = None
    if name == "objects" and array is not None and array.shape == (0,):
        return np.zeros((0, 5), np.int32)
    if array is None or array.dtype.kind not in ("biuf" if is_map else "iu"):
        wanted, got = "bools" if is_map else "integers", given if array is None else array
        raise TypeError(f"{_CALL}: {name} must be an array of {wanted}, got {describe(got)}")
    last = array.shape[array.ndim - len(axes) :]
    if array.ndim < len(axes) or any(type(a) is int and a != b for a, b in zip(axes, last, strict=True)):
        wanted = ", ".join(map(str, ("...", *axes)))
        raise ValueError(f"{_CALL}: {name} must have shape ({wanted}), got {array.shape}")
    return array


def _require_room(name: str, width: int, height: int, objects: int, capacity: Capacity) -> None:
    for count, most, what, parameter in (
        (width, capacity.width, "columns", "max_width"),
        (height, capacity.height, "rows", "max_height"),
        (objects, capacity.objects, "objects besides its goal", "max_objects"),
    ):
        if count > most:
            raise ValueError(f"{name} has too many {what}: {count}, where the maze's {parameter} is {most}")


def _check_values(parts: Parts) -> None:
    def refuse(name: str, is_bad: Any, values: Any, fault: str) -> None:
        if is_bad.any():
            first, axes = tuple(np.argwhere(is_bad)[0].tolist()), parts.agent_dir.ndim
            level = f" in level {first[0] if axes == 1 else first[:axes]}" if axes else ""
            raise ValueError(f"{_CALL}: {name} has {values[first].tolist()}{level}, {fault}")

    for name, cells in (("walls", parts.walls), ("lava", parts.lava)):
        refuse(name, (cells != 0) & (cells != 1), cells, "which is neither 0 nor 1")
    walls, lava = parts.walls != 0, parts.lava != 0
    height, width = walls.shape[-2:]
    positions = np.broadcast_to(np.indices((width, height)).T, (*walls.shape, 2))
    refuse("lava", walls & lava, positions, "a cell that is also a wall")
    refuse("agent_dir", (parts.agent_dir < 0) | (parts.agent_dir > 3), parts.agent_dir, "not from 0 to 3")

    objects = parts.objects.astype(np.int64)
    x, y, kind, color, door = np.moveaxis(objects, -1, 0)
    is_known = np.isin(kind, [OPEN_DOOR, *_cells.PORTABLE.values(), _cells.GOAL]) & np.isin(color, range(6))
    is_known &= np.where(kind == OPEN_DOOR, np.isin(door, range(3)), door == 0)
    refuse("objects", (kind != 0) & ~is_known, objects, "an unknown object, colour or state")
    is_carried = (x == -1) & (y == -1) & np.isin(kind, list(_cells.PORTABLE.values()))
    refuse(
        "objects", is_carried & (is_carried.cumsum(-1) > 1), objects, "a second object in the agent's hand"
    )

    # The goal comes first and the agent last, so that a clash is blamed on the later of the two.
    agent, goal = (part[..., None, :].astype(np.int64) for part in (parts.agent_pos, parts.goal_pos))
    always, lies = np.ones(goal.shape[:-1], bool), (kind != 0) & ~is_carried
    blocked = (walls | lava).reshape(*walls.shape[:-2], height * width)
    taken = np.zeros((*goal.shape[:-2], 0), np.int64)
    for name, given, is_there in (
        ("goal_pos", goal, always),
        ("objects", objects, lies),
        ("agent_pos", agent, always),
    ):
        x, y = given[..., 0], given[..., 1]
        is_outside = (x < 0) | (x >= width) | (y < 0) | (y >= height)
        refuse(name, is_there & is_outside, given, f"outside the {width} columns and {height} rows of walls")
        cells = np.where(is_there, y * width + x, 0)
        is_blocked = np.take_along_axis(blocked, cells, -1)
        refuse(name, is_there & is_blocked, given, "in a wall or in lava. A position is (x, y)")
        if name == "agent_pos":  # which may stand in an open door
            taken[..., 1:][(kind == OPEN_DOOR) & (door == 0)] = -1
        earlier = taken.shape[-1]
        taken = np.concatenate([taken, np.where(is_there, cells, -1)], -1)
        is_earlier = np.tri(cells.shape[-1], taken.shape[-1], earlier - 1, bool)
        clashes = ((cells[..., None] == taken[..., None, :]) & is_earlier).any(-1)
        refuse(name, is_there & clashes, given, "in the cell of the goal or of an object")


def _parts_of(plan: Plan, capacity: Capacity) -> Parts:
    """At the capacity's size, so that those of several plans stack."""
    goals = [each for each in plan.things if each[0] == GREEN_GOAL]
    if not goals:
        raise ValueError(f"{plan.name} has no goal: mark a cell with G")
    if len(set(plan.starts)) > 1:
        raise ValueError(
            f"{plan.name} has several starts or an @, but a level has one of >, v, < or ^. "
            "MiniGrid-TextMap-v0 draws among several. A list of one-line strings is the rows of one map."
        )
    others = [each for each in plan.things if each != goals[0]]
    _require_room(plan.name, plan.width, len(plan.rows), len(others), capacity)
    if any(plan.lava) and not capacity.lava:
        raise ValueError(f"{plan.name} has lava, which needs a maze with allow_lava=True")
    objects = np.zeros((capacity.objects, 5), np.int32)
    for row, (cell, x, y) in zip(objects, others, strict=False):
        door = max(_cells.kind_of(cell) - (CLOSED_DOOR - 1), 0)
        row[:] = x, y, OPEN_DOOR if door else _cells.kind_of(cell), _cells.color_of(cell), door
    walls, lava = plan.terrain(capacity.width, capacity.height)[..., None] >> np.arange(capacity.width) & 1
    start = np.array(plan.starts[0])
    return Parts(walls, start[:2], np.array(start[2]), np.array(goals[0][1:]), objects, lava)
