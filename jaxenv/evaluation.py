"""Unbiased returns of whole episodes."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxenv import _acting, _trees, random
from jaxenv._messages import as_count
from jaxenv._threefry import as_key
from jaxenv.env import Env, _is_host_side, _require_env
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
        env: An unbatched environment, as `make` gives. Or a host-side batch, whose lanes then play equal
            shares of the episodes; the policy and the carry have that batch's shape.
        policy: As for `rollout`. It acts on a batch of `num_episodes` observations.
        key: One key for the whole run.
        num_episodes: The number of episodes.
        max_steps: Where to give up on an episode. It is required if `env` has no time limit.
        carry: The policy's first carry, whose arrays start with an axis of `num_episodes`.
        has_aux: The policy returns extras, which are dropped.
    """
    in_turns = _is_host_side(_require_env(env, _USAGE)) and env.unwrapped is env
    if env._is_stream and not in_turns:
        raise TypeError(
            f"evaluate takes an unbatched environment without stream wrappers, got {type(env).__name__}. "
            "Pass what make(id) gives, in any episode wrappers; evaluate runs one lane for each episode. "
            "For a running normaliser, pass env.frozen(state)."
        )
    _acting.check_policy(policy, carry, has_aux, _USAGE)
    key = as_key(key, _USAGE)
    num_episodes = as_count("num_episodes", num_episodes)
    lanes = env if in_turns else make_vec(env, num_episodes)
    max_steps = lanes.max_episode_steps if max_steps is None else as_count("max_steps", max_steps)
    if max_steps is None:
        name = env if in_turns else type(env.unwrapped).__name__
        raise ValueError(f"{name} has no time limit, so evaluate needs max_steps")
    carry = _acting.as_carry(carry, lanes, "carry")
    arguments = lanes, policy, key, carry, jnp.uint32(max_steps)
    if in_turns:
        return _acting.run(_evaluate_in_turns, *arguments, has_aux=bool(has_aux), num_episodes=num_episodes)
    return _acting.run(_evaluate, *arguments, has_aux=bool(has_aux))


def _evaluate(
    env: Env, policy: _acting.Policy | None, key: Array, carry: Any, max_steps: Array, *, has_aux: bool
) -> Evaluation:
    actor = _acting.Actor(env, policy, key, carry, has_aux)

    def unfinished(both: tuple[_acting.Loop, Evaluation]) -> Array:
        loop, result = both
        return (loop.steps < max_steps) & ~result.finished.all()

    def step(both: tuple[_acting.Loop, Evaluation]) -> tuple[_acting.Loop, Evaluation]:
        loop, result = actor.step(both[0])[0], both[1]
        return loop, _trees.select(result.finished, result, _so_far(loop))

    start = actor.start()
    return _without_unfinished_returns(jax.lax.while_loop(unfinished, step, (start, _so_far(start)))[1])


def _evaluate_in_turns(
    env: Env,
    policy: _acting.Policy | None,
    key: Array,
    carry: Any,
    max_steps: Array,
    *,
    has_aux: bool,
    num_episodes: int,
) -> Evaluation:
    """Lane `i` of `n` plays episodes `i`, `i + n`, and so on. The first to end would be the short ones."""
    actor, (count,) = _acting.Actor(env, policy, key, carry, has_aux), env.batch_shape

    def give_up(loop: _acting.Loop, mask: Array) -> _acting.Loop:
        state, timestep = env.reset_where(random.fold_in(loop.keys[1], 0), loop.state, mask)
        return loop._replace(state=state, timestep=timestep, carry=_trees.select(mask, carry, loop.carry))

    def step(loop: _acting.Loop, playing: Array, result: Evaluation) -> tuple[Any, ...]:
        loop = actor.step(loop)[0]
        now = _so_far(loop)
        result = jax.tree.map(lambda every, each: every.at[playing].set(each, mode="drop"), result, now)
        too_long = ~now.finished & (now.lengths >= max_steps.astype(jnp.int32))
        loop = jax.lax.cond(too_long.any(), give_up, lambda loop, _: loop, loop, too_long)
        return (
            loop,
            jnp.where(now.finished | too_long, jnp.minimum(playing + count, num_episodes), playing),
            result,
        )

    start = actor.start()
    blank = jax.tree.map(lambda leaf: jnp.zeros(num_episodes, leaf.dtype), _so_far(start))
    first = start, jnp.arange(count, dtype=jnp.int32), blank
    last = jax.lax.while_loop(lambda now: (now[1] < num_episodes).any(), lambda now: step(*now), first)
    return _without_unfinished_returns(last[2])


def _so_far(loop: _acting.Loop) -> Evaluation:
    info = loop.timestep.info
    return Evaluation(info["episode_return"], info["episode_length"], loop.timestep.done)


def _without_unfinished_returns(result: Evaluation) -> Evaluation:
    unknown = jax.tree.map(lambda leaf: jnp.full_like(leaf, jnp.nan), result.returns)
    return result._replace(returns=_trees.select(result.finished, result.returns, unknown))
