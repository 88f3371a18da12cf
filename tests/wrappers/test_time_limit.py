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
    env = TimeLimit(TimeLimit(ENDLESS, 5), 2)
    assert play(env, 0, 3)[3].truncated.tolist() == [False, True, True]


@pytest.mark.parametrize(
    ("build", "limit"),
    [
        (lambda: TimeLimit(jaxenv.make("Pendulum-v1"), None), 200),
        (lambda: TimeLimit(jaxenv.make("Pendulum-v1"), 50), 50),
        (lambda: TimeLimit(RepeatAction(jaxenv.make("Pendulum-v1"), 3), 67), 67),
        (lambda: jaxenv.make(ROOM, max_episode_steps=30), 30),
        (lambda: jaxenv.make(ROOM, max_episode_steps=1000, max_steps=2000), 1000),
        (lambda: jaxenv.make(ROOM).with_params(max_steps=10), 10),
        (lambda: jaxenv.make(ROOM).with_params(max_steps=500), 500),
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


@pytest.mark.parametrize(
    ("build", "keyword"),
    [
        (lambda: jaxenv.make(ROOM, max_episode_steps=101), "max_steps"),
        (lambda: jaxenv.make_vec(ROOM, 2, max_episode_steps=-1), "max_steps"),
        (lambda: jaxenv.make(ROOM).with_params(max_episode_steps=101), "max_steps"),
        (lambda: TimeLimit(RepeatAction(jaxenv.make(ROOM), 2), 51), "max_steps"),
        (lambda: gymnasium.make(f"jaxenv/{ROOM}", max_episode_steps=101), "max_steps"),
        (lambda: TimeLimit(jaxenv.make(ROOM, max_episode_steps=30), 31), "max_episode_steps"),
        (lambda: TimeLimit(jaxenv.make("Pendulum-v1"), 201), "max_episode_steps"),
        (lambda: TimeLimit(jaxenv.make("Pendulum-v1"), -1), "max_episode_steps"),
    ],
)
def test_a_limit_that_would_have_no_effect_is_refused_with_the_keyword_to_use(build, keyword):
    with pytest.raises(ValueError, match=f"would have no effect.* with a longer {keyword}="):
        build()


def test_a_number_after_the_id_is_not_taken_for_a_limit():
    with pytest.raises(TypeError, match=r"got 4 after it. For a batch, call make_vec"):
        jaxenv.make("CartPole-v1", 4)
