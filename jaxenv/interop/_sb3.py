"""The class behind `to_sb3`."""

import time
from typing import Any, NoReturn

import jax
import jax.numpy as jnp
import numpy as np
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.preprocessing import is_image_space
from stable_baselines3.common.vec_env import VecEnv

from jaxenv import spaces
from jaxenv.core.env import Env
from jaxenv.interop._agents import ADVICE
from jaxenv.interop._gymnasium import _data as data
from jaxenv.interop._gymnasium._env import Adapter, as_seed, refuse_options
from jaxenv.interop._gymnasium._spaces import to_space
from jaxenv.interop._plain import plain_env
from jaxenv.spaces import Space
from jaxenv.spaces._base import ArraySpace
from jaxenv.spaces._bounds import map_values, packed
from jaxenv.wrappers import EpisodeStats, EpisodeWrapper

_SMALLEST_PICTURE = 36  # the side below which the convolutions of SB3's NatureCNN do not fit


class SB3VecEnv(Adapter, VecEnv):
    def __init__(self, env: Env, num_envs: int, render_mode: str | None) -> None:
        actions = env.action_space
        if not isinstance(actions, ArraySpace) or (
            isinstance(actions, spaces.Box) and not _is_bounded(actions)
        ):
            advice = "Change them with jaxenv.wrappers.TransformAction."
            raise TypeError(
                f"Stable-Baselines3 acts by choices, or by floats between finite bounds, but the actions are "
                f"{actions}. {advice if env.reward_space.shape == () else ADVICE}"
            )
        self._adapt(_Shallow(plain_env(EpisodeStats(env), True)), num_envs, "SameStep", render_mode, "to_sb3")
        metadata, actions = self.metadata, self._lanes.env.action_space
        VecEnv.__init__(self, self._lanes.num_envs, to_space(self._observations), to_space(actions))
        self.metadata = metadata | self.metadata
        self._read, self._began = data.ActionReader(actions, self.num_envs), time.time()

    def reset(self) -> Any:
        for options in self._options:
            refuse_options(options)
        report = self._lanes.reset(list(map(as_seed, self._seeds)))
        self._reset_seeds()
        self.reset_infos = self._infos(report.info)
        return data.as_batch(self._observations, report.obs)

    def step_async(self, actions: Any) -> None:
        if not self._lanes.is_started:
            raise RuntimeError("call reset() before step(actions)")
        self._report = self._lanes.step(self._read(actions))

    def step_wait(self) -> tuple[Any, Any, Any, list[dict[str, Any]]]:
        report: Any = self._report
        final_obs, final_info = report.final
        terminated, truncated = np.asarray(report.terminated), np.asarray(report.truncated)
        infos = self._infos(final_info | {"TimeLimit.truncated": truncated & ~terminated})
        done = terminated | truncated
        if (ended := np.flatnonzero(done)).size:
            # Where a wrapper has combined several agents' rewards, the task's own return has one for each.
            totals = jax.tree.leaves(final_info["episode_return"])
            returns: Any = sum(np.asarray(each).reshape(self.num_envs, -1).sum(1) for each in totals)
            lengths, seconds = np.asarray(final_info["episode_length"]), round(time.time() - self._began, 6)
            first_infos = self._infos(report.info)
            for at, obs in zip(ended.tolist(), self._lanes_at(final_obs, ended), strict=True):
                infos[at]["terminal_observation"] = obs
                if not np.isnan(returns[at]):  # an episode that diverged has no score
                    infos[at]["episode"] = {"r": float(returns[at]), "l": int(lengths[at]), "t": seconds}
                self.reset_infos[at] = first_infos[at]
        return data.as_batch(self._observations, report.obs), np.array(report.reward), done, infos

    def get_images(self) -> list[Any]:
        if self.render_mode is None or not self._lanes.is_started:
            raise RuntimeError("for images, pass render_mode='rgb_array' to to_sb3, and call reset() first")
        return list(self._lanes.render())

    def close(self) -> None:
        """There is nothing to free."""

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        # So that `evaluate_policy` reads the "episode" entries, which `VecNormalize` does not scale.
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        if attr_name not in ("render_mode", "metadata", "observation_space", "action_space"):
            _refuse_object(attr_name)
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> NoReturn:
        _refuse_object(attr_name)

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> NoReturn:
        _refuse_object(method_name)

    def _infos(self, info: dict[str, Any]) -> list[dict[str, Any]]:
        own = {name: x for name, x in info.items() if name not in ("episode_return", "episode_length")}
        return data.lane_infos(self._columns(own), self.num_envs)


class _Shallow(EpisodeWrapper):
    """Spaces as SB3's policies take them: no tuples, no nesting, no scalar floats, and choices in a row."""

    clips_actions = False  # the wrapped environment sees what was sent

    @property
    def observation_space(self) -> Space:
        space = self.env.observation_space
        return packed(_by_path(map_values(lambda part, _: self._observed(part), space, space.dtype)))

    @property
    def action_space(self) -> Space:
        return _as_row(self.env.action_space)

    def observe(self, state: Any) -> Any:
        def convert(part: Space, x: Any) -> jax.Array:
            wanted = self._observed(part)
            return jnp.reshape(x, wanted.shape).astype(wanted.dtype)

        return _by_path(map_values(convert, self.env.observation_space, self.env.observe(state.inner)))

    def transition(self, key: jax.Array, state: Any, action: Any) -> Any:
        return super().transition(key, state, action.reshape(self.env.action_space.shape))

    def _observed(self, part: Any) -> Space:
        # "MultiInputPolicy" gives each picture to a CNN, however small. Floats it takes as plain numbers.
        if not isinstance(self.env.observation_space, ArraySpace) and _is_small_picture(part):
            return spaces.Box(0, 255, part.shape, np.float32)
        return _as_row(part)


def _by_path(tree: Any) -> Any:
    if not isinstance(tree, (dict, tuple)):
        return tree
    # Torch cannot call a module "values", and "0" would say nothing.
    named = {"observation": tree} if isinstance(tree, tuple) or "values" in tree else tree
    return {
        jax.tree_util.keystr(at, simple=True, separator="/"): x for at, x in jax.tree.leaves_with_path(named)
    }


def _as_row(space: Any) -> Space:
    if isinstance(space, spaces.Box):
        return space if space.shape else space.expand(1)
    if len(space.shape) < 2:
        return space
    if isinstance(space, spaces.MultiBinary):
        return spaces.MultiBinary(space.flat_size)
    return spaces.MultiDiscrete(np.broadcast_to(space._high + 1, space.shape).ravel())


def _is_small_picture(space: Space) -> bool:
    if not (isinstance(space, spaces.Box) and is_image_space(to_space(space))):
        return False
    are_channels_first = np.argmin(space.shape) == 0  # as SB3 guesses
    return min(space.shape[1:] if are_channels_first else space.shape[:2]) < _SMALLEST_PICTURE


def _is_bounded(box: spaces.Box) -> bool:
    return bool(jnp.issubdtype(box.dtype, jnp.floating) and np.isfinite([box.low, box.high]).all())


def _refuse_object(name: str) -> NoReturn:
    raise AttributeError(
        f"the lanes of to_sb3 are rows of arrays, not objects with a {name!r}. Pass parameters to to_sb3, "
        "or put to_gymnasium environments in a DummyVecEnv."
    )
