"""Unbiased returns of whole episodes."""

from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
from jax import Array

from jaxenv import faults, random
from jaxenv._util import _trees
from jaxenv._util._messages import as_count
from jaxenv._util._strictness import lenient
from jaxenv.core import _auditing
from jaxenv.core.env import Env, _is_host_side, _require_env
from jaxenv.ops._threefry import as_key
from jaxenv.registry import make_vec
from jaxenv.run import _acting, _starts

_USAGE = "evaluate(env, policy, key, num_episodes)"


class _Scores(NamedTuple):
    returns: Any
    lengths: Array
    finished: Array


@jax.tree_util.register_pytree_with_keys_class
class Evaluation(_Scores):
    """One entry for each episode. It unpacks as `returns, lengths, finished`.

    Attributes:
        returns: float32: the task's own return; NaN where unfinished, so that no mean hides it.
        lengths: int32: the steps taken.
        finished: bool: the episode terminated or reached its time limit within `max_steps`.
        info: The `info` of each episode's last step. None in a file that was saved without it.
    """

    info: Any = None

    def __new__(cls, returns: Any, lengths: Array, finished: Array, info: Any = None) -> Self:
        evaluation = super().__new__(cls, returns, lengths, finished)
        evaluation.info = info
        return evaluation

    def _replace(self, **fields: Any) -> Self:
        return type(self)(**self._asdict() | {"info": self.info} | fields)

    def tree_flatten_with_keys(self) -> tuple[list[tuple[Any, Any]], None]:
        names = self._fields if self.info is None else (*self._fields, "info")
        return [(jax.tree_util.GetAttrKey(name), getattr(self, name)) for name in names], None

    @classmethod
    def tree_unflatten(cls, _: None, fields: Any) -> Self:
        return cls(*fields)

    @property
    def faults(self) -> Array:
        """The `Fault` that broke each episode, if any. Such an episode is unfinished."""
        returns = jax.tree.leaves(self.returns)[0]
        return faults.of(returns).reshape(*self.finished.shape, -1)[..., 0]

    @property
    def diverged(self) -> Array:
        """Whether each episode was cut short because its physics diverged."""
        return self.faults == faults.Fault.DIVERGED.value


@lenient
def evaluate(
    env: Env,
    policy: _acting.Policy | None,
    key: Array,
    num_episodes: int,
    *,
    starts: Any = None,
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
        num_episodes: The number of episodes, or with `starts` the number for each.
        starts: `n` tasks or innermost states, as one with a leading axis or as a list. The results then have
            the shape `(n, num_episodes)`, and the policy acts on a flat batch of `n * num_episodes`.
        max_steps: Where to give up on an episode. It is required if `env` has no time limit.
        carry: The policy's first carry, whose arrays start with an axis of `num_episodes`.
        has_aux: The policy returns extras, which are dropped.

    Raises:
        jaxenv.faults.FaultError: Outside `jit`, if an episode broke, unless by diverged physics.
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
    tasks, count = None, 1
    if starts is not None:
        env, tasks, count = _starts.prepared(env, starts, num_episodes)
    lanes = env if in_turns else make_vec(env, count * num_episodes)
    max_steps = lanes.max_episode_steps if max_steps is None else as_count("max_steps", max_steps)
    if max_steps is None:
        name = env if in_turns else type(env.unwrapped).__name__
        raise ValueError(f"{name} has no time limit, so evaluate needs max_steps")
    if starts is not None:
        carry = _starts.carry_for_each(carry, count, num_episodes)
    carry = _acting.as_carry(carry, lanes, "carry")
    arguments = lanes, policy, carry, key, jnp.uint32(max_steps)
    if in_turns:
        result, fault = _acting.run(_in_turns, *arguments, has_aux=bool(has_aux), num_episodes=num_episodes)
    else:
        result, fault = _acting.run(_evaluate, *arguments, tasks, has_aux=bool(has_aux))
    fault.check()
    if starts is None:
        return result
    return jax.tree.map(lambda leaf: leaf.reshape(count, num_episodes, *leaf.shape[1:]), result)


class _Score(NamedTuple):
    """Of episodes so far."""

    info: dict[str, Any]
    done: Array
    fault: Array

    @property
    def lengths(self) -> Array:
        return self.info["episode_length"]

    @property
    def is_final(self) -> Array:
        return self.done | (self.fault != 0)


def _evaluate(actor: _acting.Actor, max_steps: Array, tasks: Any) -> tuple[Evaluation, faults.First]:
    def unfinished(both: tuple[_acting.Loop, _Score]) -> Array:
        loop, score = both
        return (loop.steps < max_steps) & ~score.is_final.all()

    def step(both: tuple[_acting.Loop, _Score]) -> tuple[_acting.Loop, _Score]:
        loop, score = actor.step(both[0])[0], both[1]
        return loop, _trees.select(score.is_final, score, _so_far(loop))

    start = actor.start(tasks=tasks)
    return _concluded(jax.lax.while_loop(unfinished, step, (start, _so_far(start)))[1])


def _in_turns(
    actor: _acting.Actor, max_steps: Array, *, num_episodes: int
) -> tuple[Evaluation, faults.First]:
    """Lane `i` of `n` plays episodes `i`, `i + n`, and so on. The first to end would be the short ones."""
    (count,) = actor.env.batch_shape

    def give_up(loop: _acting.Loop, mask: Array) -> _acting.Loop:
        state, timestep = actor.env.reset_where(random.fold_in(loop.keys[1], 0), loop.state, mask)
        carry = _trees.select(mask, actor.initial_carry, loop.carry)
        return loop._replace(state=state, timestep=timestep, carry=carry)

    def step(loop: _acting.Loop, playing: Array, score: _Score) -> tuple[Any, ...]:
        loop = actor.step(loop)[0]
        now = _so_far(loop)
        score = jax.tree.map(lambda every, each: every.at[playing].set(each, mode="drop"), score, now)
        is_cut = ~now.done & (now.is_final | (now.lengths >= max_steps.astype(jnp.int32)))
        loop = jax.lax.cond(is_cut.any(), give_up, lambda loop, _: loop, loop, is_cut)
        return loop, jnp.where(now.done | is_cut, jnp.minimum(playing + count, num_episodes), playing), score

    start = actor.start()
    blank = jax.tree.map(lambda leaf: jnp.zeros((num_episodes, *leaf.shape[1:]), leaf.dtype), _so_far(start))
    first = start, jnp.arange(count, dtype=jnp.int32), blank
    last = jax.lax.while_loop(lambda now: (now[1] < num_episodes).any(), lambda now: step(*now), first)
    result, fault = _concluded(last[2])
    return result, fault._replace(lane=fault.lane % count)


def _so_far(loop: _acting.Loop) -> _Score:
    return _Score(loop.timestep.info, loop.timestep.done, loop.fault)


def _concluded(score: _Score) -> tuple[Evaluation, faults.First]:
    finished = score.done & (score.fault == 0)
    returns = faults.marked(_auditing.nan_where(~finished, score.info["episode_return"]), score.fault)
    result = Evaluation(returns, score.lengths, finished, score.info)
    return result, faults.first(score.fault, score.lengths - 1)
