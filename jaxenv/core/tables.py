"""The exact transition and reward tables of finite tasks."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxenv._util import _memory
from jaxenv._util._strictness import lenient_methods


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
        action values are `expected_reward() + discount * transition_matrix() @ values`. A GPU or TPU rounds
        that product coarsely unless `jax.default_matmul_precision` is "highest"; `action_values` needs none.
        """
        self._require_one_task("transition_matrix")
        states, actions, _ = self.probability.shape
        advice = "Work on the sparse tables, as Tables.action_values does."
        _memory.require(4 * states * actions * states, f"A dense matrix of {states:,} states", advice)
        return _dense(jnp.where(self.terminated, 0, self.probability), self.next_state)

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


@jax.jit
def _dense(probability: Array, next_state: Array) -> Array:
    """One outcome at a time, since a GPU would add up those that lead to one state in no fixed order."""
    states, actions, outcomes = probability.shape
    state, action = jnp.indices((states, actions), sparse=True)

    def add(outcome: Array, matrix: Array) -> Array:
        entries = matrix.at[state, action, next_state[..., outcome]]
        return entries.add(probability[..., outcome], unique_indices=True)

    return jax.lax.fori_loop(0, outcomes, add, jnp.zeros_like(probability, shape=(states, actions, states)))
