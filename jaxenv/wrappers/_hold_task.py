"""One task for episode after episode."""

from dataclasses import KW_ONLY
from typing import Any, NamedTuple

from jax import Array

from jaxenv._util import _trees
from jaxenv._util._messages import describe
from jaxenv.core._fitting import start_template
from jaxenv.core._params import static
from jaxenv.core.task import FittedTask, Task, nested_states
from jaxenv.wrappers._base import EpisodeWrapper
from jaxenv.wrappers._lane_params import DomainRandomizationState, keeping_params

_LARGE_STATE = 4096  # bytes


class HoldTaskState(NamedTuple):
    inner: Any
    held_start: Any  # the innermost state that each episode starts from, or None


class HoldTask(EpisodeWrapper):
    """Keeps a lane's task across auto-resets and `reset_where`, until `reset` or `reset_to` replaces it.

    The task is what any `DomainRandomization` inside has drawn, and with `hold_start` the start state too.
    By default the start is held only if no parameters are drawn, since it is then all the task there is.
    """

    _: KW_ONLY
    hold_start: bool | None = static(None)

    def __post_init__(self) -> None:
        trials = [layer for layer in self.env._layers() if not isinstance(layer, HoldTask)]
        if any(layer._holds_start is False for layer in trials) and self._holds_start:
            raise ValueError(
                "HoldTask would hold a start for only the first episode of each trial, since the Trials "
                "inside holds none. Give that Trials hold_start=True, or this HoldTask hold_start=False."
            )

    def initial(self, key: Array) -> HoldTaskState:
        return self._with_new_task(key, None)

    def restart(self, key: Array, state: HoldTaskState) -> HoldTaskState:
        if state.held_start is None:
            return HoldTaskState(self.env.restart(key, keeping_params(state.inner)), None)
        return self._start_from(key, self._held(state))

    @property
    def _holds_start(self) -> bool:
        if self.hold_start is not None:
            return self.hold_start
        return not self.env._lane_params() or any(layer._holds_start for layer in self.env._layers())

    def _sparse_wishes(self) -> list[Any]:
        *of_wrappers, of_task = super()._sparse_wishes()
        if self._holds_start:  # a restart is then a copy, which is worth sparing only for a large state
            of_task = _trees.size_in_bytes(start_template(self)) > _LARGE_STATE and "cpu"
        return [*of_wrappers, of_task]

    def _with_new_task(self, key: Array, ended: Any) -> HoldTaskState:
        """The start of a task as the wrapped environment draws it, after its state `ended`, if any."""
        if self._holds_start:
            return self._start_from(key, self.env._next_task(key, ended))
        return HoldTaskState(self.env.initial(key) if ended is None else self.env.restart(key, ended), None)

    def _start_from(self, key: Array, task: FittedTask) -> HoldTaskState:
        if not self._holds_start:
            return HoldTaskState(self.env._start_from(key, task), None)
        if task.start is None:
            task = self.env._next_task(key, None, task.params).over(task)
        task = task._replace(start=_trees.strengthen(task.start, "state"))
        return HoldTaskState(self.env._start_from(key, task), task.start)

    def _next_task(self, key: Array, state: Any, params: Any = None) -> FittedTask:
        if state is None:
            return super()._next_task(key, state, params)
        held = self._held(state)
        return held if held.start is not None else super()._next_task(key, state, held.params)

    def _held(self, state: HoldTaskState) -> FittedTask:
        return FittedTask(_params_in(state), state.held_start).over(self.env._held(state.inner))


def task_of(state: Any) -> Task:
    """The task of each lane: its own parameters, and the start that `HoldTask` or `Trials` holds.

    A part that the lanes do not have is None. `task_of(env.reset(key)[0])` draws new tasks.
    """
    starts = (getattr(each, "held_start", None) for each in nested_states(state))
    task = Task(_params_in(state) or None, next((start for start in starts if start is not None), None))
    if task.params is None and task.start is None:
        raise ValueError(
            f"task_of(state) found no task in {describe(state)}. It takes a state from an environment with "
            "per_lane, DomainRandomization, HoldTask or Trials, as in reset(key)[0] or a learner's env_state."
        )
    return task


def _params_in(state: Any) -> dict[str, Any]:
    # By name, so that a state that was loaded without `like` gives its whole task too.
    draws = [x.params for x in nested_states(state) if type(x).__name__ == DomainRandomizationState.__name__]
    params = {name: value for draw in draws for name, value in draw.items()}
    if len(params) < sum(map(len, draws)):
        raise ValueError(
            f"a task has one value for each name, but two layers draw the same of {list(params)}"
        )
    return params
