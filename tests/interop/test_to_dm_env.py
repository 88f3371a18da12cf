import pickle
import unittest

import dm_env
import numpy as np
import pytest
from dm_env import specs

import jaxenv
from jaxenv import spaces, wrappers
from jaxenv.interop import to_dm_env
from tests.interop.clockwork import Menagerie, TalkingClock, assert_clock_episodes
from tests.support import Clock, Duet, compilations


@pytest.mark.slow  # the mixin needs dm-tree
@pytest.mark.parametrize("source", [Clock(), Menagerie(), Duet()], ids=["box", "every space", "two rewards"])
def test_dm_envs_mixin_passes(source):
    from dm_env import test_utils

    class Conforming(test_utils.EnvironmentTestMixin, unittest.TestCase):
        def make_object_under_test(self):
            return to_dm_env(source, seed=0)

    suite = unittest.defaultTestLoader.loadTestsFromTestCase(Conforming)
    assert suite.countTestCases() >= 4
    suite.debug()  # raises the first failure


def episodes_of(env, count):
    episodes = []
    for _ in range(count):
        timestep = env.step(2)  # before any reset, or after LAST
        assert timestep.first()
        episodes.append([timestep.observation])
        while not timestep.last():
            timestep = env.step(action := len(episodes[-1]) % 3)
            assert timestep.discount in (0, 1)
            episodes[-1].append((action, timestep.observation, timestep.reward, timestep.discount == 0))
    return episodes


def test_episodes_are_the_sources_and_only_termination_has_no_discount():
    assert_clock_episodes(episodes_of(to_dm_env(Clock(), seed=0), 12))


def test_a_seed_decides_the_episodes_and_a_new_instance_compiles_nothing():
    def tags(seed, **params):
        return [episode[0][2] for episode in episodes_of(to_dm_env(Clock(), seed=seed, **params), 3)]

    first = tags(1)
    with compilations() as compiled:
        assert tags(1, pay=2.0) == first != tags(2)
        assert tags(None) != tags(None)
    assert compiled == []


def test_a_copy_goes_on_alike_whatever_is_written_to_an_observation():
    env = to_dm_env(Clock(), seed=0)
    obs = env.reset().observation
    copy = pickle.loads(pickle.dumps(env))
    obs[:] = -1
    for _ in range(8):
        np.testing.assert_array_equal(env.step(1).observation, copy.step(1).observation)


def test_text_is_a_string_and_sequences_and_graphs_are_padded():
    env = to_dm_env(Menagerie(), seed=0, max_episode_steps=4)
    env.reset()
    sequence = {"values": [3, 2, 1], "length": 2}
    timestep = env.step({"pair": (1, [1.5, 2.0]), "dials": [1, 2], "word": "Åre", "sequence": sequence})
    assert timestep.reward == 1 + 3.5 + 3 + 4 + 5
    obs = timestep.observation
    assert (obs["word"], obs["sequence"]["values"].tolist()) == ("a", [1, 0, 0, 0, 0, 0, 0, 0])
    assert (obs["graph"]["num_nodes"], "edges" in obs["graph"]) == (2, False)
    kinds = {name: type(env.observation_spec()[name]) for name in ("word", "open", "dials")}
    assert kinds == {"word": specs.StringArray, "open": specs.Array, "dials": specs.BoundedArray}
    assert env.action_spec()["pair"][0].num_values == 2


def test_it_draws_the_present_state():
    env = to_dm_env(TalkingClock())
    with pytest.raises(RuntimeError, match="call reset before render"):
        env.render()
    env.reset(), env.step(0)
    np.testing.assert_array_equal(env.render(), np.ones((2, 5, 3), np.uint8), strict=True)


def test_a_checked_environment_raises_and_goes_on():
    env = to_dm_env(wrappers.Checked(Clock()), seed=0)
    assert len(episodes_of(env, 3)) == 3
    env.reset()
    with pytest.raises(ValueError, match="the action is outside"):
        env.step(2**32 + 1)  # a cast to int32 would make it 1
    assert env.step(1).observation[0] == 1


def test_bad_input_is_refused():
    class Odd(spaces.Space):
        shape = dtype = flat_size = sample = contains = zeros = expand = flatten = unflatten = None

    class OddClock(Clock):
        observation_space = Odd()

    env = to_dm_env(Clock())
    assert isinstance(env, dm_env.Environment)
    env.reset()
    with pytest.raises(TypeError, match="action must be of an integer dtype"):
        env.step(0.5)
    with pytest.raises(ValueError, match=r"action must have shape \(\)"):
        env.step([0, 1])
    with pytest.raises(ValueError, match="seed must be at least 0"):
        to_dm_env(Clock(), seed=-1)
    with pytest.raises(TypeError, match="cannot go around Batch"):
        to_dm_env(jaxenv.make_vec(Clock(), 2))
    with pytest.raises(TypeError, match="no counterpart in dm_env"):
        to_dm_env(OddClock())
