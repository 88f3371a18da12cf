"""What the tasks share. A task adds its layout, its missions and, if it is not a green square, its goal."""

import functools
import math
from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import jax
import jax.numpy as jnp
from jax import Array

from jaxenv import MultiViewEnv, Outcome, View, spaces, static
from jaxenv.envs.minigrid import _drawing, _images, _rules
from jaxenv.envs.minigrid._cells import GOAL, LAVA, kind_of
from jaxenv.envs.minigrid._dice import Dice
from jaxenv.envs.minigrid._level import Level
from jaxenv.envs.minigrid._state import MiniGridState, validate_grid
from jaxenv.ops import jit_method
from jaxenv.validate import describe, require_within

GREEN_SQUARE = "get to the green goal square"
BY_OBSTACLE = {"lava": f"avoid the lava and {GREEN_SQUARE}", "wall": f"find the opening and {GREEN_SQUARE}"}


class Task(MultiViewEnv):
    """A MiniGrid task."""

    _: KW_ONLY
    max_steps: int | None = static(None, at_least=1, at_most=10**6)  # None for the task's own time limit
    agent_view_size: int = static(7, choices=(3, 5, 7))  # the side of the agent's image
    see_through_walls: bool = static(False)  # whether walls and shut doors hide nothing

    sparse_reset: ClassVar[bool | Literal["cpu"]] = "cpu"
    render_fps = 5
    action_names: ClassVar[tuple[str, ...]] = _rules.ACTIONS
    reward_space = spaces.Box(0, 1, ())
    _enforces_limit = True
    _limit_name = "max_steps"
    _steps_per_cell = 4

    if TYPE_CHECKING:  # tasks supply these, as attributes or as properties

        @property
        def missions(self) -> tuple[str, ...]: ...
        @property
        def size(self) -> int: ...  # or else `_shape`
        @property
        def _draws(self) -> int: ...  # how many random numbers `_lay_out` takes, at most

    @property
    def _shape(self) -> tuple[int, int]:
        """The width and the height."""
        return self.size, self.size

    @property
    def _own_max_steps(self) -> int:
        return self._steps_per_cell * math.prod(self._shape)

    def _lay_out(self, level: Level) -> None:
        raise NotImplementedError

    def _act(self, state: MiniGridState, action: Array) -> tuple[MiniGridState, Array]:
        return _rules.act(state, action, self._shape[0])

    def _judge(self, state: MiniGridState, action: Array, ahead: Array) -> tuple[Array, Array]:
        """Whether the action that led to `state` succeeded, and whether it ended the episode."""
        entered = jnp.where(action == _rules.FORWARD, kind_of(ahead), 0)
        return entered == GOAL, (entered == GOAL) | (entered == LAVA)

    @property
    def action_space(self) -> spaces.Discrete:
        return spaces.Discrete(len(self.action_names))

    @property
    def max_episode_steps(self) -> int:
        return self.max_steps or self._own_max_steps

    @property
    def views(self) -> tuple[View, ...]:
        return _views(self._eyes, self._shape, self.missions)

    def initial(self, key: Array) -> MiniGridState:
        return _drawn(self, key)

    def transition(self, key: Array, state: MiniGridState, action: Array) -> tuple[MiniGridState, Outcome]:
        state, ahead = self._act(state, action)
        succeeded, ended = self._judge(state, action, ahead)
        limit = self.max_episode_steps
        # One division of whole numbers rounds as the original's doubles do. XLA would multiply by the
        # reciprocal of a constant divisor.
        earned = jnp.where(succeeded, jnp.maximum(10 * limit - 9 * state.steps, 0), 0)
        reward = jnp.float32(earned) / jnp.float32(jnp.where(succeeded, 10 * limit, 1))
        return state, Outcome(reward, ended, state.steps >= limit)

    def validate_state(self, state: MiniGridState) -> None:
        require_within(state, mission=(0, len(self.missions) - 1), steps=(0, self.max_episode_steps))
        validate_grid(state, *self._shape)

    def render(self, state: MiniGridState) -> Array:
        return _drawing.picture(state, self._eyes)

    @property
    def _eyes(self) -> _images.Eyes:
        return _images.Eyes(self._shape[0], self.agent_view_size, self.see_through_walls)

    def _require_odd(self, name: str) -> None:
        if getattr(self, name) % 2 == 0:
            raise ValueError(f"{type(self).__name__}.{name} must be odd, got {getattr(self, name)}")

    def _require_inside(self, name: str) -> None:
        """Raises unless the parameter `name` is None or a cell within the outer wall."""
        position, (width, height) = getattr(self, name), self._shape
        if position is None:
            return
        name = f"{type(self).__name__}.{name}"
        if not isinstance(position, tuple) or [type(part) for part in position] != [int, int]:
            raise TypeError(f"{name} must be two ints, (x, y), or None, got {describe(position)}")
        if not (0 < position[0] < width - 1 and 0 < position[1] < height - 1):
            raise ValueError(
                f"{name} must lie within the outer wall, from (1, 1) to {width - 2, height - 2}, "
                f"got {position}"
            )


class OpenTask(Task):
    """A task in one room, with a start that can be chosen."""

    _: KW_ONLY
    agent_start_pos: tuple[int, int] | None = static((1, 1))  # (x, y), or None for a random start
    agent_start_dir: int = static(0, at_least=0, at_most=3)  # the direction, unless the start is random
    see_through_walls = True

    missions = (GREEN_SQUARE,)

    def __post_init__(self) -> None:
        self._require_inside("agent_start_pos")

    @property
    def sparse_reset(self) -> bool | Literal["cpu"]:  # type: ignore[override]
        return self.agent_start_pos is None and "cpu"

    def _start(self, level: Level) -> None:
        if self.agent_start_pos is None:
            level.scatter_agent()
        else:
            level.put_agent(*self.agent_start_pos, self.agent_start_dir)


@jit_method
def _drawn(task: Task, key: Array) -> MiniGridState:
    level = Level(*task._shape, Dice(key, task._draws))
    task._lay_out(level)
    return level.state()


@functools.lru_cache(maxsize=256)
def _views(eyes: _images.Eyes, shape: tuple[int, int], missions: tuple[str, ...]) -> tuple[View, ...]:
    text = spaces.Text(max(len(mission.encode()) for mission in missions))
    with jax.ensure_compile_time_eval():
        texts = jax.device_get(text.encode(list(missions)))

    def mission_of(state: MiniGridState) -> Any:
        return jax.tree.map(lambda leaf: jnp.take(leaf, state.mission, axis=0, mode="clip"), texts)

    def pixels(*sides: int) -> spaces.Box:
        return spaces.Box(0, 255, (*sides, 3), jnp.uint8)

    side = eyes.view_size
    image = View("image", lambda state: _images.partial_image(state, eyes), pixels(side, side))
    full_image = View("full_image", lambda state: _images.full_image(state, eyes.width), pixels(*shape))
    direction = View("direction", lambda state: state.direction, spaces.Discrete(4))
    mission = View("mission", mission_of, text)

    def together(name: str, image: View) -> View:
        parts = {"image": image, "direction": direction, "mission": mission}
        space = spaces.Dict({key: part.space for key, part in parts.items()})
        return View(name, lambda state: {key: part.function(state) for key, part in parts.items()}, space)

    return together("partial", image), together("full", full_image), image, full_image, direction, mission
