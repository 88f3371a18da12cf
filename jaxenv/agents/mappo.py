"""Multi-agent PPO (Yu et al., 2022): each agent acts on its own observation, and a critic sees everything."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

import jaxenv
from jaxenv import Team, spaces, wrappers
from jaxenv.agents import parts
from jaxenv.agents.parts import static
from jaxenv.agents.ppo import PPO

GLOBAL_STATE, INDEX = "global_state", "agent_index"  # entries of what the networks get


class Head(nn.Module):
    """The default actor, or without an `action_space` the critic: an encoder, and then an MLP."""

    observation_space: spaces.Space
    action_space: spaces.Space | None
    hidden_sizes: Sequence[int]

    @nn.compact
    def __call__(self, obs: Any, memory: Array | None = None) -> Any:
        actions = spaces.Discrete(1) if self.action_space is None else self.action_space
        features, memory, members = parts.Encoder(self.observation_space, actions, name="encoder")(
            obs, memory
        )
        mlp = functools.partial(parts.MLP, self.hidden_sizes, activation=nn.tanh, name="mlp")
        if self.action_space is None:
            output = mlp(1)(features)
        else:
            output = parts.policy_head(
                self, functools.partial(mlp, output_gain=0.01), features, members, actions
            )
        return output if memory is None else (output, memory)

    def initial_carry(self, batch_shape: tuple[int, ...]) -> Array:
        return jnp.zeros((*batch_shape, self.hidden_sizes[0]), jnp.float32)


class ActorAndCritic(nn.Module):
    """The two as one network for PPO. Only the critic is shown the global state."""

    actor: Any
    critic: Any
    team_size: int | None  # None to tell no agent its index

    def __call__(self, obs: dict[str, Any], memory: Any = None) -> Any:
        if self.team_size is not None:  # the agents are the last of the batch axes, which arrive as one
            rows = len(jax.tree.leaves(obs)[0])
            obs = obs | {INDEX: jnp.arange(rows, dtype=jnp.int32) % self.team_size}
        own = {name: part for name, part in obs.items() if name != GLOBAL_STATE}
        outputs, remembered = [], {}
        for name, seen in (("actor", own), ("critic", obs)):
            if name in (memory or ()):
                output, remembered[name] = getattr(self, name)(seen, memory[name])
            else:
                output = getattr(self, name)(seen)
            outputs.append(output)
        return tuple(outputs) if memory is None else (tuple(outputs), remembered)

    @nn.nowrap
    def initial_carry(self, batch_shape: tuple[int, ...]) -> dict[str, Any]:
        modules = {"actor": self.actor, "critic": self.critic}
        memory = {
            name: own.initial_carry(batch_shape)
            for name, own in modules.items()
            if hasattr(own, "initial_carry")
        }
        if not memory:
            raise TypeError(
                "with recurrent=True, the actor or the critic needs a method initial_carry(batch_shape)"
            )
        return memory


class MAPPO(PPO):
    """PPO whose critic gets the global state beside each agent's observation. The policy never needs it.

    `network` is `(actor, critic)`, or a dict of such pairs by team. Each takes a dict, as
    `wrappers.GlobalStateObservation` gives it, with any `agent_index`; the actor's lacks `global_state`.
    """

    agent_indices: bool = static(True)  # each agent is told which of its team it is

    presets = parts.PRESETS["MAPPO"]

    def _task(self, env: jaxenv.Env) -> jaxenv.Env:
        return wrappers.GlobalStateObservation(env)

    def _as_in_task(self, obs: Any) -> Any:
        def with_blank_state(team: Team, obs: Any) -> Any:
            entries: Any = team.observation_space
            own = obs if isinstance(obs, dict) else {"observation": obs}
            name = next(iter(own))
            leaf, single = (
                jax.tree.leaves(each)[0] for each in (own[name], jax.eval_shape(entries[name].zeros))
            )
            return own | {
                GLOBAL_STATE: entries[GLOBAL_STATE].expand(leaf.shape[: leaf.ndim - single.ndim]).zeros()
            }

        return parts.teams_of(self).map(with_blank_state, obs)

    def _check(self, team: Team) -> None:
        super()._check(team)
        if self.one_hot_cells is not None:
            raise TypeError("MAPPO has no use for one_hot_cells")

    def _network(self) -> parts.Network:
        return dataclasses.replace(super()._network(), given=None, default=self._actor_and_critic)

    def _actor_and_critic(self, team: Team) -> nn.Module:
        # Players who take turns observe their seats anyway.
        size = team.shape[0] if self.agent_indices and team.shape else None
        seen: Any = team.observation_space
        entries = dict(seen.items()) | ({} if size is None else {INDEX: spaces.Discrete(size)})
        own = spaces.Dict({name: part for name, part in entries.items() if name != GLOBAL_STATE})
        pair = self.network.get(team.key) if isinstance(self.network, Mapping) else self.network
        if self.network is None:
            pair = (
                Head(own, team.action_space, self.hidden_sizes),
                Head(spaces.Dict(entries), None, self.hidden_sizes),
            )
        if type(pair) is not tuple or len(pair) != 2:
            raise TypeError("MAPPO's network must be two modules, (actor, critic), or a dict of such by team")
        return ActorAndCritic(pair[0], pair[1], size)
