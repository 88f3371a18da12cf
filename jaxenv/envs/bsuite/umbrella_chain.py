"""Take an umbrella or leave it, as the forecast says, and learn whether that was right only at the end of a
walk full of random rewards and meaningless signals.

Observation: Whether an umbrella is needed, whether one is held, the share of
    time left, and the distractors, which are fair coins of 0 or 1 flipped anew on every step. Whether one is
    held is a coin too, until the first action.
Actions: 0 leaves the umbrella and 1 takes it. Only the first action counts.
Reward: On the last step, 1 if the choice matches the need and -1 if not. Before it, 1 or -1 at random.
End: After `chain_length` steps.
Picture: The red walker, with or without an umbrella, heads for rain or sun at the end of the road. The
    distractors are above, a disc for 1 and a ring for 0.
Reference: bsuite's `UmbrellaChain`. One sweep takes `chain_length` from 1 to 100 with 20 distractors, and the
    other `n_distractor` from 1 to 100 with `chain_length=20`.
Differences: None.
"""

from dataclasses import KW_ONLY
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxenv import Env, Outcome, param, spaces, static
from jaxenv.envs.bsuite import _coins, _drawing
from jaxenv.envs.bsuite._observing import share
from jaxenv.validate import require_within


class UmbrellaChainState(NamedTuple):
    steps: Array  # int32 (): taken in this episode
    need_umbrella: Array  # int32 (): 0 or 1
    has_umbrella: Array  # int32 (): 0 or 1
    distractors: Array  # uint32 (ceil(n_distractor / 32),): one bit each, lowest first


class UmbrellaChain(Env):
    """A test of credit assignment: only the first action matters, and only to the last reward."""

    _: KW_ONLY
    chain_length: int = param(10, at_least=1, at_most=1_000_000)  # steps in an episode
    n_distractor: int = static(0, at_least=0, at_most=_coins.MAX_COINS)  # random bits in the observation

    render_fps = 4
    action_space = spaces.Discrete(2)
    action_names = ("leave", "take")
    reward_space = spaces.Box(-1, 1, ())

    @property
    def observation_space(self) -> spaces.Box:
        return spaces.Box(0, 1, (1, 3 + self.n_distractor))

    def initial(self, key: Array) -> UmbrellaChainState:
        distractors, need_umbrella, has_umbrella = _coins.flip_with_two_more(key, self.n_distractor)
        return UmbrellaChainState(jnp.int32(0), need_umbrella, has_umbrella, distractors)

    def transition(
        self, key: Array, state: UmbrellaChainState, action: Array
    ) -> tuple[UmbrellaChainState, Outcome]:
        distractors, luck, _ = _coins.flip_with_two_more(key, self.n_distractor)
        has_umbrella = jnp.where(state.steps == 0, action, state.has_umbrella)
        state = UmbrellaChainState(state.steps + 1, state.need_umbrella, has_umbrella, distractors)
        arrived = state.steps >= self.chain_length
        wins = jnp.where(arrived, has_umbrella == state.need_umbrella, luck == 1)
        return state, Outcome(jnp.where(wins, 1, -1), arrived)

    def observe(self, state: UmbrellaChainState) -> Array:
        time_left = share(self.chain_length - state.steps, self.chain_length)
        facts = [jnp.float32(fact)[None] for fact in (state.need_umbrella, state.has_umbrella, time_left)]
        distractors = jnp.float32(_coins.spread(state.distractors, self.n_distractor))
        return jnp.concatenate([*facts, distractors])[None]

    def validate_state(self, state: UmbrellaChainState) -> None:
        _coins.require_only("state.distractors", state.distractors, self.n_distractor)
        require_within(state, need_umbrella=(0, 1), has_umbrella=(0, 1), steps=(0, self.chain_length))

    def render(self, state: UmbrellaChainState) -> Array:
        bits = _coins.spread(state.distractors, self.n_distractor)
        return _drawing.outing(bits, state.need_umbrella, state.has_umbrella, state.steps, self.chain_length)
