"""What a step reports."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array


class TimeStep(NamedTuple):
    """The result of `reset`, `step`, `reset_where` and `reset_to`, alike in structure, shapes and dtypes.

    On a step that ends an episode and resets automatically, `obs` belongs to the new episode and every
    other field to the one that ended. A bootstrap is `reward + gamma * discount * V(final_obs)`.
    """

    obs: Any  # what to act on next
    reward: Any  # float32; 0 after a reset
    terminated: Array  # bool, of the batch shape: the task's own end
    truncated: Array  # bool, of the batch shape: the time limit's end; both flags can be set
    final_obs: Any  # the step's true successor; equals `obs` unless an automatic reset replaced it
    info: dict[str, Any]  # the same keys on every step

    @property
    def done(self) -> Array:
        return self.terminated | self.truncated

    @property
    def discount(self) -> Any:
        """0 where terminated and 1 elsewhere, shaped like `reward`."""
        return _discount(self.reward, self.terminated)


class _NoInfo(Mapping[str, Any]):
    """An empty mapping that is safe to share, as a dict is not, and that `jit` and `cond` can return."""

    def __getitem__(self, name: str) -> Any:
        raise KeyError(name)

    def __iter__(self) -> Iterator[str]:
        return iter(())

    def __len__(self) -> int:
        return 0

    def __or__(self, other: Mapping[str, Any]) -> dict[str, Any]:
        return dict(other)

    __ror__ = __or__

    def copy(self) -> dict[str, Any]:
        return {}


jax.tree_util.register_pytree_node(_NoInfo, lambda _: ((), None), lambda *_: _NoInfo())


class Outcome(NamedTuple):
    """What an environment's `transition` reports beside the next state."""

    reward: Any  # a number, or one for each agent
    terminated: Any  # a bool: the task has ended
    truncated: Any = False  # a bool: the episode was cut short by a limit of the task's source
    info: Mapping[str, Any] = _NoInfo()  # facts about this step; reported as zeros at reset
    # Filled in with the innermost environment's reward, so that `_replace(reward=...)` in a wrapper leaves
    # `episode_return` alone. A wrapper that takes several inner steps sums it.
    task_reward: Any = None
    # What broke the episode in this step: a `jaxenv.faults.Fault`. Filled in with what the library finds.
    fault: Any = 0


def _discount(reward: Any, terminated: Array) -> Any:
    def shaped_like(leaf: Array) -> Array:
        agent_axes = tuple(range(terminated.ndim, leaf.ndim))
        return jnp.broadcast_to(jnp.expand_dims(~terminated, agent_axes), leaf.shape).astype(jnp.float32)

    return jax.tree.map(shaped_like, reward)
