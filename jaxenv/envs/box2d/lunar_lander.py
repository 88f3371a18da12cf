"""Fly a lander down to the pad between two flags, with a main engine and two side engines.

Observation: The position from the pad and the velocity, each as x and y, then the angle, the angular
    velocity, and whether each leg has ground contact, all in Gymnasium's units. Like the original, the lander
    can fly out of the observation space, since no height ends an episode and nothing is clipped.
Actions: Nothing, the left engine, the main engine and the right engine, as 0 to 3. If `continuous`, two
    throttles from -1 to 1: the main engine fires above 0, and a side engine beyond -0.5 or 0.5.
Reward: The gain in nearness, slowness, uprightness and leg contact, less 0.3 for the main engine and 0.03 for
    a side engine. In its place, the last step earns 100 for coming to rest, or else -100.
End: The lander comes to rest, its hull touches the ground, or it leaves by a side.
Picture: A flame shows each engine that fired in the last step.
Reference: Gymnasium's LunarLander-v3 and LunarLanderContinuous-v3.
Differences: The ground does not stop the hull, so the last observation of a crash has the velocity before it.
    `dispersion` is new. `gravity` may be 0.
"""

import math
from dataclasses import KW_ONLY
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxenv import Env, Outcome, fastmath, param, random, spaces, static
from jaxenv.envs.box2d import _drawing, _launch
from jaxenv.envs.box2d._lander import DT, HULL, LANDER, PIXEL
from jaxenv.ops import computed_once, select
from jaxenv.physics.planar import NO_IMPULSES, Body, Impulses, Stepped, Vector, heading_at, step
from jaxenv.validate import require_finite, require_within

_WIDTH, _HEIGHT = 600 * PIXEL, 400 * PIXEL
_PAD_HEIGHT = _HEIGHT / 4
_MAIN_POWER, _SIDE_POWER = 13.0, 0.6
_FIRST_PUSH = 1000.0
_STEPS_TO_REST = 25


class LunarLanderState(NamedTuple):
    hull: Body  # float32 () each: centre of mass, angle, velocity and spin, in metres, radians and seconds
    legs: tuple[Body, ...]  # likewise: the leg on the right, then the one on the left
    terrain: Array  # float32 (11,): the ground's height at every second metre
    ground_contact: tuple[Array, ...]  # bool () for each leg: as observed
    touching: Array  # int32 (): a bit for each leg and each of the two edges of the ground nearest to it
    impulses: tuple[Impulses, ...]  # float32 () each: on each leg in the last step, where the solver starts
    steps_still: Array  # int32 (): for how long nothing has moved
    wind_index: Array  # int32 (): the place in the wind's pattern
    torque_index: Array  # int32 (): the place in the turbulence's
    main_throttle: Array  # float32 (): in the last step, 0 or from 0.5 to 1
    side_throttle: Array  # float32 (): likewise, and negative for the left engine


