"""Checkpoints that an earlier `jaxenv train` wrote open whole, act and train on."""

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import jaxenv
from jaxenv.agents import PPO, PQN, load_run
from tests.support import ROOT, assert_whole, key

STORED = ROOT / "tests/stored"


@pytest.mark.parametrize(
    ("name", "kind", "env", "recurrent"),
    [
        ("run-1-ppo.npz", PPO, jaxenv.make("Pendulum-v1", g=3.7), False),
        ("run-1-pqn.npz", PQN, jaxenv.make("FrozenLake-v1"), True),
    ],
)
def test_a_run_of_version_1_opens_whole_and_trains_on(name, kind, env, recurrent):
    agent, state, metrics = load_run(STORED / name)
    assert (type(agent), agent.env, agent.recurrent, agent.hidden_sizes) == (kind, env, recurrent, (4,))
    assert_array_equal(metrics["steps"], [16, 32, 48, 64])
    assert_whole({"state": state, "metrics": metrics}, STORED / name)
    assert jax.eval_shape(agent.update, state)[0].updates.shape == ()


def test_a_run_of_version_2_opens_whole_and_its_teams_act_as_they_did():
    agent, state, metrics = load_run(STORED / "run-2-ppo.npz")
    assert_whole({"state": state, "metrics": metrics}, STORED / "run-2-ppo.npz")
    # The release that wrote the run added its policy's answer to the metadata.
    action, memory = jaxenv.load_metadata(STORED / "run-2-ppo.npz")["answer"]
    found = jax.jit(agent.policy(state))(key(), state.obs, state.memory)
    for team in ("speaker", "listener"):
        assert_array_equal(found[0][team], action[team])
        assert_allclose(found[1][team], memory[team], atol=1e-6)
    assert jax.eval_shape(agent.update, state)[0].updates.shape == ()


def test_a_run_of_version_3_opens_whole_with_its_seeds_and_their_replay():
    agent, state, metrics = load_run(STORED / "run-3-sac.npz")
    assert_whole({"state": state, "metrics": metrics}, STORED / "run-3-sac.npz")
    assert_array_equal(metrics["steps"], [[8, 16]] * 2)
    assert jax.eval_shape(jax.vmap(agent.update), state)[0].replay.steps["obs"].shape == (2, 2, 8, 3)


def test_a_stored_policy_means_what_it_meant():
    agent, state, _ = load_run(STORED / "run-1-ppo.npz")
    obs, layers = np.float32([[0.6, 0.8, -3]]), state.params["params"]["actor"]
    mean, var, _ = state.env_state.statistics
    hidden = np.tanh((obs - mean) / np.sqrt(var) @ layers["Dense_0"]["kernel"] + layers["Dense_0"]["bias"])
    torque = 2 * (hidden @ layers["Dense_1"]["kernel"] + layers["Dense_1"]["bias"])
    assert_allclose(agent.policy(state)(key(), obs), torque, rtol=1e-4)
