"""Datasets that Minari itself loads."""

import jax
import minari
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import jaxenv
from jaxenv import Outcome, spaces
from jaxenv.interop import to_minari
from tests.support import key


class Climb(jaxenv.Env):
    """Counts up from a multiple of 10. It terminates at 2, and is cut off after three steps."""

    observation_space = spaces.Dict(
        height=spaces.Discrete(99), picture=spaces.Box(0, 255, (32, 32, 3), np.uint8), name=spaces.Text(2)
    )
    action_space = spaces.Box(-1, 1, (1,))
    max_episode_steps = 3

    def initial(self, key):
        return 10 * jaxenv.random.randint(key, (), 0, 2)

    def transition(self, key, state, action):
        return state + 1, Outcome(state + 0.5, state == 1)

    def observe(self, state):
        picture = (NOISE + state).astype(np.uint8)
        return {"height": state, "picture": picture, "name": self.observation_space["name"].encode("a")}


NOISE = np.random.default_rng(0).integers(200, size=(32, 32, 3), dtype=np.int32)
ENV = jaxenv.make_vec(Climb(), (2, 2))


@pytest.fixture(autouse=True)
def datasets(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))


@pytest.fixture(scope="module")
def steps():
    whole = jaxenv.rollout(ENV, lambda key, obs: np.full((2, 2, 1), 5.0), key(), 12).trajectory
    return jax.tree.map(lambda x: x[1:], whole)  # so that every lane begins inside an episode


def test_every_step_is_in_its_episode_which_ends_on_its_true_last_observation(steps):
    to_minari(ENV, steps, "climb/all-v0", author="someone")
    dataset = minari.load_dataset("climb/all-v0")
    episodes = list(dataset.iterate_episodes())
    assert_array_equal(
        np.concatenate([each.rewards for each in episodes]), steps.reward.reshape(11, 4).T.ravel()
    )
    assert len(episodes) == steps.done[:-1].sum() + 4
    for each in episodes:
        heights = each.observations["height"]
        assert_array_equal(heights, [*(each.rewards - 0.5), each.rewards[-1] + 0.5])
        assert_array_equal(each.observations["picture"], NOISE + heights[:, None, None, None])
        assert_array_equal(each.terminations, heights[1:] == 2)
        assert_array_equal(each.terminations ^ each.truncations, heights[1:] == heights[-1])
        assert_array_equal(each.actions, 1)  # as clipped
        assert jax.tree.map(lambda x: x[-1, ...], each.observations) in dataset.observation_space
    assert dataset.storage.metadata["author"] == {"someone"}


def test_fragments_can_be_left_out(steps):
    dataset = to_minari(Climb(), steps, "whole-v0", whole_episodes=True)
    assert {tuple(each.observations["height"]) for each in dataset} == {(0, 1, 2), (10, 11, 12, 13)}
    assert len(dataset) == steps.done.sum() - 4


def test_a_refusal_leaves_the_datasets_as_they_were(steps, tmp_path):
    to_minari(ENV, steps, "taken-v0")
    for arguments, options, message in [
        ((ENV, steps, "taken-v0"), {}, "exists"),
        ((ENV, steps, "../no id-v0"), {}, "Malformed dataset ID"),
        ((ENV, steps, "new"), {}, "such as 'new-v0'"),
        ((ENV, steps, "new-v0"), {"autor": "a"}, "autor"),
        ((ENV, steps, "new-v0"), {"data_format": "none"}, "none"),
        ((ENV, steps._replace(final_obs=None), "new-v0"), {}, r"needs \['final_obs'\]"),
        ((ENV, (steps,), "new-v0"), {}, r"takes rollout\(...\).trajectory"),
        (("Pendulum-v1", steps, "new-v0"), {}, "trajectory.obs"),
        (("TicTacToe-v0", steps, "new-v0"), {}, "one agent with one reward"),
    ]:
        with pytest.raises((TypeError, ValueError, FileExistsError), match=message):
            to_minari(*arguments, **options)
    assert [path.name for path in tmp_path.iterdir()] == ["taken-v0"]
    assert minari.load_dataset("taken-v0").total_steps == 44
