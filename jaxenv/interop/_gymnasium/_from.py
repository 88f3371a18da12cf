"""Gymnasium environments inside compiled code, through callbacks."""

import contextlib
import functools
from collections.abc import Callable, Mapping
from typing import Any

import jax
import numpy as np
from jax import Array

from jaxenv import random
from jaxenv._util import _trees
from jaxenv._util._extras import require
from jaxenv._util._messages import as_count, describe
from jaxenv.core import _guards
from jaxenv.interop._gymnasium._values import as_actions, as_space, as_value
from jaxenv.interop._host._env import HostEnv, Lanes, Step, View
from jaxenv.spaces import Dict, Space
from jaxenv.spaces._nesting import stacked

_RESET, _STEP = ("obs", "info"), ("obs", "reward", "terminated", "truncated", "info")


def from_gymnasium(
    id_or_factory: str | Callable[..., Any],
    num_envs: int,
    *,
    max_length: int | None = None,
    max_nodes: int | None = None,
    max_edges: int | None = None,
    observation_space: Space | None = None,
    info_space: Dict | None = None,
    **kwargs: Any,
) -> HostEnv:
    """`num_envs` Gymnasium environments as one batch with `make_vec`'s contract, which is not pure.

    Args:
        id_or_factory: An id for `gymnasium.make`, or a function that makes one environment.
        num_envs: The number of lanes. They are stepped in turn, in this process.
        max_length: The capacity of every `Sequence`.
        max_nodes: With `max_edges`, the capacity of every `Graph`.
        observation_space: One lane's jaxenv space, in place of the converted one.
        info_space: The entries of `info` to bring in. One that a step lacks is zeros.
        kwargs: For `gymnasium.make` or the factory.
    """
    gymnasium, num_envs = require("gymnasium", "gymnasium"), as_count("num_envs", num_envs)
    if not isinstance(id_or_factory, str) and not callable(id_or_factory):
        raise TypeError(
            "from_gymnasium takes an id, or a function that makes a new environment for each lane, got "
            f"{describe(id_or_factory)}"
        )
    if observation_space is not None:
        _guards.require_space(observation_space, "observation_space")
    if not isinstance(info_space, Dict | None):
        raise TypeError(f"info_space must be a jaxenv.spaces.Dict, got {type(info_space)}")
    is_id = isinstance(id_or_factory, str)
    make = functools.partial(gymnasium.make, id_or_factory) if is_id else id_or_factory
    capacities = {"max_length": max_length, "max_nodes": max_nodes, "max_edges": max_edges}
    with contextlib.ExitStack() as on_failure:
        envs = [_new(gymnasium, make, kwargs, on_failure)]
        if observation_space is None:
            observation_space = as_space(envs[0].observation_space, "observation_space", capacities)
        action_space = as_space(envs[0].action_space, "action_space", capacities, is_action=True)
        envs += [_new(gymnasium, make, kwargs, on_failure) for _ in range(num_envs - 1)]
        if len({id(env.unwrapped) for env in envs}) < num_envs:
            raise ValueError("the factory gave the same environment twice, but each lane needs its own")
        return HostEnv(
            _Lanes(envs, on_failure.pop_all(), observation_space, action_space, info_space or Dict())
        )


def _new(gymnasium: Any, make: Any, kwargs: dict[str, Any], closing: contextlib.ExitStack) -> Any:
    env = make(**kwargs)
    if hasattr(env, "close"):
        closing.callback(env.close)
    if not isinstance(env, gymnasium.Env) or isinstance(env, gymnasium.vector.VectorEnv):
        raise TypeError(f"the factory must give one gymnasium.Env, not a vector of them, got {describe(env)}")
    return env


