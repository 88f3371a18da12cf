"""These serve gymnax 1.x and 0.0.9, whichever is first on the path."""

import dataclasses
import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxenv
from jaxenv import spaces, wrappers
from jaxenv.interop import from_gymnax
from tests.interop.foreign import assert_both_ends, assert_close, play_beside
from tests.support import compilations, key, types_of

pytestmark = [
    pytest.mark.slow,
    # Both are from the code of gymnax 0.0.9.
    pytest.mark.filterwarnings("ignore:Explicitly requested dtype.*int64:UserWarning"),
    pytest.mark.filterwarnings("ignore:scatter inputs have incompatible types:FutureWarning"),
]


@pytest.fixture
def gymnax(monkeypatch):
    import gymnax
    from gymnax.utils import load_mnist

    digits = np.arange(4 * 28 * 28).reshape(4, 28, 28).astype(np.uint8), np.arange(4, dtype=np.uint8)
    monkeypatch.setattr(load_mnist, "load_mnist", lambda: (digits, digits))  # which would download them
    return gymnax


def beside_gymnax(env, source, params, num_steps):
    def step(key, state, action):
        obs, after, reward, ended, _ = source.step_env(key, state, action, params)
        truncated = after.time >= params.max_steps_in_episode
        # In 0.0.9 that flag is set at the limit too. Would the episode have ended with more time?
        with_time = source.step_env(key, state, action, params.replace(max_steps_in_episode=10**6))[3]
        return after, obs, reward, jnp.where(truncated, with_time, ended), truncated

    return play_beside(env, lambda key: source.reset(key, params)[::-1], step, num_steps)


def test_episodes_are_gymnaxs_under_a_limit_longer_than_its_own(gymnax):
    source, params = gymnax.make("CartPole-v1")
    params = params.replace(force_mag=12.0, max_steps_in_episode=16)
    env = from_gymnax(source, params.replace(max_steps_in_episode=5), max_episode_steps=16)
    steps = beside_gymnax(env, source, params, 80)
    assert_both_ends(steps)
    assert (steps.terminated == (np.abs(steps.final_obs[..., 2]) > params.theta_threshold_radians)).all()
    starts = steps.obs[steps.done]
    assert len(np.unique(starts, axis=0)) == len(starts)


def test_an_observation_that_shows_the_limit_is_gymnaxs(gymnax):
    source, params = gymnax.make("DiscountingChain-bsuite")
    env = jaxenv.make("gymnax:DiscountingChain-bsuite", max_steps_in_episode=4)
    steps = beside_gymnax(env, source, params.replace(max_steps_in_episode=4), 12)
    assert steps.final_obs[:4, 0, 1].tolist() == [0.25, 0.5, 0.75, 1]


def test_every_environment_steps_with_the_types_that_it_declares(gymnax):
    # 0.0.9 builds SimpleBandit's state in the wrong order, so that it cannot step in gymnax either.
    broken = [] if hasattr(gymnax, "register") else ["SimpleBandit-bsuite"]
    for id in [id for id in gymnax.registered_envs if id not in broken]:
        env, (source, params) = from_gymnax(id), gymnax.make(id)
        with jax.enable_x64(True):
            state = jax.eval_shape(lambda env: env.initial(key()), env)
            after, timestep = jax.eval_shape(
                lambda e, s: e.step(key(), s, e.action_space.zeros()), env, state
            )
        theirs = jax.eval_shape(source.reset, key(), params)[0]
        assert types_of(after) == types_of(state), id
        assert (timestep.obs.shape, timestep.obs.dtype) == (theirs.shape, theirs.dtype), id
        assert (env.observation_space.shape, env.observation_space.dtype) == (theirs.shape, theirs.dtype), id
        assert env.max_episode_steps == params.max_steps_in_episode, id


def test_bounds_are_kept_unless_the_observations_break_them():
    bandit = from_gymnax("BernoulliBandit-misc", max_steps_in_episode=7, normalize_time=False)
    assert bandit.observation_space.high[-1] == 7
    assert from_gymnax("Pendulum-v1", max_torque=3).action_space == spaces.Box(-3, 3, (1,))
    assert from_gymnax("Pendulum-v1").observation_space == spaces.Box([-1, -1, -8], [1, 1, 8])
    assert from_gymnax("MemoryChain-bsuite").observation_space == spaces.Box(-np.inf, np.inf, (3,))


