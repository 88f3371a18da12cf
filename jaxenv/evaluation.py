"""Unbiased returns of whole episodes."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxenv import _acting, _trees
from jaxenv._messages import as_count
from jaxenv._threefry import as_key
from jaxenv.env import Env, require_env
from jaxenv.registry import make_vec

_USAGE = "evaluate(env, policy, key, num_episodes)"


class Evaluation(NamedTuple):
    """One entry for each episode."""

    returns: Any  # float32: the task's own return; NaN where unfinished, so that no mean hides it
    lengths: Array  # int32: the steps taken
    finished: Array  # bool: the episode terminated or reached its time limit within `max_steps`


def evaluate(
    env: Env,
    policy: _acting.Policy | None,
    key: Array,
    num_episodes: int,
    *,
    max_steps: int | None = None,
    carry: Any = None,
    has_aux: bool = False,
) -> Evaluation:
    """Plays exactly `num_episodes` whole episodes, each in a lane of its own, so short ones gain no weight.

    Args:
        env: An unbatched environment, as `make` gives.
        policy: As for `rollout`. It acts on a batch of `num_episodes` observations.
        key: One key for the whole run.
        num_episodes: The number of episodes.
        max_steps: Where to give up on an episode. It is required if `env` has no time limit.
        carry: The policy's first carry, whose arrays start with an axis of `num_episodes`.
        has_aux: The policy returns extras, which are dropped.
    """
    if require_env(env, _USAGE)._is_stream:
        raise TypeError(
            f"evaluate takes an unbatched environment without stream wrappers, got {type(env).__name__}. "
            "Pass what make(id) gives, in any episode wrappers; evaluate runs one lane for each episode. "
            "For a running normaliser, pass env.frozen(state)."
        )
    _acting.check_policy(policy, carry, has_aux, _USAGE)
    key = as_key(key, _USAGE)
    lanes = make_vec(env, as_count("num_episodes", num_episodes))
    max_steps = lanes.max_episode_steps if max_steps is None else as_count("max_steps", max_steps)
    if max_steps is None:
        raise ValueError(f"{type(env.unwrapped).__name__} has no time limit, so evaluate needs max_steps")
    carry = _acting.as_carry(carry, lanes, "carry")
    return _acting.run(_evaluate, lanes, policy, key, carry, jnp.uint32(max_steps), has_aux=bool(has_aux))


def _evaluate(
    env: Env, policy: _acting.Policy | None, key: Array, carry: Any, max_steps: Array, *, has_aux: bool
) -> Evaluation:
    actor = _acting.Actor(env, policy, key, carry, has_aux)

    def so_far(loop: _acting.Loop) -> Evaluation:
        info = loop.timestep.info
        return Evaluation(info["episode_return"], info["episode_length"], loop.timestep.done)

    def unfinished(both: tuple[_acting.Loop, Evaluation]) -> Array:
        loop, result = both
        return (loop.steps < max_steps) & ~result.finished.all()

    def step(both: tuple[_acting.Loop, Evaluation]) -> tuple[_acting.Loop, Evaluation]:
        loop, result = actor.step(both[0])[0], both[1]
        return loop, _trees.select(result.finished, result, so_far(loop))

    start = actor.start()
    _, result = jax.lax.while_loop(unfinished, step, (start, so_far(start)))
    unknown = jax.tree.map(lambda leaf: jnp.full_like(leaf, jnp.nan), result.returns)
    return result._replace(returns=_trees.select(result.finished, result.returns, unknown))
