"""JAX's strict promotion and `jax_debug_nans` find nothing in our code."""

import contextlib
import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxenv
from jaxenv import agents, fastmath, faults, interop, random, spaces, wrappers
from jaxenv.faults import Fault, FaultError
from jaxenv.render import Canvas
from tests.support import TASKS, assert_same, key, tasks_that_are, tiered
from tests.wrappers.test_catalogue import continuous, masked

QUICK = ("CartPole-v1", "MinAtar/Breakout-v1", "MiniGrid-DoorKey-5x5-v0", "TicTacToe-v0")
MORE_OF_THE_SAME = tasks_that_are("only_a_layout")[1:] + tasks_that_are("only_traced")[1:]


@contextlib.contextmanager
def strictly():
    with jax.numpy_dtype_promotion("strict"), jax.numpy_rank_promotion("raise"), jax.debug_nans(True):
        yield


def trace_every_call(env):
    """The jit keeps the batching rules from running until our calls have returned."""

    @jax.jit
    def play(key):
        state, timestep = env.reset(key)
        state, timestep = env.step(key, state, env.action_space.sample(key))
        state, _ = env.reset_where(key, state, timestep.done)
        env.reset_to(key, jaxenv.innermost_state(state))
        return timestep.discount, env.observation_space.contains(timestep.obs)

    return jax.eval_shape(jax.vmap(play), jax.random.split(key(), 200))[1]


@pytest.mark.parametrize("id", tiered([id for id in TASKS if id not in MORE_OF_THE_SAME], QUICK))
def test_a_task_steps_and_draws(id):
    with strictly():
        assert trace_every_call(jaxenv.make_vec(id, 2)).shape == (200,)
        env = jaxenv.make(id).unwrapped
        picture = jax.eval_shape(lambda key: env.render(env.reset(key)[0]), key())
    assert picture.dtype == np.uint8


@pytest.mark.parametrize(
    "build",
    [
        lambda: wrappers.NormalizeObservation(wrappers.NormalizeReward(jaxenv.make_vec(continuous(), 2))),
        pytest.param(lambda: wrappers.AgainstOpponent(jaxenv.make("KuhnPoker-v0")), marks=pytest.mark.slow),
        pytest.param(masked, marks=pytest.mark.slow),
    ],
    ids=["continuous", "opponent", "masked"],
)
def test_wrappers_step(build):
    with strictly():
        assert trace_every_call(build()).shape == (200,)


def test_a_step_can_be_differentiated():
    def reward(torque):
        env = jaxenv.make("Pendulum-v1")
        return env.step(key(), env.reset(key())[0], torque)[1].reward

    with strictly():
        assert jax.eval_shape(jax.grad(jax.jit(reward)), jnp.ones(1)).shape == (1,)


def test_the_helpers_give_what_they_give_by_default():
    space = spaces.Dict(
        box=spaces.Box([-np.inf, 0], [0, np.inf], (3, 2)), choice=spaces.MultiDiscrete([2, 3])
    )

    def results(key):
        sample = space.sample(key)
        draws = (
            random.randint(key, (2, 3), 0, np.arange(1, 4)),
            random.uniform(key, (2, 3), minval=np.zeros(3)),
        )
        picture = Canvas(4, 4).circle((sample["choice"][0], 0), 0.3, "red").image()
        return space.unflatten(space.flatten(sample)), draws, fastmath.wrap_angle(draws[0]), picture

    with strictly():
        strict = jax.jit(results)(key())
    assert_same(strict, jax.jit(results)(key()))


class Drift(jaxenv.Env):
    """Action 1 makes it diverge. It is written as strict settings ask."""

    observation_space, action_space = spaces.Box(0, np.inf, (1,)), spaces.Discrete(2)
    max_episode_steps = 100

    def initial(self, key):
        return jnp.zeros(1, jnp.float32)

    def transition(self, key, state, action):
        fault = jnp.where(action == 1, Fault.DIVERGED.value, 0)
        return state + 1, jaxenv.Outcome(1.0, False, action == 1, fault=fault)

    def observe(self, state):
        return state


def sloppy(x):
    return (x + jnp.ones((), jnp.int32)).astype(jnp.float32)


class Sloppy(Drift):
    def observe(self, state):
        return sloppy(state)


def by_lane(key, obs):
    return jnp.arange(2)


