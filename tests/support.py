"""Small environments whose every value can be worked out by hand, and shared assertions."""

import contextlib
import functools
import re
from pathlib import Path
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxenv
from jaxenv import Outcome, spaces
from jaxenv.envs import _BUILT_IN, _FAMILIES

ROOT = Path(__file__).parent.parent
COMMUNICATION = re.compile(r"all-reduce|all-gather|all-to-all|collective-|reduce-scatter|\b(send|recv)\(")

FAMILY_OF = {id: family.__name__.rpartition(".")[2] for family in _FAMILIES for id in family.IDS}

# One id for each module. The others, such as MinAtar's -v0, are the same code with other defaults.
TASKS = list({factory.partition(":")[0]: id for id, factory in reversed(_BUILT_IN.items())}.values())[::-1]


def tasks_that_are(trait):
    """`jaxenv.envs` says what the traits mean."""
    assert f"`{trait}`" in jaxenv.envs.__doc__

    def declared(family):
        default = list(family.IDS)[:1] if trait == "typical" else ()
        return getattr(family, "TRAITS", {}).get(trait, default)

    return [id for family in _FAMILIES for id in declared(family) if id in TASKS]


def tiered(ids, quick=(), slow=None, newest_jax=()):
    """Parameters for pytest. What is neither `quick` nor `slow` is deep; by default, nothing is."""

    def marks(id):
        if id in quick:
            return []
        if slow is not None and id not in slow:
            return [pytest.mark.deep]
        return [pytest.mark.slow] + [pytest.mark.newest_jax] * (id in newest_jax)

    return [pytest.param(id, marks=marks(id)) for id in ids]


def deep(*values, **options):
    return pytest.param(*values, marks=pytest.mark.deep, **options)


class ClockState(NamedTuple):
    time: jax.Array
    horizon: jax.Array
    tag: jax.Array  # (2,): random, so that it tells episodes apart


class Clock(jaxenv.Env):
    """Ends after a random 1 to `longest` steps. Observes time, horizon and tag; earns pay * time + action."""

    pay: float = 0.5
    longest: int = jaxenv.static(6)

    max_episode_steps = 4
    observation_space = spaces.Box(0, np.inf, (4,))
    action_space = spaces.Discrete(3)

    def split(self, key):
        return jaxenv.random.split(key)  # compiles faster than JAX's

    def initial(self, key):
        horizon_key, tag_key = self.split(key)
        horizon = jaxenv.random.randint(horizon_key, (), 1, self.longest + 1)
        return ClockState(0, horizon, jaxenv.random.uniform(tag_key, (2,)))

    def transition(self, key, state, action):
        state = state._replace(time=state.time + 1)
        reward = self.pay * jnp.float32(state.time) + jnp.float32(action)  # as strict promotion asks
        return state, Outcome(reward, state.time >= state.horizon, info={"action": action})

    def observe(self, state):
        return jnp.concatenate([jnp.stack([state.time, state.horizon]).astype(jnp.float32), state.tag])

    def info(self, state):
        return {"time_left": state.horizon - state.time}


class PlainClock(Clock):
    """The same episodes, by way of `jax.random`, as an author may well write them."""

    def split(self, key):
        return jax.random.split(key)


class Duet(Clock):
    """Two agents, who earn 1 and 2 on each step."""

    reward_space = spaces.Box(0, 2, (2,))

    def transition(self, key, state, action):
        state, outcome = super().transition(key, state, action)
        return state, outcome._replace(reward=jnp.array([1, 2]))


# Unoptimised machine code: sooner done for a program that runs once, and with no fused multiply-adds.
quick_jit = functools.partial(jax.jit, compiler_options={"xla_backend_optimization_level": 0})


def key(seed=0):
    return jax.random.key(seed)


def mesh_of(devices, kind=jax.sharding.AxisType.Auto):
    return jax.sharding.Mesh(jax.devices()[:devices], ("lanes",), (kind,))


