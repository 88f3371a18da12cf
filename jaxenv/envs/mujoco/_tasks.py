"""What Gymnasium's tasks share."""

import dataclasses
from dataclasses import KW_ONLY
from typing import ClassVar

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import param, random, static
from jaxenv.envs.mujoco._base import MujocoEnv
from jaxenv.ops import is_concrete
from jaxenv.physics.mjx._physics import MujocoState
from jaxenv.validate import describe

Range = Array | tuple[float, float]


class Task(MujocoEnv):
    """Refuses a range, or another model, that the rules cannot use."""

    ls_iterations = 8

    # The least of each of the model's sizes that the rules read.
    _needs: ClassVar[dict[str, int]] = {"nq": 3}

    def _check_values(self) -> None:
        super()._check_values()
        owner = type(self).__name__
        for size, least in self._needs.items():
            if (found := getattr(self.model, size)) < least:
                raise ValueError(
                    f"{owner} needs a model with {size} >= {least}, but {self.xml_file} has {found}"
                )
        for name in (field.name for field in dataclasses.fields(self) if field.type == Range):
            limits = getattr(self, name)
            if limits.shape != (2,):
                raise ValueError(f"{owner}.{name} must be a pair (low, high), got {describe(limits)}")
            if is_concrete(limits) and np.greater(*np.asarray(limits)):
                raise ValueError(f"{owner}.{name} must have its low end first, got {limits}")

    def _body(self, body: int | str) -> int:
        names = [self.model.body(index).name for index in range(self.model.nbody)]
        if type(body) is int and 0 <= body < len(names):
            return body
        if not body or body not in names:
            known = ", ".join(filter(None, names))
            raise ValueError(
                f"{self.xml_file} has no body {body!r}. It has {len(names)}, among them {known}."
            )
        return names.index(body)


class Runner(Task):
    """Earns its speed along x, less a cost for its controls."""

    _: KW_ONLY
    forward_reward_weight: float = param(1.0)  # the reward for each m/s along x
    ctrl_cost_weight: float = param(1e-3)  # the cost of the squared action
    exclude_current_positions_from_observation: bool = static(True)  # hides how far it has come

    # The world's axes that the first entries of qpos move along, on the ground.
    _axes: ClassVar[str] = "x"

    def reward(self, before: MujocoState, action: Array, after: MujocoState) -> dict[str, Array]:
        return {
            "reward_forward": self.forward_reward_weight * self._facts(before, after)["x_velocity"],
            "reward_ctrl": -self.ctrl_cost_weight * jnp.sum(action**2),
        }

    def observe(self, state: MujocoState) -> Array:
        hidden = len(self._axes) if self.exclude_current_positions_from_observation else 0
        return jnp.concatenate([state.qpos[hidden:], state.qvel])

    def info(self, state: MujocoState) -> dict[str, Array]:
        info = {f"{axis}_position": state.qpos[index] for index, axis in enumerate(self._axes)}
        if self._axes == "xy":
            info["distance_from_origin"] = jnp.linalg.norm(state.qpos[:2])
        return info

    def _place(self, state: MujocoState) -> Array:
        return state.qpos[:2]

    def _facts(self, before: MujocoState, after: MujocoState) -> dict[str, Array]:
        velocity = (self._place(after) - self._place(before)) / self.dt
        return {f"{axis}_velocity": velocity[index] for index, axis in enumerate(self._axes)}


class Survivor(Runner):
    """A runner that also earns for staying healthy."""

    _: KW_ONLY
    healthy_reward: float = param(1.0)  # the reward for a step that ends healthy
    terminate_when_unhealthy: bool = True  # whether any other step ends the episode

    def reward(self, before: MujocoState, action: Array, after: MujocoState) -> dict[str, Array]:
        survival = self.healthy_reward * self._is_healthy(after)
        return super().reward(before, action, after) | {"reward_survive": survival}

    def terminated(self, state: MujocoState) -> Array:
        return ~self._is_healthy(state) & self.terminate_when_unhealthy

    def _is_healthy(self, state: MujocoState) -> Array:
        raise NotImplementedError


class Upright(Survivor):
    """A figure in the plane, healthy while its torso is high and straight."""

    frame_skip = 4
    reset_noise_scale = 5e-3

    _: KW_ONLY
    healthy_z_range: Range = (0.8, 2.0)  # the torso's healthy heights
    healthy_angle_range: Range = (-1.0, 1.0)  # the torso's healthy angles

    def observe(self, state: MujocoState) -> Array:
        return super().observe(state._replace(qvel=jnp.clip(state.qvel, -10, 10)))

    def info(self, state: MujocoState) -> dict[str, Array]:
        return super().info(state) | {"z_distance_from_origin": state.qpos[1] - float(self.model.qpos0[1])}

    def _is_healthy(self, state: MujocoState) -> Array:
        return inside(state.qpos[1], self.healthy_z_range) & inside(state.qpos[2], self.healthy_angle_range)


class Figure(Task):
    """The humanoid, which observes much of what MuJoCo derives."""

    frame_skip = 5
    backend = "rigid"  # its file asks for PGS, and would otherwise be left to MJX, which lacks that

    _: KW_ONLY
    ctrl_cost_weight: float = param(0.1)  # the cost of the squared action
    exclude_current_positions_from_observation: bool = static(True)  # hides where on the ground it is
    include_cinert_in_observation: bool = static(True)  # whether it observes the bodies' inertias
    include_cvel_in_observation: bool = static(True)  # whether it observes the bodies' velocities
    include_qfrc_actuator_in_observation: bool = static(True)  # whether it observes the motors' torques
    include_cfrc_ext_in_observation: bool = static(True)  # whether it observes the contact forces

    derived: ClassVar[tuple[str, ...]] = (
        "cinert",
        "cvel",
        "qfrc_actuator",
        "cfrc_ext",
        "ten_length",
        "ten_velocity",
    )

    def observe(self, state: MujocoState) -> Array:
        parts = [state.qpos[2 if self.exclude_current_positions_from_observation else 0 :], state.qvel]
        # Without the world's row, or the free joint's.
        for name, first in (("cinert", 1), ("cvel", 1), ("qfrc_actuator", 6), ("cfrc_ext", 1)):
            if getattr(self, f"include_{name}_in_observation"):
                parts.append(state.derived[name][first:].ravel())
        return jnp.concatenate(parts)

    def info(self, state: MujocoState) -> dict[str, Array]:
        return {
            "x_position": state.qpos[0],
            "y_position": state.qpos[1],
            "tendon_length": state.derived["ten_length"],
            "tendon_velocity": state.derived["ten_velocity"],
        }


def contact_cost(state: MujocoState, weight: float, limits: Range) -> Array:
    return jnp.clip(weight * jnp.sum(state.derived["cfrc_ext"] ** 2), *limits)


def inside(values: Array, limits: Range) -> Array:
    return jnp.all((limits[0] < values) & (values < limits[1]))


def start_with_normal_velocities(env: MujocoEnv, key: Array) -> MujocoState:
    position_key, velocity_key = random.split(key)
    offsets = env.reset_noise_scale * random.uniform(position_key, (env.model.nq,), minval=-1)
    velocities = env.reset_noise_scale * random.normal(velocity_key, (env.model.nv,))
    qpos, qvel, act = env._start
    return env.state_at(qpos + offsets, qvel + velocities)._replace(act=jnp.asarray(act))
