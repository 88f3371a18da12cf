"""The parts of a step, each timed by itself on states from the middle of play."""

import functools
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv._util._messages import INT32_MAX
from jaxenv.core import _auditing
from jaxenv.core.env import Env
from jaxenv.ops._threefry import batch_key, lane_key
from jaxenv.run import _timing, _trips
from jaxenv.wrappers._auto_reset import final_observation

SAMPLES = 8  # moments of play, which the timed loops go round
_SLIGHT = 0.1


class Sample(NamedTuple):
    """One lane at one moment of play. Stacked, the moments come first, then the lanes.

    `done` may have more moments than the rest: all those of a `Play.period`.
    """

    state: Any
    action: Any
    done: Array


class Loop(NamedTuple):
    """A `while_loop` whose trips differ by lane. A batch runs it until its slowest lane is done."""

    place: str  # file:line:column (function)
    part: str  # dynamics, observation or reset
    mean_trips: float
    most_trips: float  # of the slowest lane, on an average run of the loop
    waiting: float  # the share of a step that would go if no lane took more than the mean


# A part gets a state to change in place, a key and three samples. It returns that state, and results.
_Part = Callable[[Env, Any, Array, tuple[Sample, ...]], tuple[Any, Any]]


def _dynamics(env: Env, kept: Any, key: Array, samples: tuple[Sample, ...]) -> tuple[Any, Any]:
    state, action, _ = samples[0]
    after, outcome = env.transition(key, state, action)
    # A real step does not copy the fields that it leaves alone.
    unchanged = set(map(id, jax.tree.leaves(state)))
    return kept, ([leaf for leaf in jax.tree.leaves(after) if id(leaf) not in unchanged], outcome)


def _observation(env: Env, kept: Any, key: Array, samples: tuple[Sample, ...]) -> tuple[Any, Any]:
    """A step observes three states: the old one to look for NaN, the next, and the one after any reset."""
    old, final, new = (sample.state for sample in samples)
    has_nan = _auditing.has_nan(env.observe(old)) if env._may_observe_nan else None
    obs = env.observe(new)
    final_obs = final_observation(samples[0].done, env.observe(final), obs)
    return kept, (has_nan, obs, final_obs, env.info(final))


def _reset(env: Env, kept: Any, key: Array, samples: tuple[Sample, ...]) -> tuple[Any, Any]:
    return env._restart_where(key, kept, samples[0].done), None


_PARTS: dict[str, _Part] = {"dynamics": _dynamics, "observation": _observation, "reset": _reset}


def shares(env: Env, samples: Sample) -> dict[str, float]:
    programs = [_repeating(part, env, samples) for part in _PARTS.values()]
    seconds = _timing.seconds_a_step(programs, (SAMPLES, SAMPLES, len(samples.done)))
    return {name: each / sum(seconds) for name, each in zip(_PARTS, seconds, strict=True)}


def uneven_loops(env: Env, samples: Sample, shares: dict[str, float]) -> tuple[Loop, ...]:
    """Those with the most waiting come first."""
    loops = [loop for name, share in shares.items() for loop in _uneven_loops(name, share, env, samples)]
    return tuple(sorted(loops, key=lambda loop: -loop.waiting))


def _uneven_loops(name: str, share: float, env: Env, samples: Sample) -> Iterator[Loop]:
    part = _PARTS[name]
    one = jax.tree.map(lambda leaf: jax.ShapeDtypeStruct(leaf.shape[2:], leaf.dtype), samples)
    places = _trips.places(part, env, one.state, jax.eval_shape(jax.random.key, 0), (one,) * 3)
    unlimited = dict.fromkeys(places, INT32_MAX)
    if not unlimited:
        return

    def counted(inputs: Any, kept: Any, key: Array, samples: tuple[Sample, ...]) -> tuple[Any, Any]:
        env, limits = inputs
        (state, results), tallies = _trips.counted(part, limits, env, kept[0], key, samples)
        return (state, jax.tree.map(jnp.add, kept[1], tallies)), results

    def program(limits: dict[str, int]) -> _timing.Repeat:
        inputs = jax.device_put((env, jax.tree.map(np.int32, limits)))
        return functools.partial(repeat, inputs, start, samples)

    repeat = jax.jit(functools.partial(_repeated, counted))
    zeros = np.zeros((samples.done.shape[1], 3), np.float32)
    start = jax.device_put((_first_states(samples), dict.fromkeys(unlimited, zeros)))
    for place, tally in jax.device_get(program(unlimited)(SAMPLES)[0][1]).items():
        runs, trips, slowest = map(float, tally.sum(0, dtype=float))
        if slowest > trips:
            # Uneven trips may cost nothing beside the rest. Cutting them off shows what they do cost.
            cut_off = unlimited | {place: math.ceil(trips / runs)}
            saved = _saved(program(unlimited), program(cut_off), at_most=1 - trips / slowest)
            yield Loop(place, name, trips / runs, slowest / runs, share * saved)


def _saved(whole: _timing.Repeat, cut: _timing.Repeat, at_most: float) -> float:
    """The share of its time that `cut` saves. A busy machine can feign a saving, but seldom three times."""
    saved = at_most
    for _ in range(3):
        before, after = _timing.seconds_a_step([whole, cut], (SAMPLES, SAMPLES))
        saved = max(0.0, min(saved, 1 - after / before))
        if saved < _SLIGHT:
            break
    return saved


def _repeating(part: _Part, env: Env, samples: Sample) -> _timing.Repeat:
    repeat = jax.jit(functools.partial(_repeated, part))
    return functools.partial(repeat, jax.device_put(env), _first_states(samples), samples)


@jax.jit
def _first_states(samples: Sample) -> Any:
    return jax.tree.map(lambda leaf: leaf[0], samples.state)


def _repeated(part: Callable[..., Any], shared: Any, kept: Any, samples: Sample, steps: Array) -> Any:
    """XLA can neither hoist the work, whose inputs change, nor delete it, since any step may be the last."""

    def step(index: Any, carry: tuple[Any, Any]) -> tuple[Any, Any]:
        def later(offset: int) -> Sample:
            return jax.tree.map(lambda leaf: leaf[(index + offset) % len(leaf)], samples)

        def in_lane(kept: Any, lane: Array, moments: tuple[Sample, ...]) -> tuple[Any, Any]:
            return part(shared, kept, lane_key(key, lane), moments)

        key, lanes = keys[index % SAMPLES], jnp.arange(samples.done.shape[1], dtype=jnp.uint32)
        return jax.vmap(in_lane, axis_name=_trips.LANES)(carry[0], lanes, (later(0), later(1), later(2)))

    keys = jax.vmap(batch_key)(jax.random.split(jax.random.key(0), SAMPLES))
    blank = jax.tree.map(jnp.zeros_like, jax.eval_shape(lambda: step(0, (kept, None))[1]))
    return jax.lax.fori_loop(0, steps, step, (kept, blank))
