"""Our games as pgx's `Env` and `State`."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import pgx
from jax import Array

from jaxenv._util._strictness import lenient
from jaxenv._util._trees import select
from jaxenv.core._masks import MOVER, mask_of, split_mask
from jaxenv.core.env import Env
from jaxenv.interop._pgx._dialects import Dialect, dialect_of
from jaxenv.ops._threefry import as_key
from jaxenv.registry import lineage
from jaxenv.spaces import Dict, Discrete
from jaxenv.wrappers import TimeLimit

_MINATAR = {"asterix": "Asterix", "breakout": "Breakout", "freeway": "Freeway", "seaquest": "Seaquest"}
OUR_IDS = {
    "2048": "2048-v0",
    "chess": "Chess-v0",
    "connect_four": "ConnectFour-v0",
    "gardner_chess": "GardnerChess-v0",
    "go_9x9": "Go9x9-v0",
    "go_19x19": "Go19x19-v0",
    "hex": "Hex-v0",
    "kuhn_poker": "KuhnPoker-v0",
    "leduc_holdem": "LeducPoker-v0",
    "othello": "Othello-v0",
    "tic_tac_toe": "TicTacToe-v0",
    "minatar-space_invaders": "MinAtar/SpaceInvaders-v1",
    **{f"minatar-{theirs}": f"MinAtar/{ours}-v1" for theirs, ours in _MINATAR.items()},
}


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class PgxState(pgx.State):
    """pgx's fields, and ours."""

    first_player: Array  # pgx's number for seat 0
    inner: Any  # the game's own state
    name: str = dataclasses.field(metadata={"static": True})

    @property
    def env_id(self) -> str:
        return self.name

    def _repr_html_(self) -> None:
        """Tells a notebook that there is no picture."""

    def to_svg(self, *_: Any, **__: Any) -> str:
        raise NotImplementedError("pgx draws only its own states. Use env.game.render(state.inner).")

    save_svg = to_svg


class PgxEnv(pgx.Env):
    """`game` is the jaxenv environment that it steps."""

    def __init__(self, env: Env) -> None:
        self._limit = env.max_episode_steps
        game = env.env if isinstance(env, TimeLimit) else env
        self._dialect = dialect_of(game.unwrapped)
        if type(self._dialect) is not Dialect and game is not game.unwrapped:
            raise TypeError(
                f"to_pgx translates {type(game.unwrapped).__name__}'s actions and observations, which it "
                f"cannot do through {type(game).__name__}"
            )
        self.game, self._players = game.with_params(**self._dialect.params), len(game.agents.names)
        _require_fit(self.game)
        names = [*lineage(game), type(game.unwrapped).__name__]
        self._id = next((id for name in names for id, ours in OUR_IDS.items() if ours == name), names[0])

    @property
    def id(self) -> str:
        return self._id

    @property
    def version(self) -> str:
        return pgx.make(self._id).version if self._id in OUR_IDS else "v0"

    @property
    def num_players(self) -> int:
        return self._players

    @lenient
    def init(self, key: Array) -> PgxState:
        key, no, moves = as_key(key, "init(key)"), jnp.bool_(False), jnp.int32(0)
        # As in pgx, a player's number says nothing of who begins.
        first = jnp.int32(jax.random.bernoulli(key)) if self._players == 2 else moves
        inner = self.game.reset(jax.random.fold_in(key, 1))[0]
        return self._state(inner, first, moves, jnp.zeros(self._players, jnp.float32), no, no)

    @lenient
    def step(self, state: PgxState, action: Array, key: Array | None = None) -> PgxState:
        if key is None and self._players == 1:
            raise TypeError(f"{self._id} draws as it goes, so it needs step(state, action, key)")
        key = jax.random.key(0) if key is None else as_key(key, "step(state, action, key)")
        moves, action = state._step_count, self.game.action_space._conform(action, "action")
        inner, timestep = self._dialect.step(self.game, key, state.inner, action, moves)
        rewards = jnp.roll(jnp.ravel(timestep.reward), state.first_player)
        truncated = timestep.truncated | (self._limit is not None and moves + 1 >= self._limit)
        stepped = inner, state.first_player, moves + 1, rewards, timestep.terminated, truncated
        ended = (
            state.inner,
            state.first_player,
            moves,
            jnp.zeros_like(rewards),
            state.terminated,
            state.truncated,
        )
        return self._state(*select(state.terminated | state.truncated, ended, stepped))

    def _state(self, inner: Any, first: Array, moves: Array, rewards: Array, *ends: Array) -> PgxState:
        seat = self.game.observe(inner)[MOVER] if self._players > 1 else jnp.int32(0)
        obs = jax.lax.stop_gradient(self._dialect.view(self.game, inner, seat, moves))
        mask = self._dialect.mask(self.game, inner, moves) | ends[0]
        return PgxState(
            (seat + first) % self._players, obs, rewards, *ends, mask, moves, first, inner, self._id
        )

    def _observe(self, state: PgxState, player_id: Array) -> Array:
        seat = (player_id - state.first_player) % self._players
        return self._dialect.view(self.game, state.inner, seat, state._step_count)

    _init, _step = init, step


def _require_fit(game: Env) -> None:
    agents, actions, name = game.agents, game.action_space, type(game.unwrapped).__name__
    if agents.kind == "simultaneous" or agents.why_single:
        raise TypeError(f"pgx has one agent, or players who take turns, and {name} has neither")
    if not isinstance(actions, Discrete) or actions.shape:
        raise TypeError(f"pgx has one Discrete action, but {name} has {actions}")
    space = game.observation_space
    shown = split_mask(space)[0]
    if mask_of(space) is not None and list(shown) == ["observation"]:
        shown = shown["observation"]
    if isinstance(shown, Dict) or not hasattr(shown, "dtype"):
        raise TypeError(f"pgx observes one array, but {name} has {shown}. Wrap it in FlattenObservation.")
