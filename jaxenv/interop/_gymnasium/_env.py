"""The classes behind `to_gymnasium` and `to_gymnasium_vector`."""

import dataclasses
from typing import Any

import gymnasium
import jax
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from jaxenv._util._messages import as_count, describe
from jaxenv.core.env import Env, info_space_of
from jaxenv.interop._agents import ADVICE
from jaxenv.interop._gymnasium import _data as data
from jaxenv.interop._gymnasium._spaces import to_space
from jaxenv.interop._plain import plain_env
from jaxenv.interop._stepper._lanes import Report
from jaxenv.interop._stepper._stepper import Autoreset, SeededByLane
from jaxenv.recording._gif import _DEFAULT_FPS
from jaxenv.wrappers import EpisodeWrapper, TimeLimit


def metadata_of(env: Env, render_mode: Any, caller: str) -> dict[str, Any]:
    """An adapter's `metadata`, if `env` can be drawn in `render_mode`."""
    can_render = any(type(layer).render not in (Env.render, EpisodeWrapper.render) for layer in env._layers())
    modes = ["rgb_array"] if can_render else []
    if render_mode is not None and not modes:
        raise ValueError(f"{type(env.unwrapped).__name__} defines no render, so render_mode must be None")
    if render_mode not in (None, *modes):
        raise ValueError(f"{caller} has no render_mode {render_mode!r}. 'rgb_array' gives frames.")
    return {"render_modes": modes, "render_fps": _DEFAULT_FPS, **env.metadata}


class Adapter:
    """What the adapters for Gymnasium and Stable-Baselines3 share."""

    def _adapt(self, env: Env, num_envs: int, autoreset: Autoreset, render_mode: Any, caller: str) -> None:
        self.render_mode, self.metadata = render_mode, metadata_of(env, render_mode, caller)
        self._lanes = SeededByLane(env, (as_count("num_envs", num_envs),), autoreset)
        if getattr(reward := self._lanes.lane_types()[1].reward, "shape", None) != ():
            raise TypeError(
                f"{caller} needs one number for a reward, but {type(env.unwrapped).__name__} gives "
                f"{describe(reward)}. {ADVICE} jaxenv.wrappers.TransformReward can combine rewards."
            )
        # An environment builds its spaces anew whenever it is asked.
        self._observations, self._declared = env.observation_space, info_space_of(env).spaces

    def _columns(self, info: dict[str, Any]) -> dict[str, Any]:
        return data.info_columns(self._declared, info, self._lanes.num_envs)

    def _lanes_at(self, obs: Any, indices: Any) -> list[Any]:
        chosen = jax.tree.map(lambda leaf: np.asarray(leaf)[indices], obs)
        return data.as_lanes(self._observations, chosen, len(indices))


class _GymnasiumAdapter(Adapter):
    np_random: np.random.Generator
    _followed: np.random.Generator | None = None

    def _seeds(self, seed: int | None) -> list[int | None]:
        """The lanes' seeds, in a reset that has seeded `np_random`. One that a user has set counts too."""
        if seed is None and self.np_random is not self._followed:
            seed = int(self.np_random.integers(2**63))
        self._followed = self.np_random
        count = self._lanes.num_envs
        return [None] * count if seed is None else list(range(seed, seed + count))

    def _require_reset(self, call: str) -> None:
        if not self._lanes.is_started:
            raise gymnasium.error.ResetNeeded(f"call reset() before {call}")

    def _frames(self) -> Any:
        if self.render_mode is None:
            gymnasium.logger.warn("render() draws nothing without render_mode='rgb_array'")
            return None
        self._require_reset("render()")
        return self._lanes.render()


class GymnasiumEnv(_GymnasiumAdapter, gymnasium.Env[Any, Any]):
    def __init__(self, env: Env, render_mode: str | None, padded: bool) -> None:
        self._limit = next(each.max_episode_steps for each in env._layers() if isinstance(each, TimeLimit))
        env = plain_env(env, padded)
        self._adapt(env, 1, "Disabled", render_mode, "to_gymnasium")
        self.observation_space, self.action_space = to_space(self._observations), to_space(env.action_space)
        self._read = data.ActionReader(env.action_space, None)
        self._spec: Any = None

    @property
    def spec(self) -> Any:
        return self._spec

    @spec.setter
    def spec(self, spec: Any) -> None:
        # `gymnasium.make` knows only of a time limit that it applies itself.
        self._spec = spec and dataclasses.replace(spec, max_episode_steps=self._limit)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, Any]:
        refuse_options(options)
        seed = as_seed(seed)
        super().reset(seed=seed)
        return self._only_lane(self._lanes.reset(self._seeds(seed)))

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self._require_reset("step(action)")
        report = self._lanes.step(self._read(action))
        obs, info = self._only_lane(report)
        reward, terminated, truncated = (np.asarray(each).item() for each in report[1:4])
        return obs, reward, terminated, truncated, info

    def render(self) -> Any:
        frames = self._frames()
        return None if frames is None else frames[0]

    def _only_lane(self, report: Report) -> tuple[Any, dict[str, Any]]:
        obs = data.as_lanes(self._observations, report.obs, 1)[0]
        return obs, data.lane_infos(self._columns(report.info), 1)[0]


