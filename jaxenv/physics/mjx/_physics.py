"""Stepping a model with MJX, from a small state to the next."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv._util import _axes, _compat, _trees
from jaxenv.physics._mjcf import ModelFile
from jaxenv.physics._mujoco import LARGEST, major_version
from jaxenv.physics.mjx._contacts import collision, touch, touch_sensors
from jaxenv.physics.mjx._forward import explicit_euler, forward, implicit_fast
from jaxenv.physics.mjx._linalg import without_lapack
from jaxenv.physics.mjx._model import for_mjx, libraries
from jaxenv.physics.mjx._scaling import Scales, scaled

# The fields of MuJoCo's data that a state can keep. An episode starts with true poses and no forces.
POSES = ("xpos", "xquat", "xmat", "xipos", "geom_xpos", "geom_xmat", "site_xpos", "site_xmat")
FORCES = ("actuator_force", "qfrc_actuator", "qfrc_constraint", "cfrc_ext", "touch")

# For each stage of RK4: the weight of its rates in the step, and how far they lead to the next stage.
_WEIGHTS, _REACHES = np.array([1, 2, 2, 1], np.float32) / 6, np.array([0.5, 0.5, 1, 0], np.float32)


class MujocoState(NamedTuple):
    """`env.unwrapped.state_at(qpos, qvel)` makes one."""

    qpos: Array  # float32 (nq,): the joints' positions
    qvel: Array  # float32 (nv,): the joints' velocities
    act: Array  # float32 (na,): the activations of actuators that have any
    qacc_warmstart: Array  # float32 (nv,): the last accelerations, where the solver starts
    derived: dict[str, Array]  # float32: by name, what the task reads of MuJoCo's data, and its own


class _Run(NamedTuple):
    state: MujocoState
    diverged: Array


class _Rates(NamedTuple):
    qvel: Array
    qacc: Array
    act_dot: Array


_Evaluate = Callable[[_Run, Array], tuple[_Run, Any]]


def is_sound(values: Array) -> Array:
    """MuJoCo's own test of each number. A NaN fails it."""
    return jnp.abs(values) <= LARGEST


def at_rest(file: ModelFile, names: tuple[str, ...], qpos: Array, qvel: Array) -> MujocoState:
    """A state that no step has led to. It takes kinematics at most."""
    compiled = file.compiled
    shapes = {"actuator_force": (compiled.nu,), "cfrc_ext": (compiled.nbody, 6)}
    shapes["touch"] = touch_sensors(compiled).shape
    derived = {name: jnp.zeros(shapes.get(name, qvel.shape), jnp.float32) for name in names if name in FORCES}
    if wanted := tuple(name for name in names if name in POSES):
        derived |= poses(file, wanted, qpos)
    return MujocoState(qpos, qvel, jnp.zeros(compiled.na, jnp.float32), jnp.zeros_like(qvel), derived)


@functools.partial(jax.jit, static_argnums=(0, 1))
def poses(file: ModelFile, names: tuple[str, ...], qpos: Array) -> dict[str, Array]:
    with _compat.enable_x64(False), jax.default_matmul_precision("highest"):
        model, blank = for_mjx(file)
        return _read(names, model, libraries()[1].kinematics(model, blank.replace(qpos=qpos)))


@functools.partial(jax.jit, static_argnums=0)
def collides(file: ModelFile, qpos: Array) -> Array:
    with _compat.enable_x64(False), jax.default_matmul_precision("highest"):
        model, blank = for_mjx(file)
        contact = collision(model, libraries()[1].kinematics(model, blank.replace(qpos=qpos)))._impl.contact
        return (contact.dist < contact.includemargin).any()


@functools.partial(jax.jit, static_argnums=(0, 1, 2))
def advance(
    file: ModelFile, frames: int, ls_iterations: int | None, scales: Scales, state: MujocoState, ctrl: Array
) -> tuple[MujocoState, Array]:
    """The state after `frames` of MuJoCo's steps, and whether it diverged on the way and is void."""
    # A GPU would otherwise multiply matrices with a mantissa of 10 bits.
    with _compat.enable_x64(False), jax.default_matmul_precision("highest"):
        return without_lapack(functools.partial(_advance, file, frames, ls_iterations), scales, state, ctrl)


def _advance(
    file: ModelFile, frames: int, ls_iterations: int | None, scales: Scales, state: MujocoState, ctrl: Array
) -> tuple[MujocoState, Array]:
    model, blank = for_mjx(file)
    model = scaled(file, model, scales)
    model = model.tree_replace({"opt.ls_iterations": ls_iterations or model.opt.ls_iterations})
    return integrate(model, blank, frames, state, ctrl)


def integrate(
    model: Any, blank: Any, frames: int, state: MujocoState, ctrl: Array
) -> tuple[MujocoState, Array]:
    """As `advance`, in the precision of the `mjx.Model`."""
    _, mjx = libraries()
    frame = _runge_kutta if model.opt.integrator == mjx.IntegratorType.RK4 else _single_stage
    evaluate = functools.partial(_evaluate, model, blank, ctrl)
    run, _ = jax.lax.scan(
        lambda run, is_last: (frame(model, evaluate, run, is_last), None),
        _Run(state, any_unsound(state, ctrl)),
        np.arange(frames) == frames - 1,
    )
    return run.state, run.diverged | any_unsound(run.state)


