"""Swing the tip of a two-link arm above a line, with a torque on the joint between the links.

Observation: Each angle's cosine and sine, then both angular speeds.
Actions: Torque -1, 0 and 1 as 0, 1 and 2.
Reward: -1 for each step short of the line.
End: The tip is above `goal_height`.
Picture: The yellow line is at `goal_height`.
Reference: Gymnasium's Acrobot-v1.
Differences: Constants are parameters in lower case. As in Gymnasium, the tip's height counts each link as 1
    long, so the second link's length plays no part and is no parameter.
"""

import math
from dataclasses import KW_ONLY
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxenv import Env, Outcome, fastmath, param, random, spaces, static
from jaxenv.envs.classic_control import _drawing
from jaxenv.envs.classic_control._shared import draw_within
from jaxenv.ops import computed_once, is_concrete
from jaxenv.validate import require_finite, require_within


class AcrobotState(NamedTuple):
    theta1: Array  # float32 (): the first link's angle from hanging down, rad
    theta2: Array  # float32 (): the second link's angle from the first, rad
    theta1_dot: Array  # float32 (): rad/s
    theta2_dot: Array  # float32 (): rad/s


class Acrobot(Env):
    """Each step short of the line earns -1. Observes each angle's cosine and sine, then both speeds."""

    _: KW_ONLY
    gravity: float = param(9.8)  # its acceleration
    link_length_1: float = param(1.0, above=0)  # of the upper link
    link_mass_1: float = param(1.0, above=0)  # of the upper link
    link_mass_2: float = param(1.0, above=0)  # of the lower link
    link_com_pos_1: float = param(0.5, at_least=0)  # from a link's joint to its centre of mass
    link_com_pos_2: float = param(0.5, at_least=0)  # the same for the lower link
    link_moi: float = param(1.0, above=0)  # each link's moment of inertia
    max_vel_1: float = param(4 * math.pi, above=0)  # the first joint's speed limit
    max_vel_2: float = param(9 * math.pi, above=0)  # the second joint's speed limit
    torque_mag: float = param(1.0, at_least=0)  # scales the three torques
    torque_noise_max: float = param(0.0, at_least=0)  # uniform noise within this joins the torque
    dt: float = param(0.2, above=0)  # seconds per step
    goal_height: float = param(1.0)  # above the fixed joint
    start_range: float = param(0.1, at_least=0)  # each state field starts within this of zero
    book_or_nips: str = static("book", choices=("book", "nips"))  # "nips" leaves out a centrifugal term

    max_episode_steps = 500
    render_fps = 15
    action_space = spaces.Discrete(3)
    action_names = ("negative torque", "no torque", "positive torque")

    @property
    def observation_space(self) -> spaces.Box:
        high = [1, 1, 1, 1, self.max_vel_1, self.max_vel_2]
        return spaces.Box([-bound for bound in high], high)

    def initial(self, key: Array) -> AcrobotState:
        return AcrobotState(*draw_within(key, [self.start_range] * 4))

    def transition(self, key: Array, state: AcrobotState, action: Array) -> tuple[AcrobotState, Outcome]:
        state = self._within_limits(self._runge_kutta(state, self._torque(key, action)))
        height = -fastmath.cos(state.theta1) - fastmath.cos(state.theta1 + state.theta2)
        above_line = height > self.goal_height
        return state, Outcome(jnp.where(above_line, 0, -1), above_line)

    def observe(self, state: AcrobotState) -> Array:
        (sin1, cos1), (sin2, cos2) = fastmath.sincos(state.theta1), fastmath.sincos(state.theta2)
        return jnp.stack([cos1, sin1, cos2, sin2, state.theta1_dot, state.theta2_dot])

    def validate_state(self, state: AcrobotState) -> None:
        require_finite(state)
        first, second = (max(limit, self.start_range) for limit in (self.max_vel_1, self.max_vel_2))
        require_within(state, theta1_dot=(-first, first), theta2_dot=(-second, second))

    def render(self, state: AcrobotState) -> Array:
        return _drawing.acrobot(state.theta1, state.theta2, self.link_length_1, self.goal_height)

    def _torque(self, key: Array, action: Array) -> Array:
        torque = jnp.float32(action - 1) * self.torque_mag
        if is_concrete(self.torque_noise_max) and self.torque_noise_max == 0:
            return torque  # the compiler would not drop a draw that is scaled by zero
        return torque + self.torque_noise_max * random.uniform(key, minval=-1, maxval=1)

    def _runge_kutta(self, state: AcrobotState, torque: Array) -> AcrobotState:
        def advanced(rates: AcrobotState, time: float) -> AcrobotState:
            return jax.tree.map(lambda value, rate: value + time * rate, state, rates)

        first = self._rates(state, torque)
        second = self._rates(advanced(first, self.dt / 2), torque)
        third = self._rates(advanced(second, self.dt / 2), torque)
        fourth = self._rates(advanced(third, self.dt), torque)
        weighted = jax.tree.map(lambda a, b, c, d: a + 2 * (b + c) + d, first, second, third, fourth)
        return advanced(weighted, self.dt / 6)

    def _rates(self, state: AcrobotState, torque: Array) -> AcrobotState:
        """The time derivative of each field, from the arm's 2-by-2 mass matrix and the forces on it."""
        (sin1, cos1), (sin2, cos2) = fastmath.sincos(state.theta1), fastmath.sincos(state.theta2)
        moment1 = self.link_mass_1 * self.link_com_pos_1 + self.link_mass_2 * self.link_length_1
        moment2 = self.link_mass_2 * self.link_com_pos_2
        coupling = moment2 * self.link_length_1
        inertia1 = (
            self.link_moi
            + self.link_mass_1 * self.link_com_pos_1**2
            + self.link_mass_2 * self.link_length_1**2
        )
        inertia2 = self.link_moi + moment2 * self.link_com_pos_2
        mass11, mass12 = inertia1 + inertia2 + 2 * coupling * cos2, inertia2 + coupling * cos2

        weight2 = moment2 * self.gravity * (sin1 * cos2 + cos1 * sin2)
        coriolis = coupling * sin2 * state.theta2_dot * (state.theta2_dot + 2 * state.theta1_dot)
        force1 = coriolis - moment1 * self.gravity * sin1 - weight2
        force2 = torque - weight2
        if self.book_or_nips == "book":
            force2 -= coupling * sin2 * state.theta1_dot**2

        inverse_determinant = 1 / (mass11 * inertia2 - mass12**2)
        return AcrobotState(
            state.theta1_dot,
            state.theta2_dot,
            computed_once((inertia2 * force1 - mass12 * force2) * inverse_determinant),
            computed_once((mass11 * force2 - mass12 * force1) * inverse_determinant),
        )

    def _within_limits(self, state: AcrobotState) -> AcrobotState:
        return AcrobotState(
            fastmath.wrap_angle(state.theta1),
            fastmath.wrap_angle(state.theta2),
            jnp.clip(state.theta1_dot, -self.max_vel_1, self.max_vel_1),
            jnp.clip(state.theta2_dot, -self.max_vel_2, self.max_vel_2),
        )
