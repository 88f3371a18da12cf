import pytest

import jaxenv
from jaxenv.wrappers import TimeLimit
from tests.support import Clock, play

ENDLESS = Clock(longest=10**9)


@pytest.mark.parametrize("limit", [1, 3])
def test_every_episode_is_cut_at_exactly_the_limit(limit):
    steps = play(jaxenv.make_vec(ENDLESS, 2, max_episode_steps=limit), 0, 3 * limit)[3]
    assert steps.truncated[:, 0].tolist() == ([False] * (limit - 1) + [True]) * 3
    assert not steps.terminated.any()


def test_without_auto_reset_the_episode_stays_truncated():
    steps = play(TimeLimit(ENDLESS, 2), 0, 4)[3]
    assert steps.truncated.tolist() == [False, True, True, True]
    assert steps.obs[:, 0].tolist() == [1, 2, 3, 4]


@pytest.mark.parametrize("limit", [None, -1])
def test_there_can_be_no_limit(limit):
    assert not play(TimeLimit(ENDLESS, limit), 0, 10)[3].truncated.any()


def test_of_two_limits_the_shorter_counts():
    env = TimeLimit(TimeLimit(ENDLESS, 2), 5)
    assert play(env, 0, 3)[3].truncated.tolist() == [False, True, True]
