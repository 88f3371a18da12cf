"""A JaxMARL `MultiAgentEnv` around one of ours. It imports jaxmarl, so import it after `_extras.require`."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array
from jaxmarl.environments import multi_agent_env
from jaxmarl.environments import spaces as their_spaces

from jaxenv import masks, random, spaces
from jaxenv._util import _trees
from jaxenv._util._strictness import lenient
from jaxenv.core import _auditing
from jaxenv.core.agents import Agents, require_global_state_space
from jaxenv.core.env import Env, innermost_state
from jaxenv.interop import _agents
from jaxenv.spaces._bounds import without_axis
from jaxenv.wrappers._seats import observe_as

_ALL, _WORLD, _SHAPED = "__all__", "world_state", "shaped_reward"


@struct.dataclass
class State(multi_agent_env.State):
    """It also answers for the fields of the task's own state."""

    inner: Any  # our environment's state. `done` and `step` come from the base

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "inner":
            raise AttributeError(name)
        return getattr(innermost_state(self.inner), name)


class JaxMARLEnv(multi_agent_env.MultiAgentEnv):
    """It also answers for the task's attributes, such as SMAX's `num_allies`."""

    def __init__(self, env: Env) -> None:
        in_turns = Agents.of(env).kind == "turn_based"
        crowd = _agents.named_agents(env) if in_turns else _agents.simultaneous_agents(env, "to_jaxmarl")
        if in_turns and not (isinstance(env.action_space, spaces.Discrete) and not env.action_space.shape):
            raise TypeError(
                f"to_jaxmarl needs one Discrete action for a game in turns, got {env.action_space}"
            )
        require_global_state_space(env)
        super().__init__(len(crowd.names))
        if in_turns:  # JaxMARL calls its players agents
            names = tuple(f"agent_{seat}" for seat in range(self.num_agents))
            crowd = dataclasses.replace(crowd, names=names, teams=(crowd.teams[0]._replace(names=names),))
        self._ours, self._crowd, self._in_turns, self.agents = env, crowd, in_turns, list(crowd.names)
        for team in crowd.teams:
            seen = _bare(team.observation_space)
            for index, name in enumerate(team.names):
                own = (
                    team.action_space
                    if in_turns
                    else without_axis(team.of(env.action_space), slice(index, index + 1))
                )
                self.observation_spaces[name] = _theirs(seen, is_observed=True)
                self.action_spaces[name] = _theirs(spaces.Discrete(own.flat_size + 1) if in_turns else own)
        if self.name == "Hanabi":  # JaxMARL's has a number for a shape, and its trainers count on that
            for space in self.observation_spaces.values():
                space.shape = np.int64(space.shape[0])
        self.max_steps, self.obs_size = (
            env.max_episode_steps,
            _bare(crowd.teams[0].observation_space).flat_size,
        )
        if crowd.global_state_space is not None:
            self.state_size = crowd.global_state_space.flat_size

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._ours.unwrapped, name)

    @property
    def name(self) -> str:
        return type(self._ours.unwrapped).__name__

    @property
    def agent_classes(self) -> dict[str, list[str]]:
        return {team.key or "agent": list(team.names) for team in self._crowd.teams}

    def observation_space(self, agent: str | None = None) -> Any:
        return self.observation_spaces[agent or self.agents[0]]

    def action_space(self, agent: str | None = None) -> Any:
        return self.action_spaces[agent or self.agents[0]]

    @lenient
    def reset(self, key: Array) -> tuple[dict[str, Any], State]:
        state = State(jnp.bool_(False), jnp.int32(0), self._ours.reset(key)[0])
        return self.get_obs(state), state

    @lenient
    def step(self, key: Array, state: State, actions: Any, reset_state: State | None = None) -> Any:
        step_key, reset_key = random.split(key)
        _, after, rewards, dones, info = self.step_env(step_key, state, actions)
        if reset_state is None:
            inner = self._ours.reset_where(reset_key, after.inner, after.done)[0]
            reset_state = State(jnp.bool_(False), jnp.int32(0), inner)
        after = _trees.select(after.done, reset_state, after)
        return self.get_obs(after), after, rewards, dones, info

    @lenient
    def step_env(self, key: Array, state: State, actions: Any) -> Any:
        inner, timestep, fault = self._ours._step(key, state.inner, self._joint(state, actions))
        after = State(timestep.done, state.step + 1, inner)
        rewards = self._by_agent(_auditing.nan_where(fault, timestep.reward))
        if self._in_turns and self._ours.unwrapped.shares_reward:
            rewards[_ALL] = rewards[self.agents[0]]
        dones = dict.fromkeys([*self.agents, _ALL], timestep.done)
        if _auditing.ALIVE in timestep.info:
            dones |= jax.tree.map(jnp.logical_not, self._by_agent(timestep.info[_auditing.ALIVE]))
            dones = {name: done | timestep.done for name, done in dones.items()}
        # Trainers reshape every entry of `info` to one for each agent, so it has only what JaxMARL's has.
        info = {_SHAPED: self._by_agent(timestep.info[_SHAPED])} if _SHAPED in timestep.info else {}
        return self.get_obs(after), after, rewards, dones, info

    @lenient
    def get_obs(self, state: State) -> dict[str, Any]:
        if self._in_turns:
            each = {name: observe_as(self._ours, state.inner, seat) for seat, name in enumerate(self.agents)}
        else:
            each = self._by_agent(self._ours.observe(state.inner))
        obs = {name: _bare(own) for name, own in each.items()}
        if self.name == "SMAX":  # JaxMARL's others have no such entry, and their trainers stack all of `obs`
            obs[_WORLD] = self.get_world_state(state)
        return jax.tree.map(lambda x: jnp.float32(x) if x.dtype in (bool, np.uint8) else x, obs)

    def get_world_state(self, state: State) -> Any:
        if self._crowd.observe_globally is None:
            raise NotImplementedError(f"{self.name} has no global state")
        return self._crowd.observe_globally(innermost_state(state))

    @lenient
    def get_avail_actions(self, state: State) -> dict[str, Array]:
        obs = self._ours.observe(state.inner)
        if self._in_turns:
            legal = (
                masks.mask_of(obs) if masks.MASK in obs else jnp.ones(self._ours.action_space.flat_size, bool)
            )
            moves = (obs[masks.MOVER] == seat for seat in range(self.num_agents))
            each = {name: jnp.append(legal & own, ~own) for name, own in zip(self.agents, moves, strict=True)}
        else:
            each = {name: masks.mask_of(own) for name, own in self._by_agent(obs).items()}
        return {
            name: jnp.ones(getattr(self.action_spaces[name], "n", ())) if mask is None else jnp.float32(mask)
            for name, mask in each.items()
        }

    get_legal_moves = get_avail_actions

    def _by_agent(self, values: Any) -> dict[str, Any]:
        return {
            name: jax.tree.map(lambda x, index=index: x[index], team.of(values))
            for team in self._crowd.teams
            for index, name in enumerate(team.names)
        }

    def _joint(self, state: State, actions: Any) -> Any:
        if missing := [name for name in self.agents if name not in actions]:
            raise ValueError(
                f"step needs a dict with an action for each of env.agents, but it lacks {missing}"
            )

        def stacked(like: Array, *each: Any) -> Array:  # trainers leave axes of length 1 on an action
            return jnp.stack([jnp.reshape(own, like.shape) for own in each])

        teams = [
            jax.tree.map(
                stacked, jax.eval_shape(team.action_space.zeros), *(actions[name] for name in team.names)
            )
            for team in self._crowd.teams
        ]
        return (
            teams[0][self._ours.observe(state.inner)[masks.MOVER]]
            if self._in_turns
            else self._crowd.join(teams)
        )


def _bare(obs: Any) -> Any:
    """An observation or its space, without the mask and the mover, and alone if one entry is left."""
    rest, kept = masks.split_mask(obs)
    return next(iter(rest.values())) if kept and len(rest.keys()) == 1 else rest


def _theirs(space: spaces.Space, is_observed: bool = False) -> Any:
    if isinstance(space, spaces.Dict):
        return their_spaces.Dict({name: _theirs(part, is_observed) for name, part in space.items()})
    if isinstance(space, spaces.Tuple):
        return their_spaces.Tuple([_theirs(part, is_observed) for part in space])
    if isinstance(space, spaces.Discrete) and not space.shape:
        return their_spaces.Discrete(space.n)
    if isinstance(space, spaces.MultiDiscrete) and len(space.shape) == 1:
        return their_spaces.MultiDiscrete(space.nvec.tolist())
    if not isinstance(space, spaces.Box):
        raise TypeError(f"JaxMARL has no space like {space}")
    dtype = jnp.float32 if is_observed and space.dtype in (bool, np.uint8) else space.dtype
    return their_spaces.Box(space.low.astype(dtype), space.high.astype(dtype), space.shape, dtype)
