"""The parameters are bsuite's, each has an effect, and impossible values are refused."""

import inspect
import math

import jax
import numpy as np
import pytest
from bsuite import sweep

import jaxenv
from tests.envs.bsuite.support import ORIGINALS, OUR_DEFAULTS, make, original
from tests.support import compilations, key

# Each experiment's task, and the values that its loader fixes.
EXPERIMENTS = {
    "bandit": ("SimpleBandit", {}),
    "cartpole_swingup": ("CartpoleSwingup", {}),
    "catch": ("Catch", {}),
    "deep_sea": ("DeepSea", {}),
    "deep_sea_stochastic": ("DeepSea", {"deterministic": False}),
    "discounting_chain": ("DiscountingChain", {}),
    "memory_len": ("MemoryChain", {"num_bits": 1}),
    "memory_size": ("MemoryChain", {"memory_length": 2}),
    "umbrella_distract": ("UmbrellaChain", {"chain_length": 20}),
    "umbrella_length": ("UmbrellaChain", {}),
}
OTHER_VALUES = {
    "CartpoleSwingup": {
        "height_threshold": -2.0,
        "theta_dot_threshold": 0.0,
        "x_reward_threshold": 0.0,
        "move_cost": 0.2,
        "x_threshold": 2.0,
        "timescale": 0.02,
        "max_time": 5.0,
        "init_range": 0.1,
    },
    "Catch": {"rows": 4, "columns": 3},
    "DeepSea": {
        "size": 4,
        "deterministic": False,
        "unscaled_move_cost": 0.1,
        "randomize_actions": False,
        "mapping_seed": 0,
        "action_map": np.ones((10, 10), int),
    },
    "DiscountingChain": {"mapping_seed": 1, "bonus_chain": 2},
    "MemoryChain": {"memory_length": 2, "num_bits": 2},
    "SimpleBandit": {"mapping_seed": 1, "num_actions": 3, "rewards": np.zeros(11)},
    "UmbrellaChain": {"chain_length": 2, "n_distractor": 2},
}
# Ours: the traced parameters that can replace what `mapping_seed` decides.
MAPPINGS = {"DeepSea": ["action_map"], "DiscountingChain": ["bonus_chain"], "SimpleBandit": ["rewards"]}


def defaults(cls):
    return {name: parameter.default for name, parameter in inspect.signature(cls).parameters.items()}


@pytest.mark.parametrize("name", ORIGINALS)
def test_the_parameters_and_their_defaults_are_bsuites_but_for_the_seed(name):
    expected = defaults(ORIGINALS[name]) | OUR_DEFAULTS.get(name, {})
    expected.pop("seed", None)
    expected |= dict.fromkeys(MAPPINGS.get(name, ()))
    assert defaults(type(make(name))) == expected
    assert jaxenv.make(f"bsuite/{name}-v0").max_episode_steps is None


@pytest.mark.parametrize("experiment", EXPERIMENTS)
def test_every_setting_of_the_sweep_is_accepted_and_has_bsuites_spaces(experiment):
    name, fixed = EXPERIMENTS[experiment]
    settings = [setting for id, setting in sweep.SETTINGS.items() if id.startswith(f"{experiment}/")]
    assert len(settings) >= 17
    for setting in settings:
        params = fixed | {keyword: value for keyword, value in setting.items() if keyword != "seed"}
        ours, theirs = make(name, **params), original(name, **params)
        spec = theirs.observation_spec()
        assert (ours.observation_space.shape, ours.observation_space.dtype) == (spec.shape, spec.dtype)
        assert ours.action_space.n == theirs.action_spec().num_values


@jax.jit
def two_steps(env):
    """The observations and rewards of 64 short episodes."""

    def episode(key, action):
        def body(state, key):
            state, timestep = env.step(key, state, action)
            return state, (timestep.obs, timestep.reward)

        return jax.lax.scan(body, env.initial(key), jaxenv.random.split(key))[1]

    return jax.vmap(episode)(jaxenv.random.split(key(), 64), np.arange(64) % 5)


@pytest.mark.slow
@pytest.mark.parametrize("name", ORIGINALS)
def test_every_parameter_changes_something(name):
    env = make(name)
    assert OTHER_VALUES[name].keys() == defaults(type(env)).keys()
    for keyword, value in OTHER_VALUES[name].items():
        changed = two_steps(env.with_params(**{keyword: value}))
        assert not all(map(np.array_equal, changed, two_steps(env))), keyword


@pytest.mark.parametrize(
    ("name", "keyword"), [("MemoryChain", "memory_length"), ("UmbrellaChain", "chain_length")]
)
def test_another_length_does_not_recompile(name, keyword):
    observe = jax.jit(lambda env, state: env.observe(state))
    state = jax.tree.map(
        lambda leaf: np.full(leaf.shape, 2, leaf.dtype), jax.eval_shape(make(name).initial, key())
    )
    short = observe(make(name, **{keyword: 4}), state)
    with compilations() as compiled:
        long = observe(make(name, **{keyword: 8}), state)
    assert not compiled
    assert not np.array_equal(short, long)


@pytest.mark.parametrize(
    ("name", "keyword", "values"),
    [
        ("Catch", "rows", [1, 1025, 2.5]),
        ("Catch", "columns", [0, 10**12]),
        ("DeepSea", "size", [0, -1, 1025, None]),
        ("DeepSea", "unscaled_move_cost", [math.nan, math.inf]),
        ("DeepSea", "deterministic", ["no"]),
        ("DeepSea", "mapping_seed", [-1, 2**32, 0.5]),
        ("MemoryChain", "memory_length", [0, 1_000_001, 2.5]),
        ("MemoryChain", "num_bits", [0, 1025]),
        ("UmbrellaChain", "chain_length", [0, 10**12]),
        ("UmbrellaChain", "n_distractor", [-1, 1025]),
        ("DiscountingChain", "mapping_seed", [0.5, "1"]),
        ("SimpleBandit", "num_actions", [0, 65_537]),
        ("SimpleBandit", "mapping_seed", [-1, 2**32]),
        ("CartpoleSwingup", "timescale", [0, -0.01, 1e-8, math.nan, math.inf]),
        ("CartpoleSwingup", "max_time", [0, 1e6, math.nan, math.inf]),
        ("CartpoleSwingup", "x_threshold", [0]),
        ("CartpoleSwingup", "x_reward_threshold", [-1]),
        ("CartpoleSwingup", "theta_dot_threshold", [-1]),
        ("CartpoleSwingup", "init_range", [-1]),
    ],
)
def test_impossible_values_are_refused_by_name(name, keyword, values):
    for value in values:
        with pytest.raises((TypeError, ValueError), match=rf"{name}\..*{keyword}"):
            make(name, **{keyword: value})


@pytest.mark.parametrize("name", ["DeepSea", "DiscountingChain", "SimpleBandit"])
def test_a_mapping_seed_of_none_is_refused_with_the_reason(name):
    with pytest.raises(ValueError, match=rf"{name}\.mapping_seed .* at random"):
        make(name, mapping_seed=None)
