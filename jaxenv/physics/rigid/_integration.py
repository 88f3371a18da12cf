"""Numerical integration: MuJoCo's semi-implicit Euler, and its fourth-order Runge-Kutta."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv._util import _axes
from jaxenv.physics._mujoco import LARGEST
from jaxenv.physics.rigid import _algebra
from jaxenv.physics.rigid._algebra import TINY, cross
from jaxenv.physics.rigid._forward import Block, first_guess, forward
from jaxenv.physics.rigid._kernels import evaluate, stored
from jaxenv.physics.rigid._kinematics import UNTURNED
from jaxenv.physics.rigid._model import FREE, Model
from jaxenv.physics.rigid._scalars import (
    Number,
    Vector,
    at_least,
    given,
    given_vector,
    sincos,
    sqrt,
    vector,
    where,
)

# For each stage of RK4: how far the last one's rates lead to it, and the weight of its own in the step.
_REACHES, _WEIGHTS = np.array([0, 0.5, 0.5, 1]), np.array([1, 2, 2, 1]) / 6

Arrays = list[Any]  # an array for each number of a vector, as kernels take and give them


class Evaluation(NamedTuple):
    """A state at which the dynamics were evaluated, and the result."""

    qpos: Any
    qvel: Any
    qacc: Any


class Run(NamedTuple):
    qpos: Arrays
    qvel: Arrays
    last: Evaluation
    guess: Arrays
    faults: Array  # above 0 once the lane has diverged


def integrate(block: Block, frames: int, qpos: Arrays, qvel: Arrays) -> Run:
    frame = _runge_kutta if block.model.is_runge_kutta else _euler
    guess = first_guess(block, given_vector(qpos), given_vector(qvel))
    faults = evaluate(_faults(given_vector([*qpos, *qvel]), block.ctrl), block.like)
    still = [jnp.zeros_like(block.like)] * len(qvel)
    start = Run(qpos, qvel, Evaluation(still[:1] * len(qpos), still, still), guess, faults)
    return _repeat(block, lambda run, _: frame(block, run), start, None, frames)


def _repeat(block: Block, body: Any, start: Any, inputs: Any, length: int) -> Any:
    """A scan. A loop copies most arrays that it carries, which on an accelerator takes a launch for each."""
    leaves, structure = jax.tree.flatten(start)
    floats = [i for i, leaf in enumerate(leaves) if block.stacks_carries and leaf.dtype == block.like.dtype]

    def stacked(tree: Any) -> Any:
        others = dict(enumerate(jax.tree.leaves(tree)))
        return _axes.vary((jnp.stack([others.pop(i) for i in floats]) if floats else [], others), block.like)

    def apart(carry: Any) -> Any:
        found = dict(zip(floats, carry[0], strict=True)) | carry[1]
        return jax.tree.unflatten(structure, [found[index] for index in range(len(leaves))])

    def step(carry: Any, each: Any) -> tuple[Any, None]:
        return stacked(body(apart(carry), each)), None

    return apart(jax.lax.scan(step, stacked(start), inputs, length)[0])


def _faults(*vectors: Vector) -> Number:
    """Above 0 if a number fails MuJoCo's test, as NaN does."""
    faults: Number = 0.0
    for number in np.concatenate(vectors):
        faults = where(abs(number) < LARGEST, faults, 1.0)
    return faults


def _euler(block: Block, run: Run) -> Run:
    timestep, qpos, qvel = float(block.model.mj.opt.timestep), given_vector(run.qpos), given_vector(run.qvel)
    solution = forward(block, qpos, qvel, run.guess)
    qvel = qvel + solution.damped * timestep
    qpos = moved(block.model, qpos, qvel * timestep)
    faults = given(run.faults) + solution.unsettled + _faults(qpos, qvel, solution.qacc)
    last = Evaluation(list(map(given, run.qpos)), list(map(given, run.qvel)), list(solution.qacc))
    return evaluate(Run(list(qpos), list(qvel), last, solution.guess, faults), block.like)


class _Stage(NamedTuple):
    last: Evaluation
    heading: Arrays  # the last stage's rates of position
    mean_heading: Arrays
    mean_qacc: Arrays
    guess: Arrays
    faults: Array


def _runge_kutta(block: Block, run: Run) -> Run:
    model, like, timestep = block.model, block.like, float(block.model.mj.opt.timestep)
    start, start_qvel = given_vector(run.qpos), given_vector(run.qvel)

    def stage(before: _Stage, coefficients: Any) -> _Stage:
        seconds, weight = map(given, coefficients)
        way = given_vector(before.heading) * seconds
        qpos, qvel = moved(model, start, way), start_qvel + given_vector(before.last.qacc) * seconds
        qpos, qvel, heading = stored((qpos, qvel, _position_rates(model, qvel, way)), like)
        solution = forward(block, qpos, qvel, before.guess)
        after = _Stage(
            Evaluation(list(qpos), list(qvel), list(solution.qacc)),
            list(heading),
            list(given_vector(before.mean_heading) + heading * weight),
            list(given_vector(before.mean_qacc) + solution.qacc * weight),
            solution.guess,
            given(before.faults) + solution.unsettled,
        )
        return evaluate(after, like)

    still = [jnp.zeros_like(like)] * len(run.qvel)
    first = _Stage(run.last._replace(qacc=still), still, still, still, run.guess, run.faults)
    coefficients = (_REACHES * timestep).astype(like.dtype), _WEIGHTS.astype(like.dtype)
    end = _repeat(block, stage, first, coefficients, 4)
    qacc = given_vector(end.mean_qacc)
    qpos, qvel = moved(model, start, given_vector(end.mean_heading) * timestep), start_qvel + qacc * timestep
    faults = given(end.faults) + _faults(qpos, qvel, qacc)
    after, rates, faults = evaluate((list(qpos), list(qvel), faults), like)
    return Run(after, rates, end.last, end.guess, faults)


def moved(model: Model, qpos: Vector, way: Vector) -> Vector:
    """The positions after going at the velocities `way` for a unit of time."""
    qpos = qpos.copy()
    for link in model.links:
        straight = link.dofs[:3]
        qpos[link.qpos : link.qpos + len(straight)] += way[straight]
        if link.kind == FREE:
            spin, place = way[link.dofs[3:]], slice(link.qpos + 3, link.qpos + 7)
            angle = sqrt(at_least(spin @ spin, TINY))
            sine, cosine = sincos(angle / 2)
            turn = vector([cosine, *(spin * (sine / angle))])
            qpos[place] = _algebra.quaternion_product(_algebra.normalised(qpos[place], UNTURNED), turn)
    return qpos


def _position_rates(model: Model, qvel: Vector, way: Vector) -> Vector:
    rates = qvel.copy()
    for link in model.links:
        if link.kind == FREE and model.corrects_turning:
            axes = link.dofs[3:]
            once = cross(way[axes], qvel[axes])
            rates[axes] += once / 2 + cross(way[axes], once) / 12
    return rates
