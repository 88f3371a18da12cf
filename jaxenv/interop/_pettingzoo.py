"""The classes behind `to_pettingzoo`. This imports pettingzoo, so import it only after `_extras.require`."""

import copy
import operator
from collections.abc import Iterable, Mapping
from typing import Any

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import pettingzoo

from jaxenv import spaces
from jaxenv._util import _trees
from jaxenv._util._messages import describe
from jaxenv.core._auditing import ALIVE
from jaxenv.core._masks import MASK, MOVER, mask_of
from jaxenv.core.agents import GLOBAL_STATE, Agents, Team
from jaxenv.core.env import Env, info_space_of
from jaxenv.interop import _agents
from jaxenv.interop._gymnasium import _data as data
from jaxenv.interop._gymnasium._env import metadata_of
from jaxenv.interop._gymnasium._spaces import to_space
from jaxenv.interop._gymnasium._values import as_value
from jaxenv.interop._plain import info_space, plain_env
from jaxenv.interop._stepper._lanes import Report
from jaxenv.interop._stepper._stepper import SeededAsOne
from jaxenv.spaces import Space
from jaxenv.spaces._bounds import map_values, without_axis
from jaxenv.wrappers import EpisodeWrapper
from jaxenv.wrappers._seats import observe_as


class Agent:
    def __init__(self, name: str, observations: Space, actions: Space) -> None:
        self.name, self._observations, self._actions = name, observations, actions
        self.observation_space, self.action_space = to_space(observations), to_space(actions)
        self._has_mask = mask_of(observations) is not None
        if self._has_mask:
            template = jax.tree.map(lambda leaf: np.zeros(leaf.shape), observations._template()[MASK])
            self.observation_space[MASK] = _mask_space(self._mask(template))

    def observation(self, obs: Any) -> Any:
        """A copy of `obs`, which has an axis of one lane."""
        plain = map_values(_of_the_lane, self._observations, obs)
        return plain | {MASK: self._mask(plain[MASK])} if self._has_mask else plain

    def action(self, action: Any) -> Any:
        return as_value(self._actions, self.action_space, action, f"the action of {self.name}")

    def idle_action(self) -> Any:
        return jax.device_get(self._actions._clip(self._actions.zeros()))

    def _mask(self, mask: Any) -> Any:
        """As the action space's `sample` takes it: int8, with no entries beyond the agent's own actions."""
        if isinstance(self._actions, spaces.Discrete) and not self._actions.shape:
            return mask[: self._actions.n].astype(np.int8)
        if isinstance(self.action_space, gymnasium.spaces.MultiDiscrete) and len(self._actions.shape) == 1:
            return tuple(row[:n].astype(np.int8) for row, n in zip(mask, self.action_space.nvec, strict=True))
        return jax.tree.map(lambda leaf: leaf.astype(np.int8), mask)


def _of_the_lane(space: Space, x: Any) -> Any:
    value = data.as_lanes(space, x, 1)[0]
    return np.int64(value) if isinstance(value, int) else value  # PettingZoo's test asks for a dtype


def _mask_space(mask: Any) -> Any:
    if isinstance(mask, dict):
        return gymnasium.spaces.Dict({name: _mask_space(part) for name, part in mask.items()})
    if isinstance(mask, tuple):
        return gymnasium.spaces.Tuple(map(_mask_space, mask))
    return gymnasium.spaces.Box(0, 1, mask.shape, np.int8)


