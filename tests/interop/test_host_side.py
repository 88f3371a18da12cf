"""What `from_gymnasium` and `from_envpool` both promise."""

import copy
import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxenv
from jaxenv import interop, wrappers
from jaxenv.agents import DQN, PPO, SAC
from tests.support import accelerator_forms, assert_same, compilations, key, sharding_of

ACTIONS = np.zeros(8, np.int32)
SOURCES = [interop.from_gymnasium, pytest.param(interop.from_envpool, marks=pytest.mark.slow)]


@pytest.fixture(scope="module", params=SOURCES)
def make(request):
    return request.param


@pytest.fixture(scope="module")
def env(make):
    with make("CartPole-v1", 8) as env:
        yield env


def is_still_the_newest(env, state):
    return (env.step(key(), state, ACTIONS)[1].info["episode_length"] == state.episode_length + 1).all()


def test_the_accelerators_callbacks_give_the_results_of_the_cpus(make):
    def run():
        def step(state, _):
            return env.step(key(), state, ACTIONS)

        with make("CartPole-v1", 8) as env:
            return jax.device_get(jax.jit(lambda: jax.lax.scan(step, env.reset(key())[0], length=30)[1])())

    with accelerator_forms() as taken:
        found = run()
    assert taken
    assert found.done.any()
    assert_same(found, run())


def test_it_describes_itself_as_a_batch_that_is_not_pure(env):
    assert (env.pure, env.batch_shape, env.num_envs, env.max_episode_steps) == (False, (8,), 8, 500)
    assert env.single_action_space == jaxenv.spaces.Discrete(2)
    assert (env.observation_space.shape, env.reward_space.shape) == ((8, 4), (8,))
    assert jaxenv.make_vec(env, 8) is env
    assert copy.deepcopy(env) == env


@pytest.mark.parametrize("x64", [False, True])
def test_every_call_gives_the_same_types_in_standard_containers(env, x64):
    def calls():
        state, timestep = env.reset(key())
        return (state, timestep), env.step(key(), state, ACTIONS), env.reset_where(key(), state, ACTIONS > 0)

    with jax.enable_x64(x64):
        first, *others = jax.eval_shape(calls)
    assert all(other == first for other in others)
    assert not any(leaf.weak_type or leaf.dtype.itemsize > 4 for leaf in jax.tree.leaves(first))
    nodes = [jax.tree.structure(first)]
    for node in nodes:
        nodes += node.children()
        assert node.node_data() is None or issubclass(node.node_data()[0], (tuple, dict))


def test_a_partial_reset_leaves_the_other_lanes_running(env):
    state, before = env.step(key(), env.reset(key())[0], ACTIONS)
    mask = np.arange(8) % 3 == 0
    state, timestep = env.reset_where(key(1), state, mask)
    np.testing.assert_array_equal((timestep.obs == before.obs).all(-1), ~mask)
    assert np.abs(timestep.obs[mask]).max() <= 0.05
    timestep = env.step(key(), state, ACTIONS)[1]
    np.testing.assert_array_equal(timestep.info["episode_return"], 2 - mask)
    np.testing.assert_array_equal(timestep.obs[:, 1] < -0.3, ~mask)  # each push takes 0.195 off the speed


def test_actions_out_of_range_are_clipped(env):
    state, start = env.reset(key())
    obs = env.step(key(), state, np.array([-5, 7] * 4))[1].obs
    np.testing.assert_array_equal(obs[:, 1] > start.obs[:, 1], [False, True] * 4)


def test_an_old_state_is_refused_and_the_newest_goes_on(env):
    old = env.reset(key())[0]
    newest = env.step(key(), old, ACTIONS)[0]
    for call in (env.step, lambda key, state, action: env.reset_where(key, state, action == 0)):
        with pytest.raises(RuntimeError, match="has moved on from this state"):
            jax.block_until_ready(call(key(), old, ACTIONS))
    assert is_still_the_newest(env, newest)


