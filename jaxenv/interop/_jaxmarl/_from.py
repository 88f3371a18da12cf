"""An environment of JaxMARL, whose dicts by agent become arrays by team."""

import functools
import re
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import spaces
from jaxenv._util._extras import require
from jaxenv._util._messages import INT32_MAX
from jaxenv.core._auditing import ALIVE
from jaxenv.core._masks import MASK
from jaxenv.core.env import Env
from jaxenv.core.timestep import Outcome
from jaxenv.interop import _foreign
from jaxenv.interop._plain import unbounded
from jaxenv.registry import resolve_in
from jaxenv.wrappers._time_limit import with_time_limit

_WORLD = "world_state"
# Where nothing but the end depends on `max_steps`: by how many steps an episode outlasts it.
_PAST_THE_LIMIT = {"SimpleMPE": 1, "SMAX": 1, "OvercookedV2": 0, "JaxNav": 0}


def from_jaxmarl(id_or_env: Any, *, max_episode_steps: int | None = None, **options: Any) -> Env:
    """A JaxMARL environment as `jaxenv.make` would give it. `options` go to `jaxmarl.make`.

    - Agents called "<team>_<index>" form teams. If a team's spaces differ, each agent is a team of its own.
    - Where the source has masks, an observation is a dict of `observation` and `action_mask`. Its Hanabi is
      simultaneous, with one action for waiting.
    - Its `world_state` is the global state, and an agent that is done is not `info["alive"]`.
    - In the particle tasks, SMAX, Overcooked V2 and JaxNav, the time limit is ours and truncates. So does
      MABrax's own. The others do not tell theirs from the task's end, so that terminates.
    """
    if isinstance(id_or_env, str):
        source = _foreign.source_of(_make, resolve_in("jaxmarl", id_or_env, ids()), options)
    else:
        kind = require("jaxmarl", "jaxmarl").environments.MultiAgentEnv
        source = _foreign.given_source(id_or_env, kind, "from_jaxmarl", options, _copied)
    env = FromJaxMARL(source)
    has_world = _WORLD in env._layout.state.fields
    return with_time_limit(FromJaxMARLWithWorld(source) if has_world else env, max_episode_steps)


def ids() -> list[str]:
    return require("jaxmarl", "jaxmarl").registered_envs


class FromJaxMARL(_foreign.Foreign):
    """All its agents act at once."""

    @property
    def agent_names(self) -> tuple[str, ...]:
        teams = _teams(self.source)
        if None in teams:
            return tuple(map(str, teams[None]))
        names = {own: f"{team}_{index}" for team, each in teams.items() for index, own in enumerate(each)}
        return tuple(names[own] for own in self.source.env.agents)

    @property
    def max_episode_steps(self) -> int | None:
        return _without_limit(self.source)[1]

    @property
    def observation_space(self) -> spaces.Space:
        return unbounded(self._layout.state.obs)  # the declared shapes and bounds are often wrong

    @property
    def action_space(self) -> spaces.Space:
        return self._space(lambda names: _ours(self.source.env.action_space(names[0])).expand(len(names)))

    @property
    def reward_space(self) -> spaces.Space:
        return self._space(lambda names: spaces.Box(-np.inf, np.inf, (len(names),)))

    def info(self, state: _foreign.SourceState) -> dict[str, Any]:
        return {ALIVE: self._unpacked(state)[ALIVE]}

    def _begin(self, key: Array) -> tuple[Any, Any]:
        obs, state = self.source.env.reset(_foreign.raw_key(key))
        return self._shown(state, obs, dict.fromkeys(self.source.env.agents, True))

    def _advance(self, key: Array, theirs: Any, obs: Any, action: Any) -> tuple[Any, Any, Outcome]:
        teams, agents = _teams(self.source).items(), self.source.env.agents
        actions: Any = {
            name: (action if team is None else action[team])[index]
            for team, names in teams
            for index, name in enumerate(names)
        }
        if list(agents) == list(range(len(agents))):  # STORM numbers its agents, and unpacks their actions
            actions = tuple(actions.values())
        step = _without_limit(self.source)[0].step_env
        obs, state, rewards, dones, info = step(_foreign.raw_key(key), theirs["state"], actions)
        done, is_cut = jnp.bool_(dones["__all__"]), jnp.bool_(info.get("truncation", False))  # brax's
        alive = {name: ~jnp.bool_(dones.get(name, done)) | is_cut for name in agents}
        rewards = {name: jnp.reshape(self._own(rewards, name), ()) for name in agents}
        info = {name: self._by_team(x) if _is_by(agents, x) else x for name, x in info.items()}
        return *self._shown(state, obs, alive), Outcome(self._by_team(rewards), done & ~is_cut, is_cut, info)

    def _shown(self, state: Any, obs: Any, alive: Any) -> tuple[Any, Any]:
        env = self.source.env
        theirs = {
            "state": state,
            ALIVE: self._by_team({name: jnp.reshape(x, ()) for name, x in alive.items()}),
        }
        if isinstance(obs, dict) and _WORLD in obs:
            theirs[_WORLD] = obs[_WORLD]
        own = {name: _foreign.plain(self._own(obs, name)) for name in env.agents}
        if (legal := _masks_of(env, state)) is not None:
            own = {name: {"observation": own[name], MASK: legal[name] != 0} for name in env.agents}
        return theirs, self._by_team(own)

    def _own(self, values: Any, name: Any) -> Any:
        """In place of a dict by agent, STORM gives a tuple, or arrays with an axis of agents."""
        is_by_agent = isinstance(values, tuple) or (isinstance(values, dict) and name in values)
        return values[name] if is_by_agent else jax.tree.map(lambda leaf: leaf[name], values)

    def _by_team(self, by_agent: Any) -> Any:
        teams = {
            team: jax.tree.map(lambda *each: jnp.stack(each), *(by_agent[name] for name in names))
            for team, names in _teams(self.source).items()
        }
        return teams.get(None, teams)

    def _space(self, of_team: Any) -> spaces.Space:
        teams: Any = {team: of_team(names) for team, names in _teams(self.source).items()}
        return teams[None] if None in teams else spaces.Dict(teams)


