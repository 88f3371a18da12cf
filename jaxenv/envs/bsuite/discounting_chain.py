"""Choose one of five chains, which pay once, after 1, 3, 10, 30 or 100 steps. One pays a tenth more, which an
agent that discounts the future may pass up.

Observation: The chosen chain, or -1 before the choice, and the share of time gone. A
    state's row in `tables()` is `5 * steps + chain`, or 0 before the choice.
Actions: 0 to 4 choose a chain, from the soonest to the latest. Only the first action counts.
Reward: At the chosen chain's step, 1.1 in chain `mapping_seed % 5` and 1 in the others. Otherwise 0.
End: After 100 steps.
Picture: The red walker on one of five paths, with chain 0 at the top and time on a logarithmic scale. The
    yellow coins are the rewards, and the large one has the bonus.
Reference: bsuite's `DiscountingChain`. Its sweep takes `mapping_seed` from 0 to 19.
Differences: `bonus_chain` is ours.
"""

from dataclasses import KW_ONLY
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import Outcome, faults, param, spaces, static
from jaxenv.envs.bsuite import _drawing
from jaxenv.envs.bsuite._mapping import MappedEnv
from jaxenv.envs.bsuite._observing import share
from jaxenv.validate import require_within

_PAYDAYS = (1, 3, 10, 30, 100)
_LENGTH, _PAY, _BONUS_PAY = 100, 1.0, 1.1


class DiscountingChainState(NamedTuple):
    steps: Array  # int32 (): taken in this episode
    chain: Array  # int32 (): the first action, or -1 before it


class DiscountingChain(MappedEnv):
    """A test of an agent's horizon: the best reward may be the latest."""

    _: KW_ONLY
    mapping_seed: int = static(0)  # modulo 5, the chain with the bonus
    bonus_chain: int | None = param(None, at_least=0, at_most=4)  # that chain, in place of the seed's

    render_fps = 20
    observation_space = spaces.Box([[-1, 0]], [[len(_PAYDAYS) - 1, 1]])
    action_space = spaces.Discrete(len(_PAYDAYS))
    reward_space = spaces.Box(0, _BONUS_PAY, ())
    _sizes = DiscountingChainState._make([_LENGTH + 1, len(_PAYDAYS)])
    _mapping_name = "bonus_chain"

    def initial(self, key: Array) -> DiscountingChainState:
        return DiscountingChainState(jnp.int32(0), jnp.int32(-1))

    def transition(
        self, key: Array, state: DiscountingChainState, action: Array
    ) -> tuple[DiscountingChainState, Outcome]:
        state = DiscountingChainState(state.steps + 1, jnp.where(state.steps == 0, action, state.chain))
        is_payday = state.steps == jax.lax.select_n(state.chain, *map(jnp.int32, _PAYDAYS))
        pay = jnp.where(state.chain == self._mapping, _BONUS_PAY, _PAY)
        return state, Outcome(jnp.where(is_payday, pay, 0), state.steps >= _LENGTH)

    @faults.never_nan
    def observe(self, state: DiscountingChainState) -> Array:
        return jnp.stack([jnp.float32(state.chain), share(state.steps, _LENGTH)])[None]

    def validate_state(self, state: DiscountingChainState) -> None:
        require_within(state, steps=(0, _LENGTH))
        require_within(state, chain=(0, len(_PAYDAYS) - 1) if state.steps else (-1, -1))

    def render(self, state: DiscountingChainState) -> Array:
        return _drawing.paths(_PAYDAYS, self._mapping, state.chain, state.steps)

    @property
    def _seeded_mapping(self) -> np.ndarray:
        return np.array(self.mapping_seed % len(_PAYDAYS), np.int32)
