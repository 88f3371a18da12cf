"""Where pgx numbers a game's actions, shows it, or ends it otherwise than we do."""

from typing import Any, ClassVar

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv._util._trees import select
from jaxenv.core._masks import MASK, mask_of
from jaxenv.core.env import Env
from jaxenv.core.timestep import TimeStep
from jaxenv.envs.games import chess, game_2048, gardner_chess, go, hex, kuhn_poker, leduc_poker


class Dialect:
    """By default, nothing differs. `moves` counts the steps that led to a state."""

    params: ClassVar[dict[str, Any]] = {}  # that make the game pgx's
    actions: ClassVar[tuple[int, ...] | None] = None  # ours, for each of pgx's

    def step(self, game: Env, key: Array, state: Any, action: Array, moves: Array) -> tuple[Any, TimeStep]:
        if self.actions is not None:
            action = (
                jnp.array(self.actions)
                .at[action]
                .get(mode="fill", fill_value=-1, wrap_negative_indices=False)
            )
        return game.step(key, state, action)

    def mask(self, game: Env, state: Any, moves: Array) -> Array:
        mask = mask_of(game.observe(state))
        mask = jnp.ones(game.action_space.flat_size, bool) if mask is None else mask != 0
        return mask if self.actions is None else mask[np.array(self.actions)]

    def view(self, game: Any, state: Any, seat: Array, moves: Array) -> Array:
        if hasattr(game, "observe_as"):
            return game.observe_as(state, seat)
        obs = game.observe(state)
        return obs["observation"] if isinstance(obs, dict) else obs


class _WithHistory(Dialect):
    params: ClassVar[dict[str, Any]] = {"view": "history"}


class _Chess(_WithHistory):
    """Castling is the king's move by two squares, and a game is drawn after 512 moves."""

    _CASTLING = (32 * 73 + 28, 32 * 73 + 31)
    _ACTIONS = np.arange(64 * 73)

    def step(self, game: Any, key: Array, state: Any, action: Array, moves: Array) -> tuple[Any, TimeStep]:
        own = action  # our own numbers for castling, which `from_uci` gives, pass too
        for side, label in enumerate(self._CASTLING):
            own = jnp.where(
                (action == label) & (state.castles >> side & 1 == 1), len(self._ACTIONS) + side, own
            )
        state, timestep = game.step(key, state, own)
        return state, timestep._replace(terminated=timestep.terminated | (state.move_count >= game._pgx_cap))

    def mask(self, game: Env, state: Any, moves: Array) -> Array:
        mask, (left, right) = game.observe(state)[MASK], (label == self._ACTIONS for label in self._CASTLING)
        return mask[:-2] | left & mask[-2] | right & mask[-1]


class _Go(_WithHistory):
    """There are no draws: bringing back a position loses, and White wins a tie."""

    def step(self, game: Env, key: Array, state: Any, action: Array, moves: Array) -> tuple[Any, TimeStep]:
        after, timestep = game.step(key, state, action)
        newest = after.seen[:, state.move_count, None]
        repeats = ~after.passed & (state.seen == newest).all(0).any()
        to_black = jnp.where(repeats & (state.player == 1), 1, -1) * np.array([1, -1], np.float32)
        is_draw = timestep.terminated & (timestep.reward[0] == 0)
        return after, timestep._replace(reward=jnp.where(is_draw, to_black, timestep.reward))


class _Hex(Dialect):
    """The second move may be the swap, action 121, which mirrors the first stone and takes it over."""

    def step(self, game: Any, key: Array, state: Any, action: Array, moves: Array) -> tuple[Any, TimeStep]:
        swaps, mirrored = (action == 121) & (moves == 1), jnp.int32(game.to_board(state).T.argmax())
        empty = game.initial(key)._replace(player=state.player)
        return game.step(key, *select(swaps, (empty, mirrored), (state, action)))

    def mask(self, game: Env, state: Any, moves: Array) -> Array:
        return jnp.append(game.observe(state)[MASK], moves == 1)

    def view(self, game: Any, state: Any, seat: Array, moves: Array) -> Array:
        return jnp.dstack([game.observe_as(state, seat), jnp.full((11, 11), moves == 1)])


class _Kuhn(Dialect):
    actions = (1, 0)

    def view(self, game: Any, state: Any, seat: Array, moves: Array) -> Array:
        stakes = select(seat == 0, kuhn_poker.stakes(state), kuhn_poker.stakes(state)[::-1])
        return _one_hot((jnp.where(seat == 0, state.card_0, state.card_1), 3), *((x - 1, 2) for x in stakes))


class _Leduc(Dialect):
    actions = (1, 2, 0)

    def view(self, game: Any, state: Any, seat: Array, moves: Array) -> Array:
        cards = jnp.where(seat == 0, state.card_0, state.card_1), leduc_poker.card_on_show(state)
        stakes = (leduc_poker.stake(state, each) for each in (seat, 1 - seat))
        return _one_hot(*((card >> 1, 3) for card in cards), *((stake, 14) for stake in stakes))


class _2048(Dialect):
    params: ClassVar[dict[str, Any]] = {"max_tile": 2**17}  # the highest that the board has room for
    actions = (3, 0, 1, 2)

    def view(self, game: Any, state: Any, seat: Array, moves: Array) -> Array:
        planes = super().view(game, state, seat, moves)
        return jnp.pad(planes, ((0, 0), (0, 0), (0, 31 - planes.shape[-1])))


_BY_CLASS = {
    chess.Chess: _Chess,
    gardner_chess.GardnerChess: _WithHistory,
    go.Go: _Go,
    hex.Hex: _Hex,
    kuhn_poker.KuhnPoker: _Kuhn,
    leduc_poker.LeducPoker: _Leduc,
    game_2048.Game2048: _2048,
}


def dialect_of(game: Env) -> Dialect:
    return next((dialect for kind, dialect in _BY_CLASS.items() if isinstance(game, kind)), Dialect)()


def _one_hot(*entries: tuple[Array, int]) -> Array:
    return jnp.concatenate([value == np.arange(count, dtype=np.int32) for value, count in entries])