class _Adapter:
    """What the two kinds share. Reports have an axis of one lane."""

    agents: list[str]

    def _adapt(self, env: Env, crowd: Agents, agents: Iterable[Agent], render_mode: str | None) -> None:
        self.render_mode, self._crowd = render_mode, crowd
        self.metadata = metadata_of(env, render_mode, "to_pettingzoo") | {
            "name": type(env.unwrapped).__name__
        }
        self._by_name = {agent.name: agent for agent in agents}
        self.possible_agents, self.agents = list(crowd.names), []
        self.observation_spaces = {
            name: self._by_name[name].observation_space for name in self.possible_agents
        }
        self.action_spaces = {name: self._by_name[name].action_space for name in self.possible_agents}
        _agents.require_alive_like_reward(info_space(env), env.reward_space)
        self._declared, with_state = info_space_of(env).spaces, _agents.with_global_state(env)
        self._states = None if with_state is env else info_space_of(with_state)[GLOBAL_STATE]
        if self._states is not None:
            self.state_space = to_space(self._states)
        self._stepper = SeededAsOne(with_state, (1,), None)
        self._report: Report | None = None

    def observation_space(self, agent: str) -> Any:
        return self._agent(agent).observation_space

    def action_space(self, agent: str) -> Any:
        return self._agent(agent).action_space

    def state(self) -> Any:
        if self._states is None:
            raise NotImplementedError(f"{self.metadata['name']} defines no global_state")
        return data.as_lanes(self._states, self._last("state()").info[GLOBAL_STATE], 1)[0]

    def render(self) -> Any:
        if self.render_mode is None:
            gymnasium.logger.warn("render() draws nothing without render_mode='rgb_array'")
            return None
        return self._stepper.render()[0]

    def close(self) -> None:
        """There is nothing to release."""

    def _agent(self, name: str) -> Agent:
        if name not in self._by_name:
            raise KeyError(f"there is no agent {name!r}. The agents are: {', '.join(self.possible_agents)}.")
        return self._by_name[name]

    def _last(self, call: str) -> Report:
        if self._report is None:
            raise RuntimeError(f"call reset() before {call}")
        return self._report

    def _start(self, seed: int | None) -> Report:
        if seed is not None:
            self._stepper.seed(seed)
        report = self._stepper.reset()
        if ALIVE in report.info:
            report.info[ALIVE] = _agents.alive_at_reset(report.info[ALIVE])
        self._report, self._finished = report, set[str]()
        self.agents = self._in_play(report)
        return report

    def _require_running(self) -> None:
        self._last("step()")
        if not self.agents:
            raise RuntimeError("the episode has ended, so call reset() before step()")

    def _in_play(self, report: Report) -> list[str]:
        """The agents who are alive. PettingZoo lets none come back who has once finished."""
        alive = self._each(report.info[ALIVE]) if ALIVE in report.info else None
        return [n for n in self.possible_agents if n not in self._finished and (alive is None or alive[n])]

    def _advance(self, action: Any) -> tuple[Report, list[dict[str, Any]]]:
        """A step's report, then the rewards, terminations and truncations of who was or is in play."""
        report = self._report = self._stepper.step(action)
        alive, rewards = set(self._in_play(report)), self._each(report.reward)
        concerned = alive.union(self.agents)
        names = [name for name in self.possible_agents if name in concerned]
        terminations = {name: report.terminated.item() or name not in alive for name in names}
        truncations = dict.fromkeys(names, report.truncated.item())
        self._finished.update(name for name in names if terminations[name] or truncations[name])
        return report, [{name: rewards[name] for name in names}, terminations, truncations]

    def _each(self, numbers: Any) -> dict[str, Any]:
        """Python's numbers by agent, from something shaped like the reward."""
        rows = (zip(team.names, team.of(numbers)[0].tolist(), strict=True) for team in self._crowd.teams)
        return {name: number for row in rows for name, number in row}

    def _infos(self, report: Report, names: Iterable[str]) -> dict[str, dict[str, Any]]:
        own = {ALIVE} if self._states is None else {ALIVE, GLOBAL_STATE}
        shared = {name: value for name, value in report.info.items() if name not in own}
        info = data.lane_infos(data.info_columns(self._declared, shared, 1), 1)[0]
        return {name: copy.deepcopy(info) for name in names}


