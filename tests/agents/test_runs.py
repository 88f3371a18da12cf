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


def test_a_stored_policy_means_what_it_meant():
    agent, state, _ = load_run(STORED / "run-1-ppo.npz")
    obs, layers = np.float32([[0.6, 0.8, -3]]), state.params["params"]["actor"]
    mean, var, _ = state.env_state.statistics
    hidden = np.tanh((obs - mean) / np.sqrt(var) @ layers["Dense_0"]["kernel"] + layers["Dense_0"]["bias"])
    torque = 2 * (hidden @ layers["Dense_1"]["kernel"] + layers["Dense_1"]["bias"])
    assert_allclose(agent.policy(state)(key(), obs), torque, rtol=1e-4)
