"""What to change in an environment, where its profile shows a cause."""

from collections.abc import Callable

import jax
import jax.numpy as jnp

from jaxenv._util._strictness import is_ours
from jaxenv.core.env import Env
from jaxenv.run._report import Profile, counted

_MOST_OF_A_STEP = 0.6
_MUCH_WAITING = 0.3
_WORTHWHILE_GAIN = 1.5
# Steps a second. Above this, even a small network costs a CPU many times what the environment does.
_FAST_ON_A_CPU = 10e6


def advice(env: Env, found: Profile, sparse_gain: Callable[[], float]) -> dict[str, str]:
    """`sparse_gain` measures how many times as fast a step is with a sparse reset."""
    speed = next(each.steps_per_second for each in found.speeds if each.num_envs == found.num_envs)
    causes = {}
    if found.device != "cpu" or speed < _FAST_ON_A_CPU:
        causes = {
            "reset": _on_reset(env, found, sparse_gain),
            "loop": _on_loop(found),
            "observation": _on_observation(env, found),
        }
    return {cause: text for cause, text in (causes | {"waits": _on_waits(found)}).items() if text}


def _on_reset(env: Env, found: Profile, sparse_gain: Callable[[], float]) -> str | None:
    has_own_class = not all(is_ours(type(layer)) for layer in env._layers())
    if (share := found.shares["reset"]) < _MOST_OF_A_STEP or not has_own_class:
        return None
    is_sparse = env._where_sparse() in (True, "rare", found.device)
    if not is_sparse and (gain := sparse_gain()) >= _WORTHWHILE_GAIN:
        return (
            f"The reset is {share:.0%} of a step, since every lane draws a start on every step. Set "
            f"`sparse_reset = True` on the class, to draw only for the lanes that ended: a step was "
            f"{gain:,.1f} times as fast with it. On an accelerator that adds a wait to each step, and "
            '`sparse_reset = "cpu"` leaves accelerators as they are.'
        )
    if _is_waiting(found, "reset"):
        return None
    why = "although it is sparse" if is_sparse else "and `sparse_reset` gained little"
    return f"The reset is {share:.0%} of a step, {why}. Make `initial` cheaper, or the episodes longer."


def _on_loop(found: Profile) -> str | None:
    if not _is_waiting(found, *found.shares):
        return None
    loop = found.loops[0]
    return (
        f"The loop at {loop.place} waits for its slowest lane, for {loop.waiting:.0%} of a step: a lane "
        f"needs {loop.mean_trips:,.1f} trips on average, and every lane pays for {loop.most_trips:,.1f}. "
        "Put arithmetic or a table in its place, or if few lanes need many trips, run it only in those, "
        "with `jaxenv.ops.select_computed`."
    )


def _on_observation(env: Env, found: Profile) -> str | None:
    if (share := found.shares["observation"]) < _MOST_OF_A_STEP or _is_waiting(found, "observation"):
        return None
    text = (
        f"The observation is {share:.0%} of a step, which calls `observe` for both `obs` and `final_obs`. "
        "Keep in the state what seldom changes, compute less in `observe` and `info`, or make its "
        f"{counted(found.observation_bytes, 'byte')} fewer."
    )
    leaves = jax.tree.leaves(jax.eval_shape(env.observation_space.zeros))
    if env._may_observe_nan and any(jnp.issubdtype(leaf.dtype, jnp.floating) for leaf in leaves):
        text += " If it cannot be NaN, `@jaxenv.faults.never_nan` on `observe` saves a third call."
    return text


def _on_waits(found: Profile) -> str | None:
    if found.launches is None or not found.launches.waits:
        return None
    return (
        f"On the {found.gpu} a step has {counted(found.launches.waits, 'wait')} for the host. A `while_loop` "
        "is counted as one trip, but waits and launches its kernels on each. A callback and a `cond` that "
        "all lanes share wait too. Prefer `jnp.where`, and short loops of a fixed length."
    )


def _is_waiting(found: Profile, *parts: str) -> bool:
    return any(loop.part in parts and loop.waiting >= _MUCH_WAITING for loop in found.loops)