class LunarLander(Env):
    """Earns about 250 for a good landing. An average of 200 counts as solved."""

    _: KW_ONLY
    continuous: bool = static(False)  # whether actions are throttles
    gravity: float = param(-10.0, above=-12, at_most=0)  # its acceleration, upwards
    enable_wind: bool = static(False)  # whether wind and turbulence act while no leg has contact
    wind_power: float = param(15.0)  # the largest sideways force; 0 to 20 is usual
    turbulence_power: float = param(1.5)  # the largest torque; 0 to 2 is usual
    dispersion: float = param(1.0, at_least=0)  # scales the scatter of the engines' thrust

    max_episode_steps = 1000
    render_fps = 50

    @property
    def observation_space(self) -> spaces.Box:
        high = [2.5, 2.5, 10, 10, 2 * math.pi, 10]
        return spaces.Box([-bound for bound in high] + [0, 0], [*high, 1, 1])

    @property
    def action_space(self) -> spaces.Space:
        return spaces.Box(-1, 1, (2,)) if self.continuous else spaces.Discrete(4)

    def initial(self, key: Array) -> LunarLanderState:
        x, y, *heights = random.uniform(key, (9,))
        push = Vector(2 * x - 1, 2 * y - 1) * _FIRST_PUSH
        indices = random.randint(random.fold_in(key, 9), (2,), -9999, 9999) if self.enable_wind else (0, 0)
        return self._launched(_terrain(computed_once(heights)), push, *indices)

    def transition(
        self, key: Array, state: LunarLanderState, action: Array
    ) -> tuple[LunarLanderState, Outcome]:
        before = _shaping(state)
        main, side = self._throttles(action)
        state = self._blown(state)
        bodies = [self._pulled_down(body) for body in (self._fired(key, state.hull, main, side), *state.legs)]
        stepped = step(LANDER, state.terrain, computed_once(bodies), list(state.impulses))

        steps_still = jnp.where(stepped.still, state.steps_still + 1, 0)
        at_rest = (steps_still >= _STEPS_TO_REST) & stepped.in_place
        hull, *legs = (select(at_rest, _halted(body), body) for body in stepped.bodies)
        state = _with_contacts(state, stepped)._replace(
            hull=hull,
            legs=tuple(legs),
            impulses=tuple(stepped.impulses),
            steps_still=steps_still,
            main_throttle=main,
            side_throttle=side,
        )

        lost = stepped.crashed | (jnp.abs(_readings(state)[0]) >= 1)
        reward = _shaping(state) - before - 0.3 * main - 0.03 * jnp.abs(side)
        reward = jnp.where(at_rest, 100, jnp.where(lost, -100, reward))
        if self.continuous:  # a NaN fires no engine, and would pass unseen
            reward = jnp.where(jnp.isnan(action[0] + action[1]), jnp.nan, reward)
        return state, Outcome(reward, at_rest | lost)

    def observe(self, state: LunarLanderState) -> Array:
        return jnp.stack(_readings(state))

    def validate_state(self, state: LunarLanderState) -> None:
        require_finite(state)
        require_within(state, touching=(0, 0b1111), steps_still=(0, math.inf))
        require_within(state, main_throttle=(0, 1), side_throttle=(-1, 1))

    def render(self, state: LunarLanderState) -> Array:
        return _drawing.picture(
            state.terrain, state.hull, state.legs, state.main_throttle, state.side_throttle
        )

    def _launched(self, terrain: Array, push: Vector, wind_index: Any, torque_index: Any) -> LunarLanderState:
        """The state after the idle step that Gymnasium takes in `reset`."""
        wind, turbulence = self._weather(wind_index, torque_index)
        force = computed_once(push + Vector(wind, 0))
        hull, *legs = _launch.launched(Vector(_WIDTH / 2, _HEIGHT), force, turbulence, self.gravity)
        return LunarLanderState(
            hull=hull,
            legs=tuple(legs),
            terrain=terrain,
            ground_contact=(jnp.bool_(False),) * 2,
            touching=jnp.int32(0),
            impulses=(NO_IMPULSES,) * 2,
            steps_still=jnp.int32(0),
            wind_index=wind_index + self.enable_wind,
            torque_index=torque_index + self.enable_wind,
            main_throttle=jnp.float32(0),
            side_throttle=jnp.float32(0),
        )

    def _throttles(self, action: Array) -> tuple[Array, Array]:
        if not self.continuous:
            return jnp.float32(action == 2), jnp.float32(action == 3) - jnp.float32(action == 1)
        main, side = action
        return jnp.where(main > 0, (main + 1) / 2, 0), jnp.where(jnp.abs(side) > 0.5, side, 0)

    def _weather(self, wind_index: Array, torque_index: Array) -> tuple[Any, Any]:
        """The wind's force and the turbulence's torque."""
        if not self.enable_wind:
            return 0.0, 0.0
        return self.wind_power * _gust(wind_index), self.turbulence_power * _gust(torque_index)

    def _blown(self, state: LunarLanderState) -> LunarLanderState:
        """With a leg in contact, the weather neither acts nor moves on."""
        if not self.enable_wind:
            return state
        blows = ~(state.ground_contact[0] | state.ground_contact[1])
        wind, turbulence = (each * blows * DT for each in self._weather(state.wind_index, state.torque_index))
        hull = state.hull._replace(
            velocity=state.hull.velocity + Vector(wind / HULL.mass, 0),
            spin=state.hull.spin + turbulence / HULL.inertia,
        )
        return state._replace(
            hull=hull, wind_index=state.wind_index + blows, torque_index=state.torque_index + blows
        )

    def _fired(self, key: Array, hull: Body, main: Array, side: Array) -> Body:
        along, across = computed_once(
            [draw * (self.dispersion * PIXEL) for draw in random.uniform(key, (2,), minval=-1)]
        )
        heading = heading_at(hull.angle)
        pivot = HULL.arm.turned(heading) * -1
        # Thrust points from a nozzle to the pivot, and grows with the distance between them.
        nozzle = Vector(-across, -4 * PIXEL - 2 * along).turned(heading)
        hull = HULL.struck(hull, pivot + nozzle, nozzle * (-_MAIN_POWER * main))
        nozzle = Vector(-3 * across - 12 * PIXEL * jnp.sign(side), -along).turned(heading)
        # This is Gymnasium's mount, though it is no fixed point of the hull.
        mount = Vector(-17 * heading.y, 14 * heading.x) * PIXEL
        return HULL.struck(hull, pivot + mount + nozzle, nozzle * (-_SIDE_POWER * jnp.abs(side)))

    def _pulled_down(self, body: Body) -> Body:
        return body._replace(velocity=Vector(body.velocity.x, body.velocity.y + self.gravity * DT))


