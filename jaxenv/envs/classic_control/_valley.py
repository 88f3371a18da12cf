"""The valley and the car that both mountain-car tasks share."""

from dataclasses import KW_ONLY
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxenv import Env, fastmath, param, random, spaces
from jaxenv.envs.classic_control import _drawing
from jaxenv.validate import require_ascending, require_finite, require_within


class MountainCarState(NamedTuple):
    position: Array  # float32 (): along the valley, whose height is sin(3 * position)
    velocity: Array  # float32 (): position per step


class Valley(Env):
    _: KW_ONLY
    gravity: float = param(0.0025)  # the change of velocity in a step on the steepest slope
    min_position: float = param(-1.2)  # of the wall on the left
    max_position: float = param(0.6)  # of the right end
    max_speed: float = param(0.07, above=0)  # the limit of the velocity
    goal_position: float = param(0.5)  # of the flag
    goal_velocity: float = param(0.0)  # the least with which the goal counts
    start_low: float = param(-0.6)  # the car starts at rest, at this position or above
    start_high: float = param(-0.4)  # and at this position or below

    render_fps = 30

    def __post_init__(self) -> None:
        require_ascending(self, "min_position", "start_low", "start_high", "max_position")

    @property
    def observation_space(self) -> spaces.Box:
        return spaces.Box([self.min_position, -self.max_speed], [self.max_position, self.max_speed])

    def initial(self, key: Array) -> MountainCarState:
        position = random.uniform(key, minval=self.start_low, maxval=self.start_high)
        return MountainCarState(position, jnp.float32(0))

    def observe(self, state: MountainCarState) -> Array:
        return jnp.stack(state)

    def validate_state(self, state: MountainCarState) -> None:
        require_finite(state)
        require_within(
            state, position=(self.min_position, self.max_position), velocity=(-self.max_speed, self.max_speed)
        )

    def render(self, state: MountainCarState) -> Array:
        return _drawing.valley(state.position, self.min_position, self.max_position, self.goal_position)

    def _drive(self, state: MountainCarState, thrust: Array) -> MountainCarState:
        acceleration = thrust - self.gravity * fastmath.cos(3 * state.position)
        velocity = jnp.clip(state.velocity + acceleration, -self.max_speed, self.max_speed)
        position = jnp.clip(state.position + velocity, self.min_position, self.max_position)
        hits_left_wall = (position == self.min_position) & (velocity < 0)
        return MountainCarState(position, jnp.where(hits_left_wall, 0, velocity))

    def _at_goal(self, state: MountainCarState) -> Array:
        return (state.position >= self.goal_position) & (state.velocity >= self.goal_velocity)
