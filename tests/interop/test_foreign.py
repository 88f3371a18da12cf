"""An environment of each pure-JAX library, in everything that takes one of ours."""

import json
import sys

import numpy as np
import pytest

import jaxenv
from jaxenv.cli import main
from tests.support import deep, key

pytestmark = [
    pytest.mark.slow,
]

TINY = {"num_envs": 4, "num_steps": 8, "num_epochs": 1, "num_minibatches": 1, "hidden_sizes": (8,)}
COSTLY = [
    deep(id)
    for id in ("xminigrid:XLand-MiniGrid-R1-9x9", "navix:Navix-DoorKey-5x5-v0", "playground:PendulumSwingup")
]


@pytest.mark.parametrize(
    "id", ["gymnax:CartPole-v1", "pgx:tic_tac_toe", "jumanji:TSP-v1", "brax:fast", *COSTLY]
)
def test_check_env_passes(id):
    jaxenv.check_env(jaxenv.make(id, max_episode_steps=5), num_steps=16)


@pytest.mark.parametrize(
    "id", ["pgx:2048", "jumanji:TSP-v1", "brax:fast", *COSTLY]
)  # gymnax is trained below
def test_ppo_trains_and_is_evaluated_with_only_legal_actions(id):
    agent = jaxenv.agents.PPO(jaxenv.make(id, max_episode_steps=4), total_steps=64, **TINY)
    state, metrics = agent.train(key())
    # An illegal action would end an episode early.
    assert metrics["episode_length"].tolist() == [4, 4]
    assert np.isfinite(metrics["value_loss"]).all()
    assert agent.evaluate(state, key(), 32).lengths.tolist() == [4] * 32


@pytest.mark.parametrize(
    ("prefix", "module"),
    [("xminigrid", "xminigrid"), ("navix", "navix"), ("playground", "mujoco_playground")],
)
def test_a_missing_library_is_answered_with_its_extra(prefix, module, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ModuleNotFoundError, match=rf"jaxenv\[{prefix}\]"):
        jaxenv.make(f"{prefix}:anything")


def test_a_run_of_the_command_line_opens_again(tmp_path, monkeypatch, capsys):
    def command(*words):
        assert main([*words, "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    monkeypatch.chdir(tmp_path)
    settings = [f"--set={name}={value}" for name, value in TINY.items()]
    trained = command(
        "train", "GYMNAX:cartpole", "--param=force_mag=50", "--total-steps=64", "--quiet", *settings
    )
    scored = command("eval", "runs/gymnax-CartPole-v1-ppo-0")
    assert scored["id"] == trained["id"] == "gymnax:CartPole-v1"
    assert scored["mean_return"] == trained["mean_return"] < 20
    run = jaxenv.agents.load_run("runs/gymnax-CartPole-v1-ppo-0")
    assert run.agent.env == jaxenv.make("gymnax:CartPole-v1", force_mag=50)
    assert command("info", "gymnax:Reacher-misc", "--param=dt=0.5")["params"]["dt"] == 0.5
    assert command("info", "pgx:2048")["action_space"] == "Discrete(4)"
