"""The TorchRL `EnvBase`. This imports torchrl, so import it only after `_extras.require`."""

from typing import Any

import jax
import numpy as np
import torch
from torchrl.envs import EnvBase

from jaxenv import spaces
from jaxenv._util._messages import describe
from jaxenv.core._auditing import ALIVE
from jaxenv.core.agents import GLOBAL_STATE
from jaxenv.core.env import Env
from jaxenv.interop._agents import with_global_state
from jaxenv.interop._plain import info_space, to_plain
from jaxenv.interop._stepper._lanes import Report
from jaxenv.interop._stepper._stepper import SeededAsOne
from jaxenv.interop._torchrl._layouts import TAKEN_KEYS, AtRoot, InGroups, merged
from jaxenv.interop._torchrl._values import Converter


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
        grouped: bool,
    ) -> None:
        super().__init__(device=device, batch_size=shape)
        self._layout = InGroups(env, shape) if grouped else AtRoot(env, shape)
        self.metadata, info = dict(env.metadata), info_space(env).spaces
        seen, self._info_keys = dict(self._layout.observations), {}
        if isinstance(self._layout, InGroups):
            self.group_map = self._layout.group_map
            info.pop(ALIVE, None)
            if (with_state := with_global_state(env)) is not env:
                env, self._info_keys[GLOBAL_STATE] = with_state, "state"
                seen["state"] = env.info_space[GLOBAL_STATE]
        self._stepper, self._strings, self._from_pixels = SeededAsOne(env, shape, seed), strings, from_pixels
        self._declared_info = set(env.info_space)
        # Info stands at the root: ParallelEnv fails on NonTensor entries below it.
        for name, space in info.items():
            key = name
            while key in seen or key in TAKEN_KEYS:
                key = f"info_{key}"
            self._info_keys.setdefault(name, key)
            seen.setdefault(self._info_keys[name], space)
        if from_pixels:
            picture = jax.eval_shape(lambda: env.render(env.initial(jax.random.key(0))))
            seen["pixels"] = spaces.Box(0, 255, picture.shape, np.uint8)
        self._at_reset = merged(seen, self._layout.flags)
        self._at_step = merged(seen, self._layout.flags, self._layout.rewards)
        convert = self._converter()
        self.observation_spec = convert.spec(spaces.Dict(seen))
        self.full_action_spec = convert.spec(spaces.Dict(self._layout.actions), is_action=True)
        self.full_reward_spec = convert.spec(spaces.Dict(self._layout.rewards))
        self.full_done_spec = convert.spec(spaces.Dict(self._layout.flags))

    def render(self) -> Any:
        """Each lane's picture, as a uint8 array of shape `(*batch_size, height, width, 3)`."""
        return self._stepper.render()

    def _set_seed(self, seed: int | None) -> None:
        self._stepper.seed(seed)

    def _reset(self, tensordict: Any = None) -> Any:
        mask, groups = self._mask(tensordict, "_reset"), getattr(self, "group_map", ())
        if mask is True and tensordict is not None and any((g, "_reset") in tensordict for g in groups):
            raise ValueError("a lane's agents restart together, so put '_reset' at the root, not in a group")
        result = self._as_tensordict(self._at_reset, self._stepper.reset(mask))
        if not np.all(mask):
            # TorchRL takes the other lanes' entries from its input, and zeros for what is missing there.
            tensordict.update(result.exclude(*tensordict.keys()))
            for group in groups:
                tensordict[group].update(result[group].exclude(*tensordict[group].keys()))
        if mask is not True:  # the transforms, which come next, need the trailing axis
            tensordict.set("_reset", tensordict.get("_reset").reshape(*self.batch_size, 1))
        return result

    def _step(self, tensordict: Any) -> Any:
        action, mask = self._layout.action(tensordict), self._mask(tensordict, "_step")
        report = self._stepper.step(action, mask)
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
        return Converter(self._stepper.shape, self.device, self._strings)  # anew, since `to` moves the device

    def _mask(self, tensordict: Any, name: str, default: bool = True) -> Any:
        mask, shape = None if tensordict is None else tensordict.get(name, None), self._stepper.shape
        if mask is None:
            return default
        if mask.dtype != torch.bool or mask.shape not in (shape, (*shape, 1)):
            raise ValueError(
                f"{name!r} must be bools of shape {shape} or {(*shape, 1)}, got {describe(mask)}"
            )
        return mask.numpy(force=True).reshape(shape)

    def _as_tensordict(self, space: spaces.Dict, report: Report) -> Any:
        values = self._layout.values(report, is_reset=space is self._at_reset)
        for name, key in self._info_keys.items():
            values[key] = report.info[name] if name in self._declared_info else to_plain(report.info[name])
        if self._from_pixels:
            values["pixels"] = self._stepper.render()
        return self._converter().to_torch(space, values)
