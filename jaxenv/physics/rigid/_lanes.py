"""The engine's two functions of one lane. Under `vmap`, they work on blocks of lanes that stay in cache."""

import functools
import itertools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv._util import _axes
from jaxenv._util._strictness import lenient
from jaxenv.ops import across_lanes
from jaxenv.physics.rigid import _derived, _integration, _parameters
from jaxenv.physics.rigid._algebra import zeros
from jaxenv.physics.rigid._forward import Block
from jaxenv.physics.rigid._integration import Evaluation
from jaxenv.physics.rigid._kernels import evaluate, unstacked
from jaxenv.physics.rigid._model import Model
from jaxenv.physics.rigid._parameters import Changes
from jaxenv.physics.rigid._scalars import given_vector, vector

FIELDS = _derived.OF_POSITIONS + _derived.OF_VELOCITIES + _derived.OF_FORCES

_BLOCK = 4000  # lanes times degrees of freedom. A larger block has fewer calls, but falls out of the cache
_UNCHANGED = Changes()
_CACHE_LINE = 16  # in lanes


class Stepped(NamedTuple):
    qpos: Array
    qvel: Array
    last: Evaluation  # of the dynamics. After `mj_step`, MuJoCo's derived fields are those of this one
    diverged: Array  # whether a number was NaN or too large, or the solver failed. The rest is then void


@functools.partial(jax.jit, static_argnums=(0, 1))
def step(
    model: Model, frames: int, qpos: Array, qvel: Array, ctrl: Array, changes: Changes = _UNCHANGED
) -> Stepped:
    """`frames` of MuJoCo's steps, in the precision of `qpos`."""

    def of_block(block: Block, qpos: Array, qvel: Array) -> Stepped:
        run = _integration.integrate(block, frames, list(qpos), list(qvel))
        last = Evaluation(*map(jnp.stack, run.last))
        return Stepped(jnp.stack(run.qpos), jnp.stack(run.qvel), last, run.faults > 0)

    return _of_one_lane(model, of_block, changes, ctrl, qpos=qpos, qvel=qvel)


@functools.partial(jax.jit, static_argnums=(0, 1))
def derive(
    model: Model,
    names: tuple[str, ...],
    qpos: Array,
    qvel: Array | None = None,
    qacc: Array | None = None,
    ctrl: Array | None = None,
    changes: Changes = _UNCHANGED,
) -> dict[str, Array]:
    """Some of `FIELDS`. Velocities need `qvel`, and forces `*stepped.last` and the step's `ctrl`."""
    for name in names:
        if name not in FIELDS:
            raise ValueError(f"{name!r} is not among the fields that can be derived: {', '.join(FIELDS)}")
        if name not in _derived.OF_POSITIONS and qvel is None:
            raise ValueError(f"{name} needs qvel")
        if name in _derived.OF_FORCES and (qacc is None or ctrl is None):
            raise ValueError(f"{name} needs qacc and ctrl")

    shapes: dict[str, tuple[int, ...]] = {}

    def of_block(block: Block, qpos: Array, qvel: Array, qacc: Array) -> Array:
        fields = _derived.Derived(block, *map(given_vector, (qpos, qvel, qacc)))
        found = {name: np.asarray(getattr(fields, name)(), object) for name in names}
        shapes.update({name: values.shape for name, values in found.items()})
        # In one array, which is never empty as a field can be.
        return evaluate(vector([0.0, *(x for values in found.values() for x in values.flat)]), block.like)

    qvel, qacc = (jnp.zeros(model.mj.nv) if each is None else each for each in (qvel, qacc))
    ctrl = jnp.zeros(model.mj.nu) if ctrl is None else ctrl
    joined = _of_one_lane(model, of_block, changes, ctrl, qpos=qpos, qvel=qvel, qacc=qacc)
    spans = itertools.pairwise(itertools.accumulate(map(math.prod, shapes.values()), initial=1))
    found = {
        name: joined[slice(*span)].reshape(shapes[name]) for name, span in zip(shapes, spans, strict=True)
    }
    return {name: array.astype(jnp.int32) if name == "ncon" else array for name, array in found.items()}


def _of_one_lane(
    model: Model, of_block: Callable[..., Any], changes: Changes, ctrl: Array, **state: Array
) -> Any:
    dtype = jnp.result_type(state["qpos"], jnp.float32)
    for name, values in (state | {"ctrl": ctrl}).items():
        if values.shape != (shape := ({"qpos": model.mj.nq, "ctrl": model.mj.nu}.get(name, model.mj.nv),)):
            raise ValueError(f"{name} must have shape {shape}, got {values.shape}. Use vmap for many.")

    def lanes_last(inputs: Any, **form: bool) -> Any:
        changed, ctrl, state = inputs = _axes.vary(inputs)
        controls = given_vector(ctrl) if len(ctrl) else zeros(0)
        block = Block(model, _parameters.parameters(model, changed), controls, state[0][0], **form)
        return _axes.vary(of_block(block, *state), inputs)

    def all_at_once(inputs: Any, **form: bool) -> Any:
        results = lanes_last(jax.tree.map(lambda leaf: jnp.moveaxis(leaf, 0, -1), inputs), **form)
        return jax.tree.map(lambda leaf: jnp.moveaxis(leaf, -1, 0), results)

    def lanes_first(inputs: Any) -> Any:
        on_cpu = functools.partial(
            _in_blocks, functools.partial(lanes_last, is_on_cpu=True), min(_BLOCK // model.mj.nv, 512)
        )
        return jax.lax.platform_dependent(
            inputs, cpu=on_cpu, default=functools.partial(all_at_once, stacks_carries=True)
        )

    def plain(inputs: Any) -> Any:
        results = all_at_once(jax.tree.map(lambda leaf: leaf[None], inputs), is_differentiated=True)
        return jax.tree.map(lambda leaf: leaf[0], results)

    # Derivatives cannot be run backwards through `across_lanes`, nor through a loop of unknown length.
    function = jax.custom_jvp(across_lanes(lanes_first))
    function.defjvp(lenient(lambda primals, tangents: jax.jvp(plain, primals, tangents)))
    state_parts = [values.astype(dtype) for values in state.values()]
    return function((_parameters.changed(model, changes, dtype), ctrl.astype(dtype), state_parts))


def _in_blocks(function: Callable[[Any], Any], most_lanes: int, inputs: Any) -> Any:
    """`function` on `inputs` of shapes (lanes, n). It gets a list of n arrays of a block's lanes for each."""
    leaves = jax.tree.leaves(inputs)
    lanes = len(leaves[0])
    count = -(-lanes // most_lanes)
    size = -(-lanes // count)
    if size > 4 * _CACHE_LINE:
        # Arrays whose size is a round number would all compete for the same few places in the cache.
        lines = -(-size // _CACHE_LINE)
        size = (lines + (lines % 4 == 0)) * _CACHE_LINE

    def of_block(block: Array) -> Any:
        rows = iter(unstacked(block))
        return function(jax.tree.map(lambda leaf: [next(rows) for _ in range(leaf.shape[1])], inputs))

    def join(leaf: Array) -> Array:
        return jnp.moveaxis(leaf, -1, 1).reshape(count * size, *leaf.shape[1:-1])[:lanes]

    table = jnp.concatenate(leaves, 1)  # as one array, since each would need kernels of its own
    table = jnp.concatenate([table, jnp.broadcast_to(table[:1], (count * size - lanes, table.shape[1]))])
    return jax.tree.map(join, jax.lax.map(of_block, table.reshape(count, size, -1).swapaxes(1, 2)))
