"""The batch that a learner trains in, and its steps there."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

import jaxenv
from jaxenv import random, spaces, wrappers

from . import _compiling, _crowds
from ._learner import Learner
from ._network import forget
from ._spaces import is_picture, leaves
from ._teams import teams_of, training_env


class TrainState(NamedTuple):
    """All that PPO's or PQN's training goes on from."""

    params: Any
    optimizer: Any
    env_state: Any
    obs: Any  # what to act on next
    memory: Any  # of a recurrent network, (num_envs, ...), with any agent axis and by any team; or None
    key: Array
    updates: Array  # int32 (): updates so far


def lanes(learner: Learner[Any], progress: Any = 0.0) -> jaxenv.Env:
    """The learner's `env` as a batch, inside the wrappers that it and its settings ask for.

    `progress` is the share of training that is done, as which any shaping fades.
    """
    task = training_env(learner)
    if learner.shaping_share:
        task = _crowds.Shaped(task, jnp.maximum(1 - progress / learner.shaping_share, 0))
    if teams_of(learner).seats:
        task = _crowds.SharedReward(task)
    sharding = _compiling.automatic(learner.sharding)
    env = jaxenv.make_vec(task, learner.num_envs, per_lane=learner.per_lane, sharding=sharding)
    if _crowds.loses_agents(learner.env):
        env = _crowds.DeadBlanked(env)
    if learner.normalize_rewards:
        env = wrappers.NormalizeReward(env, learner.gamma)
    observed = [team.observation_space for team in teams_of(learner).each]
    boxes = [part for each in observed for part, _ in leaves(each, each) if isinstance(part, spaces.Box)]
    has_floats = any(jnp.issubdtype(box.dtype, jnp.floating) for box in boxes)
    normalizes = learner.normalize_observations and has_floats and not any(map(is_picture, boxes))
    return wrappers.NormalizeObservation(env) if normalizes else env


def collect(
    env: jaxenv.Env, act: Callable[..., Any], state: Any, key: Array, num_steps: int
) -> tuple[Any, jaxenv.Trajectory]:
    """Takes `num_steps` steps from the `env_state`, `obs` and any `memory` of `state`, and moves those on.

    `act(key, obs, memory)` returns the action, the next memory and a dict to record. That dict becomes the
    trajectory's `extras`, with the `memory` that each step was given and the `next_memory` that it gave,
    and who was `alive` to act, which is None in a task where all always are.
    """

    def step(now: Any, keys: Array) -> tuple[Any, jaxenv.Trajectory]:
        env_state, obs, memory = now
        action, next_memory, extras = act(keys[0], obs, memory)
        env_state, timestep = env.step(keys[1], env_state, action)
        extras = extras | {"memory": memory, "next_memory": next_memory}
        record = jaxenv.Trajectory(**timestep._replace(obs=obs)._asdict(), action=action, extras=extras)
        return (env_state, timestep.obs, forget(next_memory, timestep.done)), record

    start = state.env_state, state.obs, getattr(state, "memory", None)
    (env_state, obs, memory), steps = jax.lax.scan(step, start, random.split(key, (num_steps, 2)))
    alive = None
    if (acts_next := steps.info.get(_crowds.ACTS_NEXT)) is not None:
        first = _crowds.living(env, state.env_state, jax.tree.map(lambda x: x[0], acts_next))
        alive = jax.tree.map(lambda first, rest: jnp.concatenate([first[None], rest[:-1]]), first, acts_next)
    steps = steps._replace(extras=steps.extras | {"alive": alive})
    state = state._replace(env_state=env_state, obs=obs)
    return state if memory is None else state._replace(memory=memory), steps
