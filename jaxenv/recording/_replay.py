"""Drawing the first lanes of states that are stacked over time."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array

from jaxenv._util import _tracing
from jaxenv._util._messages import describe
from jaxenv._util._trees import is_concrete, leaves_with_names
from jaxenv.core.env import Env, innermost_state
from jaxenv.draw._colors import pack
from jaxenv.wrappers import Batch, StreamWrapper
from jaxenv.wrappers._batch import batch_of

_CHUNK_PIXELS = 1 << 20
_CHUNK_PICTURES = 32
_ADVICE = "Pass jaxenv.rollout(env, ..., keep_states=True).trajectory.states, or the states of your own scan."


class Replay(NamedTuple):
    steps: int
    lanes: int
    height: int
    width: int
    pictures: Iterator[np.ndarray]  # packed; the lanes of the first step, then of the next; drawn on demand


def replay(env: Env, states: Any, max_lanes: int) -> Replay:
    """Checks the states and the type of a picture, without drawing any."""
    batch = batch_of(env)
    if batch is not None and batch.axis_name is not None:
        raise ValueError("this batch is one device's part. Pass one made for all lanes, without axis_name.")
    single = env if batch is None else batch.env
    template = jax.eval_shape(lambda: _start(single))
    lane_states, steps = _checked(states, template, env.batch_shape if batch else ())
    lanes = min(max_lanes, math.prod(env.batch_shape))
    if _draws_lanes_apart(env):
        height, width = _picture_size(single, template)
        chunk = min(max(_CHUNK_PIXELS // (height * width), 1), _CHUNK_PICTURES)
        pictures = _by_chunks(single, lane_states, env.batch_shape, steps, lanes, chunk)
    else:
        one_step = jax.tree.map(lambda leaf: jax.ShapeDtypeStruct(leaf.shape[1:], leaf.dtype), states)
        height, width = _picture_size(env, one_step)
        pictures = _by_whole_batches(env, states, steps, lanes)
    return Replay(steps, lanes, height, width, pictures)


@_tracing.jit
def _start(env: Env) -> Any:
    return env.reset(jax.random.key(0))[0]


@_tracing.jit
def _draw(env: Env, state: Any) -> Any:
    return env.render(state)


@_tracing.jit
def _draw_chunk(env: Env, states: Any) -> Array:
    return pack(jax.vmap(_draw, (None, 0))(env, states))


def _draws_lanes_apart(env: Env) -> bool:
    """False if a layer that sees the whole batch draws in a way of its own."""
    batched = (layer for layer in env._layers() if layer.batch_shape)
    return all(type(layer).render in (StreamWrapper.render, Batch.render) for layer in batched)


def _by_chunks(
    env: Env, states: Any, batch_shape: tuple[int, ...], steps: int, lanes: int, chunk: int
) -> Iterator[np.ndarray]:
    # Cut on the host, so that one program serves any length, batch and sharding.
    first = np.unravel_index(np.arange(lanes), batch_shape) if batch_shape else (None,)
    states = jax.tree.map(lambda leaf: jax.device_get(leaf)[:, *first], states)
    total = steps * lanes

    def draw(start: int) -> Array:
        index = np.divmod(np.minimum(np.arange(start, start + chunk), total - 1), lanes)
        return _draw_chunk(env, jax.tree.map(lambda leaf: leaf[index], states))

    coming = draw(0)
    for start in range(0, total, chunk):
        ready = coming
        if start + chunk < total:
            coming = draw(start + chunk)  # the device draws these while the host takes in the last
        yield from np.asarray(ready)[: total - start]


def _by_whole_batches(env: Env, states: Any, steps: int, lanes: int) -> Iterator[np.ndarray]:
    states = jax.device_get(states)
    for step in range(steps):
        pictures = np.asarray(_draw(env, jax.tree.map(lambda leaf, step=step: leaf[step], states)))
        yield from pack(pictures.reshape(-1, *pictures.shape[-3:])[:lanes])


def _picture_size(env: Env, state: Any) -> tuple[int, int]:
    picture = jax.eval_shape(lambda state: _draw(env, state), state)
    shape = getattr(picture, "shape", ())[len(env.batch_shape) :]
    if len(shape) != 3 or shape[2] != 3 or 0 in shape or picture.dtype != np.uint8:
        raise TypeError(
            f"{type(env.unwrapped).__name__}.render must return uint8 of shape (height, width, 3), such as "
            f"canvas.image(), got {describe(picture)}"
        )
    return shape[0], shape[1]


def _checked(states: Any, template: Any, batch_shape: tuple[int, ...]) -> tuple[Any, int]:
    """The part of `states` that is like `template` with time and batch axes, and the number of steps."""
    if isinstance(states, list):
        raise TypeError(
            "states must be stacked, not listed: use jax.tree.map(lambda *leaves: jnp.stack(leaves), *states)"
        )
    given = states
    while batch_shape and _depth(states) > _depth(template):
        states = states.inner  # past the states of stream wrappers around the batch
    got, wanted = dict(leaves_with_names(states, "states")), dict(leaves_with_names(template, "states"))
    if got.keys() != wanted.keys():
        if type(innermost_state(given)).__name__ == type(innermost_state(template)).__name__:
            raise TypeError(
                "these states have other wrappers or fields than this environment's. Pass the environment "
                "that made them, and its states whole."
            )
        raise TypeError(f"states must be this environment's states, got {describe(given)}. {_ADVICE}")
    if not is_concrete(states):
        raise TypeError("a GIF is made on the host: return the states from jit, vmap or scan first")
    steps = next((leaf.shape[0] for leaf in got.values() if getattr(leaf, "shape", ())), 0)
    for name, leaf in got.items():
        rest = batch_shape + wanted[name].shape
        if getattr(leaf, "shape", None) != (steps, *rest):
            raise ValueError(
                f"states must be stacked over time, so that {name} has shape "
                f"({', '.join(['steps', *map(str, rest)])}), got {describe(leaf)}. {_ADVICE}"
            )
    if steps == 0:
        raise ValueError("states has no steps")
    return states, steps


def _depth(state: Any) -> int:
    return 1 + _depth(state.inner) if hasattr(state, "inner") else 0
