"""What the games share: the rule for illegal moves and finished games, and taking turns."""

from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxenv import Env, Outcome, spaces
from jaxenv.ops import computed_once, is_concrete, jit_method, numpy_for, select
from jaxenv.validate import describe, require_within


class Game(Env):
    """A game whose state has the flag `over`."""

    clips_actions = False
    render_fps = 2

    # What a game defines, beside `initial`, `observe` and its spaces.

    def _allows(self, state: Any, action: Array) -> Array:
        """Whether an action of `action_space` is legal, if the game is not over."""
        raise NotImplementedError

    def _play(self, key: Array, state: Any, action: Array) -> tuple[Any, Array]:
        """The state after a legal move, and what the mover gains by it."""
        raise NotImplementedError

    def _reward(self, state: Any, gain: Array, is_illegal: Array) -> Array:
        return gain

    # What is shared.

    def _is_over(self, state: Any) -> Array:
        return state.over

    @jit_method  # so that it is traced once, and quick when called eagerly
    def transition(self, key: Array, state: Any, action: Array) -> tuple[Any, Outcome]:
        in_range = self.action_space._clip(action)
        is_legal = computed_once(~state.over & (action == in_range) & self._allows(state, in_range))
        is_illegal = ~state.over & ~is_legal
        played, gain = self._play(key, state, in_range)
        after = select(is_legal, played, state._replace(over=jnp.bool_(True)))
        reward = self._reward(state, jnp.where(is_legal, gain, 0), is_illegal)
        return after, Outcome(reward, after.over, info={"illegal_move": is_illegal})


class TurnBasedGame(Game):
    """A game whose state also has `player`, the seat to move."""

    # What a game defines, beside `initial`, `action_space`, `reward_space`, `_allows` and `_play`.

    @property
    def _seats(self) -> int:
        raise NotImplementedError

    @property
    def _view_shape(self) -> tuple[int, ...]:
        raise NotImplementedError

    @property
    def _view_space(self) -> spaces.Box:
        return spaces.Box(0, 1, self._view_shape, bool)

    def _view(self, state: Any, player: Array) -> Array:
        raise NotImplementedError

    def _action_mask(self, state: Any) -> Array:
        """The legal actions, or all of them if the game is over."""
        raise NotImplementedError

    # What is shared.

    @property
    def agent_names(self) -> tuple[str, ...]:
        return tuple(f"player_{seat}" for seat in range(self._seats))

    @property
    def observation_space(self) -> spaces.Dict:
        return spaces.Dict(
            observation=self._view_space,
            action_mask=spaces.Box(0, 1, (self.action_space.flat_size,), bool),
            current_player=spaces.Discrete(self._seats),
        )

    @jit_method
    def observe(self, state: Any) -> dict[str, Array]:
        return {
            "observation": self.observe_as(state, state.player),
            "action_mask": self._action_mask(state),
            "current_player": state.player,
        }

    def validate_state(self, state: Any) -> None:
        require_within(state, player=(0, self._seats - 1))

    def observe_as(self, state: Any, player: ArrayLike) -> Array:
        """`observation` as the seat `player`, which may be traced, sees it, whoever is to move."""
        _require_one_game(state, "observe_as(state, player)", "use jax.vmap")
        seat = numpy_for(player).asarray(player)
        seats = f"{', '.join(map(str, range(self._seats - 1)))} or {self._seats - 1}"
        if seat.shape != () or seat.dtype.kind not in "biu":
            raise TypeError(f"observe_as(state, player) takes one seat, {seats}, got {describe(player)}")
        if is_concrete(seat) and seat not in range(self._seats):
            raise ValueError(f"observe_as(state, player) takes the seat {seats}, got {seat}")
        return _view_of(self, state, jnp.asarray(seat, jnp.int32))


class TwoPlayerGame(TurnBasedGame):
    """A zero-sum game for two."""

    perfect_information = True
    _highest_payoff: ClassVar[int] = 1

    @property
    def _seats(self) -> int:
        return 2

    @property
    def reward_space(self) -> spaces.Box:
        return spaces.Box(-self._highest_payoff, self._highest_payoff, (2,))

    def _reward(self, state: Any, gain: Array, is_illegal: Array) -> Array:
        gain = jnp.where(is_illegal, -self._highest_payoff, gain)
        to_player_0 = computed_once(jnp.where(state.player == 0, gain, -gain).astype(jnp.float32))
        return jnp.int32(to_player_0) * np.array([1, -1], np.int32)  # in integers, which have no -0


def require_own_state(game: Game, state: Any, usage: str) -> None:
    """Raises unless `state` is that of one game with the same parameters."""
    _require_one_game(state, usage, "pick a lane with jax.tree.map")
    if _outline(state) != _outline(_first_state.eval_shape(game)):
        raise TypeError(f"{usage} got the state of another game, or of one with another size or view")


@jax.jit  # which remembers the shapes
def _first_state(game: Game) -> Any:
    return game.initial(jax.random.key(0))


def _outline(state: Any) -> Any:
    return getattr(state, "_fields", None), list(map(np.shape, jax.tree.leaves(state)))


def _require_one_game(state: Any, usage: str, for_a_batch: str) -> None:
    if not hasattr(state, "over"):
        raise TypeError(
            f"{usage} takes the game's own state, got {describe(state)}. "
            "jaxenv.innermost_state(state) finds it."
        )
    if np.ndim(state.over) != 0:
        raise TypeError(f"{usage} takes the state of one game. For a batch, {for_a_batch}.")


@jit_method  # so that eager calls compile once
def _view_of(game: TurnBasedGame, state: Any, player: Array) -> Array:
    return game._view(state, player)


def sides(state: Any, player: ArrayLike) -> tuple[Any, Any]:
    """The pieces of `player` and of the opponent, from a state with `mover` and `waiter`."""
    return select(state.player == player, (state.mover, state.waiter), (state.waiter, state.mover))
