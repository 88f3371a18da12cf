"""The base class of a task on an MJCF model."""

import contextlib
import functools
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxenv import Env, Outcome, param, random, spaces, static
from jaxenv.envs.mujoco import _backends, _drawing
from jaxenv.faults import Fault
from jaxenv.ops import select
from jaxenv.physics._mjcf import ModelFile, load, read
from jaxenv.physics._mujoco import LARGEST
from jaxenv.physics.mjx import _physics
from jaxenv.physics.mjx._physics import MujocoState
from jaxenv.physics.mjx._scaling import Scales
from jaxenv.validate import describe, require_finite


class MujocoEnv(Env):
    """A task on an MJCF model. Subclass it with an `xml_file` and a `reward`.

    `terminated`, `observe`, `initial` and `info` have defaults that you may replace. An action holds the
    actuators' controls. Name in `derived` what else of MuJoCo's data the rules read from `state.derived`.

    `observe` may return an array or a dict of them, and its space is worked out.

    `derived` may name the poses `xpos`, `xquat`, `xmat`, `xipos`, `geom_xpos`, `geom_xmat`, `site_xpos` and
    `site_xmat`, and the forces `actuator_force`, `qfrc_actuator`, `qfrc_constraint`, `cfrc_ext` and `touch`,
    the readings of the touch sensors. No other sensor is computed. The rigid back end also has `ximat`,
    `subtree_com`, `subtree_linvel`, `cinert`, `cvel`, `ten_length` and `ten_velocity`.

    As in MuJoCo, they are from the step's last evaluation of the dynamics, a little before its end. With
    `derives_at_end = True` only the forces are, as in DM Control. Forces are 0 in a first state. An entry of
    your own in `state.derived`, such as a target, lasts through the episode: add it in `state_at`.

    The back end is jaxenv's own engine, `"rigid"`, if that supports the model, and otherwise `"mjx"`.
    `chosen_backend` says which, and why.

    `xml_file` is also a keyword, here and of the built-in tasks. A bare name is looked for among Gymnasium's
    models first, and then in the working directory, so write `"./hopper.xml"` for a copy of your own.
    `"dm_control:fish.xml"` is one of dm-control's. The file is read when the environment is made.
    """

    _: KW_ONLY
    xml_file: str | os.PathLike[str] = static()  # the name of one of Gymnasium's models, or a path
    frame_skip: int = static(1, at_least=1, at_most=1000)  # MuJoCo's steps in one of the task's
    backend: str | None = static(None, choices=(None, "rigid", "mjx"))  # None: "rigid" if it can, else "mjx"
    ls_iterations: int | None = static(None, at_least=1, at_most=1000)  # of MJX's search; None: the model's
    keyframe: int | str | None = static(None)  # the number or name of the `<key>` that episodes start near
    reset_noise_scale: float = param(0.01, at_least=0)  # the spread of the first positions and velocities
    mass_scale: ArrayLike | None = param(None, above=0)  # on mass and inertia: a number, or one a body
    friction_scale: ArrayLike | None = param(None, at_least=0)  # on friction: a number, or one a geom
    damping_scale: ArrayLike | None = param(None, at_least=0)  # on damping: a number, or one a joint
    gravity_scale: ArrayLike | None = param(None)  # on gravity: a number, or one an axis

    derived: ClassVar[tuple[str, ...]] = ()
    derives_at_end: ClassVar[bool] = False
    max_episode_steps = 1000

    # What an author writes.

    def reward(self, before: MujocoState, action: Array, after: MujocoState) -> ArrayLike | Mapping[str, Any]:
        """A step's reward. Or its terms by name, which are added up and also reported in `info`."""
        raise NotImplementedError(f"{type(self).__name__} must define reward(before, action, after)")

    def terminated(self, state: MujocoState) -> ArrayLike:
        """Whether a step to `state` ends the episode. By default none does."""
        return False

    def observe(self, state: MujocoState) -> Array:
        """By default the positions, velocities and activations."""
        return jnp.concatenate([state.qpos, state.qvel, state.act])

    def initial(self, key: Array) -> MujocoState:
        """By default the `keyframe`, or the model's first pose, with uniform noise on each qpos and qvel."""
        (qpos, qvel, act), positions = self._start, self.model.nq
        noise = self.reset_noise_scale * random.uniform(key, (positions + self.model.nv,), minval=-1)
        return self.state_at(qpos + noise[:positions], qvel + noise[positions:])._replace(
            act=jnp.asarray(act)
        )

    def edit(self, spec: Any) -> None:
        """Changes the file's `mujoco.MjSpec` before it is compiled. It may read only static parameters."""

    def marks(self, state: MujocoState) -> Sequence[tuple[ArrayLike, ArrayLike, ArrayLike]]:
        """What to draw behind the geoms, such as a target: capsules, each as two ends and a radius."""
        return ()

    # What an author can use.

    @property
    def model(self) -> Any:
        """The `mujoco.MjModel`, for looking up names and sizes. Do not change it."""
        return self._file.compiled

    @property
    def chosen_backend(self) -> _backends.Rigid | _backends.Mjx:
        """Its `name` is `"rigid"` or `"mjx"`, and its `reason` says why that one steps the model."""
        return _backends.choose(self._file, self.backend)

    @property
    def dt(self) -> float:
        """The seconds in one step."""
        return float(self.model.opt.timestep) * self.frame_skip

    def state_at(self, qpos: ArrayLike, qvel: ArrayLike) -> MujocoState:
        """The state with these positions and velocities, for `initial` or `reset_to`."""
        given = _as_vector("qpos", qpos, self.model.nq), _as_vector("qvel", qvel, self.model.nv)
        return self.chosen_backend.at_rest(self.derived, self._scales, *given)

    def advance(self, state: MujocoState, ctrl: Array, frames: int) -> tuple[MujocoState, Array]:
        """The state after so many of MuJoCo's steps, and whether it diverged on the way."""
        backend = self.chosen_backend
        at_end = tuple(name for name in self.derived if self.derives_at_end and name not in _physics.FORCES)
        earlier = {name: state.derived[name] for name in self.derived if name not in at_end}
        after, diverged = backend.advance(
            frames, self.ls_iterations, self._scales, state._replace(derived=earlier), ctrl
        )
        fresh = backend.at_rest(at_end, self._scales, after.qpos, after.qvel).derived
        return after._replace(derived=state.derived | after.derived | fresh), diverged

    def collides(self, qpos: ArrayLike) -> Array:
        """Whether any two geoms are in contact at these positions."""
        return self.chosen_backend.collides(_as_vector("qpos", qpos, self.model.nq))

    # What follows from those.

    @property
    def observation_space(self) -> spaces.Space:
        with _explaining_derived():
            example = jax.eval_shape(
                lambda: self.observe(self.state_at(self.model.qpos0, np.zeros(self.model.nv)))
            )
        return _unbounded(example)

    @property
    def action_space(self) -> spaces.Box:
        is_limited = self.model.actuator_ctrllimited.astype(bool)[:, None]
        low, high = (
            np.where(is_limited, self.model.actuator_ctrlrange, [-np.inf, np.inf]).astype(np.float32).T
        )
        return spaces.Box(low, high)

    @property
    def render_fps(self) -> int:
        return max(1, round(1 / self.dt))

    def transition(self, key: Array, state: MujocoState, action: Array) -> tuple[MujocoState, Outcome]:
        after, diverged = self.advance(state, action, self.frame_skip)
        with _explaining_derived():
            reward: Any = self.reward(state, action, after)
        terms = dict(reward) if isinstance(reward, Mapping) else {}
        if "diverged" in terms:
            raise ValueError(
                f"{type(self).__name__}.reward has a term 'diverged', a name that info has already"
            )
        reward = sum(terms.values()) if isinstance(reward, Mapping) else reward
        if np.shape(reward) != ():
            raise TypeError(f"{type(self).__name__}.reward must give single numbers, got {describe(reward)}")

        # The square of a larger reward could overflow in running statistics.
        diverged |= jnp.abs(jnp.float32(reward)) > LARGEST
        # `reset_to` may have been given a state that was void to begin with.
        last_good = jax.tree.map(lambda leaf: jnp.where(_physics.is_sound(leaf), leaf, 0), state)
        after = select(diverged, last_good, after)
        with _explaining_derived():
            ends = self.terminated(after)
        report = reward, ends, self._facts(state, after) | terms
        reward, ends, info = jax.tree.map(
            lambda leaf: jnp.where(diverged, jnp.zeros_like(leaf), leaf), report
        )
        # A NaN action voids the step too, but it is the policy's fault, and must not pay.
        is_nan = jnp.isnan(action).any()
        reward, diverged = jnp.where(is_nan, jnp.nan, jnp.float32(reward)), diverged & ~is_nan
        fault = jnp.where(diverged, np.int8(Fault.DIVERGED), np.int8(0))
        return after, Outcome(reward, ends, diverged, info | {"diverged": diverged}, fault=fault)

    def validate_state(self, state: MujocoState) -> None:
        require_finite(state)

    def render(self, state: MujocoState) -> Array:
        poses = self.chosen_backend.poses(("geom_xpos", "geom_xmat"), state.qpos)
        return _drawing.picture(self._file, self.marks(state), **poses)

    def _facts(self, before: MujocoState, after: MujocoState) -> dict[str, Array]:
        """What `info` says of a step, besides its reward's terms."""
        return {}

    @property
    def _file(self) -> ModelFile:
        if type(self).edit is MujocoEnv.edit:
            return load(self.xml_file)
        return _edited(jax.tree.structure(self))

    @property
    def _start(self) -> tuple[Any, Any, Any]:
        """The positions, velocities and activations that episodes start near."""
        model = self.model
        if self.keyframe is None:
            return np.float32(model.qpos0), np.zeros(model.nv, np.float32), np.zeros(model.na, np.float32)
        key = model.key(self.keyframe)
        return key.qpos.astype(np.float32), key.qvel.astype(np.float32), key.act.astype(np.float32)

    @property
    def _scales(self) -> Scales:
        return Scales(self.mass_scale, self.friction_scale, self.damping_scale, self.gravity_scale)

    def _check_arguments(self, arguments: dict[str, Any]) -> None:
        arguments["xml_file"] = load(arguments["xml_file"])

    def _check_values(self) -> None:
        owner, model, known = type(self).__name__, self.model, self.chosen_backend.fields
        if not isinstance(self.derived, tuple):
            raise ValueError(f'{owner}.derived must be a tuple, such as ("xpos",), got {self.derived!r}')
        if not set(self.derived) <= set(known):
            raise ValueError(
                f"{owner}.derived must be a tuple from {', '.join(known)} "
                f"on the {self.chosen_backend.name} back end, got {self.derived!r}"
            )
        keys = [model.key(index).name for index in range(model.nkey)]
        choices = None, *range(len(keys)), *filter(None, keys)
        if isinstance(self.keyframe, (bool, float)) or self.keyframe not in choices:
            raise ValueError(
                f"{self.xml_file} has no keyframe {self.keyframe!r}. It has {len(keys)}: {keys}."
            )
        for name, count, item in (
            ("mass_scale", model.nbody, "body, the world first"),
            ("friction_scale", model.ngeom, "geom"),
            ("damping_scale", model.njnt, "joint"),
            ("gravity_scale", 3, "direction"),
        ):
            if np.shape(scale := getattr(self, name)) not in ((), (count,)):
                raise ValueError(
                    f"{owner}.{name} must be one number, or {count}: one a {item}. Got {describe(scale)}. "
                    "For one a lane, give make_vec per_lane=, or use DomainRandomization."
                )


def _as_vector(name: str, given: Any, size: int) -> Array:
    values = jnp.asarray(given, jnp.float32)
    if values.shape != (size,):
        raise ValueError(f"{name} must have shape ({size},), got {values.shape}. Use vmap for many.")
    return values


@functools.lru_cache(maxsize=32)
def _edited(structure: Any) -> ModelFile:
    """A structure holds the class and the static parameters, and no tracer that the cache would leak."""
    env = structure.unflatten([None] * structure.num_leaves)
    return read(str(env.xml_file), env.edit)


@contextlib.contextmanager
def _explaining_derived() -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        if error.args and error.args[0] in _backends.Rigid.fields:
            error.add_note(f"To read it from state.derived, set derived = {error.args} on the class.")
        raise


def _unbounded(example: Any) -> spaces.Space:
    if isinstance(example, Mapping):
        return spaces.Dict({name: _unbounded(part) for name, part in example.items()})
    if not jnp.issubdtype(getattr(example, "dtype", bool), jnp.floating):
        raise TypeError(
            "observe must give a float array or a dict of them, unless you define observation_space"
        )
    return spaces.Box(-np.inf, np.inf, example.shape, example.dtype)
