import io
import json
import re
import subprocess
import sys

import pytest

import jaxenv
from jaxenv.cli import main
from tests.support import ROOT


@pytest.fixture
def output(capsys):
    def run(*arguments):
        assert main(arguments) == 0
        text = capsys.readouterr().out
        return json.loads(text, parse_constant=pytest.fail) if "--json" in arguments else text

    return run


def test_list(output):
    assert output("list").split() == output("list", "--json") == jaxenv.list_envs()


@pytest.mark.parametrize("id", jaxenv.list_envs())
def test_info_describes_every_environment(output, id):
    env, facts = jaxenv.make(id), output("info", id.lower(), "--json")
    assert (facts["id"], facts["max_episode_steps"]) == (id, env.max_episode_steps)
    assert jaxenv.make(id, **facts["params"]) == env
    assert repr(env.observation_space) in output("info", id)


def test_info_gives_the_familys_text_then_the_tasks_and_names_the_default_view(output):
    text = output("info", "MiniGrid-Fetch-5x5-N2-v0")
    link = "MiniGrid (docs/families/minigrid.md)"
    assert text.index("turn left 0") < text.index(link) < text.index("Differences:")
    assert type(jaxenv.make("MiniGrid-Fetch-5x5-N2-v0").unwrapped).__doc__ not in text
    assert re.search(r"^  view +partial \(on offer: partial, full, ", text, re.MULTILINE)


def test_parameters_are_read_as_people_type_them(output):
    arguments = "--param", "is_slippery=false", "--param", " success_rate = 0.3", "--param", "desc=sf\r\nfg"
    params = output("info", "FrozenLake", *arguments, "--json")["params"]
    assert (params["is_slippery"], params["success_rate"], params["desc"]) == (False, 0.3, ["SF", "FG"])


def test_infinity_is_read_as_it_is_printed(output):
    assert "[0.7, inf]" in output("info", "Hopper-v5")
    params = output("info", "Hopper-v5", "--param", "healthy_z_range=[-Inf, inf]", "--json")["params"]
    assert params["healthy_z_range"] == ["-inf", "inf"]


def test_run_reports_the_speed_and_the_return_of_whole_episodes(output):
    arguments = "run", "MountainCar-v0", "--num-envs", "8", "--num-steps", "10"
    facts = output(*arguments, "--json")
    assert facts["steps_per_second"] == pytest.approx(80 / facts["run_seconds"])
    assert (facts["mean_return"], facts["mean_length"], facts["episodes"]) == (-200, 200, 8)
    assert "-200.0 over 8 whole episodes" in output(*arguments)


def test_run_gives_no_mean_of_unfinished_episodes(output):
    arguments = "--num-envs", "2", "--num-steps", "5", "--param", "max_episode_steps=-1", "--json"
    facts = output("run", "MountainCar-v0", *arguments)
    assert (facts["mean_return"], facts["unfinished_episodes"]) == (None, 2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["info", "CartPol"], "Did you mean 'CartPole-v1'"),
        (["info", "Nothing"], "`jaxenv list` gives every id"),
        (["train", "Nothing"], "`jaxenv list` gives every id"),
        (["run", "CartPole", "--param", "masscart=-1"], "masscart must be above 0"),
        (["run", "CartPole", "--param", "gravity"], "expected NAME=VALUE"),
        (["run", "CartPole", "--num-envs", "0"], "--num-envs: must be from 1"),
        (["run", "CartPole", "--num-steps", "many"], "--num-steps: invalid integer"),
        ([], "COMMAND"),
    ],
)
def test_bad_input_exits_with_status_2_and_its_cause(capsys, arguments, message):
    with pytest.raises(SystemExit) as exit:
        sys.exit(main(arguments))
    printed = capsys.readouterr()
    assert (exit.value.code, printed.out) == (2, "")
    assert message in printed.err


def test_the_package_runs_as_a_module():
    printed = subprocess.check_output([sys.executable, "-W", "error", "-m", "jaxenv", "list"], cwd=ROOT)
    assert printed.decode().split() == jaxenv.list_envs()


def test_info_sums_up_instances_in_place_of_their_arrays(capsys):
    assert main(["info", "MaxCut-v0", "--param", "graph=[(0, 1, 5), (1, 2, None)]", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["params"]["graph"] == "<1 instance of 3 nodes>"


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_what_stdout_cannot_encode_is_escaped(output, monkeypatch, encoding):
    text = output("info", "Pendulum-v1")
    assert "π" in text
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written := io.BytesIO(), encoding, newline=""))
    assert main(["info", "Pendulum-v1"]) == 0
    assert written.getvalue() == text.encode(encoding, "backslashreplace")
