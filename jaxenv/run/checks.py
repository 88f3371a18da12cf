"""The conformance check for environments and wrappers."""

import contextlib
import copy
import itertools
from collections.abc import Collection, Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import random, spaces
from jaxenv._util import _compat, _trees
from jaxenv._util._messages import as_count, describe, with_article
from jaxenv._util._strictness import is_ours, lenient
from jaxenv.core import _guards
from jaxenv.core.agents import Agents
from jaxenv.core.env import Env, _is_host_side, _require_env, info_space_of, innermost_state
from jaxenv.core.timestep import TimeStep
from jaxenv.ops._threefry import as_key
from jaxenv.run import _compiling, _findings
from jaxenv.run._acting import random_action
from jaxenv.wrappers import TimeLimit

_LANES = 4
_EAGER_STEPS = 3
_SHORT_LIMIT, _LONGEST_CHECKED_LIMIT = 2, 10_000

_Result = tuple[Any, TimeStep]


@lenient
def check_env(env: Env, key: Array | None = None, num_steps: int = 256) -> None:
    """Raises an `AssertionError` that names the faulty field if `env` breaks the contract.

    It takes a bare, wrapped or batched environment, and checks that:

    - `reset`, `step`, `reset_where` and `reset_to` agree in structure, shapes and dtypes, with no weak
      types and no leaked tracers, with x64 off and on, and with both kinds of key;
    - states are NamedTuples of arrays, and only standard containers come out;
    - observations, rewards and the declared entries of `info` lie in their spaces, with zeros for padding,
      and nothing is NaN, over `num_steps` random steps;
    - `final_obs` is `obs` until an episode ends, and `reset_where` leaves unmasked lanes as they are;
    - a key decides the result: eager, under `jit` with the parameters traced, and under `vmap`;
    - the episodes of a wrapper of your own end by its `max_episode_steps`;
    - one trace serves every step, and the environment hashes and copies.
    """
    if _is_host_side(_require_env(env, "check_env(env)")):
        raise TypeError(f"check_env replays and vmaps states, which {env} cannot, since it lives on the host")
    key = jax.random.key(0) if key is None else as_key(key, "check_env(env, key)")
    num_steps = as_count("num_steps", num_steps)
    with _checking(env, "as a value"):
        for layer, name in itertools.product(reversed(list(env._layers())), _guards.SPACES):
            _guards.require_space(getattr(layer, name), f"{type(layer).__name__}.{name}")
        _check_declarations(env)
        _require(copy.deepcopy(env) == env, "a deep copy is not equal to the original")
        _require(hash(copy.deepcopy(env)) == hash(env), "a deep copy has another hash")
    for x64 in (False, True):
        for kind, some_key in (("a typed key", key), ("a PRNGKey", jax.random.key_data(key))):
            with _checking(env, f"with {kind} and x64 {'on' if x64 else 'off'}"), _compat.enable_x64(x64):
                _check_types(env, some_key)
    if not all(is_ours(type(layer)) for layer in env._layers() if layer is not env.unwrapped):
        with _checking(env, "in reset_to"):
            _check_given(env, key)
    with _checking(env, "under jit"):
        reset, advance = _check_jit(env, key)
    _check_lanes(env, key, num_steps, reset, advance)
    if _may_outlast_limit(env):
        with _checking(env, "at the time limit"):
            # Random play may end every episode early. With a short limit inside, it meets that too.
            for version in (env, _with_short_limit(env)):
                _check_limit(version, key)


