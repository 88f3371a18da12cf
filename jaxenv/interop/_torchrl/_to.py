"""Environments of any batch shape behind TorchRL's interface."""

from collections.abc import Sequence
from typing import Any

from jaxenv._util._extras import require
from jaxenv._util._messages import as_shape
from jaxenv.core.agents import Agents
from jaxenv.core.env import Env
from jaxenv.interop._outbound import single_env
from jaxenv.spaces import Dict


def to_torchrl(
    id_or_env: str | Env,
    num_envs: int | Sequence[int] = (),
    *,
    seed: int | None = None,
    device: Any = None,
    strings: bool = True,
    from_pixels: bool = False,
    grouped: bool | None = None,
    max_episode_steps: int | None = None,
    **params: Any,
) -> Any:
    """A TorchRL `EnvBase` whose `batch_size` is `num_envs`, an int or a shape. TorchRL does the resetting.

    `seed` is a first `set_seed`, and `device` is where the tensors go. `Text` and `NamedDiscrete` are strings
    in NonTensor entries, or tensors with `strings=False`. `from_pixels` adds each lane's picture as "pixels".
    `grouped` puts each team of simultaneous agents in a tensordict of its own, as `group_map` lists them.
    That is the default wherever `env.agents` are simultaneous. The other options are those of `make`.
    """
    env = single_env(id_or_env, "to_torchrl(id_or_env, num_envs)", max_episode_steps, **params)
    shape = as_shape("num_envs", num_envs, least=1)
    if grouped is None:
        grouped = Agents.of(env).kind == "simultaneous" or isinstance(env.reward_space, Dict)
    require("torchrl", "torchrl")
    from jaxenv.interop._torchrl._env import TorchRLEnv

    return TorchRLEnv(
        env, shape, seed=seed, device=device, strings=strings, from_pixels=from_pixels, grouped=grouped
    )
