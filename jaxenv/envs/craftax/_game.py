"""What the two games' environments share."""

from collections.abc import Mapping
from typing import Any, ClassVar

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import MultiViewEnv, Outcome, faults, ops, param, spaces, static
from jaxenv.validate import require

from . import _achievements, _drawing, _luck, _noise, _sight, _stats
from ._names import Action, Block
from ._survival import daylight
from ._turn import Record, Rules, Turn, opened

MOST_SLOTS = 16
_LARGEST_MAP = 256


class Game(MultiViewEnv):
    map_size: tuple[int, int] = static((64, 64))  # equal multiples of 16, from 16 to 256
    day_length: int = param(300, at_least=1)  # steps from one dawn to the next
    mob_despawn_distance: int = static(14, at_least=1, at_most=64)  # creatures appear and stay within it
    max_growing_plants: int = static(10, at_least=1, at_most=256)  # later saplings never ripen
    fractal_noise_angles: Any = param(None, at_least=0, at_most=1)  # four arrays that fix the land

    render_fps = 8
    _smallest_map: ClassVar[int]
    _num_actions: ClassVar[int]
    _num_blocks: ClassVar[int]
    _num_achievements: ClassVar[int]
    _loot_words: ClassVar[int] = 0

    def __post_init__(self) -> None:
        name, sides = type(self).__name__, range(self._smallest_map, _LARGEST_MAP + 1, 16)
        require(
            self.map_size in [(side, side) for side in sides] and isinstance(sum(self.map_size), int),
            f"{name}.map_size must be two equal ints, multiples of 16 from {sides[0]} to {sides[-1]}, "
            f"got {self.map_size}",
        )
        if (given := self.fractal_noise_angles) is not None:
            shapes = _noise.lattice_shapes(self._size)
            parts = given if isinstance(given, (tuple, list)) else [given]
            angles = tuple(None if x is None else ops.numpy_for(x).asarray(x, np.float32) for x in parts)
            found = [None if each is None else each.shape for each in angles]
            require(
                len(found) == len(shapes) and all(a in (None, b) for a, b in zip(found, shapes, strict=True)),
                f"{name}.fractal_noise_angles must be four arrays or Nones, of shapes {shapes}, got {found}",
            )
            object.__setattr__(self, "fractal_noise_angles", angles)

    @property
    def action_space(self) -> spaces.Discrete:
        return spaces.Discrete(self._num_actions)

    @property
    def action_names(self) -> tuple[str, ...]:
        return tuple(action.name.lower() for action in Action)[: self._num_actions]

    @property
    def info_space(self) -> spaces.Dict:
        return _achievements.info_space(self._num_achievements)

    @property
    def metadata(self) -> Mapping[str, Any]:
        blocks = tuple(block.name.lower() for block in Block)[: self._num_blocks]
        names = {"achievement_names": _achievements.names(self._num_achievements), "block_names": blocks}
        return {**super().metadata, **names}

    @ops.jit_method
    def transition(self, key: Array, state: Any, action: Array) -> tuple[Any, Outcome]:
        return self._play(state, action, _luck.draw(key, state, self._loot_words))

    @faults.never_nan
    def observe(self, state: Any) -> Any:
        return super().observe(state)

    def info(self, state: Any) -> dict[str, Array]:
        return _achievements.info(ops.bools(ops.Bitboard(tuple(state.achievements)), self._num_achievements))

    @ops.jit_method
    def render(self, state: Any) -> Array:
        return _drawing.picture(state, daylight(state.time, self.day_length))

    @ops.jit_method
    def _flat(self, state: Any) -> Array:
        return _sight.flat(_sight.sight_of(state), _stats.of(state, daylight(state.time, self.day_length)))

    @ops.jit_method
    def _compact(self, state: Any) -> dict[str, Array]:
        stats = _stats.of(state, daylight(state.time, self.day_length))
        return {"map": _sight.compact(_sight.sight_of(state)), "stats": stats}

    def _play(self, state: Any, action: Array, luck: _luck.Luck) -> tuple[Any, Outcome]:
        raise NotImplementedError

    @property
    def _rules(self) -> Rules:
        raise NotImplementedError

    @property
    def _size(self) -> int:
        return self.map_size[0]

    @property
    def _angles(self) -> Any:
        return (None,) * 4 if self.fractal_noise_angles is None else self.fractal_noise_angles

    def _turn(self, state: Any, action: Array, luck: _luck.Luck) -> Turn:
        turn = opened(state)
        turn.rules, turn.action, turn.luck = self._rules, action, luck
        turn.daylight = daylight(state.time, self.day_length)
        turn.before = Record(health=turn.health, achievements=list(turn.achievements))
        turn.time += 1
        return turn

    def _newborn(self) -> dict[str, Any]:
        """The player's fields that both games have."""
        middle, nine, zero = jnp.int32(self._size // 2), jnp.int32(9), jnp.float32(0)
        return {
            **dict.fromkeys(("row", "col"), middle),
            **dict.fromkeys(("food", "drink", "energy"), nine),
            **dict.fromkeys(("recovery", "hunger", "thirst", "fatigue"), zero),
            "direction": jnp.int32(Action.UP),
            "health": jnp.float32(9),
            "is_sleeping": jnp.bool_(False),
            "achievements": jnp.zeros(-(-self._num_achievements // 32), jnp.uint32),
            "time": jnp.int32(0),
        }
