"""What the five games share: their actions, sticky or not, and their screen."""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
from jax import Array
from jax.tree_util import Partial

from jaxenv import Env, Outcome, param, random, spaces, static
from jaxenv.envs.minatar import _drawing, _screen
from jaxenv.ops import computed_once, jit_method
from jaxenv.validate import require_among, require_between

ALL_MOVES = NOTHING, LEFT, UP, RIGHT, DOWN, FIRE = tuple(range(6))
_MOVE_NAMES = ("nothing", "left", "up", "right", "down", "fire")


class Game(Env):
    """A move is an action of the full set. Each game's state has a `last_move`, which starts as NOTHING."""

    _: KW_ONLY
    sticky_action_prob: float = param(0.1, at_least=0, at_most=1)  # the chance that the last action repeats
    difficulty_ramping: bool = static(True)  # whether it speeds up; Breakout and Freeway never do
    use_minimal_action_set: bool = static(True)  # whether it has only the actions that do something

    render_fps = 10
    _minimal_moves: ClassVar[tuple[int, ...]]
    _sprites: ClassVar[tuple[_drawing.Sprite, ...]]  # one for each channel

    # What a game defines, beside `initial`.

    def _chance(self, key: Array) -> Any:
        """The random decisions that a step may need."""
        return ()

    def _play(self, state: Any, move: Array, chance: Any) -> tuple[Any, Outcome]:
        raise NotImplementedError

    @staticmethod
    def _layers_of(state: Any) -> Sequence[Array]:
        """For each channel, one bool a cell."""
        raise NotImplementedError

    # What is shared.

    @property
    def observation_space(self) -> spaces.Box:
        return spaces.Box(0, 1, (_screen.SIDE, _screen.SIDE, len(self._sprites)), bool)

    @property
    def action_space(self) -> spaces.Discrete:
        return spaces.Discrete(len(self._moves))

    @property
    def action_names(self) -> tuple[str, ...]:
        return tuple(_MOVE_NAMES[move] for move in self._moves)

    @jit_method  # so that it is traced once, and quick when called eagerly
    def transition(self, key: Array, state: Any, action: Array) -> tuple[Any, Outcome]:
        sticks, chance = self._decisions(key)
        moves = sum(move << 4 * index for index, move in enumerate(self._moves))  # a table in one word
        move = computed_once(jnp.where(sticks, state.last_move, moves >> 4 * action & 15))
        return self._play(state._replace(last_move=move), move, chance)

    def observe(self, state: Any) -> Array:
        return _screen.observation(Partial(self._layers_of, state))

    def validate_state(self, state: Any) -> None:
        require_among(state, last_move=self._moves)

    def render(self, state: Any) -> Array:
        return _drawing.screen(self.observe(state), self._sprites)

    @property
    def _moves(self) -> tuple[int, ...]:
        return self._minimal_moves if self.use_minimal_action_set else ALL_MOVES

    def _decisions(self, key: Array) -> tuple[Array, Any]:
        """Whether the last action sticks, and the game's own decisions."""
        # The draw uses the key's block 0 and the new key its block 1, which saves a split.
        sticks = random.bernoulli(key, self.sticky_action_prob)
        return sticks, self._chance(random.fold_in(key, 1))


def fresh(kind: Any, **fields: Any) -> Any:
    """A state with the given fields, and 0 in the others."""
    state = kind(**dict.fromkeys(kind._fields, 0) | fields)
    return jax.tree.map(
        lambda leaf: jnp.int32(leaf) if jax.typeof(leaf).weak_type else jnp.asarray(leaf), state
    )


def moved(position: Array, move: Array, down: int, up: int, least: int = 0, most: int = 9) -> Array:
    """`position`, one less after the move `down` and one more after `up`, within its limits."""
    return jnp.clip(position + jnp.int32(move == up) - jnp.int32(move == down), least, most)


def counted_down(timer: Array) -> Array:
    return jnp.maximum(timer - 1, 0)


def require_nibbles(state: Any, **ranges: tuple[int, int]) -> None:
    """Raises unless the eight numbers of each named field lie in its range."""
    for field, (low, high) in ranges.items():
        numbers = [int(getattr(state, field)) >> shift & 15 for shift in range(0, 32, 4)]
        require_between(f"each four bits of state.{field}", numbers, low, high)
