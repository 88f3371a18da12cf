"""A two-player game as a task for one."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import random
from jaxenv._util import _axes, _trees
from jaxenv._util._messages import call_policy
from jaxenv.core import _auditing, _choices
from jaxenv.core._masks import MASK, MOVER, sample_legal
from jaxenv.core._params import static
from jaxenv.core.timestep import Outcome
from jaxenv.faults import Fault
from jaxenv.ops._sparse import in_any_lane
from jaxenv.spaces import Box, Dict, Discrete
from jaxenv.wrappers._base import EpisodeWrapper
from jaxenv.wrappers._functions import as_function, given_function
from jaxenv.wrappers._keys import own_key
from jaxenv.wrappers._seats import observe_as

REPLIES = "opponents_replies"  # names that loop in the compiled program


class AgainstOpponentState(NamedTuple):
    inner: Any
    seat: Array  # int32 (): the agent's
    owed: Array  # float32 (2,): its reward and the task's own from the opponent's opening, for the first step
    terminated: Array  # bool (): the game has ended, which the opening alone can bring about
    truncated: Array  # bool (): likewise
    fault: Array  # int8 (): the opening's, for the first step


class _Play(NamedTuple):
    inner: Any
    outcome: Outcome  # of the last move, with the rewards of both seats summed over the moves
    moves: Array  # uint32 (): the opponent's
    is_opponents_turn: Array


class AgainstOpponent(EpisodeWrapper):
    """Each step is the agent's move and the opponent's replies, and pays the agent's seat.

    `policy(key, obs)` gives the opponent's action for one of the game's observations; None plays legal moves
    at random. The agent's `seat` is drawn for the first episode and then alternates, unless it is given.

    - `policy` gets no batch. A learner's `agent.policy(state)` fits unless it is recurrent, and its weights
      are traced, so a new opponent does not compile again.
    - `info["seat"]` is the agent's seat. When the opponent begins, its opening is part of the reset,
      `reset_to` included.
    - The rest of `info` is that of the step's last move. A time limit inside the wrapper counts both players'
      moves.
    - If a game ends on the opponent's turn, `final_obs` is still the agent's view. It is zeros where that
      cannot be had: for a game without `observe_as`, or one inside an observation wrapper. So put those
      wrappers outside.
    """

    policy: Callable[[Array, Any], Any] | None = None
    seat: int | None = static(default=None)

    sparse_reset = "cpu"  # an opening calls the policy
    reward_space = Box(-np.inf, np.inf, ())

    def __post_init__(self) -> None:
        space, rewards = self.env.observation_space, self.env.reward_space
        has_turns = isinstance(space, Dict) and MOVER in space and MASK in space
        if not has_turns or not isinstance(self.env.action_space, Discrete) or rewards.shape != (2,):
            raise TypeError(
                "AgainstOpponent takes a turn-based game for two, with current_player and action_mask in its "
                f"observation and a reward for each seat, got {type(self.unwrapped).__name__} with the "
                f"reward space {rewards}"
            )
        if self.seat not in (None, 0, 1):
            raise ValueError(f"AgainstOpponent.seat must be 0, 1, or None to alternate, got {self.seat!r}")

    @property
    def metadata(self) -> Mapping[str, Any]:
        return {name: fact for name, fact in super().metadata.items() if name != "agent_names"}

    def wrap_state(self, key: Array, inner: Any) -> AgainstOpponentState:
        return self._opened(key, inner, random.bernoulli(random.fold_in(key, 0), 0.5))

    def restart(self, key: Array, state: AgainstOpponentState) -> AgainstOpponentState:
        return self._opened(own_key(self, key), self.env.restart(key, state.inner), 1 - state.seat)

    def transition(
        self, key: Array, state: AgainstOpponentState, action: Any
    ) -> tuple[AgainstOpponentState, Outcome]:
        inner, outcome = self.env.transition(key, state.inner, action)
        blank = self.env._blank_outcome(key, state.inner)
        over = blank._replace(terminated=state.terminated, truncated=state.truncated)
        inner, outcome = _trees.select(_ends(over), (state.inner, over), (inner, outcome))
        inner, outcome = self._replied(own_key(self, key), inner, outcome, state.seat, spare=state.inner)
        reward, task_reward = state.owed + _earned(outcome, state.seat)
        after = AgainstOpponentState(
            inner, state.seat, jnp.zeros_like(state.owed), outcome.terminated, outcome.truncated, jnp.int8(0)
        )
        fault = _auditing.worst(state.fault, outcome.fault)
        return after, outcome._replace(reward=reward, task_reward=task_reward, fault=fault)

    def observe(self, state: AgainstOpponentState) -> Any:
        # A game can end on the opponent's turn, whose view may hold hidden cards.
        return observe_as(self.env, state.inner, state.seat)

    def info(self, state: AgainstOpponentState) -> dict[str, Any]:
        return super().info(state) | {"seat": state.seat}

    def _opened(self, key: Array, inner: Any, seat: Array) -> AgainstOpponentState:
        inner, seat = _trees.strengthen(inner, "state"), jnp.int32(seat if self.seat is None else self.seat)
        inner, outcome = self._replied(key, inner, self.env._blank_outcome(key, inner), seat, spare=inner)
        return AgainstOpponentState(
            inner, seat, _earned(outcome, seat), outcome.terminated, outcome.truncated, outcome.fault
        )

    def _replied(
        self, key: Array, inner: Any, outcome: Outcome, seat: Array, spare: Any
    ) -> tuple[Any, Outcome]:
        """The opponent moves until it is the agent's turn. Lanes that wait for others play on `spare`."""

        def noted(inner: Any, outcome: Outcome, moves: Array) -> _Play:
            is_due = ~_ends(outcome) & (self.env.observe(inner)[MOVER] != seat)
            return _axes.vary(_Play(_trees.strengthen(inner, "state"), outcome, moves, is_due), self, key)

        def move(play: _Play) -> _Play:
            policy_key, move_key = random.split(random.fold_in(key, play.moves + 1))
            before = _trees.select(play.is_opponents_turn, play.inner, spare)
            action, is_bad = self._choice(policy_key, before)
            after, outcome = self.env.transition(move_key, before, action)
            fault = _trees.select(jnp.asarray(is_bad), jnp.int8(Fault.OPPONENT), outcome.fault)
            outcome = outcome._replace(
                reward=play.outcome.reward + outcome.reward,
                task_reward=play.outcome.task_reward + outcome.task_reward,
                fault=_auditing.worst(play.outcome.fault, fault),
            )
            return _trees.select(play.is_opponents_turn, noted(after, outcome, play.moves + 1), play)

        start = noted(inner, outcome, jnp.uint32(0))
        with jax.named_scope(REPLIES):
            end = jax.lax.while_loop(lambda play: in_any_lane(play.is_opponents_turn), move, start)
        return end.inner, end.outcome

    def _choice(self, key: Array, inner: Any) -> tuple[Array, Any]:
        """The opponent's move, and whether it is illegal or was chosen from NaN."""
        obs, space = self.env.observe(inner), self.env.action_space
        if self.policy is None:
            return sample_legal(space, key, obs), False

        def choose(key: Array, obs: Any) -> tuple[Array, None]:
            action = call_policy(given_function(self.policy), "the opponent's", key=key, obs=obs)
            return space._conform(action, "the opponent's action"), None

        try:
            action, _, doubt = _choices.with_doubts(choose, key, obs)
        except (IndexError, TypeError, ValueError) as error:
            error.add_note("The opponent's policy gets one observation, not a batch.")
            raise
        is_legal = ((jnp.arange(space.flat_size) == action) & (obs[MASK] != 0)).any()
        return action, ~is_legal if doubt is None else ~is_legal | doubt

    def _is_over(self, state: AgainstOpponentState) -> Array:
        return state.terminated | state.truncated

    def _check_arguments(self, arguments: dict[str, Any]) -> None:
        super()._check_arguments(arguments)
        if arguments["policy"] is not None:
            arguments["policy"] = as_function("AgainstOpponent.policy", arguments["policy"])


def _ends(outcome: Outcome) -> Array:
    return outcome.terminated | outcome.truncated


def _earned(outcome: Outcome, seat: Array) -> Array:
    by_seat = jnp.stack([outcome.reward, outcome.task_reward])
    return jnp.where(seat == 0, by_seat[:, 0], by_seat[:, 1])