def slowly(value):
    """`value`, once a large product is done."""
    matrix = jnp.full((400, 400), 1 / 400) * (1 + value.ravel()[0] * 0.0)
    return value + (jnp.linalg.matrix_power(matrix, 16).sum() < 0)


@pytest.mark.parametrize("is_slow", ["reset", "step", "neither"])
def test_a_reset_and_a_step_in_one_program_come_one_after_the_other_or_raise(make, is_slow):
    def both(state, seed, action):
        seed, action = (
            slowly(x) if name == is_slow else x for name, x in (("reset", seed), ("step", action))
        )
        return env.step(key(), state, action)[1], env.reset(jax.random.key(seed))

    with make("CartPole-v1", 8) as env:
        state, start = env.reset(key())
        try:
            stepped, (state, fresh) = jax.block_until_ready(jax.jit(both)(state, 0, ACTIONS))
        except RuntimeError as error:
            refusal = str(error)
        else:
            refusal = None
            np.testing.assert_allclose(stepped.obs[:, 1], start.obs[:, 1] - 0.195, atol=0.002)
            after = env.step(key(), state, ACTIONS)[1]
            np.testing.assert_allclose(after.obs[:, 1], fresh.obs[:, 1] - 0.195, atol=0.002)
    assert refusal is None or "overtake" in refusal


def test_an_error_in_the_background_is_not_raised_again(env):
    old, later = env.reset(key())[0], jax.jit(slowly)
    newest, step = env.step(key(), old, ACTIONS)[0], jax.jit(env.step)
    for _ in range(2):  # compiling takes so long that the first arguments are finished
        with pytest.raises(RuntimeError, match="has moved on from this state"):
            jax.block_until_ready(step(key(), old, later(ACTIONS)))
    assert is_still_the_newest(env, newest)


def test_a_reset_waits_for_a_program_in_the_background(env):
    step, later = jax.jit(env.step), jax.jit(slowly)
    for _ in range(2):
        timestep = step(key(), env.reset(key())[0], later(ACTIONS))[1]
        state = env.reset(key())[0]
        assert (timestep.info["episode_length"] == 1).all()
        assert is_still_the_newest(env, state)


def test_another_environments_state_is_refused(env, make):
    with make("CartPole-v1", 8) as other:
        state = other.reset(key())[0]
    env.reset(key())
    with pytest.raises(RuntimeError, match="has moved on from this state"):
        jax.block_until_ready(env.step(key(), state, ACTIONS))
    with pytest.raises(TypeError, match="takes the state that this environment's reset or step returned"):
        env.step(key(), jax.eval_shape(jaxenv.make_vec("CartPole-v1", 8).reset, key())[0], ACTIONS)


def test_vmap_is_refused_before_any_step(env):
    state = env.reset(key())[0]
    with pytest.raises(ValueError, match="cannot be vmapped"):
        jax.vmap(env.reset)(jax.random.split(key()))
    with pytest.raises(ValueError, match="cannot be vmapped"):
        jax.vmap(jax.jit(lambda action: env.step(key(), state, action)))(np.stack([ACTIONS, ACTIONS]))
    assert is_still_the_newest(env, state)


def test_sharding_is_refused_before_any_step(env):
    state, lanes = jax.device_get(env.reset(key())[0]), sharding_of(2)

    def step(action):
        return env.step(key(), state, action)[1].reward

    attempts = [
        lambda: jax.pmap(step)(np.stack([ACTIONS, ACTIONS])),
        lambda: jax.shard_map(step, mesh=lanes.mesh, in_specs=jax.P(), out_specs=jax.P())(ACTIONS),
        lambda: jax.jit(step)(jax.device_put(ACTIONS, lanes)),
        lambda: jax.jit(step, out_shardings=lanes)(ACTIONS),
        lambda: jax.jit(lambda action: step(jax.lax.with_sharding_constraint(action, lanes)))(ACTIONS),
    ]
    for attempt in attempts:
        with pytest.raises(ValueError, match="cannot be sharded"):
            jax.block_until_ready(attempt())
    with pytest.raises(ValueError, match="cannot take sharding="):
        PPO(env, sharding=lanes).init(key())
    assert is_still_the_newest(env, state)