@pytest.mark.parametrize(
    "call",
    [
        lambda: Sloppy().reset(key()),
        lambda: jaxenv.rollout(Sloppy(), None, key(), 1),
        lambda: jaxenv.evaluate(Drift(), lambda key, obs: sloppy(obs).argmax(-1), key(), 2),
        lambda: wrappers.TransformReward(Drift(), sloppy).reset(key()),
        lambda: agents.PPO(Sloppy()).init(key()),
    ],
    ids=["reset", "rollout", "policy", "function", "learner"],
)
def test_the_users_own_code_stays_strict(call):
    with strictly(), pytest.raises(ValueError, match="no available implicit dtype promotion"):
        call()


def test_the_users_own_nan_is_still_found():
    class Root(Drift):
        def observe(self, state):
            return jnp.sqrt(state - 1)

    def policy(key, obs):
        return jnp.int32(0), jnp.sqrt(obs - 1)

    with strictly():
        with pytest.raises(FloatingPointError, match="encountered in sqrt"):
            Root().reset(key())
        with pytest.raises(FloatingPointError, match=r"rollout\(...\).trajectory.extras"):
            jaxenv.rollout(Drift(), policy, key(), 2, has_aux=True)


def test_broken_and_unfinished_episodes_are_marked_and_can_be_saved(tmp_path):
    env = jaxenv.make_vec(Drift(), 2)
    with strictly():
        result = jaxenv.rollout(env, by_lane, key(), 2, progress=True)
        scores = jaxenv.evaluate(Drift(), by_lane, key(), 2, max_steps=3)
        assert scores.faults.tolist() == [Fault.NONE, Fault.DIVERGED]
        jaxenv.save(tmp_path / "file", (result, scores))
        trajectory, returns = (loaded := jaxenv.load(tmp_path / "file"))[0].trajectory, loaded[1].returns
        faults.first(trajectory.info["step_fault"]).check()
        with pytest.raises(FaultError, match="lane 1 at step 0"):
            jaxenv.rollout(env, lambda key, obs: 2 * jnp.arange(2), key(), 2)
        eager = env.step(key(), result.state, np.array([0, 2]))[1]
    assert np.isnan(returns).all()
    assert np.isnan(trajectory.info["episode_return"]).tolist() == [[False, True]] * 2
    assert np.isnan(eager.info["episode_return"]).tolist() == [False, True]


def test_a_learner_trains_and_acts_before_any_episode_ends():
    settings = {"total_steps": 8, "num_envs": 2, "num_steps": 4, "hidden_sizes": (4,)}
    with strictly():
        agent = agents.PPO(jaxenv.make("Pendulum-v1"), **settings)
        states, metrics = jax.vmap(agent.train)(jax.random.split(key(), 2))
        state = jax.tree.map(lambda leaf: jax.ShapeDtypeStruct(leaf.shape[1:], leaf.dtype), states)
        assert jax.eval_shape(lambda state: agent.policy(state)(key(), state.obs), state).shape == (2, 1)
        jax.eval_shape(lambda state: state.env_state.statistics.normalize(state.obs), state)
        other = agents.PQN(jaxenv.make("CartPole-v1"), **settings, recurrent=True)
        jax.eval_shape(lambda key: other.evaluate(other.update(other.init(key))[0], key, 2), key())
        for kind, id in (agents.SAC, "Pendulum-v1"), (agents.DQN, "CartPole-v1"):
            other = kind(jaxenv.make(id), **settings, learning_starts=0)
            jax.eval_shape(functools.partial(other.train, eval_every=8, callback=print), key())
    assert np.isnan(metrics["episode_return"]).all()


def test_adapters_mark_a_broken_episode():
    with strictly():
        env = interop.to_gymnasium(Drift())
        env.reset(seed=0)
        assert env.step(1)[3]
        pool = interop.to_envpool(Drift(), num_envs=2)
        pool.reset()
        info = pool.step(np.arange(2))[-1]
        handle, _, _, step = pool.xla()
        traced = step(handle, np.arange(2)[::-1])[1][-1]
    assert np.isnan(info["episode_return"]).tolist() == [False, True]
    assert np.isnan(traced["episode_return"]).tolist() == [True, False]


def test_a_batch_of_padded_values_has_masks():
    words = spaces.Text(3).encode(["a", "bc"])
    with strictly():
        assert words.mask.sum(-1, dtype=jnp.int32).tolist() == [1, 2]
        assert not words.overflow.any()


@pytest.mark.slow
def test_the_heavier_adapters_step():
    with strictly():
        handle, recv, _, _ = interop.to_envpool(Drift(), env_type="dm", num_envs=2).xla()
        assert recv(handle)[1].step_type.tolist() == [0, 0]
        env, params = interop.to_gymnax(Drift())
        state = env.reset(key())[1]
        assert env.step_env(key(), state, 0, params)[2] == 1
        assert np.isnan(np.asarray(env.step(key(), state, 2)[2]))
