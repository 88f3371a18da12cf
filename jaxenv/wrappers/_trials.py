"""Several episodes of one task as one episode, for meta-learning."""

from collections.abc import Mapping
from dataclasses import KW_ONLY
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv._util import _trees
from jaxenv._util._messages import as_count
from jaxenv.core._params import static
from jaxenv.core.task import FittedTask
from jaxenv.core.timestep import Outcome
from jaxenv.spaces import Box, Space
from jaxenv.spaces._bounds import flat_box
from jaxenv.wrappers._base import refuse_turns
from jaxenv.wrappers._hold_task import HoldTask, HoldTaskState
from jaxenv.wrappers._keys import own_key
from jaxenv.wrappers._observation._agent_axis import observers, value_by_agent
from jaxenv.wrappers._observation._appending import Appending
from jaxenv.wrappers._time_limit import with_time_limit


class TrialsState(NamedTuple):
    inner: Any
    held_start: Any  # the innermost state that each episode of this trial starts from, or None
    previous_step: Any  # float32 vector, or one an agent: the action, the reward, and 1 if an episode ended
    episodes: Array  # int32 (): those of this trial that have ended
    returns: Any  # float32 (num_episodes, *reward's shape): the task's own, so far


class Trials(Appending):
    """Makes `num_episodes` episodes of one drawn task into one episode, a trial, as in RL².

    A recurrent policy so keeps its memory through them. The task is as for `HoldTask`, and each trial draws
    a new one. A trial ends with its last episode, and has that one's flags.

    - The observation gains the last step, as one float32 vector: the action with choices one-hot, the reward,
      and 1 if an episode ended there. It is zeros at a trial's start. With `flatten=False` it joins the
      observation as in `PreviousActionObservation`.
    - `info["trial_returns"]` has each episode's return so far, and `info["trial_episodes"]` counts those
      that have ended. Where one ends within a trial, the observation and the state are the next one's.
    - The time limit inside, which a later `max_episode_steps=` changes, is that of each episode. The
      attribute `max_episode_steps` is `num_episodes` times that.
    """

    num_episodes: int = static(at_least=1, at_most=65_536)
    _: KW_ONLY
    hold_start: bool | None = static(None)
    flatten: bool = static(True)
    dict_step_key: str = static("previous_step")

    _name: ClassVar[str] = "previous_step"
    _key_param: ClassVar[str] = "dict_step_key"

    def __post_init__(self) -> None:
        refuse_turns(self, "show each player the last action of another")
        if any(isinstance(layer, Trials) for layer in self.env._layers()):
            raise TypeError("Trials cannot go around Trials. Give one of them all the episodes.")
        super().__post_init__()
        object.__setattr__(self, "env", with_time_limit(self.env))
        as_count("num_episodes times the time limit", self.max_episode_steps or 1)

    @property
    def max_episode_steps(self) -> int | None:
        each = self.env.max_episode_steps
        return None if each is None else self.num_episodes * each

    def initial(self, key: Array) -> TrialsState:
        return self._begun(key, self._holder.initial(key))

    def restart(self, key: Array, state: TrialsState) -> TrialsState:
        return self._begun(key, self._holder._with_new_task(key, state.inner))

    def transition(self, key: Array, state: TrialsState, action: Any) -> tuple[TrialsState, Outcome]:
        inner, outcome = self.env.transition(key, state.inner, action)
        ended = outcome.terminated | outcome.truncated
        is_last = state.episodes >= self.num_episodes - 1
        held = HoldTaskState(inner, state.held_start)
        held = self._holder._restart_where(own_key(self, key), held, ended & ~is_last)
        is_playing = jnp.arange(self.num_episodes) == state.episodes
        returns = jax.tree.map(
            lambda sums, reward: _trees.select(is_playing, sums + reward, sums),
            state.returns,
            outcome.task_reward,
        )
        step = self._as_vector(self.action_space._clip(action), outcome.reward, ended)
        after = TrialsState(held.inner, state.held_start, step, state.episodes + ended, returns)
        return after, outcome._replace(
            terminated=outcome.terminated & is_last, truncated=outcome.truncated & is_last
        )

    def info(self, state: TrialsState) -> dict[str, Any]:
        return super().info(state) | {"trial_returns": state.returns, "trial_episodes": state.episodes}

    @property
    def _holder(self) -> HoldTask:
        return HoldTask(self.env, hold_start=self.hold_start)

    @property
    def _holds_start(self) -> bool:
        return self._holder._holds_start

    def _start_from(self, key: Array, task: FittedTask) -> TrialsState:
        return self._begun(key, self._holder._start_from(key, task))

    def _begun(self, key: Array, held: HoldTaskState) -> TrialsState:
        blank = self.env._blank_outcome(key, _trees.strengthen(held.inner, "state"))
        step = self._as_vector(self.action_space.zeros(), blank.reward, blank.terminated)
        returns = jax.tree.map(lambda x: jnp.zeros((self.num_episodes, *x.shape), x.dtype), blank.task_reward)
        return TrialsState(*held, jax.tree.map(jnp.zeros_like, step), jnp.int32(0), returns)

    def _as_vector(self, action: Any, reward: Any, ended: Array) -> Any:
        def of_one(actions: Space, action: Any, reward: Any) -> Array:
            rest = [jnp.ravel(part).astype(jnp.float32) for part in (*jax.tree.leaves(reward), ended)]
            return jnp.concatenate([actions.flatten(action), *rest])

        if (agents := observers(self.env)) is not None:  # a wrapper may have pooled their rewards
            own = [team.of(reward) if isinstance(reward, Mapping) else reward for team in agents.teams]
            reward = agents.join(
                [jnp.broadcast_to(x, t.shape) for x, t in zip(own, agents.teams, strict=True)]
            )
        return value_by_agent(self.env, of_one, [self.action_space], action, reward)

    def _added_space(self, actions: Space) -> Box:
        box, rewards = flat_box(actions), 1 if observers(self.env) else self.env.reward_space.flat_size
        xp, unbounded = _trees.numpy_for(box.low, box.high), np.full(rewards, np.inf, np.float32)
        low, high = (xp.broadcast_to(bound, box.shape) for bound in (box.low, box.high))
        return Box(
            xp.concatenate([xp.minimum(low, 0), -unbounded, np.zeros(1, np.float32)]),
            xp.concatenate([xp.maximum(high, 0), unbounded, np.ones(1, np.float32)]),
        )

    def _added(self, state: TrialsState) -> Any:
        return state.previous_step
