"""Step by step beside the installed bsuite, over several episodes in a row, at random and with skill."""

import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from bsuite.environments.cartpole import CartpoleState
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from docs.pictures.scenes_bsuite import swing_up
from tests.envs.bsuite.support import Script, make, original, play, returns_and_lengths, steps_of

slow = pytest.mark.slow


def unpacked(words, count):
    return np.unpackbits(np.ascontiguousarray(words).view(np.uint8), bitorder="little")[:count].astype(int)


def replay(played, theirs, at_reset=lambda step: {}, at_step=lambda step: {}):
    """Holds every lane to bsuite, whose generator gives what the two functions say."""
    assert not played.truncated.any()
    assert played.terminated.sum(0).min() >= 3
    for lane in range(played.action.shape[1]):
        now = None
        for step in steps_of(played, lane):
            if now is None or now.last():
                theirs._rng = Script(**at_reset(step))
                now = theirs.reset()
            assert_array_equal(step.obs, now.observation, strict=True)
            theirs._rng = Script(**at_step(step))
            now = theirs.step(int(step.action))
            assert_array_equal(step.final_obs, now.observation, strict=True)
            assert step.terminated == now.last() == (now.discount == 0)
            assert math.isclose(step.reward, now.reward, rel_tol=2e-7)


def assert_within_spaces(env, played):
    space = env.observation_space
    for obs in (played.obs, played.final_obs):
        assert ((space.low <= obs) & (obs <= space.high)).all()
    assert ((env.reward_space.low <= played.reward) & (played.reward <= env.reward_space.high)).all()


def chase(_, state, obs):
    return 1 + jnp.sign(state.ball_column - state.paddle_column)


@pytest.mark.parametrize(
    "params", [{}, {"rows": 13, "columns": 8}, pytest.param({"rows": 2, "columns": 1}, marks=slow)], ids=str
)
def test_catch_is_bsuites(params):
    env = make("Catch", **params)
    played = play(env, 100, 4, chase)
    replay(played, original("Catch", **params), lambda step: {"randint": [step.state.ball_column]})
    assert_within_spaces(env, played)
    assert (returns_and_lengths(played, 8)[0][:, 1::2] == 1).all()


def go_right(mapping, state, obs):
    return mapping[state.row, state.column]


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"size": 50, "mapping_seed": 42},
        {"unscaled_move_cost": 0.3},
        pytest.param({"size": 4, "randomize_actions": False}, marks=slow),
        pytest.param({"size": 1, "mapping_seed": 2**32 - 1}, marks=slow),
    ],
    ids=str,
)
def test_deep_sea_is_bsuites_with_one_action_map_in_every_episode_and_lane(params):
    env, theirs = make("DeepSea", **params), original("DeepSea", **params)
    played = play(env, 150, 4, go_right, np.int32(theirs._action_mapping))
    replay(played, theirs, at_step=lambda step: {"rand": [0.0]})
    assert_within_spaces(env, played)
    best = 1 - params.get("unscaled_move_cost", 0.01)
    assert_allclose(returns_and_lengths(played, 3)[0][:, 1::2], best, rtol=1e-6)


def test_a_windy_deep_sea_has_bsuites_currents_and_noise():
    size = 4
    theirs = original("DeepSea", size=size, deterministic=False)
    env = make("DeepSea", size=size, deterministic=False)
    played = play(env, 250 * size, 8, go_right, np.int32(theirs._action_mapping))
    held_back, noise = [], {0: [], size - 1: []}
    for lane in range(8):
        for step in steps_of(played, lane):
            if step.state.row == 0:
                theirs.reset()
            stays = not step.terminated and step.final_obs[step.state.row + 1, step.state.column] == 1
            script = theirs._rng = Script(rand=[1.0 - stays], randn=[0.0])
            now = theirs.step(int(step.action))
            assert (step.final_obs == now.observation).all()
            assert step.terminated == now.last()
            if not script.left["rand"] and not step.terminated:
                held_back.append(stays)
            if script.left["randn"]:
                assert math.isclose(step.reward, now.reward, rel_tol=2e-7)
            else:
                noise[step.state.column].append(step.reward - now.reward)
    assert stats.binomtest(int(sum(held_back)), len(held_back), 1 / size).pvalue > 1e-3
    for in_corner in noise.values():
        assert len(in_corner) > 200
        assert stats.kstest(in_corner, "norm").pvalue > 1e-3


