"""Cross a frozen lake from S to G, avoiding the holes, by moving left (0), down (1), right (2) or up (3).

Follows Gymnasium's FrozenLake-v1 and FrozenLake8x8-v1. At a reset `info["prob"]` is 0, not 1 as there. No
map is drawn at random: where Gymnasium would draw one, pass it as `desc`.
"""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxenv import Env, Outcome, param, random, spaces, static
from jaxenv._fusion import computed_once
from jaxenv.envs._text_map import read_map
from jaxenv.envs.toy_text import _drawing

_MAPS = {
    "4x4": ("SFFF", "FHFH", "FFFH", "HFFG"),
    "8x8": ("SFFFFFFF", "FFFFFFFF", "FFFHFFFF", "FFFFFHFF", "FFFHFFFF", "FHHFFFHF", "FHFFHFHF", "FFFHFFFG"),
}
_LEFT, _DOWN, _RIGHT, _UP = range(4)
_GOAL, _HOLE, _ICE = range(3)  # in the order of `reward_schedule`


class FrozenLakeState(NamedTuple):
    position: Array  # int32 (): row * columns + column


class FrozenLake(Env):
    """Reaching the goal earns 1; the goal and the holes end the episode. Observes the position."""

    _: KW_ONLY
    desc: Sequence[str] | str | None = static(None)  # rows of S, F, H and G; overrides map_name
    map_name: str | None = static("4x4", choices=tuple(_MAPS))
    is_slippery: bool = static(True)
    success_rate: float = param(1 / 3, at_least=0, at_most=1)  # if slippery; else a move goes to either side
    reward_schedule: ArrayLike | Sequence[float] = param((1.0, 0.0, 0.0))  # for the goal, a hole, ice

    max_episode_steps = 100
    render_fps = 4
    action_space = spaces.Discrete(4)

    def __post_init__(self) -> None:
        name = type(self).__name__
        if self.desc is not None:
            object.__setattr__(self, "desc", read_map(f"{name}.desc", self.desc, "SFHG"))
        elif self.map_name is None:
            raise ValueError(f"{name} needs a desc, or one of {list(_MAPS)} as its map_name")
        if not any("S" in row for row in self._rows):
            raise ValueError(f"{name}.desc has no start: mark at least one cell with S")
        if np.shape(self.reward_schedule) != (3,):
            raise ValueError(f"{name}.reward_schedule must be three numbers: for the goal, a hole, and ice")

    @property
    def observation_space(self) -> spaces.Discrete:
        return spaces.Discrete(len(self._rows) * len(self._rows[0]))

    def initial(self, key: Array) -> FrozenLakeState:
        starts = jnp.asarray(np.flatnonzero(self._letters == b"S"), jnp.int32)
        return FrozenLakeState(starts[random.randint(key, (), 0, len(starts)) if len(starts) > 1 else 0])

    def transition(
        self, key: Array, state: FrozenLakeState, action: Array
    ) -> tuple[FrozenLakeState, Outcome]:
        direction, prob = self._slip(key, action)
        stuck = self._tile(state.position) != _ICE
        position = jnp.where(stuck, state.position, self._move(state.position, direction))
        tile = self._tile(position)
        reward = jnp.where(stuck, 0, jnp.asarray(self.reward_schedule)[tile])
        return FrozenLakeState(position), Outcome(
            reward, tile != _ICE, info={"prob": jnp.where(stuck, 1, prob)}
        )

    def observe(self, state: FrozenLakeState) -> Array:
        return state.position

    def render(self, state: FrozenLakeState) -> Array:
        columns = len(self._rows[0])
        return _drawing.lake(self._letters.reshape(-1, columns), *jnp.divmod(state.position, columns))

    @property
    def _rows(self) -> Sequence[str]:
        return self.desc or _MAPS[str(self.map_name)]

    @property
    def _letters(self) -> np.ndarray:
        return np.frombuffer("".join(self._rows).encode(), "S1")

    def _tile(self, position: Array) -> Array:
        tiles = np.select([self._letters == b"G", self._letters == b"H"], [_GOAL, _HOLE], _ICE)
        return jnp.asarray(tiles, jnp.int32)[position]

    def _slip(self, key: Array, action: Array) -> tuple[Array, Array]:
        """The direction really taken, and its probability."""
        if not self.is_slippery:
            return action, jnp.float32(1)
        draw, side_rate = computed_once(random.uniform(key)), (1 - self.success_rate) / 2
        turn = jnp.int32(draw < side_rate) - jnp.int32(draw >= 1 - side_rate)
        return (action + turn) & 3, jnp.where(turn == 0, self.success_rate, side_rate)

    def _move(self, position: Array, direction: Array) -> Array:
        rows, columns = len(self._rows), len(self._rows[0])
        row = position // columns + jnp.int32(direction == _DOWN) - jnp.int32(direction == _UP)
        column = position % columns + jnp.int32(direction == _RIGHT) - jnp.int32(direction == _LEFT)
        return jnp.clip(row, 0, rows - 1) * columns + jnp.clip(column, 0, columns - 1)


class FrozenLake8x8(FrozenLake):
    """FrozenLake on the larger map, with twice the time."""

    map_name = "8x8"
    max_episode_steps = 200
