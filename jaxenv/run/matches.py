"""Two players, many games, and what the results say of their strength."""

import functools
import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import random
from jaxenv._util import _tracing, _trees
from jaxenv._util._messages import as_count, call_policy, describe
from jaxenv._util._strictness import lenient
from jaxenv.core import _choices
from jaxenv.core._masks import MASK, MOVER, sample_legal
from jaxenv.core.agents import Agents
from jaxenv.core.env import Env, _require_env
from jaxenv.ops._threefry import as_key
from jaxenv.run import _compiling
from jaxenv.wrappers import Batch
from jaxenv.wrappers._checked import is_checked
from jaxenv.wrappers._time_limit import with_time_limit

_USAGE = "match(game, first, second, key, num_games)"
_MOST_MOVES = 20_000  # the longest game of chess has 17,695
_Z = 1.959964  # standard deviations that hold 95%


class Match(NamedTuple):
    """The games that `first` won, drew and lost against `second`."""

    wins: int
    draws: int
    losses: int

    @property
    def score(self) -> float:
        """The share of the points that `first` took, with half a point for a draw."""
        return (self.wins + self.draws / 2) / sum(self)

    @property
    def elo(self) -> float:
        """By how many Elo points `first` is the stronger. It is infinite if one player won every game."""
        return _elo(self.score)

    @property
    def elo_interval(self) -> tuple[float, float]:
        """A 95% confidence interval of `elo`.

        It is Agresti and Coull's, with the variance of three outcomes: about two wins and two losses are
        added, so that a clean sweep or a run of draws does not pass for certainty.
        """
        games = sum(self) + _Z**2
        score = (self.wins + _Z**2 / 2 + self.draws / 2) / games
        margin = _Z * math.sqrt((score * (1 - score) - self.draws / games / 4) / games)
        return _elo(score - margin), _elo(score + margin)

    def __str__(self) -> str:
        counts = f"{self.wins:,} won, {self.draws:,} drawn, {self.losses:,} lost"
        return "{}: Elo {:+.0f} (95% from {:+.0f} to {:+.0f})".format(counts, self.elo, *self.elo_interval)


def _elo(score: float) -> float:
    return 400 * math.log10(score / (1 - score)) if 0 < score < 1 else math.copysign(math.inf, score - 0.5)


@lenient
def match(game: Env, first: Any, second: Any, key: Array, num_games: int, *, random_moves: int = 0) -> Match:
    """Plays `num_games` at once. `first` has seat 0 in the first game, seat 1 in the next, and so on.

    A player is one of these:

    - None, which plays legal moves at random;
    - a policy, `policy(key, obs)`, which acts on a batch;
    - an object with a method `search(game, key, state)`, which gives an action for each of a batch of the
      game's states, as `MCTS` and `AlphaZero.searcher` do.

    Args:
        game: A game for two who take turns, as `make` gives it. The higher return wins.
        first: The player whose results are counted.
        second: Its opponent.
        key: One key for the whole match.
        num_games: How many. With an even number, each player has each seat equally often.
        random_moves: Moves at the start of each game that are drawn at random, to vary the games of two
            players who would always play the same.

    Raises:
        ValueError: If a player makes an illegal move, or chooses one from NaN.
    """
    Agents.require_rivals(_require_env(game, _USAGE), "match")
    for name, player in (("first", first), ("second", second)):
        if hasattr(getattr(player, "__self__", player), "num_updates"):  # a learner, or its method
            raise TypeError(f"{_USAGE}: for {name}, pass agent.policy(state) or agent.searcher(state)")
        if not (player is None or callable(player) or hasattr(player, "search")) or isinstance(player, type):
            raise TypeError(
                f"{_USAGE}: {name} must be None, a policy or a searcher such as MCTS(100), got "
                f"{describe(player)}"
            )
    if _tracing.is_staging():
        raise TypeError("match compiles itself and gives plain numbers, so call it outside jit")
    games = Batch(
        with_time_limit(game, None), as_count("num_games", num_games), sharding=None, axis_name=None
    )
    inputs = as_key(key, _USAGE), np.int32(as_count("random_moves", random_moves, 0))
    program = _tracing.Traced.of(functools.partial(_play, games, first, second), *inputs)
    moves, is_over, culprit, lead = jax.device_get(_compiled(is_checked(game))(program, *inputs))
    for lane in np.flatnonzero(culprit >= 0)[:1]:
        raise ValueError(
            f"in game {lane:,}, {('first', 'second')[culprit[lane]]} made an illegal move, or chose one from "
            "NaN. A player must follow obs['action_mask']."
        )
    if not is_over.all():
        raise ValueError(f"a game had not ended after {_MOST_MOVES:,} moves. Give the game a time limit.")
    if (moves <= random_moves).all():
        raise ValueError(
            f"every game ended within the {random_moves:,} random_moves, so neither player moved"
        )
    if np.isnan(lead).any():
        raise ValueError(f"in game {np.isnan(lead).argmax():,}, a reward is NaN")
    return Match(*(int((np.sign(lead) == sign).sum()) for sign in (1, 0, -1)))


