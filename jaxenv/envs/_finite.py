"""The base of the tasks that can give their exact tables."""

import math
import operator
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxenv import Env, Outcome, Tables, innermost_state
from jaxenv.ops import jit_method
from jaxenv.validate import as_count, describe, require_between, require_memory

_NO_KEY: Any = None  # any draw from it is an error, so chance cannot be left out of a table unnoticed


class FiniteEnv(Env):
    """A task with `Discrete` actions, whose state is a few small integers or bools.

    A subclass defines `_sizes`. If it starts at random, it also defines `_starts`. If it steps at random, it
    defines `_chances` and `_play`, and its `transition` draws one of the chances and plays it.
    """

    def tables(self) -> Tables:
        """The task's exact tables. They follow the parameters, also under `jit`, `vmap` and `grad`."""
        self._refuse_other_rules()
        states = as_count("the number of states", math.prod(jax.tree.leaves(self._sizes)))
        size = sum(table.size * table.dtype.itemsize for table in jax.eval_shape(_tabulate, self))
        require_memory(size, f"A table of {states:,} states", "Use a smaller task.")
        return _tabulate(self)

    def state_index(self, state: Any) -> Array:
        """The row of `tables()` for a state, which may be wrapped and may have any batch axes."""
        state = innermost_state(state)
        if not operator.eq(jax.tree.structure(state), jax.tree.structure(self._sizes)):
            raise TypeError(
                f"state_index takes {describe(self._sizes)}, bare or in wrappers' states, got "
                f"{describe(state)}"
            )
        index = jnp.int32(0)
        for field, size in zip(jax.tree.leaves(state), jax.tree.leaves(self._sizes), strict=True):
            index = index * size + jnp.clip(jnp.asarray(field, jnp.int32), 0, size - 1)
        return index

    def validate_state(self, state: Any) -> None:
        fields = jax.tree.leaves_with_path(state)
        for (path, field), size in zip(fields, jax.tree.leaves(self._sizes), strict=True):
            require_between("state" + jax.tree_util.keystr(path), int(field), 0, size - 1)

    # What a subclass writes.

    @property
    def _sizes(self) -> Any:
        """A state with, in each field, its number of values. Rows count through the last field fastest."""
        raise NotImplementedError(f"{type(self).__name__} must define _sizes")

    def _starts(self) -> tuple[ArrayLike, Any]:
        """The weights of the first states, and those states. Weights and fields broadcast together.

        A state may repeat only if the weights are integers, since a GPU adds floats up in no fixed order.
        """
        return 1, self.initial(_NO_KEY)

    def _chances(self, state: Any, action: Array) -> tuple[Array, Any]:
        """The probabilities of what chance may decide in a step, and those decisions, along one axis."""
        return jnp.ones(1, jnp.float32), None

    def _play(self, state: Any, action: Array, chance: Any) -> tuple[Any, Outcome]:
        """`transition`, with one of the decisions of `_chances` in place of a key."""
        return self.transition(_NO_KEY, state, action)

    # Shared steps.

    def _state_at(self, index: Array) -> Any:
        """The inverse of `state_index`."""
        like = jax.eval_shape(lambda: self.reset(jax.random.key(0))[0])
        fields = jnp.unravel_index(index, tuple(jax.tree.leaves(self._sizes)))
        state = jax.tree.unflatten(jax.tree.structure(like), fields)
        return jax.tree.map(lambda field, leaf: field.astype(leaf.dtype), state, like)

    def _refuse_other_rules(self) -> None:
        def owner(name: str) -> type:
            return next(cls for cls in type(self).__mro__ if name in vars(cls))

        for rule, source in (("initial", "_starts"), ("transition", "_play")):
            if owner(source) is not FiniteEnv and not issubclass(owner(source), owner(rule)):
                raise TypeError(
                    f"{owner(rule).__name__} overrides {rule}, so the tables of {owner(source).__name__} do "
                    "not describe it"
                )


@jit_method
def _tabulate(env: FiniteEnv) -> Tables:
    def outcomes(index: Array, action: Array) -> tuple[Array, ...]:
        state = env._state_at(index)

        def follow(probability: Array, chance: Any) -> tuple[Array, ...]:
            after, outcome = env._play(state, action, chance)
            reward, ended = jnp.asarray(outcome.reward, jnp.float32), jnp.asarray(outcome.terminated, bool)
            return probability.astype(jnp.float32), env.state_index(after), reward, ended

        return jax.vmap(follow)(*env._chances(state, action))

    rows = jnp.arange(math.prod(jax.tree.leaves(env._sizes)), dtype=jnp.int32)
    actions = jnp.arange(env.action_space.flat_size, dtype=jnp.int32)
    probability, next_state, reward, terminated = jax.vmap(jax.vmap(outcomes, (None, 0)), (0, None))(
        rows, actions
    )
    weights, starts = env._starts()
    are_floats = bool(jnp.issubdtype(jnp.result_type(weights), jnp.floating))
    weights = jnp.asarray(weights, jnp.float32 if are_floats else jnp.int32)
    weights, start_rows = jnp.broadcast_arrays(weights, env.state_index(starts))
    totals = jnp.zeros(len(rows), weights.dtype).at[start_rows].add(weights, unique_indices=are_floats)
    initial = jnp.float32(totals) / jnp.float32(weights.sum())
    return Tables(probability, next_state, reward, terminated, initial)