@contextlib.contextmanager
def _checking(env: Env, setting: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        kind = "" if isinstance(error, AssertionError) else f"{type(error).__name__}: "
        layers = " in ".join(type(layer).__name__ for layer in reversed(list(env._layers())))
        raise AssertionError(f"{layers} fails check_env {setting}: {kind}{error}") from error


def _require(holds: Any, fault: str) -> None:
    if not holds:
        raise AssertionError(fault)


def _advance(env: Env, key: Array, result: _Result) -> _Result:
    """One random step, after restarting what has ended."""
    state, timestep = result
    if not env._resets_itself:
        state, timestep = env.reset_where(random.fold_in(key, 0), state, timestep.done)
    return env.step(random.fold_in(key, 1), state, random_action(env, random.fold_in(key, 2), timestep.obs))


def _compiled(function: Any) -> Any:
    """`jax.jit(function)`, with room for the checks of a `Checked` wrapper."""
    plain = jax.jit(function)
    raising = _compiling.jit(plain, raises=True)
    return lambda *arguments: (raising if plain.trace(*arguments).jaxpr.effects else plain)(*arguments)


def _check_declarations(env: Env) -> None:
    info_space_of(env)
    actions, names = env.unwrapped.action_space, getattr(env.unwrapped, "action_names", None)
    if names is not None and isinstance(actions, spaces.Discrete):
        _require(len(names) == actions.n, f"there are {len(names)} action_names for {actions}")
    Agents.of(env)


def _check_types(env: Env, key: Array) -> None:
    def compare(call: str, function: Any, *arguments: Any) -> None:
        result = jax.eval_shape(lambda *arguments: function(*arguments), key, *arguments)
        for name, actual, expected in zip(("state", "timestep"), result, first, strict=True):
            fault = _trees.difference(actual, expected, name)
            _require(not fault, f"after {call}, {fault} as after reset")
        for path, leaf in _findings.named(*result):
            _require(not leaf.weak_type, f"after {call}, {path} is weakly typed")

    with jax.checking_leaks():
        first = state, timestep = jax.eval_shape(lambda key: env.reset(key), key)
        _check_layout(env, key, state, timestep)
        compare("reset", env.reset)
        compare("step", env.step, state, jax.eval_shape(lambda: env.action_space.zeros()))
        compare("reset_where", env.reset_where, state, timestep.terminated)
        compare("reset_to", env.reset_to, innermost_state(state))


def _check_given(env: Env, key: Array) -> None:
    """A wrapper may move on from the state that it is given, but not ignore it."""

    def are_alike(*states: Any) -> bool:
        return all(map(jnp.array_equal, *(jax.tree.leaves(innermost_state(state)) for state in states)))

    given = [innermost_state(env.reset(random.fold_in(key, index))[0]) for index in range(2)]
    if not are_alike(*given):
        started = [env.reset_to(key, state)[0] for state in given]
        _require(not are_alike(*started), "the given state is ignored. Does wrap_state use its `inner`?")


def _may_outlast_limit(env: Env) -> bool:
    """Whether a user's episode wrapper lies outside the outermost `TimeLimit`."""
    outside = list(itertools.takewhile(lambda layer: not isinstance(layer, TimeLimit), env._layers()))
    is_users = any(not layer._is_stream and not is_ours(type(layer)) for layer in outside)
    return is_users and outside[-1] is not env.unwrapped


def _with_short_limit(env: Any) -> Env:
    if isinstance(env, TimeLimit):
        return env._copy(max_episode_steps=_SHORT_LIMIT)
    return env._copy(env=_with_short_limit(env.env))


def _check_limit(env: Env, key: Array) -> None:
    if (limit := env.max_episode_steps) is None or limit > _LONGEST_CHECKED_LIMIT:
        return

    def ends_in_time(key: Array) -> Array:
        def step(now: tuple[Array, _Result, Array]) -> tuple[Array, _Result, Array]:
            result = _advance(env, random.fold_in(key, now[0]), now[1])
            return now[0] + 1, result, now[2] | result[1].done

        start = jnp.int32(1), (first := env.reset(random.fold_in(key, 0))), first[1].done
        return jax.lax.while_loop(lambda now: (now[0] <= limit) & ~now[2].all(), step, start)[2].all()

    inner = next(layer for layer in env._layers() if isinstance(layer, TimeLimit)).max_episode_steps
    _require(
        _compiled(ends_in_time)(key),
        f"an episode outlasts max_episode_steps, which is {limit:,} with a time limit of {inner} inside. "
        "evaluate would give up on it. Override that property, as a multiple of self.env.max_episode_steps.",
    )


def _check_layout(env: Env, key: Array, state: Any, timestep: TimeStep) -> None:
    own_state = jax.eval_shape(lambda: env.unwrapped.initial(key))
    is_plain = hasattr(own_state, "_fields") or isinstance(own_state, jax.ShapeDtypeStruct)
    _require(is_plain, f"state must be a NamedTuple or an array, got {describe(own_state)}")
    _require(isinstance(timestep, TimeStep), f"reset must give a TimeStep, got {describe(timestep)}")
    _require(type(timestep.info) is dict, f"timestep.info must be a dict, got {describe(timestep.info)}")
    _check_containers(state, "state")
    _check_containers(timestep, "timestep")
    flag = jax.ShapeDtypeStruct(env.batch_shape, bool)
    expected = {"terminated": (flag, "the contract"), "truncated": (flag, "the contract")}
    for field, name in (
        ("obs", "observation_space"),
        ("final_obs", "observation_space"),
        ("reward", "reward_space"),
    ):
        expected[field] = (jax.eval_shape(lambda name=name: getattr(env, name).zeros()), name)
    for field, (wanted, source) in expected.items():
        fault = _trees.difference(getattr(timestep, field), wanted, f"timestep.{field}")
        _require(not fault, f"{fault} as {source} has it")
    for name, space in env.info_space.items():
        path = f"timestep.info[{name!r}]"
        _require(name in timestep.info, f"{path} is missing, though info_space has it")
        fault = _trees.difference(timestep.info[name], space._template(), path)
        _require(not fault, f"{fault} as info_space has it")


def _check_containers(tree: Any, name: str) -> None:
    def is_odd(node: Any) -> bool:
        return type(node) not in (dict, tuple) and not (isinstance(node, tuple) and hasattr(node, "_fields"))

    for path, node in jax.tree.leaves_with_path(tree, is_leaf=is_odd):
        _require(
            node is None or isinstance(node, jax.ShapeDtypeStruct),
            f"{name}{jax.tree_util.keystr(path)} is {with_article(type(node).__name__)}; use NamedTuples, "
            "dicts, tuples and arrays",
        )


def _check_jit(env: Env, key: Array) -> tuple[Any, Any]:
    """Returns the compiled `reset` and `_advance`, which agree with the eager ones."""
    traces = 0

    def advance(env: Env, key: Array, result: _Result) -> _Result:
        nonlocal traces
        traces += 1
        return _advance(env, key, result)

    eager = env.reset(key)
    _require_same(env.reset(key), eager, "a second reset with the same key", exactly=True)
    _require_same(env.reset(jax.random.key_data(key)), eager, "reset with a PRNGKey", exactly=True)
    reset, compiled = _compiled(lambda env, key: env.reset(key)), _compiled(advance)
    _require_same(reset(env, key), eager, "a jitted reset")
    for step_key in random.split(key, _EAGER_STEPS):
        before, eager = eager, _advance(env, step_key, eager)
        again = _advance(env, jax.random.key_data(step_key), before)
        _require_same(again, eager, "a second step with the same key, as a PRNGKey", exactly=True)
        jitted = compiled(env, step_key, before)
        _require_same(jitted, eager, "a jitted step")
        compiled(copy.deepcopy(env), step_key, jitted)
    _check_unmasked(env, key, eager)
    _require(traces == 1, f"step was traced {traces} times, where once should do")
    return reset, compiled


def _check_unmasked(env: Env, key: Array, result: _Result) -> None:
    state, timestep = env.reset_where(key, result[0], jnp.zeros(env.batch_shape, bool))
    reported = result[1]._replace(obs=timestep.obs)
    _require_same((state, reported), result, "reset_where with a mask of False", hint="")


def _check_lanes(env: Env, key: Array, num_steps: int, reset: Any, advance: Any) -> None:
    """One program gives both the values to check and a first step to compare with that of a lane alone."""

    def keys_of(lane_key: Array) -> tuple[Array, Array]:
        return random.fold_in(lane_key, 0), random.split(random.fold_in(lane_key, 1), num_steps)

    def step(carry: tuple[_Result, _Result], inputs: tuple[Array, Array]) -> tuple[Any, _findings.Findings]:
        key, index = inputs
        result = _advance(env, key, carry[0])
        first_step = jax.lax.cond(index == 0, lambda: result, lambda: carry[1])
        return (result, first_step), _findings.after_step(env, *result)

    def play(key: Array, step_keys: Array) -> tuple[_Result, _findings.Findings, _findings.Findings]:
        start = env.reset(key)
        (_, first_step), by_step = jax.lax.scan(step, (start, start), (step_keys, jnp.arange(num_steps)))
        return first_step, _findings.at_rest(env, *start, unset=_facts_of_a_step(env, key)), by_step

    reset_keys, step_keys = jax.vmap(keys_of)(random.split(key, _LANES))
    with _checking(env, f"over {num_steps} random steps under vmap"):
        together, at_reset, by_step = _compiled(jax.vmap(play))(reset_keys, step_keys)
    with _checking(env, "under vmap"):
        for lane in range(_LANES):
            alone = advance(env, step_keys[lane, 0], reset(env, reset_keys[lane]))
            _require_same(together, alone, "a lane", lane=lane)
    with _checking(env, f"over {num_steps} random steps"):
        _check_values(env, at_reset, by_step)


def _check_values(env: Env, at_reset: _findings.Findings, by_step: _findings.Findings) -> None:
    if fault := _findings.first({words: found[:, None] for words, found in at_reset.items()}):
        raise AssertionError(f"{fault[0]} at reset")
    if fault := _findings.first(by_step):
        limit, is_bare = env.max_episode_steps, env is env.unwrapped
        is_late = is_bare and limit is not None and fault[1] >= limit
        hint = f". The time limit was not applied: for that, check TimeLimit(env, {limit})" if is_late else ""
        raise AssertionError(f"{fault[0]} at step {fault[1] + 1}{hint}")


def _facts_of_a_step(env: Env, key: Array) -> Collection[str]:
    """The entries of `info` that come from an `Outcome`, and so are zeros at reset."""
    episode = next(layer for layer in env._layers() if not layer._is_stream)

    def info() -> Any:
        state = _trees.strengthen(episode.initial(key), "state")
        return episode.transition(key, state, episode.action_space.zeros())[1].info

    return jax.eval_shape(info) if len(env.info_space) else ()


def _require_same(
    actual: _Result,
    expected: _Result,
    what: str,
    exactly: bool = False,
    hint: str = " Is all randomness drawn from the key?",
    lane: int | None = None,
) -> None:
    for (path, a), (_, b) in zip(_findings.named(*actual), _findings.named(*expected), strict=True):
        if jnp.issubdtype(a.dtype, jax.dtypes.prng_key):
            a, b = jax.random.key_data(a), jax.random.key_data(b)
        a = a if lane is None else np.asarray(a)[lane]  # in NumPy, since JAX would compile for each shape
        tolerance = 0 if exactly or not jnp.issubdtype(a.dtype, jnp.inexact) else _findings.TOLERANCE
        if not np.allclose(a, b, rtol=tolerance, atol=tolerance, equal_nan=True):
            raise AssertionError(f"{path} differs in {what}: {a} against {b}.{hint}")
