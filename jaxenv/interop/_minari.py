"""A trajectory as a Minari dataset."""

import itertools
import math
import re
import shutil
import warnings
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

from jaxenv import faults
from jaxenv._util import _extras
from jaxenv._util._messages import describe
from jaxenv._util._strictness import lenient
from jaxenv.core.env import Env, _require_env
from jaxenv.interop._plain import as_fields
from jaxenv.registry import make
from jaxenv.run.rollout import Trajectory
from jaxenv.spaces import Space

_USAGE = "to_minari(id_or_env, trajectory, dataset_id)"
_NEEDED = "obs", "action", "reward", "terminated", "truncated", "final_obs"


@lenient
def to_minari(
    id_or_env: str | Env,
    trajectory: Trajectory,
    dataset_id: str,
    *,
    whole_episodes: bool = False,
    **facts: Any,
) -> Any:
    """Writes the episodes of `trajectory`, lane by lane, among Minari's local datasets, and returns them.

    Args:
        id_or_env: What the trajectory was made in, batched or not.
        trajectory: From `rollout`, with any batch shape.
        dataset_id: Such as "cartpole/random-v0". One that exists is refused.
        whole_episodes: Leaves out the episodes that began before the trajectory or end after it. By default
            every step is kept, and an unfinished episode ends as truncated.
        **facts: For `minari.create_dataset_from_buffers`, such as `author` or `description`.
    """
    minari = _extras.require("minari", "minari")
    from minari.data_collector import EpisodeBuffer
    from minari.dataset.minari_dataset import parse_dataset_id
    from minari.storage import get_dataset_path

    from jaxenv.interop._gymnasium._spaces import to_space

    env = make(id_or_env) if isinstance(id_or_env, str) else _require_env(id_or_env, _USAGE)
    lanes = _as_lanes(env, trajectory, whole_episodes)
    episodes = [EpisodeBuffer(**episode) for lane in lanes for episode in _episodes(lane, whole_episodes)]
    if not episodes:
        raise ValueError("the trajectory holds no whole episode. Roll out more steps.")
    if not re.search(r"-v\d+$", dataset_id):
        raise ValueError(f"a dataset's id ends in its version, such as '{dataset_id}-v0'")
    parse_dataset_id(dataset_id)  # Minari would find a bad id only after it has made the folder
    if (folder := get_dataset_path(dataset_id)).exists():
        raise FileExistsError(
            f"the dataset {dataset_id} exists, in {folder}. Choose another name or version."
        )
    spaces = {
        "observation_space": to_space(env.single_observation_space, padded=True),
        "action_space": to_space(env.single_action_space, padded=True),
    }
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", r"`\w+` is set to None|env_spec is None")
            # Minari would store pictures as JPEG, which changes them.
            options = {"jpeg_encoding": False} | facts
            return minari.create_dataset_from_buffers(dataset_id, episodes, **spaces, **options)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)  # half a dataset would block its id
        raise


def _as_lanes(env: Env, trajectory: Trajectory, needs_info: bool) -> Iterator[Trajectory]:
    if not isinstance(trajectory, Trajectory):
        raise TypeError(f"{_USAGE} takes rollout(...).trajectory, got {describe(trajectory)}")
    if lacking := [name for name in (*_NEEDED, *["info"] * needs_info) if getattr(trajectory, name) is None]:
        raise ValueError(f"a dataset needs {lacking} among the fields that rollout keeps")
    if env.agents.kind != "single" or env.agents.why_single:
        raise TypeError("Minari takes one agent with one reward. For a game, use wrappers.AgainstOpponent.")
    info, shape = trajectory.info or {}, trajectory.terminated.shape
    if "step_fault" in info:
        faults.first(info["step_fault"]).check()
    observations, actions = env.single_observation_space, env.single_action_space
    # The trajectory has the action that the policy gave, and a dataset the one that was taken.
    action = _conformed(actions, trajectory.action, shape, "action")
    action = actions.expand(shape)._clip(action) if env.clips_actions else action
    steps = trajectory._replace(
        obs=as_fields(observations, _conformed(observations, trajectory.obs, shape, "obs")),
        final_obs=as_fields(observations, _conformed(observations, trajectory.final_obs, shape, "final_obs")),
        action=as_fields(actions, action),
        info=info.get("episode_length"),
        extras=None,
        states=None,
    )
    count = math.prod(shape[1:])
    steps = jax.tree.map(lambda x: np.asarray(x).reshape(shape[0], count, *x.shape[len(shape) :]), steps)
    return (jax.tree.map(lambda x, lane=lane: x[:, lane], steps) for lane in range(count))


def _conformed(space: Space, value: Any, shape: tuple[int, ...], name: str) -> Any:
    return space.expand(shape)._conform(value, f"trajectory.{name}")


def _episodes(lane: Trajectory, whole_only: bool) -> Iterator[dict[str, Any]]:
    """`lane.info` holds the length of the episode at each step."""
    done = lane.terminated | lane.truncated
    for start, end in itertools.pairwise(np.union1d([0, len(done)], np.flatnonzero(done) + 1)):
        if whole_only and not (done[end - 1] and lane.info[start] == 1):
            continue
        steps = jax.tree.map(lambda x, part=slice(start, end): x[part], lane)
        yield {
            "observations": jax.tree.map(
                lambda x, last: np.concatenate([x, last[-1:]]), steps.obs, steps.final_obs
            ),
            "actions": steps.action,
            "rewards": steps.reward,
            "terminations": steps.terminated,
            "truncations": np.append(steps.truncated[:-1], steps.truncated[-1] | ~done[end - 1]),
        }