def sharding_of(devices):
    return jax.NamedSharding(mesh_of(devices), jax.P("lanes"))


@functools.partial(jax.jit, static_argnums=1)
def _words_of_keys(key, num_steps):
    reset_key, scan_key = jax.random.split(key)
    pairs = jax.vmap(jax.random.split)(jax.random.split(scan_key, num_steps))
    return jax.random.key_data(reset_key), jax.random.key_data(pairs)


def random_step(env, keys, state, mask):
    action = env.action_space.sample(keys[0], *mask)
    state, timestep = env.step(keys[1], state, action)
    return (state, mask_of_a_game(timestep)), (action, state, timestep)


def mask_of_a_game(timestep):
    """The mask in a tuple, or outside games none. Without it, a game would be lost within a few moves."""
    return (timestep.obs["action_mask"],) if "illegal_move" in timestep.info else ()


def random_scan(env, *words):
    """The first timestep, then the actions, states and timesteps, for the keys that `words_for` gives."""

    def body(carry, keys):
        return random_step(env, keys, *carry)

    reset_key, pairs = map(jax.random.wrap_key_data, words)
    state, first = env.reset(reset_key)
    return first, *jax.lax.scan(body, (state, mask_of_a_game(first)), pairs)[1]


def words_for(seed, num_steps):
    # Splitting is a fifth of a small scan's compile time, so one program does it for nearly all of them.
    reset_words, pairs = jax.device_get(_words_of_keys(key(seed), max(num_steps, 4096)))
    return reset_words, pairs[:num_steps]


def play(env, seed, num_steps):
    """`random_scan`, in NumPy."""
    return jax.device_get(jax.jit(functools.partial(random_scan, env))(*words_for(seed, num_steps)))


def types_of(tree):
    return jax.tree.map(lambda leaf: (leaf.shape, leaf.dtype, jax.typeof(leaf).weak_type), tree)


def assert_same(actual, expected):
    assert jax.tree.structure(actual) == jax.tree.structure(expected)
    jax.tree.map(lambda a, b: np.testing.assert_array_equal(a, b, strict=True), actual, expected)


def _by_path(tree):
    def numbers(leaf):
        return jax.random.key_data(leaf) if jax.dtypes.issubdtype(leaf.dtype, jax.dtypes.prng_key) else leaf

    return {jax.tree_util.keystr(path): numbers(leaf) for path, leaf in jax.tree.leaves_with_path(tree)}


def assert_whole(opened, path):
    """Every array of the file is in `opened`, at the path that it has without `like`."""
    opened, stored = _by_path(opened), _by_path(jaxenv.load(path))
    with np.load(path) as file:
        assert len(stored) >= len(file.files) - 1 > 0
    for where, array in stored.items():
        np.testing.assert_array_equal(opened[where], array, where, strict=True)


_FORCED = jax.make_user_context(False)  # keeps the two kinds of trace apart in JAX's caches


@contextlib.contextmanager
def accelerator_forms():
    """What is traced inside takes the forms meant for a GPU or TPU. Yields a list with an entry for each."""
    taken = []

    def not_on_a_cpu(*arguments, default, **_):
        taken.append(default)
        return default(*arguments)

    with pytest.MonkeyPatch.context() as patch, _FORCED(True):
        patch.setattr(jax.lax, "platform_dependent", not_on_a_cpu)
        yield taken


@contextlib.contextmanager
def compilations():
    """Yields a list that gains an entry for each program that JAX compiles, an eager `==` included."""
    _watching.append(seen := [])
    try:
        yield seen
    finally:
        _watching.pop()


def _note_compilation(event, duration, **_):
    if event.endswith("backend_compile_duration"):
        for seen in _watching:
            seen.append(event)


# One listener for good, since jax 0.7.2 cannot remove one.
_watching = []
jax.monitoring.register_event_duration_secs_listener(_note_compilation)
