"""Keep a pole upright by pushing its cart.

Observation: The cart's position and velocity, then the pole's angle and angular velocity.
Actions: Push left 0, push right 1.
Reward: 1 a step.
End: The pole tips beyond `theta_threshold_radians`, or the cart passes `x_threshold`.
Picture: The yellow bar spans `±x_threshold`. The pole is drawn half as long again as it is, so that a small
    lean shows.
Reference: Gymnasium's CartPole-v1.
Differences: A step after the end, which Gymnasium leaves undefined, is rewarded like any other.
"""

import math
from dataclasses import KW_ONLY
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxenv import Env, Outcome, fastmath, param, spaces, static
from jaxenv.envs.classic_control import _drawing
from jaxenv.envs.classic_control._shared import draw_within
from jaxenv.validate import require_finite


class CartPoleState(NamedTuple):
    x: Array  # float32 (): the cart's position, m
    x_dot: Array  # float32 (): its velocity, m/s
    theta: Array  # float32 (): the pole's angle from upright, rad
    theta_dot: Array  # float32 (): its angular velocity, rad/s


class CartPole(Env):
    """Each step earns 1 until the pole tips or the cart leaves the track. Observes the state in order."""

    _: KW_ONLY
    gravity: float = param(9.8)  # its acceleration
    masscart: float = param(1.0, above=0)  # the cart's mass
    masspole: float = param(0.1, above=0)  # the pole's mass
    length: float = param(0.5, above=0)  # from the hinge to the pole's middle
    force_mag: float = param(10.0, at_least=0)  # of a push
    tau: float = param(0.02, above=0)  # seconds per step
    theta_threshold_radians: float = param(math.radians(12), above=0)  # the lean that fails
    x_threshold: float = param(2.4, above=0)  # half the track's length
    start_range: float = param(0.05, at_least=0)  # each state field starts within this of zero
    kinematics_integrator: str = static("euler", choices=("euler", "semi-implicit"))  # the step rule
    sutton_barto_reward: bool = static(False)  # earn 0 per step, and -1 on failing

    max_episode_steps = 500
    render_fps = 50
    action_space = spaces.Discrete(2)
    action_names = ("left", "right")

    @property
    def observation_space(self) -> spaces.Box:
        high = [2 * self.x_threshold, math.inf, 2 * self.theta_threshold_radians, math.inf]
        return spaces.Box([-bound for bound in high], high)

    def initial(self, key: Array) -> CartPoleState:
        return CartPoleState(*draw_within(key, [self.start_range] * 4))

    def transition(self, key: Array, state: CartPoleState, action: Array) -> tuple[CartPoleState, Outcome]:
        state = self._push(state, jnp.where(action == 1, self.force_mag, -self.force_mag))
        failed = (jnp.abs(state.x) > self.x_threshold) | (jnp.abs(state.theta) > self.theta_threshold_radians)
        return state, Outcome(jnp.where(failed, -1, 0) if self.sutton_barto_reward else 1, failed)

    def observe(self, state: CartPoleState) -> Array:
        return jnp.stack(state)

    def validate_state(self, state: CartPoleState) -> None:
        require_finite(state)

    def render(self, state: CartPoleState) -> Array:
        return _drawing.cart_and_pole(state.x, state.theta, 2 * self.length, self.x_threshold)

    def _push(self, state: CartPoleState, force: Array) -> CartPoleState:
        """The state after `tau` seconds of a force on the cart."""
        return self._integrate(state, *self._accelerations(state, force))

    def _accelerations(self, state: CartPoleState, force: Array) -> tuple[Array, Array]:
        sin, cos = fastmath.sincos(state.theta)
        total_mass = self.masscart + self.masspole
        pole_share = self.masspole / total_mass
        push = force / total_mass + pole_share * self.length * state.theta_dot**2 * sin
        theta_acc = (self.gravity * sin - push * cos) / (self.length * (4 / 3 - pole_share * cos**2))
        return push - pole_share * self.length * theta_acc * cos, theta_acc

    def _integrate(self, state: CartPoleState, x_acc: Array, theta_acc: Array) -> CartPoleState:
        sped = state._replace(
            x_dot=state.x_dot + self.tau * x_acc, theta_dot=state.theta_dot + self.tau * theta_acc
        )
        moving = state if self.kinematics_integrator == "euler" else sped
        return sped._replace(
            x=state.x + self.tau * moving.x_dot, theta=state.theta + self.tau * moving.theta_dot
        )
