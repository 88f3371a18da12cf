"""Swing a hanging pole up by pushing its cart, and hold it there. Every push costs, so an agent that does not
explore learns to keep still.

Observation: The cart's position and velocity, each over `x_threshold`; the sine and cosine
    of the pole's angle from upright; its angular velocity; the time over `max_time`; 1 if the cart is within
    `x_reward_threshold`, else -1; and 1 if the pole is slower than `theta_dot_threshold`, else -1.
Actions: 0 pushes left, 1 does nothing and 2 pushes right.
Reward: 1 while the pole is high and slow and the cart is central, less `move_cost` for a push.
End: When the cart passes `x_threshold`, or the time passes `max_time`. bsuite adds up time in float64, and
    this ends on the same step: the 1,001st by default.
Picture: The rail spans `x_threshold` each way, and its yellow part `x_reward_threshold`. The pole is high
    when its tip is above the thin yellow line. The bar at the bottom is the time gone.
Reference: bsuite's `CartpoleSwingup`. Its sweep takes `height_threshold=n / 20` and
    `x_reward_threshold=1 - n / 20`, for `n` from 0 to 19.
Differences: The state's angle stays within [-π, π], not [0, 2π), which keeps its precision near upright.
    `max_time` is at most ten million times `timescale`.
"""

import functools
import math
from dataclasses import KW_ONLY
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import Env, Outcome, fastmath, param, spaces, static
from jaxenv.envs.bsuite import _drawing
from jaxenv.envs.classic_control._shared import draw_within
from jaxenv.envs.classic_control.cartpole import CartPole, CartPoleState
from jaxenv.validate import require_finite, require_within

_MAX_STEPS = 10_000_000


class CartpoleSwingupState(NamedTuple):
    x: Array  # float32 (): the cart's position, m
    x_dot: Array  # float32 (): its velocity, m/s
    theta: Array  # float32 (): the pole's angle from upright, rad
    theta_dot: Array  # float32 (): its angular velocity, rad/s
    steps: Array  # int32 (): taken in this episode


class CartpoleSwingup(Env):
    """A test of exploration, on CartPole's cart and pole."""

    _: KW_ONLY
    height_threshold: float = param(0.5)  # the pole is high when its angle's cosine is above this
    theta_dot_threshold: float = param(1.0, at_least=0)  # the pole is slow below this, rad/s
    x_reward_threshold: float = param(1.0, at_least=0)  # the cart is central within this, m
    move_cost: float = param(0.1)  # of each push
    x_threshold: float = param(3.0, above=0)  # from the track's middle to its ends, m
    # Static, because the last step depends on all 64 bits of these two.
    timescale: float = static(0.01, at_least=1e-9, at_most=1e9)  # seconds per step
    max_time: float = static(10.0, at_least=1e-9, at_most=1e9)  # seconds in an episode
    init_range: float = param(0.05, at_least=0)  # each part of the state starts within this of hanging still

    render_fps = 50
    action_space = spaces.Discrete(3)
    action_names = ("left", "nothing", "right")

    def __post_init__(self) -> None:
        if self.max_time > _MAX_STEPS * self.timescale:
            raise ValueError(
                f"{type(self).__name__}.max_time ({self.max_time}) must be at most {_MAX_STEPS:,} times "
                f"timescale ({self.timescale})"
            )

    @property
    def observation_space(self) -> spaces.Box:
        # The last step overshoots both the track and the time.
        latest = self._share_of_time(np.int32(_last_step(self.timescale, self.max_time)))
        low = [-math.inf, -math.inf, -1, -1, -math.inf, 0, -1, -1]
        return spaces.Box([low], [[math.inf, math.inf, 1, 1, math.inf, latest, 1, 1]])

    def initial(self, key: Array) -> CartpoleSwingupState:
        x, x_dot, lean, theta_dot = draw_within(key, [self.init_range] * 4)
        return CartpoleSwingupState(x, x_dot, fastmath.wrap_angle(math.pi + lean), theta_dot, jnp.int32(0))

    def transition(
        self, key: Array, state: CartpoleSwingupState, action: Array
    ) -> tuple[CartpoleSwingupState, Outcome]:
        state = self._push(state, jnp.float32(action - 1))
        is_high = fastmath.cos(state.theta) > self.height_threshold
        is_upright = is_high & self._is_slow(state) & self._is_central(state)
        reward = jnp.float32(is_upright) - jnp.where(action == 1, 0, self.move_cost)
        out_of_time = state.steps >= _last_step(self.timescale, self.max_time)
        return state, Outcome(reward, out_of_time | (jnp.abs(state.x) > self.x_threshold))

    def observe(self, state: CartpoleSwingupState) -> Array:
        cart = state.x / self.x_threshold, state.x_dot / self.x_threshold
        pole = *fastmath.sincos(state.theta), state.theta_dot
        signs = (2 * jnp.float32(holds) - 1 for holds in (self._is_central(state), self._is_slow(state)))
        return jnp.stack([*cart, *pole, self._share_of_time(state.steps), *signs])[None]

    def validate_state(self, state: CartpoleSwingupState) -> None:
        require_finite(state)
        require_within(state, steps=(0, _last_step(self.timescale, self.max_time)))

    def render(self, state: CartpoleSwingupState) -> Array:
        limits = self.x_threshold, self.x_reward_threshold, self.height_threshold
        return _drawing.rail(state.x, state.theta, self._share_of_time(state.steps), *limits)

    def _push(self, state: CartpoleSwingupState, direction: Array) -> CartpoleSwingupState:
        # CartPole's masses, length, force and gravity are bsuite's too.
        physics = CartPole(tau=self.timescale)  # type: ignore[call-arg]
        x, x_dot, theta, theta_dot = physics._push(CartPoleState(*state[:4]), direction * physics.force_mag)
        return CartpoleSwingupState(x, x_dot, fastmath.wrap_angle(theta), theta_dot, state.steps + 1)

    def _is_central(self, state: CartpoleSwingupState) -> Array:
        return jnp.abs(state.x) < self.x_reward_threshold

    def _is_slow(self, state: CartpoleSwingupState) -> Array:
        return jnp.abs(state.theta_dot) < self.theta_dot_threshold

    def _share_of_time(self, steps: Any) -> Any:
        return steps.astype(np.float32) * np.float32(self.timescale / self.max_time)


@functools.lru_cache(maxsize=32)
def _last_step(timescale: float, max_time: float) -> int:
    """The first step on which a float64 running sum of `timescale` exceeds `max_time`."""
    times = np.cumsum(np.full(int(max_time / timescale) + 2, timescale))
    return int(np.searchsorted(times, max_time, side="right")) + 1