class GymnasiumVectorEnv(_GymnasiumAdapter, VectorEnv[Any, Any, Any]):
    def __init__(
        self, env: Env, num_envs: int, autoreset_mode: Any, render_mode: str | None, padded: bool
    ) -> None:
        try:
            self.autoreset_mode = AutoresetMode(autoreset_mode)
        except ValueError:
            raise ValueError(
                f"autoreset_mode must be a gymnasium.vector.AutoresetMode or one of "
                f"{[mode.value for mode in AutoresetMode]}, got {describe(autoreset_mode)}"
            ) from None
        env = plain_env(env, padded)
        self._adapt(env, num_envs, self.autoreset_mode.value, render_mode, "to_gymnasium_vector")
        self.metadata["autoreset_mode"] = self.autoreset_mode
        self.num_envs = self._lanes.num_envs
        self.single_observation_space = to_space(self._observations)
        self.single_action_space = to_space(env.action_space)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._read = data.ActionReader(env.action_space, self.num_envs)
        self._all = np.ones(self.num_envs, bool)
        self._awaiting_reset = ~self._all

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        options = dict(options or {})
        mask = self._as_mask(options.pop("reset_mask")) if "reset_mask" in options else self._all
        refuse_options(options)
        if isinstance(seed, (list, tuple, range)) or np.ndim(seed):
            if len(seed) != self.num_envs:
                raise ValueError(
                    f"a list of seeds must have num_envs={self.num_envs:,} entries, got {len(seed):,}"
                )
            seeds, self._followed = list(map(as_seed, seed)), self.np_random
        else:
            super().reset(seed=as_seed(seed))
            seeds = self._seeds(as_seed(seed))
        report = self._lanes.reset(seeds, mask)
        self._awaiting_reset &= ~mask
        return data.as_batch(self._observations, report.obs), data.vector_info(
            self._columns(report.info), mask
        )

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        self._require_reset("step(actions)")
        is_manual = self.autoreset_mode is AutoresetMode.DISABLED
        if is_manual and self._awaiting_reset.any():
            raise gymnasium.error.ResetNeeded(
                f"the episode of lane {self._awaiting_reset.argmax()} has ended, and auto-reset is disabled. "
                "Call reset(options={'reset_mask': terminated | truncated}) first."
            )
        report = self._lanes.step(self._read(actions))
        terminated, truncated = np.array(report.terminated), np.array(report.truncated)
        if is_manual:
            self._awaiting_reset = terminated | truncated
        info = self._columns(report.info)
        if report.final is not None and (done := terminated | truncated).any():
            final_obs = np.full(self.num_envs, None)
            final_obs[done] = data.as_objects(self._lanes_at(report.final[0], np.flatnonzero(done)))
            ends = data.vector_info(
                {"final_obs": final_obs, "final_info": self._columns(report.final[1])}, done
            )
        else:
            ends = {}
        obs, reward = data.as_batch(self._observations, report.obs), np.array(report.reward, np.float64)
        return obs, reward, terminated, truncated, data.vector_info(info, self._all) | ends

    def render(self) -> Any:
        frames = self._frames()
        return None if frames is None else tuple(frames)

    def _as_mask(self, mask: Any) -> np.ndarray[Any, Any]:
        self._require_reset("a reset with a reset_mask")
        array = np.asarray(mask)
        if array.dtype != bool or array.shape != (self.num_envs,):
            raise ValueError(f"reset_mask must be bools of shape ({self.num_envs},), got {describe(array)}")
        return array


def as_seed(seed: Any) -> int | None:
    return None if seed is None else as_count("seed", seed, least=0, most=2**128)


def refuse_options(options: Any) -> None:
    if options:
        raise ValueError(
            f"reset has no option {next(iter(options))!r}. Parameters are given on making the environment."
        )
