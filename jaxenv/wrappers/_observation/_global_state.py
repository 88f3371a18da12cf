"""The global state beside each agent's observation, for a centralised critic."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxenv.core._masks import dict_like, split_mask
from jaxenv.core.agents import GLOBAL_STATE, Agents, Team, require_global_state_space
from jaxenv.core.env import innermost_state
from jaxenv.spaces import Box, Dict, Space
from jaxenv.wrappers._base import EpisodeWrapper


class GlobalStateObservation(EpisodeWrapper):
    """Adds `global_state` to each agent's observation. One that is no dict goes under `observation`.

    So `final_obs` has the global state of an episode's last step, and `obs` that of the next one's first.
    It is the task's own, whatever wrappers lie between. For simultaneous agents whose task has none, it is
    all their observations, flat and end to end. Put it outside the other observation wrappers.
    """

    def __post_init__(self) -> None:
        agents = Agents.of(self.env)
        if agents.observe_globally is None and agents.kind != "simultaneous":
            raise TypeError(
                f"{type(self.unwrapped).__name__} has no global state. It needs simultaneous agents, or "
                "observe_globally(state) and a global_state_space."
            )
        require_global_state_space(self.env)

    @property
    def observation_space(self) -> Space:
        agents = Agents.of(self.env)
        space: Any = agents.global_state_space
        if agents.observe_globally is None:
            sizes = (
                len(team.names) * split_mask(team.observation_space)[0].flat_size for team in agents.teams
            )
            space = Box(-np.inf, np.inf, (sum(sizes),))
        return _added(agents, self.env.observation_space, lambda team: space.expand(team.shape))

    def observe(self, state: Any) -> Any:
        agents, obs = Agents.of(self.env), super().observe(state)

        def flat(team: Team) -> Any:
            return split_mask(team.observation_space)[0].flatten(split_mask(team.of(obs))[0]).ravel()

        if agents.observe_globally is None:
            whole = jnp.concatenate(list(map(flat, agents.teams)))
        else:
            whole = agents.observe_globally(innermost_state(state))
        return _added(
            agents, obs, lambda team: jax.tree.map(lambda x: jax.lax.broadcast(x, team.shape), whole)
        )

    @property
    def _may_observe_nan(self) -> bool:
        return self.env._may_observe_nan


def _added(agents: Agents, obs: Any, of_team: Callable[[Team], Any]) -> Any:
    """`obs` or its space, with an entry more for each team."""

    def extended(team: Team) -> Any:
        own = team.of(obs)
        parts = dict(own.items()) if isinstance(own, (dict, Dict)) else {"observation": own}
        if GLOBAL_STATE in parts:
            raise TypeError(f"the observation has {GLOBAL_STATE!r} already. MAPPO adds that itself.")
        return dict_like(own, parts | {GLOBAL_STATE: of_team(team)})

    parts = agents.join(list(map(extended, agents.teams)))
    return parts if agents.teams[0].key is None else dict_like(obs, dict(obs.items()) | parts)
