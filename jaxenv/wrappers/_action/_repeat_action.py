"""Several steps for one action."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import random
from jaxenv._util import _axes, _trees
from jaxenv._util._trees import is_concrete, numpy_for
from jaxenv.core import _auditing
from jaxenv.core._masks import has_mask, is_allowed
from jaxenv.core._params import static
from jaxenv.core.timestep import Outcome
from jaxenv.spaces import Box, Space
from jaxenv.spaces._bounds import map_parts
from jaxenv.wrappers._base import EpisodeWrapper, WrapperState, refuse_turns


class _Step(NamedTuple):
    before: Any
    after: Any
    outcome: Outcome  # with the rewards summed over the repeats so far


class RepeatAction(EpisodeWrapper):
    """Takes each action `num_repeats` times, or until the episode ends or its mask forbids the action.

    The rewards are summed. The observation, the flags and `info` are those of the last step taken.

    Its `max_episode_steps` is the wrapped limit divided by `num_repeats`, rounded up, so a task keeps its
    default length, to within one action, whichever side the limit is on. With an action mask, which can cut
    any repeat short, it is the wrapped limit.
    """

    num_repeats: int = static(at_least=1)

    def __post_init__(self) -> None:
        if not self.env.pure:
            raise TypeError(f"{type(self).__name__} needs a pure environment. Repeat actions on the host.")
        refuse_turns(self, "move for the other players")

    @property
    def reward_space(self) -> Space:
        def total(bound: Any) -> Any:
            # One by one, as the rewards are added: a product could round to less than their sum.
            with np.errstate(over="ignore"):
                return sum([bound] * (self.num_repeats - 1), bound)

        def summed(box: Box) -> Box:
            xp = numpy_for(box.low, box.high)
            return Box(xp.minimum(box.low, total(box.low)), xp.maximum(box.high, total(box.high)))

        return map_parts(summed, self.env.reward_space)

    @property
    def max_episode_steps(self) -> int | None:
        """The wrapped limit, counted in this wrapper's steps. A mask may cut each of them to one."""
        limit = self.env.max_episode_steps
        if limit is None or has_mask(self.env.observation_space):
            return limit
        return -(-limit // self.num_repeats)

    def transition(self, key: Array, state: WrapperState, action: Any) -> tuple[WrapperState, Outcome]:
        is_masked = has_mask(self.env.observation_space)

        def repeat(last: _Step, number: Array) -> tuple[_Step, None]:
            # A lane that has ended steps from its last live state, so no rule runs on a finished episode.
            ended = last.outcome.terminated | last.outcome.truncated
            if is_masked:
                ended |= (number > 0) & ~is_allowed(self.action_space, self.env.observe(last.after), action)
            before = _trees.select(ended, last.before, last.after)
            after, outcome = self.env.transition(random.fold_in(key, number), before, action)
            reward, task_reward = jax.tree.map(
                jnp.add,
                (last.outcome.reward, last.outcome.task_reward),
                (outcome.reward, outcome.task_reward),
            )
            fault = _auditing.worst(last.outcome.fault, outcome.fault)
            outcome = outcome._replace(reward=reward, task_reward=task_reward, fault=fault)
            taken = _Step(before, _trees.strengthen(after, "state"), outcome)
            return _axes.vary(_trees.select(ended, last, taken)), None

        inner = _trees.strengthen(state.inner, "state")
        last = _axes.vary(_Step(inner, inner, self.env._blank_outcome(key, inner)), self, key, action)
        numbers = jax.lax.iota(jnp.uint32, self.num_repeats)
        if is_concrete(numbers):
            # Outside `jit`, a scan would compile on every step, and `Checked` could not raise from it.
            for number in numbers:
                last, _ = repeat(last, number)
        else:
            last, _ = jax.lax.scan(repeat, last, numbers)
        return state._replace(inner=last.after), last.outcome