def any_unsound(*trees: Any) -> Array:
    return ~is_sound(jnp.concatenate([leaf.ravel() for leaf in jax.tree.leaves(trees)])).all()


def _evaluate(model: Any, blank: Any, ctrl: Array, run: _Run, is_last: Array) -> tuple[_Run, Any]:
    """The forward dynamics at a state. As in MuJoCo, a step's derived fields are from its last such call."""
    state = run.state
    given = {"ctrl": ctrl, **{name: getattr(state, name) for name in state._fields if name != "derived"}}
    diverged = run.diverged | any_unsound(given)
    # On NaN the solver never converges, and the whole batch would wait for it. Such a lane idles at rest.
    given = _trees.select(diverged, {name: getattr(blank, name) for name in given}, given)
    data = forward(model, blank.replace(**given))
    derived = state.derived
    if derived:
        derived = jax.lax.cond(
            is_last, lambda: _read(tuple(state.derived), model, data), lambda: state.derived
        )
    return _Run(state._replace(qacc_warmstart=data.qacc, derived=derived), diverged), data


def _read(names: tuple[str, ...], model: Any, data: Any) -> dict[str, Array]:
    fields = {name: getattr(data, name) for name in names if name not in ("cfrc_ext", "touch")}
    if "touch" in names:
        fields["touch"] = touch(model, data)
    if "cfrc_ext" in names:
        fields["cfrc_ext"] = libraries()[1].rne_postconstraint(model, data)._impl.cfrc_ext
    return fields


def _single_stage(model: Any, evaluate: _Evaluate, run: _Run, is_last: Array) -> _Run:
    _, mjx = libraries()
    run, data = evaluate(run, is_last)
    data = (mjx.euler if model.opt.integrator == mjx.IntegratorType.EULER else implicit_fast)(model, data)
    return run._replace(state=run.state._replace(qpos=data.qpos, qvel=data.qvel, act=data.act))


def _runge_kutta(model: Any, evaluate: _Evaluate, run: _Run, is_last: Array) -> _Run:
    """MuJoCo's RK4 as a loop. `mjx.step` unrolls it, which compiles the dynamics four times."""
    start, timestep = run.state, model.opt.timestep

    def stage(carry: tuple[_Run, _Rates, Array], inputs: Any) -> tuple[tuple[_Run, _Rates, Array], None]:
        (run, total, heading), (weight, reach, ends) = carry, inputs
        run, data = evaluate(run, is_last & ends)
        rates = _Rates(_as_position_rates(model, data.qvel, timestep * heading), data.qacc, data.act_dot)
        total = jax.tree.map(lambda so_far, rate: so_far + weight * rate, total, rates)
        slope = _trees.select(ends, total, jax.tree.map(lambda rate: reach * rate, rates))
        moved = _drift(model, data.replace(qpos=start.qpos, act=start.act), slope)
        state = run.state._replace(
            qpos=moved.qpos,
            qvel=start.qvel + timestep * slope.qacc,
            act=jnp.where(ends, moved.act, start.act + timestep * slope.act_dot),
        )
        return (run._replace(state=state), total, slope.qvel), None

    # Zeros made from the state have its batch axes, so that `vmap` passes over the loop only once.
    zeros = _Rates(0 * start.qvel, 0 * start.qvel, 0 * start.act)
    return jax.lax.scan(stage, (run, zeros, zeros.qvel), (_WEIGHTS, _REACHES, _REACHES == 0))[0][0]


def _drift(model: Any, data: Any, rates: _Rates) -> Any:
    """Positions and activations after a timestep at constant rates, which is Euler's step without forces."""
    still = jnp.zeros_like(rates.qacc)
    return explicit_euler(model, data.replace(qvel=rates.qvel, qacc=still, act_dot=rates.act_dot))


def _as_position_rates(model: Any, qvel: Array, moved: Array) -> Array:
    """From version 4, MuJoCo's RK4 corrects an angular velocity for how far its stage has turned."""
    mujoco, mjx = libraries()
    if major_version(mujoco) < 4:
        return qvel
    offsets = {mjx.JointType.FREE: 3, mjx.JointType.BALL: 0}
    for kind, first in zip(model.jnt_type, model.jnt_dofadr, strict=True):
        if kind in offsets:
            axes = slice(first + offsets[kind], first + offsets[kind] + 3)
            once = jnp.cross(moved[axes], qvel[axes])
            qvel = qvel.at[axes].add(once / 2 + jnp.cross(moved[axes], once) / 12)
    return qvel


@contextlib.contextmanager
def explaining_shard_map(*inputs: Any) -> Iterator[None]:
    try:
        yield
    except TypeError as error:
        if not _axes.any_varies(inputs):
            raise
        raise TypeError(
            "MJX's solver does not pass the checks of shard_map. Give shard_map check_vma=False, or leave it "
            "out and give make_vec sharding=."
        ) from error
