"""A user's own environment on the command line."""

import json
import sys

import pytest

import jaxenv
from jaxenv.cli import main

SOURCE = '''
import jax.numpy as jnp
import jaxenv

class Count(jaxenv.Env):
    """It counts."""

    goal: int = 3
    observation_space = jaxenv.spaces.Box(0, 99, ())
    action_space = jaxenv.spaces.Discrete(2)
    max_episode_steps = 50

    def initial(self, key):
        return jnp.int32(0)

    def transition(self, key, state, action):
        return state + 1, jaxenv.Outcome(1.0, state + 1 >= self.goal)

    def observe(self, state):
        return jnp.float32(state)

def factory(**params):
    return jaxenv.wrappers.TimeLimit(Count(**params), 20)

instance, batch, number = Count(goal=4), jaxenv.make_vec(Count(), 2), 7
'''


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "my_tasks").mkdir()
    (tmp_path / "my_tasks/counting.py").write_text(SOURCE)
    (tmp_path / "my_tasks/needy.py").write_text("import a_missing_library")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [each for each in sys.path if each])
    yield
    for name in [name for name in sys.modules if name.startswith("my_tasks")]:
        del sys.modules[name]


def facts(capsys, command):
    assert main([*command.split(), "--json"]) == 0
    return json.loads(capsys.readouterr().out, parse_constant=pytest.fail)


@pytest.mark.parametrize(
    ("name", "goal", "limit"), [("Count", 3, 50), ("factory", 3, 20), ("instance", 4, 50)]
)
def test_a_class_a_factory_or_an_instance_is_found_from_the_current_folder(capsys, name, goal, limit):
    id = f"my_tasks.counting:{name}"
    found = facts(capsys, f"info {id}")
    assert (found["id"], found["params"], found["max_episode_steps"]) == (id, {"goal": goal}, limit)
    found = facts(capsys, f"info {id} --param goal=9 --param max_episode_steps=7")
    assert (found["params"], found["max_episode_steps"], found["description"]) == (
        {"goal": 9},
        7,
        "It counts.",
    )


def test_run_plays_it(capsys):
    assert facts(capsys, "run my_tasks.counting:instance --num-envs 2 --num-steps 5")["mean_return"] == 4


@pytest.mark.slow
def test_profile_times_it_at_each_number_of_lanes(capsys):
    found = facts(capsys, "profile my_tasks.counting:Count --num-envs 16 4")
    assert [speed["num_envs"] for speed in found["speeds"]] == [4, 16]
    assert (found["id"], found["num_envs"], found["observation_bytes"]) == ("my_tasks.counting:Count", 16, 4)
    assert list(found["shares"]) == ["dynamics", "observation", "reset"]


@pytest.mark.usefixtures("own_registry")
def test_a_registered_id_with_a_colon_is_no_module(capsys):
    jaxenv.register("mine:Pole", "jaxenv.envs.classic_control.cartpole:CartPole")
    assert "gravity" in facts(capsys, "info mine:pole")["params"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("my_task:Count", "no module 'my_task' is in"),
        ("my_tasks.other:Count", "no module 'my_tasks.other' is in"),
        ("gymnx:Catch", "Did you mean 'gymnax'"),
        ("my_tasks/counting.py:Count", "not a file: my_tasks.counting:Count"),
        ("my_tasks.needy:Count", "importing my_tasks.needy failed: No module named 'a_missing_library'"),
        ("my_tasks.counting:Cuont", "has no 'Cuont'. Did you mean 'Count'"),
        ("my_tasks.counting:number", "must be a jaxenv.Env"),
        ("my_tasks.counting:batch", "makes its own batch"),
        ("my_tasks.counting:Count --param gaol=1", "Did you mean 'goal'"),
    ],
)
def test_what_is_not_found_or_is_no_environment_exits_with_its_cause(capsys, arguments, message):
    assert main(["profile", *arguments.split()]) == 2
    assert message in capsys.readouterr().err


def test_an_error_in_the_users_code_comes_with_its_line(tmp_path, capsys):
    slip = "        return jnp.ones(3) + jnp.ones(4)"
    source = SOURCE.replace("        return jnp.float32(state)", slip)
    (tmp_path / "my_tasks/slipped.py").write_text(source)
    assert main(["run", "my_tasks.slipped:Count"]) == 2
    assert f"slipped.py:{source.splitlines().index(slip) + 1}, in observe" in capsys.readouterr().err


def test_what_the_users_code_prints_stays_out_of_the_json(tmp_path, capsys):
    (tmp_path / "my_tasks/chatty.py").write_text(f"{SOURCE}print('loaded')")
    assert main(["info", "my_tasks.chatty:Count", "--json"]) == 0
    out, err = capsys.readouterr()
    assert (json.loads(out)["id"], err) == ("my_tasks.chatty:Count", "loaded\n")
