"""Cross a frozen lake from the start to the goal, without falling into a hole.

Observation: The position, as row * columns + column.
Actions: Left 0, down 1, right 2, up 3. On slippery ice, a move may go to either side instead.
Reward: 1 at the goal and 0 elsewhere, or as `reward_schedule` says.
End: At the goal or in a hole.
Picture: The penguin is the player, a ring is a start, and the flag is the goal.
Reference: Gymnasium's FrozenLake-v1 and FrozenLake8x8-v1.
Differences: `info["prob"]` is 0 at a reset, not 1. No map is drawn at random: where Gymnasium would draw one,
    pass it as `desc`.
"""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxenv import Outcome, param, random, spaces, static
from jaxenv.envs._finite import FiniteEnv
from jaxenv.envs._text_map import read_map
from jaxenv.envs.toy_text import _drawing
from jaxenv.envs.toy_text._shared import is_marked, split_off
from jaxenv.ops import computed_once, short_lookup

_MAPS = {
    "4x4": ("SFFF", "FHFH", "FFFH", "HFFG"),
    "8x8": ("SFFFFFFF", "FFFFFFFF", "FFFHFFFF", "FFFFFHFF", "FFFHFFFF", "FHHFFFHF", "FHFFHFHF", "FFFHFFFG"),
}
_LEFT, _DOWN, _RIGHT, _UP = range(4)
_GOAL, _HOLE, _ICE = range(3)  # in the order of `reward_schedule`


class FrozenLakeState(NamedTuple):
    position: Array  # int32 (): row * columns + column


class FrozenLake(FiniteEnv):
    """Reaching the goal earns 1; the goal and the holes end the episode. Observes the position."""

    _: KW_ONLY
    desc: Sequence[str] | str | None = static(None)  # rows of S, F, H and G; overrides map_name
    map_name: str | None = static("4x4", choices=tuple(_MAPS))  # a built-in map, "4x4" or "8x8"
    is_slippery: bool = static(True)  # whether a move may go to either side
    success_rate: float = param(1 / 3, at_least=0, at_most=1)  # of going straight ahead, if slippery
    reward_schedule: ArrayLike | Sequence[float] = param((1.0, 0.0, 0.0))  # for the goal, a hole, ice

    max_episode_steps = 100
    render_fps = 4
    action_space = spaces.Discrete(4)
    action_names = ("left", "down", "right", "up")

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
        starts = self._start_positions
        return FrozenLakeState(starts[random.randint(key, (), 0, len(starts)) if len(starts) > 1 else 0])

    def transition(
        self, key: Array, state: FrozenLakeState, action: Array
    ) -> tuple[FrozenLakeState, Outcome]:
        return self._play(state, action, self._slip(key))

    def observe(self, state: FrozenLakeState) -> Array:
        return state.position

    def render(self, state: FrozenLakeState) -> Array:
        columns = len(self._rows[0])
        return _drawing.lake(self._letters.reshape(-1, columns), *jnp.divmod(state.position, columns))

    def _play(self, state: FrozenLakeState, action: Array, turn: Array) -> tuple[FrozenLakeState, Outcome]:
        stuck = self._tile(state.position) != _ICE
        position = jnp.where(stuck, state.position, self._move(state.position, (action + turn) & 3))
        tile = self._tile(position)
        reward = jnp.where(stuck, 0, short_lookup(list(jnp.asarray(self.reward_schedule)), tile))
        info = {"prob": jnp.where(stuck, 1, self._turn_probability(turn))}
        return FrozenLakeState(position), Outcome(reward, tile != _ICE, info=info)

    @property
    def _rows(self) -> Sequence[str]:
        return self.desc or _MAPS[str(self.map_name)]

    @property
    def _letters(self) -> np.ndarray:
        return np.frombuffer("".join(self._rows).encode(), "S1")

    @property
    def _start_positions(self) -> Array:
        return jnp.asarray(np.flatnonzero(self._letters == b"S"), jnp.int32)

    @property
    def _side_rate(self) -> float:
        return (1 - self.success_rate) / 2

    def _tile(self, position: Array) -> Array:
        is_goal, is_hole = (is_marked(self._letters == letter, position) for letter in (b"G", b"H"))
        return jnp.where(is_goal, _GOAL, jnp.where(is_hole, _HOLE, _ICE))

    def _slip(self, key: Array) -> Array:
        """The quarter turn that the ice adds to a move: -1, 0 or 1."""
        if not self.is_slippery:
            return jnp.int32(0)
        draw = computed_once(random.uniform(key))
        return jnp.int32(draw < self._side_rate) - jnp.int32(draw >= 1 - self._side_rate)

    def _turn_probability(self, turn: Array) -> Array:
        if not self.is_slippery:
            return jnp.float32(1)
        return jnp.where(turn == 0, self.success_rate, self._side_rate)

    def _move(self, position: Array, direction: Array) -> Array:
        rows, columns = len(self._rows), len(self._rows[0])
        row, column = split_off(position, columns) if rows * columns <= 128 else jnp.divmod(position, columns)
        row += jnp.int32(direction == _DOWN) - jnp.int32(direction == _UP)
        column += jnp.int32(direction == _RIGHT) - jnp.int32(direction == _LEFT)
        return jnp.clip(row, 0, rows - 1) * columns + jnp.clip(column, 0, columns - 1)

    @property
    def _sizes(self) -> FrozenLakeState:
        return FrozenLakeState._make([self.observation_space.n])

    def _starts(self) -> tuple[ArrayLike, FrozenLakeState]:
        return 1, FrozenLakeState(self._start_positions)

    def _chances(self, state: FrozenLakeState, action: Array) -> tuple[Array, Array]:
        turns = jnp.array([-1, 0, 1] if self.is_slippery else [0], jnp.int32)
        stuck = self._tile(state.position) != _ICE
        return jnp.where(stuck, turns == turns[0], self._turn_probability(turns)), turns


class FrozenLake8x8(FrozenLake):
    """FrozenLake on the larger map, with twice the time."""

    map_name = "8x8"
    max_episode_steps = 200
