"""A game of pgx. An illegal action ends it, with pgx's penalty for the mover."""

import warnings
from typing import Any, ClassVar

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import spaces
from jaxenv._util import _compat
from jaxenv._util._extras import require
from jaxenv.core._masks import MASK, MOVER
from jaxenv.core.env import Env
from jaxenv.core.timestep import Outcome
from jaxenv.interop import _foreign
from jaxenv.interop._plain import unbounded
from jaxenv.registry import resolve_in
from jaxenv.wrappers._time_limit import with_time_limit


def from_pgx(id_or_env: Any, *, max_episode_steps: int | None = None, **options: Any) -> Env:
    """A pgx game as `jaxenv.make` would give it. `options` go to its constructor, which needs an id.

    The observation is a dict of `observation` and `action_mask`. With several players it has `current_player`
    too, there is a reward for each, and player 0 moves first.
    """
    if isinstance(id_or_env, str):
        source = _foreign.source_of(_make, resolve_in("pgx", id_or_env, ids()), options)
    else:
        source = _foreign.given_source(id_or_env, require("pgx", "pgx").Env, "from_pgx", options)
    kind = FromPgx if source.env.num_players == 1 else FromPgxInTurns
    return with_time_limit(kind(source), max_episode_steps)


def ids() -> list[str]:
    return require("pgx", "pgx").available_envs()


class FromPgx(_foreign.Foreign):
    """It has no time limit, and its `action_mask` marks the legal actions."""

    @property
    def observation_space(self) -> spaces.Dict:
        return spaces.Dict({name: unbounded(part) for name, part in self._layout.state.obs.items()})

    @property
    def action_space(self) -> spaces.Discrete:
        return spaces.Discrete(self._layout.state.obs[MASK].size)

    def _is_over(self, state: _foreign.SourceState) -> Array:
        return next(flag for name, flag in state.fields.items() if name in ("terminated", "game.terminated"))

    def _begin(self, key: Array) -> tuple[Any, Any]:
        return _apart(self.source.env.init(_foreign.raw_key(key)))

    def _advance(self, key: Array, theirs: Any, obs: Any, action: Any) -> tuple[Any, Any, Outcome]:
        # pgx would take an action out of range for another. With no action legal, it is punished.
        nearest = self.action_space._clip(action)
        mask = obs[MASK] & (action == nearest)
        game = theirs.replace(observation=obs["observation"], legal_action_mask=mask)
        game = self.source.env.step(game, nearest, _foreign.raw_key(key))
        return *_apart(game), Outcome(game.rewards, game.terminated, game.truncated)


class FromPgxInTurns(FromPgx):
    """Players are numbered from the first to move. `info["player_ids"]` has pgx's number for each."""

    clips_actions: ClassVar[bool] = False

    @property
    def observation_space(self) -> spaces.Dict:
        players = spaces.Discrete(self.source.env.num_players)
        return spaces.Dict(super().observation_space.spaces, current_player=players)

    @property
    def reward_space(self) -> spaces.Box:
        return spaces.Box(-np.inf, np.inf, (self.source.env.num_players,))

    def info(self, state: _foreign.SourceState) -> dict[str, Any]:
        return {"player_ids": state.fields["player_ids"]}

    def observe_as(self, state: _foreign.SourceState, player: Any) -> Array:
        """`observation` as the seat `player`, which may be traced, sees it, whoever is to move."""
        theirs = self._unpacked(state)
        game = theirs["game"].replace(legal_action_mask=state.obs[MASK])
        with _compat.enable_x64(False), warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*`player_id` in `observe`")  # pgx has no other way to ask
            view = self.source.env.observe(game, jnp.asarray(theirs["player_ids"])[player])
        return view.astype(state.obs["observation"].dtype)

    def _begin(self, key: Array) -> tuple[Any, Any]:
        game, obs = super()._begin(key)
        # pgx draws who starts, and in games of more than two, where each player sits.
        table = getattr(game, "_shuffled_players", jnp.arange(self.source.env.num_players))
        return _seated(game, obs, jnp.roll(table, -jnp.argmax(table == game.current_player)))

    def _advance(self, key: Array, theirs: Any, obs: Any, action: Any) -> tuple[Any, Any, Outcome]:
        game, obs, outcome = super()._advance(key, theirs["game"], obs, action)
        player_ids = theirs["player_ids"]
        return *_seated(game, obs, player_ids), outcome._replace(reward=outcome.reward[player_ids])


def _make(id: str, options: dict[str, Any]) -> Any:
    env = require("pgx", "pgx").make(id)
    _foreign.refuse_unknown_options(id, options, type(env))
    # pgx.make takes no options, and chooses a Go board by the id.
    board = {"size": int(id.rpartition("x")[2])} if id.startswith("go_") else {}
    return type(env)(**board | options) if options else env


def _apart(game: Any) -> tuple[Any, dict[str, Any]]:
    obs = {"observation": game.observation, MASK: game.legal_action_mask}
    return game.replace(observation=None, legal_action_mask=None), obs


def _seated(game: Any, obs: dict[str, Any], player_ids: Array) -> tuple[Any, dict[str, Any]]:
    seat = jnp.argmax(player_ids == game.current_player)
    return {"game": game, "player_ids": player_ids}, obs | {MOVER: seat}