def _checked(result: Any, env: Any, call: str, names: tuple[str, ...]) -> Any:
    if (
        not isinstance(result, (tuple, list))
        or len(result) != len(names)
        or not isinstance(result[-1], Mapping)
    ):
        got = f"({', '.join(map(describe, result))})" if isinstance(result, tuple) else describe(result)
        raise TypeError(f"{call} of {env} must return ({', '.join(names)}), with a dict for info, got {got}")
    return result


class _Lanes(Lanes):
    def __init__(
        self, envs: list[Any], closing: contextlib.ExitStack, observations: Space, actions: Space, infos: Dict
    ) -> None:
        first, spec = envs[0], envs[0].spec
        super().__init__(
            f"from_gymnasium({spec.id if spec else type(first.unwrapped).__name__!r}, {len(envs)})"
        )
        self.num_envs = self.batch_size = len(envs)
        self.observation_space, self.action_space, self.info_space = observations, actions, infos
        self.max_episode_steps = spec.max_episode_steps if spec else None
        self.metadata = {name: first.metadata[name] for name in ["render_fps"] if name in first.metadata}
        self._envs, self._closing = envs, closing
        self._sources = first.observation_space, first.action_space
        self._template = View(observations._template(), infos._template())
        self._blank = _trees.zeros_on_host(self._template)

    def restart(self, key: Array, ticket: Array | None, mask: Array) -> tuple[Array, View]:
        return self.call(self._restart, self.view_template, ticket, random.bits(key, mask.shape), mask)

    def step(self, ticket: Array, action: Any) -> tuple[Array, Step, View]:
        view = self.view_template
        reward, flag = (jax.ShapeDtypeStruct((self.num_envs,), dtype) for dtype in (np.float32, np.bool_))
        ticket, (*step, after) = self.call(self._step, (view, reward, flag, flag, view), ticket, action)
        return ticket, Step(*step, task_reward=step[1]), after  # type: ignore[misc]

    def render(self) -> Any:
        if self._envs[0].render_mode != "rgb_array":
            raise ValueError(f'{self} was not made with render_mode="rgb_array"')
        return np.stack([env.render() for env in self._envs])

    def _release(self) -> None:
        self._envs = []
        self._closing.close()

    def _restart(self, seeds: Any, mask: Any) -> View:
        lanes = zip(self._envs, seeds.tolist(), mask, strict=True)
        return self._batch(
            [self._first_view(env, seed=seed) if on else self._blank for env, seed, on in lanes]
        )

    def _step(self, actions: Any) -> tuple[Any, ...]:
        finals, fresh = [], []
        rewards = np.zeros(self.num_envs, np.float32)
        terminated, truncated = np.zeros((2, self.num_envs), bool)
        actions = as_actions(self.action_space, self._sources[1], actions, self.num_envs)
        for at, (env, action) in enumerate(zip(self._envs, actions, strict=True)):
            obs, reward, terminated[at], truncated[at], info = _checked(env.step(action), env, "step", _STEP)
            if reward is None:  # NumPy would make it NaN
                raise TypeError(f"{env} gave None as a reward")
            rewards[at] = reward
            finals.append(self._view(obs, info))
            if terminated[at] or truncated[at]:
                fresh.append(self._first_view(env))
        final = after = self._batch(finals)
        if fresh:
            after = jax.tree.map(np.copy, final)
            for lanes, rows in zip(*map(jax.tree.leaves, (after, self._batch(fresh))), strict=True):
                lanes[terminated | truncated] = rows
        return final, rewards, terminated, truncated, after

    def _first_view(self, env: Any, **options: Any) -> View:
        return self._view(*_checked(env.reset(**options), env, "reset", _RESET))

    def _view(self, obs: Any, info: dict[str, Any]) -> View:
        entries = self._blank.info.copy()
        for name in entries:
            if name in info:
                entries[name] = as_value(self.info_space[name], None, info[name], f"info[{name!r}]")
        return View(as_value(self.observation_space, self._sources[0], obs, "obs"), entries)

    def _batch(self, views: list[View]) -> View:
        return stacked(self._template, (len(views),), views)
