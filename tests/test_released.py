"""What a release stored opens whole, and goes on. tests/released.py says how each file was made."""

import shutil

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import jaxenv
from jaxenv.agents import load_run
from jaxenv.cli import main
from tests import released
from tests.support import ROOT, assert_whole, key, tiered

STORED = ROOT / "tests/stored/a3a5f10"
# The first step of these draws nothing that shows, so it must lead where it led.
CERTAIN = ("bsuite", "classic-control", "combinatorial", "compiler", "games", "minigrid", "mpe", "toy-text")


def each_of(names, slow=None):
    return pytest.mark.parametrize("name", tiered(names, ["classic-control"], slow))


@each_of(released.BATCHES)
def test_a_rollout_opens_whole_and_its_episodes_go_on(name):
    env, path = released.BATCHES[name](), STORED / f"{name}.npz"
    like = jax.eval_shape(lambda: jaxenv.rollout(env, None, key(), 3, keep_states=True))
    stored = jaxenv.load(path, like)
    assert_whole(stored, path)
    assert isinstance(jaxenv.load(path).trajectory, jaxenv.Trajectory)

    def step_from(state, action):
        return jaxenv.rollout(env, jax.tree_util.Partial(lambda a, *_: a, action), key(1), 1, state=state)

    first_state, first = jax.tree.map(lambda x: x[0], (stored.trajectory.states, stored.trajectory))
    again = jax.tree.map(lambda x: x[0], step_from(first_state, first.action).trajectory)
    for field in ("obs", "final_obs", "reward") if name in CERTAIN else ("obs",):
        same = getattr(again, field), getattr(first, field)
        jax.tree.map(lambda a, b: assert_allclose(np.float32(a), np.float32(b), 1e-5, 1e-5), *same)

    before, after = stored.timestep, step_from(stored.state, first.action).timestep
    assert_array_equal(
        after.info["episode_length"], np.where(before.done, 0, before.info["episode_length"]) + 1
    )


def test_an_evaluation_opens_whole():
    path = STORED / "evaluation.npz"
    like = jax.eval_shape(lambda: jaxenv.evaluate(jaxenv.make("CartPole-v1"), None, key(), 4))
    for opened in (jaxenv.load(path), jaxenv.load(path, like)):
        assert isinstance(opened, jaxenv.Evaluation)
        returns, lengths, finished = opened
        assert opened.info is None
        assert_array_equal(returns, np.where(finished, lengths, np.nan))
        assert_whole(opened, path)


@pytest.mark.slow
def test_a_train_state_opens_whole_and_trains_on():
    agent, path = released.learner(), STORED / "train-state.npz"
    state = jaxenv.load(path, like=jax.eval_shape(agent.init, key()))
    assert_whole(state, path)
    assert agent.update(state)[1]["steps"] == 16


class Saved(Exception):
    """Ends a command once training has, since the score and the GIF would be two more programs to compile."""


@each_of(released.RUNS, slow=("minigrid", "mpe", "compiler"))
def test_a_run_opens_whole_and_the_same_command_finishes_it(name, tmp_path, monkeypatch):
    def stop(*_):
        raise Saved

    path = STORED / f"run-{name}.npz"
    _, state, metrics = load_run(path)
    assert_whole({"state": state, "metrics": metrics}, path)

    shutil.copy(path, tmp_path / "checkpoint.npz")
    monkeypatch.setattr("jaxenv.cli._playing.score", stop)
    with pytest.raises(Saved):
        main(released.command(name, tmp_path))
    finished = load_run(tmp_path)
    assert finished.state.updates == 3
    assert_array_equal(finished.metrics["steps"], [8, 16, 24])
    assert_array_equal(finished.metrics["value_loss"][:2], metrics["value_loss"])
    assert np.isfinite(finished.metrics["value_loss"]).all()