class FromJaxMARLWithWorld(FromJaxMARL):
    @property
    def global_state_space(self) -> spaces.Space:
        return unbounded(self._layout.state.fields[_WORLD])

    def observe_globally(self, state: _foreign.SourceState) -> Array:
        return state.fields[_WORLD]


def _make(id: str, options: dict[str, Any]) -> Any:
    # By default brax would replace an episode's last observation with the next one's first.
    own = {"auto_reset": False} if re.fullmatch(r"[a-z]+_\d[x|]\d", id) else {}
    return require("jaxmarl", "jaxmarl").make(id, **own | options)


@functools.lru_cache(maxsize=32)
def _teams(source: _foreign.Source) -> dict[str | None, list[Any]]:
    """The agents' names, by team, or under None if all are one team."""
    env = source.env
    obs = jax.eval_shape(lambda: env.reset(jax.random.PRNGKey(0))[0])

    def kind(name: Any) -> Any:
        seen = jax.tree.map(np.shape, obs[name]) if isinstance(obs, dict) and name in obs else None
        return _ours(env.action_space(name)), repr(seen)

    teams: dict[str | None, list[Any]] = {}
    for name in env.agents:
        teams.setdefault(str(name).rpartition("_")[0] or "agent", []).append(name)
    if any(kind(name) != kind(names[0]) for names in teams.values() for name in names):
        return {str(name): [name] for name in env.agents}
    return {None: list(env.agents)} if len(teams) == 1 else teams


@functools.lru_cache(maxsize=32)
def _without_limit(source: _foreign.Source) -> tuple[Any, int | None]:
    """A copy of the source that never ends for the time alone, and that time; or the source, and None."""
    env = _copied(source.env)
    task = vars(env).get("_env", env)  # SMAX against an enemy of its own is a wrapper
    for kind in type(task).__mro__:
        if kind.__name__ in _PAST_THE_LIMIT:
            limit, task.max_steps = task.max_steps + _PAST_THE_LIMIT[kind.__name__], INT32_MAX
            return env, int(limit)
    return source.env, None


def _copied(env: Any) -> Any:
    """With a copy of what it wraps. A wrapper's `__getattr__` would send `copy.copy` round in circles."""
    twin = object.__new__(type(env))
    vars(twin).update({name: _copied(part) if name == "_env" else part for name, part in vars(env).items()})
    return twin


def _masks_of(env: Any, state: Any) -> Any:
    if not hasattr(env.action_space(env.agents[0]), "n"):
        return None
    try:
        return getattr(env, "get_legal_moves", env.get_avail_actions)(state)
    except NotImplementedError:
        return None


def _is_by(agents: Any, value: Any) -> bool:
    return isinstance(value, dict) and value.keys() == set(agents)


def _ours(space: Any) -> spaces.Space:
    if hasattr(space, "n"):
        return spaces.Discrete(int(space.n))
    if hasattr(space, "num_categories"):
        return spaces.MultiDiscrete(np.asarray(space.num_categories))
    if not hasattr(space, "low"):
        raise TypeError(
            f"from_jaxmarl takes Discrete, MultiDiscrete or Box actions, got {type(space).__name__}"
        )
    return spaces.Box(np.asarray(space.low), np.asarray(space.high), space.shape)
