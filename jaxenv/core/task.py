"""What an episode is set up from, and how it reaches the lanes."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple


class Task(NamedTuple):
    """What an episode is set up from: parameters, a start state, or both.

    It is a pytree, so a batch or a buffer of tasks is one `Task` whose arrays have leading axes. `reset_to`
    and `evaluate` take it, `task_of` reads it from a state, and `wrappers.HoldTask` keeps it.
    """

    params: Mapping[str, Any] | None = None  # traced parameters by name, as `with_params` takes them
    start: Any = None  # an innermost state


class FittedTask(NamedTuple):
    """A `Task` that has been checked, cast and repeated over an environment's lanes."""

    params: dict[str, Any]
    start: Any = None

    def over(self, other: "FittedTask") -> "FittedTask":
        """This task, with what it leaves out from `other`."""
        return FittedTask(other.params | self.params, other.start if self.start is None else self.start)


class Pending(NamedTuple):
    """An innermost state, with the task that its lane takes if `reset_where` restarts it.

    Stream wrappers know three arguments of `reset_where`, so this is how a task gets past them.
    """

    inner: Any
    task: FittedTask


def nested_states(state: Any) -> Iterator[Any]:
    """`state`, and each state inside it."""
    yield state
    if hasattr(state, "inner"):
        yield from nested_states(state.inner)


def map_nested(function: Callable[[Any], Any], state: Any) -> Any:
    """`state` with `function` applied to each state inside it, and then to itself."""
    if hasattr(state, "inner") and (inner := map_nested(function, state.inner)) is not state.inner:
        state = state._replace(inner=inner)
    return function(state)


def with_pending(state: Any, task: FittedTask) -> Any:
    return map_nested(lambda each: each if hasattr(each, "inner") else Pending(each, task), state)


def split_pending(state: Any) -> tuple[Any, FittedTask | None]:
    task = next((each.task for each in nested_states(state) if isinstance(each, Pending)), None)
    return map_nested(lambda each: each.inner if isinstance(each, Pending) else each, state), task