class ParallelEnv(_Adapter, pettingzoo.ParallelEnv):
    def __init__(self, env: Env, render_mode: str | None) -> None:
        crowd, env = _agents.simultaneous_agents(env, "to_pettingzoo"), plain_env(env, False)
        both = env.observation_space, env.action_space
        self._places = {name: (team, index) for team in crowd.teams for index, name in enumerate(team.names)}
        agents = (
            Agent(name, *(without_axis(team.of(space), slice(index, index + 1)) for space in both))
            for name, (team, index) in self._places.items()
        )
        self._adapt(env, crowd, agents, render_mode)
        self.metadata["is_parallelizable"] = True
        self._idle = {name: agent.idle_action() for name, agent in self._by_name.items()}
        self._action_types = env.action_space._template()

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[dict[str, Any], dict[str, Any]]:
        report = self._start(seed)
        return self._observations(report, self.agents), self._infos(report, self.agents)

    def step(self, actions: Mapping[str, Any]) -> tuple[dict[str, Any], ...]:
        self._require_running()
        report, outcome = self._advance(self._joint(actions))
        names = list(outcome[0])
        self.agents = [name for name in names if name not in self._finished]
        return self._observations(report, names), *outcome, self._infos(report, names)

    def _joint(self, actions: Mapping[str, Any]) -> Any:
        if not isinstance(actions, Mapping):
            raise TypeError(
                f"step(actions) takes a dict with an action for each agent, got {describe(actions)}"
            )
        given = {self._agent(name).name for name in actions}
        if missing := [name for name in self.agents if name not in given]:
            raise ValueError(f"step(actions) needs an action for each of env.agents, but lacks {missing}")
        each = self._idle | {name: self._by_name[name].action(actions[name]) for name in self.agents}

        def stacked(team: Team) -> Any:
            rows = (each[name] for name in team.names)
            return jax.tree.map(
                lambda like, *x: np.array([x], like.dtype), team.of(self._action_types), *rows
            )

        return self._crowd.join([stacked(team) for team in self._crowd.teams])

    def _observations(self, report: Report, names: Iterable[str]) -> dict[str, Any]:
        def seen(name: str, team: Team, index: int) -> Any:
            own = jax.tree.map(operator.itemgetter((slice(None), index)), team.of(report.obs))
            return self._by_name[name].observation(own)

        return {name: seen(name, *self._places[name]) for name in names}


class _EverySeat(EpisodeWrapper):
    """Observes who is to move, and then what each seat sees. Only the mover has legal actions."""

    @property
    def observation_space(self) -> spaces.Tuple:
        whole: Any = self.env.observation_space
        return spaces.Tuple([whole[MOVER], *[self._view_space] * self.reward_space.shape[0]])

    @property
    def _view_space(self) -> Space:
        whole: Any = self.env.observation_space
        return spaces.Dict({name: part for name, part in whole.items() if name != MOVER})

    def observe(self, state: Any) -> tuple[Any, ...]:
        obs = _trees.strengthen(self.env.observe(state.inner), "obs")
        mover = obs[MOVER]

        def view(seat: int) -> Any:
            waiting = dict(observe_as(self.env, state.inner, jnp.int32(seat)))
            if MASK in obs:
                waiting[MASK] = jax.tree.map(jnp.zeros_like, obs[MASK])
            moving, waiting = ({name: x[name] for name in obs if name != MOVER} for x in (obs, waiting))
            return _trees.select(mover == seat, moving, self._view_space._clip(waiting))

        return mover, *map(view, range(self.reward_space.shape[0]))


class TurnBasedEnv(_Adapter, pettingzoo.AECEnv):
    def __init__(self, env: Env, render_mode: str | None) -> None:
        seats, env = _agents.named_agents(env), plain_env(_EverySeat(env), False)
        views: Any = env.observation_space
        self._adapt(
            env, seats, (Agent(name, views[1], env.action_space) for name in seats.names), render_mode
        )
        self.metadata["is_parallelizable"] = False

    def reset(self, seed: int | None = None, options: Any = None) -> None:
        report = self._start(seed)
        self.rewards, self._cumulative_rewards = (dict.fromkeys(self.agents, 0.0) for _ in range(2))
        self.terminations, self.truncations = (dict.fromkeys(self.agents, False) for _ in range(2))
        self._pass_turn(report)

    def observe(self, agent: str) -> Any:
        views = self._last("observe()").obs[1:]
        return self._agent(agent).observation(views[self.possible_agents.index(agent)])

    def step(self, action: Any) -> None:
        self._require_running()
        mover = self.agent_selection
        if mover in self._finished:
            self._was_dead_step(action)
            return
        in_a_lane = jax.tree.map(lambda leaf: leaf[None], self._by_name[mover].action(action))
        report, (self.rewards, self.terminations, self.truncations) = self._advance(in_a_lane)
        self.agents = list(self.rewards)
        earlier = self._cumulative_rewards | {mover: 0.0}
        self._cumulative_rewards = {name: earlier.get(name, 0.0) + self.rewards[name] for name in self.agents}
        self._pass_turn(report)

    def _pass_turn(self, report: Report) -> None:
        self.infos, self._skip_agent_selection = self._infos(report, self.agents), None
        self.agent_selection: str = self.possible_agents[report.obs[0].item()]
        self._deads_step_first()
