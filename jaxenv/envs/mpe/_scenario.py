"""What the tasks share: the cycle limit, the two kinds of action, and the global state."""

import itertools
from collections.abc import Mapping
from dataclasses import KW_ONLY
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import Env, spaces, static
from jaxenv.validate import require_finite, require_within

MOVES = 5
MOST_OF_A_KIND = 128
PUSH = 5.0  # the force of a move, where a task has none of its own


class Scenario(Env):
    """A task of agents in teams. With a single team, values are arrays, and otherwise dicts by team."""

    _: KW_ONLY
    max_cycles: int = static(25, at_least=1)  # the default time limit
    continuous_actions: bool = static(False)  # actions are strengths from 0 to 1, in place of choices

    render_fps = 10

    @property
    def _teams(self) -> dict[str, int]:
        """How many agents each team has, in the original's order."""
        raise NotImplementedError

    @property
    def _observation_sizes(self) -> dict[str, int]:
        raise NotImplementedError

    @property
    def _action_sizes(self) -> dict[str, int]:
        return dict.fromkeys(self._teams, MOVES)

    @property
    def max_episode_steps(self) -> int:
        return self.max_cycles

    @property
    def agent_names(self) -> tuple[str, ...]:
        return tuple(f"{team}_{index}" for team, count in self._teams.items() for index in range(count))

    @property
    def observation_space(self) -> spaces.Space:
        sizes = self._observation_sizes
        return _by_team({team: _unbounded(count, sizes[team]) for team, count in self._teams.items()})

    @property
    def action_space(self) -> spaces.Space:
        def of_team(count: int, size: int) -> spaces.Space:
            if self.continuous_actions:
                return spaces.Box(0, 1, (count, size))
            return spaces.Discrete(size, shape=(count,))

        sizes = self._action_sizes
        return _by_team({team: of_team(count, sizes[team]) for team, count in self._teams.items()})

    @property
    def reward_space(self) -> spaces.Space:
        return _by_team({team: _unbounded(count) for team, count in self._teams.items()})

    @property
    def global_state_space(self) -> spaces.Box:
        return _unbounded(sum(count * self._observation_sizes[team] for team, count in self._teams.items()))

    def validate_state(self, state: Any) -> None:
        require_finite(state)
        if hasattr(state, "goal"):
            require_within(state, goal=(0, len(state.landmarks) - 1))
        if hasattr(state, "message"):
            require_within(state, message=(0, 1))

    def global_state(self, obs: Any) -> Array:
        """All agents' observations end to end, in the order of `agent_names`. Leading axes are kept."""
        by_team = obs if len(self._teams) > 1 else dict.fromkeys(self._teams, obs)
        wanted = {team: (count, self._observation_sizes[team]) for team, count in self._teams.items()}
        given = by_team.items() if isinstance(by_team, Mapping) else ()
        if {team: getattr(part, "shape", ())[-2:] for team, part in given} != wanted:
            raise ValueError(
                f"global_state(obs) takes the task's own observations, {self.observation_space}, with any "
                "leading axes and unchanged in shape by wrappers"
            )
        rows = [by_team[team].reshape(*by_team[team].shape[:-2], a * b) for team, (a, b) in wanted.items()]
        return jnp.concatenate(rows, axis=-1)

    def _heading(self, move: Array) -> Array:
        """The (x, y) in which each agent's move pushes it, each from -1 to 1."""
        if self.continuous_actions:
            return move[:, 2:MOVES:2] - move[:, 1:MOVES:2]
        backwards = np.array([1, 3], np.int32)
        return (move[:, None] == backwards + 1).astype(jnp.float32) - (move[:, None] == backwards)

    def _message(self, speech: Array, words: int) -> Array:
        """What each agent says, as a strength for each word."""
        if self.continuous_actions:
            return speech
        return (speech[:, None] == np.arange(words, dtype=np.int32)).astype(jnp.float32)

    def _joined(self, by_team: Mapping[str, Array]) -> Array:
        return jnp.concatenate([by_team[team] for team in self._teams])

    def _rows(self) -> dict[str, slice]:
        """Where each team lies among all agents."""
        edges = itertools.pairwise(itertools.accumulate(self._teams.values(), initial=0))
        return {team: slice(*pair) for team, pair in zip(self._teams, edges, strict=True)}


def in_a_row(*parts: Array) -> Array:
    """One row for each agent, from parts that each lead with the agent axis."""
    return jnp.concatenate([part.reshape(len(part), -1) for part in parts], axis=1)


def _unbounded(*shape: int) -> spaces.Box:
    return spaces.Box(-np.inf, np.inf, shape)


def _by_team(parts: dict[str, spaces.Space]) -> spaces.Space:
    return spaces.Dict(parts) if len(parts) > 1 else next(iter(parts.values()))
