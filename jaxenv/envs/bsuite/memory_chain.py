"""See some random bits at the start, wait, and then repeat the one that is asked for.

Observation: The share of time left, the query, and the bits as -1 or 1. It lags
    a step, as in bsuite, so the first two observations are equal. Only those two show the bits, and only the
    one before the last step shows the query, which is the index of a bit. Whatever is hidden is 0.
Actions: 0 answers -1, and 1 answers 1. Only the last action counts.
Reward: On the last step, 1 for the right answer and -1 for the wrong one. Otherwise 0.
End: After `memory_length + 1` steps.
Picture: A disc for each bit of 1 and a ring for each of -1, pale while hidden, and on yellow while asked for.
    The red walker answers at the flag.
Reference: bsuite's `MemoryChain`. One sweep takes `memory_length` from 1 to 100 with one bit, and the other
    `num_bits` from 1 to 40 with `memory_length=2`.
Differences: None.
"""

from dataclasses import KW_ONLY
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxenv import Env, Outcome, param, random, spaces, static
from jaxenv.envs.bsuite import _coins, _drawing
from jaxenv.envs.bsuite._observing import share
from jaxenv.validate import require_within


class MemoryChainState(NamedTuple):
    steps: Array  # int32 (): taken in this episode
    context: Array  # uint32 (ceil(num_bits / 32),): the bits to remember, lowest first
    query: Array  # int32 (): the index of the bit that will be asked for


class MemoryChain(Env):
    """A test of memory: how many bits an agent can keep, and for how long."""

    _: KW_ONLY
    memory_length: int = param(5, at_least=1, at_most=1_000_000)  # steps before the one that answers
    num_bits: int = static(1, at_least=1, at_most=_coins.MAX_COINS)  # bits to remember

    render_fps = 3
    action_space = spaces.Discrete(2)
    action_names = ("answer -1", "answer 1")
    reward_space = spaces.Box(-1, 1, ())

    @property
    def observation_space(self) -> spaces.Box:
        return spaces.Box([[0, 0] + [-1] * self.num_bits], [[1, self.num_bits - 1] + [1] * self.num_bits])

    def initial(self, key: Array) -> MemoryChainState:
        query = jnp.int32(0)
        if self.num_bits > 1:
            key, query_key = random.fold_in(key, 0), random.fold_in(key, 1)
            query = random.randint(query_key, (), 0, self.num_bits)
        return MemoryChainState(jnp.int32(0), _coins.flip(key, self.num_bits), query)

    def transition(
        self, key: Array, state: MemoryChainState, action: Array
    ) -> tuple[MemoryChainState, Outcome]:
        answers = state.steps >= self.memory_length
        score = jnp.where(action == _coins.pick(state.context, state.query), 1, -1)
        return state._replace(steps=state.steps + 1), Outcome(jnp.where(answers, score, 0), answers)

    def observe(self, state: MemoryChainState) -> Array:
        time, shows_context, shows_query = self._on_show(state)
        time_left = share(self.memory_length - time, self.memory_length)
        query = jnp.float32(jnp.where(shows_query, state.query, 0))
        context = jnp.where(
            shows_context, 2 * jnp.float32(_coins.spread(state.context, self.num_bits)) - 1, 0
        )
        return jnp.concatenate([time_left[None], query[None], context])[None]

    def validate_state(self, state: MemoryChainState) -> None:
        _coins.require_only("state.context", state.context, self.num_bits)
        require_within(state, query=(0, self.num_bits - 1), steps=(0, self.memory_length + 1))

    def render(self, state: MemoryChainState) -> Array:
        _, shows_context, shows_query = self._on_show(state)
        bits, asked = _coins.spread(state.context, self.num_bits), jnp.where(shows_query, state.query, -1)
        return _drawing.recall(bits, shows_context, asked, state.steps, self.memory_length)

    def _on_show(self, state: MemoryChainState) -> tuple[Array, Array, Array]:
        """The time that the observation tells, and whether it has the context and the query."""
        time = jnp.maximum(state.steps - 1, 0)
        return time, time == 0, time == self.memory_length - 1
