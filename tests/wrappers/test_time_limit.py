import gymnasium
import pytest

import jaxenv
from jaxenv.wrappers import RepeatAction, TimeAwareObservation, TimeLimit
from tests.support import Clock, play

ENDLESS = Clock(longest=10**9)
ROOM = "MiniGrid-Empty-5x5-v0"  # which ends its own episodes after 100 steps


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


@pytest.mark.parametrize(
    ("build", "limit"),
    [
        (lambda: TimeLimit(jaxenv.make("Pendulum-v1"), 1000), 200),
        (lambda: TimeLimit(jaxenv.make("Pendulum-v1"), -1), 200),
        (lambda: TimeLimit(jaxenv.make("Pendulum-v1"), 50), 50),
        (lambda: TimeLimit(RepeatAction(jaxenv.make("Pendulum-v1"), 3), 100), 67),
        (lambda: jaxenv.make_vec(TimeLimit(jaxenv.make("Pendulum-v1"), 50), 2, max_episode_steps=1000), 200),
        (lambda: jaxenv.make(ROOM, max_episode_steps=1000), 100),
        (lambda: jaxenv.make(ROOM, max_episode_steps=-1), 100),
        (lambda: jaxenv.make(ROOM, max_episode_steps=30), 30),
        (lambda: jaxenv.make(ROOM, max_episode_steps=1000).with_params(max_steps=2000), 1000),
    ],
)
def test_the_limit_that_binds_is_the_one_reported_and_observed(build, limit):
    env = build()
    assert env.max_episode_steps == limit
    if not env.batch_shape:
        assert TimeAwareObservation(env, flatten=False).observation_space["time"].high == limit


def test_make_vec_replaces_a_limit_so_it_can_lengthen_an_episode():
    env = jaxenv.make_vec(TimeLimit(ENDLESS, 2), 1, max_episode_steps=3)
    assert env.max_episode_steps == 3
    assert play(env, 0, 3)[3].truncated[:, 0].tolist() == [False, False, True]


def test_gymnasium_is_told_the_limit_that_binds():
    assert gymnasium.make(f"jaxenv/{ROOM}", max_episode_steps=-1).spec.max_episode_steps == 100