class LunarLanderContinuous(LunarLander):
    """LunarLander with throttles."""

    _: KW_ONLY
    continuous: bool = static(True)  # whether actions are throttles


def _terrain(draws: list[Array]) -> Array:
    """Twelve random heights in a ring, five of them the pad's, each smoothed with its neighbours."""
    drawn = [draw * (_HEIGHT / 2) for draw in draws]
    ring: list[Any] = [*drawn[:4], *[_PAD_HEIGHT] * 5, *drawn[4:], drawn[0]]
    return jnp.stack([0.33 * (ring[index] + ring[index + 1] + ring[index + 2]) for index in range(11)])


def _gust(index: Array) -> Array:
    time = 0.01 * jnp.float32(index)
    return jnp.tanh(fastmath.sin(2 * time) + fastmath.sin(math.pi * time))


def _halted(body: Body) -> Body:
    return body._replace(velocity=body.velocity * 0, spin=body.spin * 0)


def _with_contacts(state: LunarLanderState, stepped: Stepped) -> LunarLanderState:
    """As in Gymnasium, a leg that slides off one edge loses its contact, even if it stays on the next."""
    began, ended = stepped.touches & ~state.touching, state.touching & ~stepped.touches
    struck = stepped.strikes & ~stepped.touches
    contacts = tuple(
        ((had | (began & own > 0)) & (ended & own == 0)) | (struck & own > 0)
        for had, own in zip(state.ground_contact, (0b0011, 0b1100), strict=True)
    )
    return state._replace(touching=stepped.touches | stepped.strikes, ground_contact=contacts)


def _readings(state: LunarLanderState) -> list[Array]:
    hull = state.hull
    pivot = hull.centre - HULL.arm.turned(heading_at(hull.angle))
    return [
        (pivot.x - _WIDTH / 2) * (2 / _WIDTH),
        (pivot.y - (_PAD_HEIGHT + 18 * PIXEL)) * (2 / _HEIGHT),
        hull.velocity.x * (_WIDTH / 2 * DT),
        hull.velocity.y * (_HEIGHT / 2 * DT),
        hull.angle,
        hull.spin * (20 * DT),
        *map(jnp.float32, state.ground_contact),
    ]


def _shaping(state: LunarLanderState) -> Array:
    x, y, vx, vy, angle, _, right, left = _readings(state)
    return 10 * (right + left) - 100 * (
        jnp.sqrt(x * x + y * y) + jnp.sqrt(vx * vx + vy * vy) + jnp.abs(angle)
    )
