"""Many steps of a policy in one compiled scan."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import faults
from jaxenv._util import _memory, _trees
from jaxenv._util._messages import as_count, suggestion
from jaxenv._util._strictness import lenient
from jaxenv.core import _auditing
from jaxenv.core.env import Env, _require_env
from jaxenv.core.timestep import TimeStep, _discount
from jaxenv.ops._threefry import as_key
from jaxenv.run import _acting
from jaxenv.run.progress import ProgressBar
from jaxenv.wrappers import AutoReset

_USAGE = "rollout(env, policy, key, num_steps)"
_NO_FAULT = np.uint32(2**32 - 1)


class Trajectory(NamedTuple):
    """Steps along the first axis, then the batch's axes. A field that was not kept is None."""

    obs: Any  # the observation acted on
    action: Any  # as the policy gave it, before any clipping
    reward: Any
    terminated: Any
    truncated: Any
    final_obs: Any  # the true successor of `obs`, at an episode's end too
    info: Any
    extras: Any  # the policy's, with `has_aux`
    states: Any = None  # the states acted in, as `obs` shows them, with `keep_states`

    @property
    def done(self) -> Array:
        self._require("done", "terminated", "truncated")
        return self.terminated | self.truncated

    @property
    def discount(self) -> Any:
        """0 where terminated and 1 elsewhere, shaped like `reward`."""
        self._require("discount", "reward", "terminated")
        return _discount(self.reward, self.terminated)

    def _require(self, wanted: str, *fields: str) -> None:
        if any(getattr(self, field) is None for field in fields):
            raise ValueError(f"trajectory.{wanted} needs {fields} among the fields that rollout keeps")


_KEPT = tuple(name for name in Trajectory._fields if name != "states")  # what `keep` chooses from


class Rollout(NamedTuple):
    trajectory: Trajectory
    state: Any  # after the last step; pass it as `state=` to go on
    timestep: TimeStep  # of the last step
    carry: Any  # the policy's, after the last step


@lenient
def rollout(
    env: Env,
    policy: _acting.Policy | None,
    key: Array,
    num_steps: int,
    *,
    state: Any = None,
    carry: Any = None,
    initial_carry: Any = None,
    has_aux: bool = False,
    keep: str | Iterable[str] | None = None,
    keep_states: bool = False,
    progress: bool = False,
) -> Rollout:
    """Runs `policy` for `num_steps` steps, across episodes, in one compiled scan.

    A result is refused if it is larger than the whole memory of the machine, its container or its
    accelerators. That check does not see memory that is in use, or the axes of a `vmap` around the call.

    Args:
        env: From `make_vec`, or a single environment, which is then reset automatically.
        policy: `policy(key, obs) -> action` on the whole batch, or None for random legal actions. The
            arrays of a pytree such as `jax.tree_util.Partial(apply, weights)` are traced, so new weights
            do not recompile.
        key: One key for the whole run.
        num_steps: Steps for each lane.
        state: A state to go on from, in place of a reset.
        carry: Makes the policy `policy(key, obs, carry) -> (action, carry)`. Its arrays start with the
            batch shape, and a lane's part restarts with each episode.
        initial_carry: What the carry restarts to. It defaults to `carry`, unless `state` is given: that
            carry may come from the middle of an episode.
        has_aux: The policy returns one more value, last, which is stacked in `trajectory.extras`.
        keep: The names of the trajectory's fields to record; all but `states` by default. With none,
            memory does not grow with `num_steps`.
        keep_states: Also records the states, as `trajectory.states`, for pictures or replays.
        progress: Shows a progress bar.

    Raises:
        jaxenv.faults.FaultError: Outside `jit`, if an episode broke, as by an action that is NaN.
        MemoryError: Before any step, if the result cannot fit in memory.
    """
    env = _resetting(_require_env(env, _USAGE))
    if initial_carry is None and carry is not None and state is not None:
        raise ValueError(
            "going on from a state with a carry needs initial_carry too: the value that the carry "
            "restarts to when an episode ends"
        )
    initial_carry = _acting.as_carry(carry if initial_carry is None else initial_carry, env, "carry")
    carry = initial_carry if carry is None else _acting.as_carry(carry, env, "carry")
    if fault := _trees.difference(carry, initial_carry, "carry"):
        raise TypeError(f"carry must be like initial_carry, but {fault}")
    _acting.check_policy(policy, carry, has_aux, _USAGE)
    key = as_key(key, _USAGE)
    if state is not None:
        env._check_state(state, "rollout(..., state=state)")
    options: dict[str, Any] = {
        "num_steps": as_count("num_steps", num_steps),
        "has_aux": bool(has_aux),
        "keep": _as_fields(keep),
        "keep_states": bool(keep_states),
        "progress": bool(progress),
    }
    result, fault = _acting.run(_rollout, env, policy, initial_carry, key, state, carry, **options)
    fault.check()
    return result


def _rollout(
    actor: _acting.Actor,
    state: Any,
    carry: Any,
    *,
    num_steps: int,
    keep: frozenset[str],
    keep_states: bool,
    progress: bool,
) -> tuple[Rollout, faults.First]:
    bar = ProgressBar(num_steps, "rollout") if progress else None

    def step(both: tuple[_acting.Loop, Array], _: None) -> tuple[tuple[_acting.Loop, Array], Trajectory]:
        before, earliest = both
        after, action, extras = actor.step(before)
        fields = after.timestep._asdict() | {"obs": before.timestep.obs, "action": action, "extras": extras}
        record = Trajectory(**{name: value if name in keep else None for name, value in fields.items()})
        record = record._replace(states=before.state if keep_states else None)
        _memory.require(
            num_steps * _trees.size_in_bytes(record) + _trees.size_in_bytes(after),
            f"A rollout of {num_steps:,} steps with batch shape {actor.env.batch_shape}",
            "Record fewer fields with keep=, or run shorter rollouts and go on with state=.",
        )
        if bar is not None:
            bar.update(before.steps)
        return (after, jnp.minimum(earliest, _dated(after.fault, before.steps))), record

    start = actor.start(state, carry)
    (last, earliest), trajectory = jax.lax.scan(step, (start, _dated(start.fault, 0)), length=num_steps)
    first = faults.first(jnp.where(earliest == _NO_FAULT, 0, earliest % 16), earliest // 16)
    return Rollout(trajectory, last.state, last.timestep, last.carry), first


def _dated(fault: Array, step: Any) -> Array:
    """A fault and its step in one number, least for the earliest, so that the scan carries little."""
    date = jnp.minimum(jnp.uint32(step), _NO_FAULT // 16) * 16
    return jnp.where(_auditing.raises(fault), date + fault.astype(jnp.uint32), _NO_FAULT)


def _resetting(env: Env) -> Env:
    if not env._is_stream:
        return AutoReset(env)
    if not env._resets_itself:
        raise TypeError(
            f"rollout needs AutoReset inside {type(env).__name__}: use make_vec(env, num_envs), or "
            "Batch(AutoReset(env), num_envs)"
        )
    return env


def _as_fields(keep: str | Iterable[str] | None) -> frozenset[str]:
    names = _KEPT if keep is None else (keep,) if isinstance(keep, str) else tuple(keep)
    for name in names:
        if name not in _KEPT:
            is_states = name in ("state", "states")
            hint = " Pass keep_states=True." if is_states else suggestion(str(name), _KEPT)
            raise ValueError(
                f"keep names {name!r}, which is no field to choose.{hint} The fields are: {', '.join(_KEPT)}."
            )
    return frozenset(names)
