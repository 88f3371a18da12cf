"""An environment's results on the default device, beside the CPU's."""

from typing import Any, NamedTuple

import jax
import numpy as np

import jaxenv

TOLERANCE = 1e-3  # of a float, over one more than its size
PICTURES = 8


class Agreement(NamedTuple):
    steps: int
    differing: int  # steps with any other integer or flag, or a float beyond the tolerance
    largest_error: float  # of a float, in the other steps
    differing_pixels: float  # the share that is off by more than rounding


def agreement(task: str, lanes: int, steps: int) -> Agreement:
    """Plays at random on the CPU, and takes each of those steps again on the device.

    Each starts from the CPU's state, so that a chaotic task cannot magnify a last bit.
    """
    env, cpu, device = jaxenv.make_vec(task, lanes), jax.devices("cpu")[0], jax.devices()[0]
    reset, step, draw = jax.jit(env.reset), jax.jit(env.step), jax.jit(jax.vmap(env.unwrapped.render))
    at_random = jax.jit(lambda key, obs: jaxenv.masks.sample_legal(env.action_space, key, obs))

    def on_both(function, *arguments):
        return [jax.device_get(function(*jax.device_put(arguments, place))) for place in (cpu, device)]

    first, *keys = jax.random.split(jax.random.key(0), 1 + 2 * steps)
    results = [on_both(reset, first)]
    for action_key, step_key in zip(keys[::2], keys[1::2], strict=True):
        state, timestep = results[-1][0]
        results.append(on_both(step, step_key, state, at_random(action_key, timestep.obs)))
    errors = np.concatenate([errors_by_lane(*pair) for pair in results])
    agrees = errors <= TOLERANCE

    shown = jax.tree.map(lambda leaf: leaf[:PICTURES], jaxenv.innermost_state(results[-1][0][0]))
    expected, found = map(np.int16, on_both(draw, shown))
    pixels = (abs(found - expected) > 2).any(-1).mean()
    return Agreement(len(errors), int((~agrees).sum()), float(errors[agrees].max(initial=0)), float(pixels))


def errors_by_lane(expected: Any, found: Any) -> np.ndarray:
    """Each lane's largest error, which is infinite if anything but a float differs."""

    def errors(expected, found):
        if expected.dtype.kind == "f":
            with np.errstate(invalid="ignore"):
                error = np.nan_to_num(abs(found - expected) / (1 + abs(expected)), nan=np.inf)
        else:
            error = np.inf
        return np.where(found == expected, 0, error).reshape(len(expected), -1).max(1, initial=0)

    return np.max(jax.tree.leaves(jax.tree.map(errors, expected, found)), axis=0)
