"""The exact transition and reward tables of finite tasks."""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxenv._util import _memory, _tracing, _trees
from jaxenv._util._given_state import require_between
from jaxenv._util._messages import as_count, describe
from jaxenv._util._strictness import lenient_methods
from jaxenv.core.env import Env, innermost_state
from jaxenv.core.timestep import Outcome

__all__ = ["FiniteEnv", "Tables"]

_NO_KEY: Any = None  # any draw from it is an error, so chance cannot be left out of a table unnoticed


@lenient_methods
class Tables(NamedTuple):
    """Every outcome of every action in every state, laid out like Gymnasium's `P[state][action]`.

    An action with fewer outcomes than the last axis holds is padded with ones of probability 0. Several
    outcomes may lead to one state. The time limit plays no part.
    """

    probability: Array  # float32 (states, actions, outcomes)
    next_state: Array  # int32 (states, actions, outcomes): a row of these tables
    reward: Array  # float32 (states, actions, outcomes)
    terminated: Array  # bool (states, actions, outcomes): nothing that follows counts
    initial: Array  # float32 (states,): the probability that an episode starts there

    def expected_reward(self) -> Array:
        """The mean reward of one step, of shape (states, actions)."""
        return (self.probability * self.reward).sum(-1)

    def transition_matrix(self) -> Array:
        """The probability of going on in each state, of shape (states, actions, states).

        Outcomes that terminate are left out, so a row falls short of 1 by the probability of the end, and
        action values are `expected_reward() + discount * transition_matrix() @ values`.
        """
        self._require_one_task("transition_matrix")
        states, actions, _ = self.probability.shape
        advice = "Work on the sparse tables, as Tables.action_values does."
        _memory.require(4 * states * actions * states, f"A dense matrix of {states:,} states", advice)
        state, action, _ = jnp.indices(self.probability.shape, sparse=True)
        going_on = jnp.where(self.terminated, 0, self.probability)
        matrix = jnp.zeros((states, actions, states), going_on.dtype)
        return matrix.at[state, action, self.next_state].add(going_on)

    def action_values(self, values: ArrayLike, discount: ArrayLike = 1.0) -> Array:
        """One Bellman backup, of shape (states, actions), given each next state's value."""
        self._require_one_task("action_values")
        values = jnp.asarray(values)
        if values.shape != self.initial.shape:
            raise ValueError(
                f"values must have one entry for each state, shape {self.initial.shape}, got {values.shape}"
            )
        later = jnp.where(self.terminated, 0, values[self.next_state])
        return (self.probability * (self.reward + discount * later)).sum(-1)

    def _require_one_task(self, method: str) -> None:
        if self.probability.ndim != 3:
            raise ValueError(
                f"{method} takes the tables of one task, but probability has shape {self.probability.shape}. "
                "For a batch of tables, call it inside jax.vmap."
            )


class FiniteEnv(Env):
    """A task with `Discrete` actions, whose state is a few small integers or bools.

    A subclass defines `_sizes`. If it starts at random, it also defines `_starts`. If it steps at random, it
    defines `_chances` and `_play`, and its `transition` draws one of the chances and plays it.
    """

    def tables(self) -> Tables:
        """The task's exact tables. They follow the parameters, also under `jit`, `vmap` and `grad`."""
        self._refuse_other_rules()
        states = as_count("the number of states", math.prod(jax.tree.leaves(self._sizes)))
        size = _trees.size_in_bytes(jax.eval_shape(_tabulate, self))
        _memory.require(size, f"A table of {states:,} states", "Use a smaller task.")
        return _tabulate(self)

    def state_index(self, state: Any) -> Array:
        """The row of `tables()` for a state, which may be wrapped and may have any batch axes."""
        state = innermost_state(state)
        if not _trees.same_structure(state, self._sizes):
            raise TypeError(
                f"state_index takes {describe(self._sizes)}, bare or in wrappers' states, got "
                f"{describe(state)}"
            )
        index = jnp.int32(0)
        for field, size in zip(jax.tree.leaves(state), jax.tree.leaves(self._sizes), strict=True):
            index = index * size + jnp.clip(jnp.asarray(field, jnp.int32), 0, size - 1)
        return index

    def validate_state(self, state: Any) -> None:
        fields = _trees.leaves_with_names(state, "state")
        for (name, field), size in zip(fields, jax.tree.leaves(self._sizes), strict=True):
            require_between(name, int(field), 0, size - 1)

    # What a subclass writes.

    @property
    def _sizes(self) -> Any:
        """A state with, in each field, its number of values. Rows count through the last field fastest."""
        raise NotImplementedError(f"{type(self).__name__} must define _sizes")

    def _starts(self) -> tuple[ArrayLike, Any]:
        """The weights of the first states, and those states. Weights and fields broadcast together."""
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
        like = jax.eval_shape(lambda: _trees.strengthen(self.initial(jax.random.key(0)), "state"))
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


@_tracing.jit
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
    weights, start_rows = jnp.broadcast_arrays(jnp.asarray(weights, jnp.float32), env.state_index(starts))
    initial = jnp.zeros(len(rows), jnp.float32).at[start_rows].add(weights) / weights.sum()
    return Tables(probability, next_state, reward, terminated, initial)
