"""`gymnasium.make("jaxenv:jaxenv/...")` and `gymnasium.make_vec`."""

import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode

import jaxenv
from jaxenv import wrappers
from jaxenv.envs import _BUILT_IN
from tests.support import ROOT, Clock

pytestmark = pytest.mark.filterwarnings(
    "ignore:.*A Box observation space (minimum|maximum) value is -?infinity"
)


def endless(scale=3):
    """A clock that does not terminate, and whose default time limit depends on a parameter."""
    return wrappers.TimeAwareObservation(wrappers.TimeLimit(Clock(longest=2**30), scale), flatten=False)


@pytest.fixture
def own_ids(own_registry):
    before = dict(gymnasium.registry)
    yield
    gymnasium.registry.clear()
    gymnasium.registry.update(before)


@pytest.fixture
def endless_id(own_ids):
    jaxenv.register("my/Endless-v0", endless)
    return "jaxenv:jaxenv/my.Endless-v0"


def steps_until_truncated(env):
    env.reset(seed=0)
    return next((step for step in range(1, 9) if np.all(env.step(env.action_space.sample())[3])), None)


def test_every_id_is_there():
    names = {
        name: spec.kwargs["id_or_env"]
        for name, spec in gymnasium.registry.items()
        if spec.namespace == "jaxenv"
    }
    assert {f"jaxenv/{id.replace('/', '.')}": id for id in _BUILT_IN}.items() <= names.items()


def test_cartpole_passes_the_checker_and_has_the_spaces_of_gymnasiums_own():
    env, original = gymnasium.make("jaxenv:jaxenv/CartPole-v1"), gymnasium.make("CartPole-v1")
    check_env(env.unwrapped)
    assert (env.observation_space, env.action_space) == (original.observation_space, original.action_space)
    assert (env.spec.max_episode_steps, env.metadata["render_fps"]) == (500, 50)


def test_make_vec_gives_one_batch_and_passes_on_its_options():
    env = gymnasium.make_vec(
        "jaxenv:jaxenv/bsuite.Catch-v0", 3, rows=4, autoreset_mode=AutoresetMode.SAME_STEP
    )
    assert not isinstance(env, gymnasium.vector.SyncVectorEnv)
    assert env.metadata["autoreset_mode"] is AutoresetMode.SAME_STEP
    assert env.reset(seed=0)[0].shape == (3, 4, 5)


@pytest.mark.parametrize(
    ("options", "limit"),
    [
        ({}, 3),
        ({"scale": 5}, 5),
        ({"max_episode_steps": 5}, 5),
        ({"scale": 5, "max_episode_steps": 3}, 3),
        ({"max_episode_steps": -1}, None),
    ],
)
def test_time_limits_are_honoured(endless_id, options, limit):
    env = gymnasium.make(endless_id, **options)
    assert env.spec.max_episode_steps == steps_until_truncated(env) == limit
    for mode in "sync", "vector_entry_point":
        assert steps_until_truncated(gymnasium.make_vec(endless_id, 1, mode, **options)) == limit
    if limit is not None:
        assert env.observation_space["time"].high == limit
        assert steps_until_truncated(gymnasium.make(EnvSpec.from_json(env.spec.to_json()))) == limit


@pytest.mark.slow
@pytest.mark.parametrize(
    ("id", "padded"),
    [
        ("MinAtar.Breakout-v1", False),
        ("Blackjack-v1", False),
        ("TSP-v0", False),
        ("MaxCut-v0", False),
        ("MaxCut-v0", True),
    ],
)
def test_other_kinds_of_task_pass_the_checker(id, padded):
    check_env(gymnasium.make(f"jaxenv:jaxenv/{id}", padded=padded).unwrapped, skip_render_check=True)


MAKE = """
assert gymnasium.make("jaxenv:jaxenv/CartPole-v1").action_space.n == 2
assert type(gymnasium.__loader__).__name__ == type(gymnasium.__spec__.loader).__name__ == "SourceFileLoader"
"""
JAXENV_FIRST = """
import importlib.util, sys, jaxenv
jaxenv.register("Mine", lambda: jaxenv.make("MountainCar-v0"))
assert importlib.util.find_spec("gymnasium").origin.endswith("__init__.py") and "gymnasium" not in sys.modules
import gymnasium.spaces
assert gymnasium.make("jaxenv/Mine").action_space.n == 3
"""


@pytest.mark.slow
@pytest.mark.parametrize("start", ["import gymnasium", JAXENV_FIRST], ids=["gymnasium first", "jaxenv first"])
def test_either_library_may_be_imported_first(start):
    subprocess.run([sys.executable, "-W", "error", "-c", start + MAKE], cwd=ROOT, check=True)


@pytest.mark.slow
def test_spawned_workers_give_the_same_episodes():
    seen = []
    for options in {}, {"vectorization_mode": "async", "vector_kwargs": {"context": "spawn"}}:
        env = gymnasium.make_vec("jaxenv:jaxenv/FrozenLake-v1", 1, **options)
        seen.append([env.reset(seed=0)[0].item(), *(env.step([2])[0].item() for _ in range(30))])
        env.close()
    assert seen[0] == seen[1]
    assert len(set(seen[0])) > 2
