"""The learners find known best policies and values."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import jaxenv
from jaxenv.agents import DQN, PPO, PQN, SAC
from tests.agents import tasks
from tests.agents.tasks import small
from tests.support import compilations, deep, key, mesh_of, sharding_of

slow = pytest.mark.slow


def returns_after_training(agent):
    state, metrics = agent.train(key())
    return agent.evaluate(state, key(1), 64).returns, metrics


@pytest.mark.earlier_generator
def test_ppo_balances_cartpole_with_its_default_settings():
    returns, metrics = returns_after_training(PPO.tuned("CartPole-v1"))
    assert returns.mean() >= 475
    assert metrics["steps"][-1] <= 200_000
    assert metrics["episode_return"][0] < 30


@pytest.mark.earlier_generator
@slow
@pytest.mark.parametrize(
    ("kind", "id", "target"),
    [
        deep(PPO, "Acrobot-v1", -100),
        deep(PPO, "Pendulum-v1", -200),
        deep(PPO, "FrozenLake-v1", 0.65),
        deep(PPO, "MiniGrid-DoorKey-5x5-v0", 0.9),
        (PQN, "CartPole-v1", 475),
        (DQN, "CartPole-v1", 475),
        deep(SAC, "Pendulum-v1", -160),
    ],
)
def test_the_median_seed_of_the_tuned_settings_reaches_its_target(kind, id, target):
    agent = kind.tuned(id)
    states = (agent.train(key(seed))[0] for seed in range(5))
    reaching = (state for state in states if agent.evaluate(state, key(1), 1000).returns.mean() >= target)
    assert len(list(itertools.islice(reaching, 3))) == 3  # the median of five, without training the rest


@pytest.mark.deep
def test_sac_learns_to_run():
    agent = SAC.tuned("HalfCheetah-v5")
    assert agent.total_steps <= 150_000
    assert agent.evaluate(agent.train(key())[0], key(1), 8).returns.mean() >= 4000


@pytest.mark.slow
@pytest.mark.parametrize("kind", [PPO, PQN, DQN])
def test_values_bootstrap_through_a_time_limit_from_the_final_observation(kind):
    # Taking the limit for an end would give 0.5 and 1; leaning on the next episode's start, 2/3 and 4/3.
    agent = small(kind, tasks.Spring(), gamma=0.5, **{"normalize_rewards": False} if kind is PPO else {})
    outputs = agent._network().apply(agent.train(key())[0].params, jnp.arange(2))
    assert_allclose(outputs[1] if kind is PPO else outputs.max(-1), [1, 2], atol=0.02)


@slow
def test_sacs_values_bootstrap_likewise():
    class Dialled(tasks.Spring):
        action_space = jaxenv.spaces.Box(-1, 1, (1,))

    # So cold that the entropy adds nothing.
    settling = optax.adam(optax.linear_schedule(1e-2, 0, 500))
    agent = small(SAC, Dialled(), gamma=0.5, initial_temperature=1e-8, optimizer=settling)
    params = agent.train(key())[0].params
    for own in params["critics"]:
        assert_allclose(agent._networks()[1].apply(own, jnp.arange(2), jnp.zeros((2, 1))), [1, 2], atol=0.02)


@pytest.mark.slow
@pytest.mark.parametrize("kind", [PPO, PQN, DQN])
def test_a_masked_action_is_never_taken(kind):
    returns, metrics = returns_after_training(small(kind, tasks.MaskedQuiz()))
    assert_array_equal(returns, 1)
    assert 0.3 < metrics["episode_return"][0] < 0.7
    assert metrics["episode_return"].max() <= 1


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "exploring"), [(PPO, {"entropy_weight": 0.1}), (PQN, {})])
def test_a_gru_remembers_what_it_was_shown(kind, exploring):
    agent = small(kind, tasks.DelayedQuiz(), recurrent=True, total_steps=32768, **exploring)
    assert_array_equal(returns_after_training(agent)[0], 1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "task"),
    [
        (PPO, tasks.TwoPartQuiz()),
        (PPO, tasks.PictureQuiz()),
        (PQN, tasks.PictureQuiz()),
    ],
)
def test_other_spaces_are_learned(kind, task):
    assert_array_equal(returns_after_training(small(kind, task))[0], 1)


@pytest.mark.slow
def test_continuous_actions_are_learned_within_any_bounds():
    assert returns_after_training(small(PPO, tasks.DialQuiz(), total_steps=32768))[0].min() > 0.8


@slow
@pytest.mark.parametrize(("kind", "task"), [(DQN, tasks.Quiz()), (SAC, tasks.BoundedDialQuiz())])
def test_replay_vmaps_over_seeds_and_settings_and_learns_only_after_its_start(kind, task):
    def run(key, rate):
        agent = small(kind, task, learning_rate=rate, total_steps=16384, learning_starts=300)
        state, metrics = agent.train(key)
        return agent.evaluate(state, key, 64).returns.mean(), metrics["value_loss"]

    returns, losses = jax.jit(jax.vmap(run))(jax.random.split(key(), 3), jnp.array([0, 1e-2, 1e-2]))
    assert returns[0] < 0.7 < 0.8 < returns[1:].min()
    assert np.isnan(losses[:, :3]).all()
    assert np.isfinite(losses[:, 3:]).all()
    assert losses[1, -1] != losses[2, -1]


@pytest.mark.slow
def test_training_vmaps_over_seeds_and_settings_and_new_values_do_not_compile():
    agent = small(PPO, tasks.Quiz())

    def last_return(key, rate):
        return agent.replace(learning_rate=rate).train(key)[1]["episode_return"][-8:].mean()

    sweep = jax.jit(jax.vmap(jax.vmap(last_return, (0, None)), (None, 0)))
    frozen, learning = sweep(jax.random.split(key(), 3), jnp.array([0, 1e-2]))
    assert_allclose(frozen, 1 / 3, atol=0.06)
    assert len(set(frozen.tolist())) > 1
    assert learning.min() > 0.95

    first, second = key(0), key(1)
    state = agent.init(first)
    with compilations() as seen:
        other = agent.replace(learning_rate=0.5, gamma=0.1).init(second)
    assert not seen
    assert jax.tree.structure(other) == jax.tree.structure(state)


@pytest.mark.slow
@pytest.mark.parametrize(("recurrent", "minibatches"), [(False, 16), (True, 2), deep(False, 2)])
def test_data_parallel_training_is_that_of_one_device_and_only_sums_cross_devices(recurrent, minibatches):
    settings = {"recurrent": recurrent, "num_minibatches": minibatches, "normalize_observations": True}
    settings |= {"num_epochs": 1, "learning_rate": 1e-3} if minibatches > 8 else {}  # which splits lanes too
    agent = small(PPO, jaxenv.make("CartPole-v1", max_episode_steps=20), total_steps=1024, **settings)
    state, metrics = agent.train(key())
    compiled = jax.jit(agent.replace(sharding=sharding_of(8)).train).lower(key()).compile()
    spread_state, spread_metrics = compiled(key())

    assert_array_equal(spread_metrics["episodes"], metrics["episodes"])
    assert metrics["episodes"].sum() > 16
    jax.tree.map(lambda a, b: assert_allclose(a, b, atol=1e-4), spread_state.params, state.params)
    assert np.shape(jaxenv.innermost_state(spread_state.env_state).x.addressable_shards[0].data) == (2,)
    text = compiled.as_text()
    assert "all-reduce" in text
    assert [word for word in ("all-gather", "all-to-all", "collective-permute") if word in text] == []


@slow
def test_an_explicit_mesh_serves_for_training_and_for_the_policy_whether_or_not_it_is_set():
    lanes = jax.NamedSharding(jax.make_mesh((8,), ("lanes",)), jax.P("lanes"))
    agent = small(PPO, tasks.Quiz(), sharding=lanes)

    def pay():
        state = agent.update(agent.train(key())[0])[0]
        env = jaxenv.make_vec(agent.env, 8, sharding=lanes)
        return np.asarray(jaxenv.rollout(env, agent.policy(state), key(), 5).trajectory.reward)

    assert_array_equal(pay(), 1)
    with jax.set_mesh(lanes.mesh):
        assert_array_equal(pay(), 1)


@slow
@pytest.mark.parametrize(
    ("kind", "task", "settings"),
    [
        (PPO, tasks.DelayedQuiz(), {"recurrent": True}),
        deep(DQN, tasks.Quiz(), {}),
        deep(SAC, tasks.BoundedDialQuiz(), {}),
    ],
)
def test_shard_map_can_give_each_device_a_seed(kind, task, settings):
    agent, keys = small(kind, task, total_steps=256, **settings), jax.random.split(key())
    returns = jax.vmap(lambda key: agent.train(key, eval_every=256)[1]["episode_return"])
    mapped = jax.shard_map(returns, mesh=mesh_of(2), in_specs=jax.P("lanes"), out_specs=jax.P("lanes"))
    assert_allclose(jax.jit(mapped)(keys), returns(keys), rtol=1e-6)


@slow
def test_a_checked_environment_raises_from_training():
    class Broken(tasks.Quiz):
        def pay(self, state, action):
            return jnp.where(state.answer == 2, jnp.nan, 0)

    with pytest.raises(ValueError, match="reward is NaN"):
        small(PPO, jaxenv.wrappers.Checked(Broken()), total_steps=128).train(key())


@slow
def test_a_gradient_passes_through_training():
    def last_loss(rate):
        agent = small(PQN, tasks.Spring(), total_steps=256, epsilon_end=1.0, optimizer=optax.sgd(rate))
        return agent.train(key())[1]["value_loss"][-1]

    losses, slopes = jax.jit(jax.vmap(jax.value_and_grad(last_loss)))(jnp.array([0.0099, 0.01, 0.0101]))
    assert_allclose(slopes[1], (losses[2] - losses[0]) / 0.0002, rtol=0.05)
