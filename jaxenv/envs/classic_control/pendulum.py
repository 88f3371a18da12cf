"""Swing a pendulum upright and hold it there with a weak torque.

Observation: The angle's cosine and sine, then the angular velocity.
Actions: The torque.
Reward: -(angle² + 0.1 speed² + 0.001 torque²), with the angle measured from upright.
End: Only at the time limit.
Picture: The yellow mark is upright. The bob marks the rod's end and has no mass.
Reference: Gymnasium's Pendulum-v1.
Differences: The state's angle is kept within [-π, π], so that float32 keeps its precision however often the
    pendulum goes round. Observations and rewards are the same.
"""

import math
from dataclasses import KW_ONLY
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxenv import Env, Outcome, fastmath, param, spaces
from jaxenv.envs.classic_control import _drawing
from jaxenv.envs.classic_control._shared import draw_within
from jaxenv.validate import require_finite, require_within


class PendulumState(NamedTuple):
    theta: Array  # float32 (): the angle from upright, rad
    theta_dot: Array  # float32 (): the angular velocity, rad/s


class Pendulum(Env):
    """Each step costs angle, speed and torque, squared. Observes cos(theta), sin(theta) and theta_dot."""

    _: KW_ONLY
    g: float = param(10.0)  # gravity's acceleration
    m: float = param(1.0, above=0)  # the rod's mass
    l: float = param(1.0, above=0)  # the rod's length  # noqa: E741 (the reference's name)
    dt: float = param(0.05, above=0)  # seconds per step
    max_speed: float = param(8.0, above=0)  # the limit of the angular velocity
    max_torque: float = param(2.0, at_least=0)  # the limit of an action
    x_init: float = param(math.pi, at_least=0)  # theta starts within this of zero
    y_init: float = param(1.0, at_least=0)  # theta_dot starts within this of zero

    max_episode_steps = 200
    render_fps = 20

    @property
    def observation_space(self) -> spaces.Box:
        return spaces.Box([-1, -1, -self.max_speed], [1, 1, self.max_speed])

    @property
    def action_space(self) -> spaces.Box:
        return spaces.Box(-self.max_torque, self.max_torque, (1,))

    def initial(self, key: Array) -> PendulumState:
        return PendulumState(*draw_within(key, [self.x_init, jnp.minimum(self.y_init, self.max_speed)]))

    def transition(self, key: Array, state: PendulumState, action: Array) -> tuple[PendulumState, Outcome]:
        torque = action[0]
        cost = fastmath.wrap_angle(state.theta) ** 2 + 0.1 * state.theta_dot**2 + 0.001 * torque**2
        acceleration = 1.5 * self.g / self.l * fastmath.sin(state.theta) + 3 / (self.m * self.l**2) * torque
        theta_dot = jnp.clip(state.theta_dot + self.dt * acceleration, -self.max_speed, self.max_speed)
        theta = fastmath.wrap_angle(state.theta + self.dt * theta_dot)
        return PendulumState(theta, theta_dot), Outcome(-cost, False)

    def observe(self, state: PendulumState) -> Array:
        sin, cos = fastmath.sincos(state.theta)
        return jnp.stack([cos, sin, state.theta_dot])

    def validate_state(self, state: PendulumState) -> None:
        require_finite(state)
        require_within(state, theta_dot=(-self.max_speed, self.max_speed))

    def render(self, state: PendulumState) -> Array:
        return _drawing.pendulum(state.theta, self.l)