def answer(_, state, obs):
    return jnp.int32(state.context[state.query // 32] >> jnp.uint32(state.query % 32) & 1)


@pytest.mark.parametrize(("length", "bits"), [(1, 1), (2, 1), (41, 1), (100, 1), (2, 40)])
def test_memory_chain_is_bsuites(length, bits):
    params = {"memory_length": length, "num_bits": bits}
    env = make("MemoryChain", **params)
    played = play(env, 303, 4, answer)

    def at_reset(step):
        return {"binomial": [unpacked(step.state.context, bits)], "randint": [step.state.query]}

    replay(played, original("MemoryChain", **params), at_reset)
    assert_within_spaces(env, played)
    assert (returns_and_lengths(played, 3)[0][:, 1::2] == 1).all()


def heed_the_forecast(_, state, obs):
    return jnp.int32(obs[0, 0])


@pytest.mark.parametrize(
    ("length", "distractors"), [(1, 20), (100, 20), (20, 100), (10, 0), pytest.param(20, 1, marks=slow)]
)
def test_umbrella_chain_is_bsuites(length, distractors):
    params = {"chain_length": length, "n_distractor": distractors}
    env = make("UmbrellaChain", **params)
    played = play(env, 300, 4, heed_the_forecast)

    def at_reset(step):
        state = step.state
        return {
            "binomial": [state.need_umbrella, state.has_umbrella, unpacked(state.distractors, distractors)]
        }

    def at_step(step):
        luck = [] if step.terminated else [step.reward > 0]
        return {"binomial": [*luck, step.final_obs[0, 3:] > 0]}

    replay(played, original("UmbrellaChain", **params), at_reset, at_step)
    assert_within_spaces(env, played)
    assert (played.reward[:, 1::2][played.terminated[:, 1::2]] == 1).all()


@pytest.mark.parametrize("params", [{}, {"mapping_seed": 19}], ids=str)
def test_discounting_chain_is_bsuites_with_one_bonus_chain_in_every_episode_and_lane(params):
    env = make("DiscountingChain", **params)
    played = play(env, 400, 6)
    replay(played, original("DiscountingChain", **params))
    assert_within_spaces(env, played)
    assert set(played.action[::100].flat) == set(range(5))


@pytest.mark.parametrize(
    "params",
    [{}, {"mapping_seed": 19, "num_actions": 30}, pytest.param({"num_actions": 1}, marks=slow)],
    ids=str,
)
def test_the_bandit_is_bsuites_with_the_same_arms_in_every_episode_and_lane(params):
    env = make("SimpleBandit", **params)
    played = play(env, 100, 4)
    replay(played, original("SimpleBandit", **params))
    assert_within_spaces(env, played)
    assert len(set(played.action.flat)) == env.num_actions


def test_a_closed_over_length_gives_bsuites_time_to_the_bit():
    # 41 * float32(1 / 41) is below 1.
    env, theirs = make("UmbrellaChain", chain_length=41), original("UmbrellaChain", chain_length=41)
    first = jax.eval_shape(env.initial, jax.random.key(0))
    states = jax.tree.map(lambda leaf: np.zeros((42, *leaf.shape), leaf.dtype), first)
    ours = jax.jit(jax.vmap(env.observe))(states._replace(steps=np.arange(42, dtype=np.int32)))
    expected = [theirs.reset().observation, *(theirs.step(0).observation for _ in range(41))]
    assert_array_equal(ours[:, 0, 2], np.stack(expected)[:, 0, 2])


def swing_or_flee(pushes, state, obs):
    return jnp.where(pushes < 0, swing_up(obs, 0), pushes)


def replay_swingup(played, params):
    """Each step starts from jaxenv's state, since the swing magnifies rounding. bsuite keeps its own time."""
    theirs = original("CartpoleSwingup", **params)
    ours, expected = [], []
    for lane in range(played.action.shape[1]):
        for step in steps_of(played, lane):
            x, x_dot, theta, theta_dot = map(float, step.state[:4])
            if step.state.steps == 0:
                theirs._rng = Script(uniform=[x, x_dot, theta - math.pi, theta_dot])
                assert_allclose(step.obs, theirs.reset().observation, atol=1e-6, strict=True)
            theirs._state = CartpoleState(x, x_dot, theta, theta_dot, theirs._state.time_elapsed)
            now = theirs.step(int(step.action))
            assert step.terminated == now.last()
            ours.append([*step.final_obs[0], step.reward])
            expected.append([*now.observation[0], now.reward])
    assert_allclose(ours, expected, rtol=1e-6, atol=1e-6)
    going_on = ~played.terminated[:-1]
    assert_array_equal(played.obs[1:][going_on], played.final_obs[:-1][going_on])
    assert not played.truncated.any()


@pytest.mark.parametrize("n", [None, 0, 19])
def test_a_swung_up_pole_earns_as_in_bsuite_until_the_time_ends(n):
    params = {} if n is None else {"height_threshold": n / 20, "x_reward_threshold": 1 - n / 20}
    env = make("CartpoleSwingup", **params)
    played = play(env, 2100, 2, swing_or_flee, -1)
    replay_swingup(played, params)
    assert_within_spaces(env, played)
    returns, lengths = returns_and_lengths(played, 2)
    assert (lengths[:, 1] == 1001).all()
    assert (played.reward[:, 1] > 0).sum() > 50  # the hardest setting leaves the cart 5 cm each way
    assert (returns[:, 0] < 0).all()


@pytest.mark.parametrize("push", [0, 2])
def test_the_cart_leaves_either_end_of_the_track_as_in_bsuite(push):
    params = {"x_threshold": 2.0, "theta_dot_threshold": 3.0, "move_cost": 0.25, "init_range": 0.5}
    played = play(make("CartpoleSwingup", **params), 2100, 2, swing_or_flee, push)
    replay_swingup(played, params)
    ends = played.final_obs[:, 1, 0, 0][played.terminated[:, 1]]
    assert len(ends) > 3
    assert (ends * (push - 1) > 1).all()


@slow
def test_a_swing_with_other_time_steps_is_bsuites():
    params = {"timescale": 0.03, "max_time": 4.5}
    replay_swingup(play(make("CartpoleSwingup", **params), 500, 2, swing_or_flee, -1), params)


def test_a_whole_random_episode_stays_with_bsuite_without_correction():
    played, theirs = play(make("CartpoleSwingup"), 2100, 2, swing_or_flee, -1), original("CartpoleSwingup")
    x, x_dot, theta, theta_dot = (float(field[0, 0]) for field in played.state[:4])
    theirs._rng = Script(uniform=[x, x_dot, theta - math.pi, theta_dot])
    theirs.reset()
    length = played.terminated[:, 0].argmax() + 1
    steps = [theirs.step(int(action)) for action in played.action[:length, 0]]
    assert length > 200
    assert steps[-1].last()
    assert_allclose(
        played.final_obs[:length, 0, 0, :6], [step.observation[0, :6] for step in steps], atol=1e-3
    )


@pytest.mark.parametrize(
    ("timescale", "max_time"), [(0.01, 10), (0.1, 0.3), (0.1, 1), (0.25, 1), (0.02, 10), (0.001, 3), (2, 1)]
)
def test_time_runs_out_on_the_step_that_bsuites_running_sum_gives(timescale, max_time):
    params = {"timescale": timescale, "max_time": max_time, "init_range": 0.0}
    env, theirs = make("CartpoleSwingup", **params), original("CartpoleSwingup", **params)
    theirs.reset()
    last = 1
    while not (now := theirs.step(1)).last():
        last += 1
    key = jax.random.key(0)
    start = env.initial(key)
    ends = [
        env.transition(key, start._replace(steps=jnp.int32(last - early)), 1)[1].terminated
        for early in (2, 1)
    ]
    assert ends == [False, True]
    assert_allclose(env.observation_space.high[0, 5], now.observation[0, 5], rtol=2e-7)
