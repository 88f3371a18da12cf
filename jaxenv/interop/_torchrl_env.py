"""The TorchRL `EnvBase`. This imports torchrl, so import it only after `_extras.require`."""

from typing import Any

import jax
import numpy as np
import torch
from torchrl.envs import EnvBase

from jaxenv import spaces
from jaxenv._messages import describe
from jaxenv.env import Env
from jaxenv.interop._plain_values import info_space, to_plain
from jaxenv.interop._torchrl_values import Converter, from_torch
from jaxenv.interop._turns import Player, Report

_FLAGS = spaces.Dict(dict.fromkeys(("done", "terminated", "truncated"), spaces.Box(False, True, (1,), bool)))
_TAKEN_KEYS = {*_FLAGS, "action", "reward", "next", "pixels", "collector", "_reset", "_step"}


class TorchRLEnv(EnvBase):
    batch_locked = True

    def __init__(
        self,
        env: Env,
        shape: tuple[int, ...],
        *,
        seed: int | None,
        device: Any,
        strings: bool,
        from_pixels: bool,
    ) -> None:
        super().__init__(device=device, batch_size=shape)
        self._player, self._strings, self._from_pixels = Player(env, shape, seed), strings, from_pixels
        self._actions, self._declared_info = env.action_space.expand(shape), set(env.info_space)
        observations, rewards = env.observation_space, env.reward_space
        if not isinstance(rewards, spaces.Box):
            raise TypeError(f"to_torchrl needs a Box of rewards, but the reward_space is {rewards}")
        # As in TorchRL's own wrappers, the parts of a Dict stand at the root.
        parts = observations.spaces if isinstance(observations, spaces.Dict) else {}
        self._is_spread = bool(parts) and _TAKEN_KEYS.isdisjoint(parts)
        seen = parts if self._is_spread else {"observation": observations}
        # So does info: ParallelEnv fails on NonTensor entries below the root.
        self._info_keys = {}
        for name, space in info_space(env).items():
            key = name
            while key in seen or key in _TAKEN_KEYS:
                key = f"info_{key}"
            self._info_keys[name], seen[key] = key, space
        if from_pixels:
            picture = jax.eval_shape(lambda: env.render(env.initial(jax.random.key(0))))
            seen["pixels"] = spaces.Box(0, 255, picture.shape, np.uint8)
        reward = spaces.Box(-np.inf, np.inf, rewards.shape or (1,))
        self._at_reset = spaces.Dict(seen | _FLAGS.spaces)
        self._at_step = spaces.Dict(self._at_reset.spaces, reward=reward)
        convert = self._converter()
        self.observation_spec = convert.spec(spaces.Dict(seen))
        self.full_action_spec = convert.spec(spaces.Dict(action=env.action_space), is_action=True)
        self.reward_spec = convert.spec(reward)
        self.full_done_spec = convert.spec(_FLAGS)
        self.metadata = dict(env.metadata)

    def render(self) -> Any:
        """Each lane's picture, as a uint8 array of shape `(*batch_size, height, width, 3)`."""
        return self._player.render()

    def _set_seed(self, seed: int | None) -> None:
        self._player.seed(seed)

    def _reset(self, tensordict: Any = None) -> Any:
        mask = self._mask(tensordict, "_reset")
        result = self._as_tensordict(self._at_reset, self._player.reset(mask))
        if not np.all(mask):
            # TorchRL takes the other lanes' entries from its input, and zeros for what is missing there.
            tensordict.update(result.exclude(*tensordict.keys()))
        if mask is not True:  # the transforms, which come next, need the trailing axis
            tensordict.set("_reset", tensordict.get("_reset").reshape(*self.batch_size, 1))
        return result

    def _step(self, tensordict: Any) -> Any:
        if (action := tensordict.get("action", None)) is None:
            raise KeyError(f"step needs an 'action' entry, got the keys {list(tensordict.keys())}")
        mask = self._mask(tensordict, "_step")
        report = self._player.step(from_torch(self._actions, action, "action"), mask)
        if not np.all(mask):  # a lane that sits a step out stays as done as it was
            terminated, truncated = (
                self._mask(tensordict, flag, False) for flag in ("terminated", "truncated")
            )
            report = report._replace(
                terminated=np.where(mask, report.terminated, terminated),
                truncated=np.where(mask, report.truncated, truncated),
            )
        return self._as_tensordict(self._at_step, report)

    def _converter(self) -> Converter:
        return Converter(self._player.shape, self.device, self._strings)  # anew, since `to` moves the device

    def _mask(self, tensordict: Any, name: str, default: bool = True) -> Any:
        mask, shape = None if tensordict is None else tensordict.get(name, None), self._player.shape
        if mask is None:
            return default
        if mask.dtype != torch.bool or mask.shape not in (shape, (*shape, 1)):
            raise ValueError(
                f"{name!r} must be bools of shape {shape} or {(*shape, 1)}, got {describe(mask)}"
            )
        return mask.numpy(force=True).reshape(shape)

    def _as_tensordict(self, space: spaces.Dict, report: Report) -> Any:
        values = dict(report.obs) if self._is_spread else {"observation": report.obs}
        for name, key in self._info_keys.items():
            values[key] = report.info[name] if name in self._declared_info else to_plain(report.info[name])
        values["reward"] = report.reward.reshape(*self._player.shape, -1)
        values["terminated"], values["truncated"] = report.terminated[..., None], report.truncated[..., None]
        values["done"] = values["terminated"] | values["truncated"]
        if self._from_pixels:
            values["pixels"] = self._player.render()
        return self._converter().to_torch(space, values)
