"""The installed minigrid: its levels as our states, and its episodes."""

from typing import NamedTuple

import gymnasium
import minigrid  # noqa: F401 (registers its ids)
import numpy as np
from minigrid.wrappers import FullyObsWrapper

from jaxenv.envs.minigrid._ids import MINIGRID
from jaxenv.envs.minigrid._state import MiniGridState

IDS = [id for id in MINIGRID if id not in ("MiniGrid-TextMap-v0", "MiniGrid-Maze-v0")]
GONE = 0xC0C000


class Step(NamedTuple):
    action: int  # -1 at a reset
    obs: dict
    full_image: np.ndarray
    reward: float = 0
    terminated: bool = False
    truncated: bool = False
    event: str = ""


def make_original(id, **params):
    return gymnasium.make(id, disable_env_checker=True, **params).unwrapped


def objects(original):
    """Every (x, y) that is not empty, with what it holds."""
    cells = enumerate(original.grid.grid)
    return {(i % original.width, i // original.width): held for i, held in cells if held is not None}


def target(original):
    """The (x, y) of the thing that the mission is about."""
    if hasattr(original, "success_pos"):
        x, y = original.success_pos
        return x, 2 * y - original.height // 2
    if hasattr(original, "target_pos"):
        return tuple(original.target_pos)
    for position, held in objects(original).items():
        is_fetched = (held.color, held.type) == (
            vars(original).get("targetColor"),
            vars(original).get("targetType"),
        )
        if (
            is_fetched
            or held.type == "goal"
            or held in (vars(original).get("obj"), vars(original).get("door"))
        ):
            return position
    return None


def state_of(original, missions, like):
    """The original's level as a state with the shapes of `like`, in the documented encoding."""
    terrain, things = np.zeros(like.terrain.shape, np.uint32), {}
    for (x, y), held in objects(original).items():
        if held.type in ("wall", "lava"):
            terrain[int(held.type == "lava"), y] |= 1 << x
        else:
            kind, color, door_state = held.encode()
            things[x, y] = 65536 * y + 256 * x + 16 * color + (10 + door_state if door_state else kind)
    first = [target(original), *(tuple(ball.cur_pos) for ball in getattr(original, "obstacles", []))]
    words = [things.pop(position) for position in first if position in things] + list(things.values())
    words += [GONE] * (like.things.shape[0] - len(words))
    x, y, direction, mission, steps = np.int32(
        [*original.agent_pos, original.agent_dir, missions.index(original.mission), original.step_count]
    )
    return MiniGridState(x, y, direction, terrain, np.int32(words), mission, steps)


def episode(original, actions):
    """The steps from where the original stands, until its episode or `actions` end."""
    full = FullyObsWrapper(original)
    obs = original.gen_obs()
    steps = [Step(-1, obs, full.observation(obs)["image"])]
    for action in actions:
        event = f"{original.actions(action).name} {_name(original.grid.get(*original.front_pos))}"
        event += f" with {_name(original.carrying)}" if original.carrying else ""
        obs, reward, terminated, truncated, _ = original.step(action)
        steps.append(Step(action, obs, full.observation(obs)["image"], reward, terminated, truncated, event))
        if terminated or truncated:
            break
    return steps


def _name(held):
    if held is None or held.type != "door":
        return held.type if held else "nothing"
    return f"{('open', 'closed', 'locked')[held.encode()[2]]} door"