def move_of(player: Any, game: Env, key: Array, state: Any, obs: Any) -> tuple[Array, Array]:
    """A player's actions in a batch of games, and for each whether it is illegal or was chosen from NaN."""
    space = game.action_space.expand(obs[MOVER].shape)

    def choose(key: Array, state: Any, obs: Any) -> tuple[Array, None]:
        if player is None:
            return sample_legal(space, key, obs), None
        if hasattr(player, "search"):
            return space._conform(player.search(game, key, state), "a searcher's action"), None
        return space._conform(call_policy(player, "a player's", key=key, obs=obs), "a player's action"), None

    action, _, doubt = _choices.with_doubts(choose, key, state, obs)
    is_legal = ((jnp.arange(game.action_space.flat_size) == action[:, None]) & (obs[MASK] != 0)).any(1)
    return action, ~is_legal if doubt is None else ~is_legal | doubt


class _Games(NamedTuple):
    """Each array has an axis of games."""

    state: Any
    obs: Any
    moves: Array
    is_over: Array
    culprit: Array  # the player whose bad move ended the game, or -1
    lead: Array  # the first player's return, less the second's


def _play(games: Batch, first: Any, second: Any, key: Array, random_moves: Array) -> tuple[Array, ...]:
    seat = jnp.arange(games.batch_shape[0], dtype=jnp.int32) % 2

    def turn(number: int, player: Any, key: Array, now: _Games) -> _Games:
        """The games in which it is not this player's turn wait, and so fall into step with the others."""
        player_key, random_key, step_key = random.split(key, 3)
        action, is_bad = move_of(player, games.env, player_key, now.state, now.obs)
        is_random = now.moves < random_moves
        action = jnp.where(is_random, sample_legal(games.action_space, random_key, now.obs), action)
        state, timestep = games.step(step_key, now.state, action)
        gain = (timestep.reward[:, 0] - timestep.reward[:, 1]) * jnp.float32(1 - 2 * seat)
        culprit = jnp.where(is_bad & ~is_random, number, now.culprit)
        after = _Games(state, timestep.obs, now.moves + 1, timestep.done, culprit, now.lead + gain)
        return _trees.select(~now.is_over & (now.obs[MOVER] == seat ^ number), after, now)

    def both_turns(carry: tuple[Array, _Games]) -> tuple[Array, _Games]:
        key, first_key, second_key = random.split(carry[0], 3)
        return key, turn(1, second, second_key, turn(0, first, first_key, carry[1]))

    def goes_on(carry: tuple[Array, _Games]) -> Array:
        now = carry[1]
        return ~now.is_over.all() & (now.culprit < 0).all() & (now.moves < _MOST_MOVES).all()

    reset_key, play_key = random.split(key)
    state, timestep = games.reset(reset_key)
    zeros = jnp.zeros_like(seat)
    start = _Games(state, timestep.obs, zeros, timestep.done, zeros - 1, jnp.float32(zeros))
    return jax.lax.while_loop(goes_on, both_turns, (play_key, start))[1][2:]


@functools.cache
def _compiled(raises: bool) -> Any:
    return _compiling.jit(lambda program, *inputs: program(*inputs), raises)
