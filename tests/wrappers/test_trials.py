"""Several episodes of one task as one."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import jaxenv
from jaxenv import Task, spaces, task_of
from jaxenv import wrappers as w
from tests.support import Clock, ClockState, Duet, key
from tests.wrappers.twins import Masked, Steered


def draw_pay(key):
    return {"pay": jaxenv.random.uniform(key)}


def played(env, steps=40):
    return jax.device_get(jaxenv.rollout(jaxenv.make_vec(env, 6), None, key(), steps).trajectory)


def test_a_trial_repeats_its_start_and_shows_the_last_step():
    steps = played(w.Trials(w.ScaleReward(Clock(), 2), 3))
    for lane in range(6):
        returns, seen, time, start, ended = [0.0], np.zeros(5), 0, steps.obs[0, lane, 1:4], 0
        for t in range(39):
            assert_array_equal(steps.obs[t, lane], [time, *start, *seen])
            time, action = time + 1, steps.action[t, lane]
            returns[-1] += 0.5 * time + action
            flags = time == start[0], time == 4
            seen = [*np.eye(3)[action], 2 * (0.5 * time + action), any(flags)]
            is_last = len(returns) == 3 and any(flags)
            assert (steps.terminated[t, lane], steps.truncated[t, lane]) == tuple(
                x and is_last for x in flags
            )
            assert_array_equal(steps.info["trial_returns"][t, lane], [*returns, 0, 0][:3])
            assert steps.info["trial_episodes"][t, lane] == len(returns) - 1 + any(flags)
            if is_last:
                assert_array_equal(steps.final_obs[t, lane], [time, *start, *seen])
                assert steps.info["episode_return"][t, lane] == sum(returns)
                assert (steps.obs[t + 1, lane, 2:4] != start[1:]).all()
                returns, seen, time, start, ended = (
                    [0.0],
                    np.zeros(5),
                    0,
                    steps.obs[t + 1, lane, 1:4],
                    ended + 1,
                )
            elif any(flags):
                returns, time = [*returns, 0.0], 0
        assert ended >= 3


@pytest.mark.parametrize("hold_start", [None, True])
def test_drawn_parameters_last_for_one_trial(hold_start):
    steps = played(w.Trials(w.DomainRandomization(Clock(), draw_pay), 3, hold_start=hold_start))
    pay, tag, episode_ended = (
        steps.info["drawn_params"]["pay"],
        steps.obs[..., 2],
        steps.final_obs[..., -1] == 1,
    )
    assert_array_equal(pay[1:] != pay[:-1], steps.done[:-1])
    assert_array_equal(tag[1:] != tag[:-1], (steps.done if hold_start else episode_ended)[:-1])


@pytest.mark.parametrize(
    "order", [lambda env: w.HoldTask(w.Trials(env, 2)), lambda env: w.Trials(w.HoldTask(env), 2)]
)
def test_a_held_task_lasts_through_every_trial(order):
    steps = played(order(w.DomainRandomization(Clock(), draw_pay)))
    assert not np.ptp(steps.info["drawn_params"]["pay"], axis=0).any()
    assert not np.ptp(played(order(Clock())).obs[..., 2], axis=0).any()


def test_the_time_limit_is_that_of_all_its_episodes_so_evaluate_finishes():
    env = w.Trials(Clock(), 3)
    assert (env.max_episode_steps, jaxenv.make_vec(env, 2, max_episode_steps=10).max_episode_steps) == (
        12,
        30,
    )
    assert env.with_params(max_episode_steps=-1).max_episode_steps is None
    starts = ClockState(0, np.int32([1, 6]), np.zeros(2))
    scores = jaxenv.evaluate(
        env, lambda key, obs: jnp.zeros(4, int), key(), 2, starts=Task({"pay": [1, 2]}, starts)
    )
    assert scores.lengths.tolist() == [[3, 3], [12, 12]]
    assert scores.info["trial_returns"].tolist() == [[[1] * 3] * 2, [[20] * 3] * 2]


def test_an_opponent_opens_each_episode_from_the_start_before_its_move():
    env = w.HoldTask(w.AgainstOpponent(jaxenv.make("TicTacToe"), seat=1))
    result = jaxenv.rollout(jaxenv.make_vec(env, 6), None, key(), 20)
    free = result.trajectory.obs["action_mask"].sum(-1)
    assert (free[1:][result.trajectory.done[:-1]] == 8).all()
    assert env.unwrapped.observe(jax.tree.map(lambda x: x[0], task_of(result.state).start))[
        "action_mask"
    ].all()


class Pair(Duet):
    """Two agents, each with an observation and an action."""

    observation_space = spaces.Box(0, np.inf, (2, 4))
    action_space = spaces.Discrete(3).expand(2)

    def transition(self, key, state, action):
        return super().transition(key, state, action[0])

    def observe(self, state):
        return jnp.stack([super().observe(state)] * 2)


@pytest.mark.parametrize(("env", "seen"), [(Pair(), [1, 2]), (w.TransformReward(Pair(), jnp.sum), [3, 3])])
def test_each_agent_sees_its_own_action_and_reward(env, seen):
    steps = played(w.Trials(env, 2), 2)
    assert steps.obs.shape == (2, 6, 2, 4 + 3 + 2)
    assert steps.info["trial_returns"].shape == (2, 6, 2, 2)
    assert_array_equal(steps.obs[1, ..., 4:7], np.eye(3)[steps.action[0]])
    assert_allclose(steps.obs[1, ..., 7], np.tile(seen, (6, 1)))


@pytest.mark.slow
@pytest.mark.parametrize(
    "build",
    [
        lambda: w.Trials(w.DomainRandomization(Steered(), draw_pay), 2, flatten=False),
        lambda: w.Trials(Masked(), 2),
        lambda: w.Trials(jaxenv.make("mpe/SimpleSpeakerListener", max_episode_steps=3), 2),
    ],
    ids=["continuous", "masked", "teams"],
)
def test_trials_conform(build):
    jaxenv.check_env(build(), num_steps=16)


@pytest.mark.parametrize(
    ("build", "error", "message"),
    [
        (lambda: w.Trials(Clock(), 0), ValueError, "num_episodes must be at least 1"),
        (lambda: w.Trials(w.Trials(Clock(), 2), 2), TypeError, "cannot go around Trials"),
        (lambda: w.Trials(jaxenv.make("TicTacToe"), 2), TypeError, "outside AgainstOpponent"),
        (lambda: w.Trials(w.TimeLimit(Clock(), 2**30), 2), ValueError, "num_episodes times the time limit"),
    ],
)
def test_bad_arguments_are_refused(build, error, message):
    with pytest.raises(error, match=message):
        build()


class Again(w.EpisodeWrapper):
    """Plays one step past the time limit."""

    def transition(self, key, state, action):
        state, outcome = super().transition(key, state, action)
        is_first = state.inner.steps <= self.env.max_episode_steps
        return state, outcome._replace(truncated=outcome.truncated & ~is_first)


class Declared(Again):
    @property
    def max_episode_steps(self):
        return self.env.max_episode_steps + 1


@pytest.mark.slow
def test_check_env_catches_episodes_that_outlast_the_limit_though_random_play_ends_early():
    env = jaxenv.make("CartPole-v1")
    with pytest.raises(AssertionError, match=r"outlasts max_episode_steps, which is 2 .* Override"):
        jaxenv.check_env(Again(env), num_steps=2)
    jaxenv.check_env(Declared(env), num_steps=2)