def test_its_numbers_are_parameters_that_can_be_mapped_and_drawn(gymnax):
    (source, params), env = gymnax.make("Pendulum-v1"), from_gymnax("Pendulum-v1")

    def theirs(g):
        return source.step_env(key(), source.reset(key(), params)[1], jnp.ones(1), params.replace(g=g))[0]

    @jax.jit
    def ours(env):
        return env.step(key(), env.initial(key()), jnp.ones(1))[1].obs

    gravities = jnp.array([1.0, 20.0])
    expected = jax.jit(jax.vmap(theirs))(gravities)
    assert_close(jax.jit(jax.vmap(lambda g: ours(env.with_params(g=g))))(gravities), expected)
    assert_close(ours(env.with_params(g=1.0)), expected[0])
    with compilations() as seen:
        heavy = ours(jaxenv.make("gymnax:Pendulum-v1", g=20))
    assert not seen
    assert_close(heavy, expected[1])
    drawn = wrappers.DomainRandomization(env, lambda key: {"g": jax.random.uniform(key)})
    assert jax.eval_shape(drawn.reset, key())[1].info["drawn_params"].keys() == {"g"}


def test_environments_whose_params_look_alike_never_share_a_program():
    @jax.jit
    def size(env):
        return env.observation_space.zeros()

    assert size(from_gymnax("Catch-bsuite")).shape == (10, 5)
    assert size(from_gymnax("Breakout-MinAtar")).shape == (10, 10, 4)
    assert size(from_gymnax("Catch-bsuite", rows=7)).shape == (7, 5)


def test_an_environment_of_the_users_own_has_dicts_and_static_params(gymnax):
    from flax import struct
    from gymnax.environments import environment
    from gymnax.environments.spaces import Box, Dict, Discrete

    @struct.dataclass
    class State(gymnax.EnvState):
        total: float

    @struct.dataclass
    class Params(gymnax.EnvParams):
        width: int = struct.field(pytree_node=False, default=2)

    class Sum(environment.Environment):
        def reset_env(self, key, params):
            return {"total": jnp.zeros(params.width)}, State(0, 0)  # an int, until a step adds to it

        def step_env(self, key, state, action, params):
            state = State(state.time + 1, state.total + action["amount"] * action["times"])
            return {"total": jnp.full(params.width, state.total)}, state, 1, False, {"time": state.time}

        def observation_space(self, params):
            return Dict({"total": Box(0, 9, (1, params.width), int)})

        def action_space(self, params):
            return Dict({"amount": Box(0, 1, ()), "times": Discrete(3)})

    env = from_gymnax(Sum(), Params(max_steps_in_episode=2), width=3)
    assert env.observation_space == spaces.Dict(total=spaces.Box(0, 9, (3,)))
    steps = jaxenv.rollout(env, lambda key, obs: {"amount": 0.25, "times": 1}, key(), 3).trajectory
    assert steps.final_obs["total"][:, 0].tolist() == [0.25, 0.5, 0.25]
    assert steps.info["time"].tolist() == [1, 2, 1]


def test_ids_and_pickles_give_equal_environments(gymnax):
    env = jaxenv.make(" Gymnax:swimmer-MISC", num_urchins=3, dt=0.1)
    assert env == from_gymnax("Swimmer-misc", num_urchins=3, dt=0.1) == pickle.loads(pickle.dumps(env))
    assert env != from_gymnax("Swimmer-misc", dt=0.1)
    assert env.observation_space.shape == (12,)
    theirs = gymnax.make("CartPole-v1")
    assert from_gymnax(*theirs) != from_gymnax(*theirs)  # an object may have changed in between
    assert jaxenv.make("gymnax:cartpole", max_episode_steps=-1).max_episode_steps is None
    assert not [id for id in jaxenv.list_envs() if ":" in id]


def test_bad_input_is_named(gymnax):
    from gymnax.wrappers.purerl import LogWrapper

    source, params = gymnax.make("CartPole-v1")
    for error, message, call in [
        (ValueError, "Did you mean 'Reacher-misc'", lambda: jaxenv.make("gymnax:Reacher")),
        (TypeError, "Did you mean 'num_joints'", lambda: jaxenv.make("gymnax:Reacher-misc", num_joint=3)),
        (TypeError, "Did you mean 'gravity'", lambda: from_gymnax(source, gravty=3)),
        (TypeError, "would leave out LogWrapper", lambda: from_gymnax(LogWrapper(source))),
        (TypeError, "environment and its params, got a tuple", lambda: from_gymnax((source, params))),
        (
            TypeError,
            "must be the environment's EnvParams",
            lambda: from_gymnax(source, dataclasses.asdict(params)),
        ),
        (TypeError, "must be numbers", lambda: from_gymnax(source, gravity="high")),
        (ValueError, "inside jax.vmap", lambda: from_gymnax(source, gravity=[1, 2])),
        (ValueError, "must be at least 1", lambda: from_gymnax(source, max_steps_in_episode=0)),
    ]:
        with pytest.raises(error, match=message):
            call()