def test_a_closed_environment_refuses_even_compiled_programs(make):
    env = make("CartPole-v1", 8)
    state = env.step(key(), env.reset(key())[0], ACTIONS)[0]
    env.close()
    env.close()
    with pytest.raises(RuntimeError, match="is closed"):
        jax.block_until_ready(env.step(key(), state, ACTIONS))
    with pytest.raises(RuntimeError, match="is closed"):
        jax.block_until_ready(env.reset_where(key(), state, ACTIONS == 0))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda env: jaxenv.make_vec(env, 4), "8 lanes already, but num_envs is 4"),
        (lambda env: jaxenv.make_vec(env, 8, max_episode_steps=3), "cannot take max_episode_steps="),
        (lambda env: wrappers.TimeLimit(env, 3), "Use the source's own wrappers"),
        (lambda env: wrappers.Batch(env, 2), "is a batch already"),
        (lambda env: env.reset_to(key(), None), "cannot start from a given one"),
        (lambda env: env.initial(key()), "Call reset, step or reset_where"),
        (lambda env: PPO(env, num_envs=4), "num_envs is 4, but .* has 8 lanes"),
        (jaxenv.check_env, "lives on the host"),
        (pickle.dumps, "cannot be pickled"),
    ],
)
def test_what_needs_a_pure_environment_is_refused(env, call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call(env)


def test_rollout_goes_on_from_a_state_with_one_program(env):
    def policy(key, obs):
        return jnp.int32(obs[:, 2] + obs[:, 3] > 0)

    runs = [jaxenv.rollout(env, policy, key(), 5)]
    runs.append(jaxenv.rollout(env, policy, key(), 5, state=runs[-1].state))
    with compilations() as compiled:
        runs.append(jaxenv.rollout(env, policy, key(), 5, state=runs[-1].state))
    np.testing.assert_array_equal(runs[2].trajectory.obs[0], runs[1].timestep.obs)
    np.testing.assert_array_equal(runs[2].timestep.info["episode_length"], 15)
    assert not compiled


def test_a_gradient_passes_by_the_environment(env):
    def loss(weight):
        state, timestep = env.reset(key())
        return weight * env.step(key(), state, jnp.int32(weight * timestep.obs[:, 0] > 0))[1].reward.sum()

    assert jax.grad(loss)(1.0) == 8


@pytest.mark.slow
def test_ppo_learns_in_it(env):
    agent = PPO(env, total_steps=20_000, learning_rate=3e-3)
    result = agent.evaluate(agent.train(key())[0], key(1), 12)
    assert result.finished.all()
    assert result.returns.mean() > 100  # 22 at random
    np.testing.assert_array_equal(result.info["episode_length"], result.returns)


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "id"), [(DQN, "CartPole-v1"), (SAC, "Pendulum-v1")])
def test_replay_fills_from_a_host_side_batch_while_another_evaluates(kind, id):
    settings = {"total_steps": 96, "num_steps": 8, "learning_starts": 32, "hidden_sizes": (4,)}
    env, other = (interop.from_gymnasium(id, lanes, max_episode_steps=5) for lanes in (4, 2))
    with env, other:
        agent = kind(env, **settings, buffer_size=96)
        with pytest.raises(ValueError, match="Give eval_env another"):
            agent.train(key(), eval_every=32)
        state, metrics = agent.train(key(), eval_every=32, eval_env=other, eval_episodes=3)
    assert metrics["eval_length"].tolist() == [5] * 3
    assert np.isfinite(metrics["value_loss"]).tolist() == [False, True, True]
    steps = jax.device_get(state.replay.steps)
    goes_on = (steps["final_obs"][:, :-1] == steps["obs"][:, 1:]).all(-1)
    np.testing.assert_array_equal(goes_on, np.tile(np.arange(1, 24) % 5 != 0, (4, 1)))
