"""Repeated, sticky, clipped, rescaled and transformed actions."""

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import P
from numpy.testing import assert_allclose, assert_array_equal

import jaxenv
from jaxenv import spaces
from jaxenv.wrappers import (
    Checked,
    ClipAction,
    RepeatAction,
    RescaleAction,
    ScaleReward,
    StickyAction,
    TimeLimit,
)
from tests.support import Clock, ClockState, Duet, assert_same, key, mesh_of, quick_jit
from tests.wrappers.twins import Steered, assert_like_gymnasium, in_gymnasium, record


class Coin(Clock):
    """Reports the action, and the draws that an environment is likely to make from its key."""

    longest = 10**9
    action_space = spaces.Discrete(100)

    def transition(self, key, state, action):
        keys = [key, *jaxenv.random.split(key)]
        heads = jnp.stack([jaxenv.random.bernoulli(key) for key in keys])
        state, outcome = super().transition(key, state, action)
        return state, outcome._replace(reward=heads[0], info={"action": action, "heads": heads})


def steer_by_number(wrappers, env):
    space = spaces.Discrete(3) if isinstance(env, jaxenv.Env) else in_gymnasium(spaces.Discrete(3))
    return wrappers.TransformAction(
        env, lambda action: action * np.float32([-1, 1]) + np.float32([1, 2]), space
    )


@pytest.mark.parametrize(
    ("env", "wrap"),
    [
        pytest.param(Clock(), lambda w, env: w.RepeatAction(env, 3), id="repeat"),
        pytest.param(
            Steered(),
            lambda w, env: w.ClipAction(w.RescaleAction(env, np.float32(-0.5), np.float32([1, 0.25]))),
            id="clip and rescale",
        ),
        pytest.param(Steered(), steer_by_number, id="transform"),
    ],
)
def test_actions_are_gymnasiums(env, wrap):
    assert_like_gymnasium(env, wrap)


@pytest.mark.slow
def test_repeats_sum_each_agents_reward_and_return_and_never_step_past_the_end():
    env = RepeatAction(ScaleReward(Checked(TimeLimit(Duet(), 5)), 10), 3)
    assert env.reward_space == spaces.Box(0, 60, (2,))
    steps = jaxenv.rollout(jaxenv.make_vec(env, 2), None, key(), 24).trajectory
    time, horizon = np.moveaxis(steps.final_obs[..., :2], -1, 0)
    assert_array_equal(time, np.minimum(np.minimum(steps.obs[..., 0] + 3, horizon), 5))
    assert set((time - steps.obs[..., 0]).ravel().tolist()) == {1, 2, 3}
    assert_array_equal(steps.reward, (time - steps.obs[..., 0])[..., None] * np.float32([10, 20]))
    assert_array_equal(steps.info["episode_return"], time[..., None] * np.float32([1, 2]))


def test_evaluate_finishes_repeated_episodes_at_the_tasks_own_limit():
    result = jaxenv.evaluate(RepeatAction(TimeLimit(Duet(longest=10**9), 7), 3), None, key(), 2)
    assert result.lengths.tolist() == [3, 3]
    assert result.returns.tolist() == [[7, 14]] * 2


def test_a_default_limit_outside_repeats_is_counted_in_their_steps():
    env = jaxenv.make_vec(RepeatAction(Clock(), 2), 3)
    assert (env.max_episode_steps, env.with_params(num_repeats=4).max_episode_steps) == (2, 1)


def test_the_space_of_summed_rewards_holds_every_float32_sum():
    class Small(Clock):
        reward_space = spaces.Box(0.1, 0.1, ())

    space = RepeatAction(Small(), 10).reward_space
    assert (space.low, space.high) == (np.float32(0.1), np.full(10, 0.1, np.float32).cumsum()[-1])
    assert space.high > 1


@pytest.mark.slow
def test_each_repeat_draws_afresh():
    heads = record(jaxenv.make_vec(RepeatAction(Coin(), 2), 1000), 4)[1].reward[1:]
    assert_allclose(np.bincount(heads.astype(int).ravel()) / heads.size, [0.25, 0.5, 0.25], atol=0.03)


def test_repeats_run_in_shard_map_from_a_state_that_is_the_same_on_all_devices():
    env = RepeatAction(Clock(longest=10**9), 3)
    state = quick_jit(env.initial)(key())

    def reward(action):
        return env.step(key(), state, action[0])[1].reward[None]

    run = quick_jit(jax.shard_map(reward, mesh=mesh_of(2), in_specs=P("lanes"), out_specs=P("lanes")))
    assert run(jnp.array([0, 2])).tolist() == [3, 9]


def test_gradients_pass_through_repeats_and_rescaling_up_to_the_episodes_end():
    env = RepeatAction(RescaleAction(Steered(), -1, 1), 4)
    start = ClockState(0, 3, jnp.zeros(2))

    def reward(action):
        return env.step(key(), env.reset_to(key(), start)[0], action)[1].reward

    assert quick_jit(jax.grad(reward))(jnp.array([0.5, 1.0])).tolist() == [3 * 2, 3 * 2]


def count_up(env, lanes, length, episodes=3):
    """The info of `(episodes * lanes, length)` steps, where the action is the step's place in the run."""
    env = jaxenv.make_vec(env, lanes, max_episode_steps=length)

    def body(state, step):
        state, timestep = env.step(jaxenv.random.fold_in(key(1), step), state, jnp.full(lanes, step))
        return state, timestep.info | {"age": step - timestep.info["action"]}

    info = quick_jit(lambda: jax.lax.scan(body, env.reset(key())[0], jnp.arange(episodes * length))[1])()
    return {
        name: np.reshape(leaf, (episodes, length, lanes, -1))
        .swapaxes(1, 2)
        .reshape(episodes * lanes, length, -1)
        for name, leaf in jax.device_get(info).items()
    }


def shares_of_ages(ages):
    """For each step of an episode, how often the action taken was given 0, 1, 2... steps before."""
    return np.eye(ages.shape[1])[ages].mean(0)


@pytest.mark.slow
@pytest.mark.parametrize("duration", [1, (2, 4)])
def test_actions_stick_as_often_and_as_long_as_in_gymnasium(duration):
    class Echo(gymnasium.Env):
        action_space = observation_space = gymnasium.spaces.Discrete(8)

        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            return 0, {}

        def step(self, action):
            return action, 0, False, False, {}

    theirs, ages = gymnasium.wrappers.StickyAction(Echo(), 0.3, duration), []
    theirs.reset(seed=0)
    for _ in range(12_000):
        theirs.reset()
        ages.append([step - theirs.step(step)[0] for step in range(8)])
    ours = count_up(StickyAction(Coin(), 0.3, duration), 4000, 8)["age"][..., 0]
    assert not ours[:, 0].any()
    # Four standard errors of a difference between two such shares.
    assert_allclose(shares_of_ages(ours), shares_of_ages(np.array(ages)), atol=0.026)


@pytest.mark.slow
def test_sticking_shares_no_draws_and_leaves_the_environments_as_they_were():
    twice = count_up(StickyAction(StickyAction(Coin(), 0.5), 0.5), 4000, 2)
    fresh, heads = twice["age"][:, 1, 0] == 0, twice["heads"][:, 1]
    assert_allclose(fresh.mean(), 0.25, atol=0.016)
    assert_allclose(heads[fresh].mean(0), 0.5, atol=0.04)
    assert_same(twice["heads"], count_up(Coin(), 4000, 2)["heads"])


def test_a_partial_reset_frees_only_its_lanes_from_a_sticky_action():
    env = jaxenv.make_vec(StickyAction(Steered(longest=10**9), 0.999999, 3), 2)

    @quick_jit
    def run():
        state = env.step(key(1), env.reset(key(0))[0], jnp.ones((2, 2)))[0]
        state = env.step(key(2), state, jnp.full((2, 2), 1.5))[0]
        state = env.reset_where(key(3), state, jnp.array([True, False]))[0]
        return env.step(key(4), state, jnp.full((2, 2), 2.0))[1].info["action"]

    assert run().tolist() == [[2, 2], [1, 1]]


def taken(env, action):
    return quick_jit(lambda env: env.step(key(), env.reset(key())[0], action)[1].info["action"])(env).tolist()


def test_actions_are_clipped_for_an_environment_that_does_not_clip():
    class Raw(Steered):
        clips_actions = False

    assert taken(ClipAction(Raw()), [-9.0, 9.0]) == [-2, 5]


def test_rescaling_follows_with_params():
    env = RescaleAction(Steered(), -1, 1).with_params(reach=8, max_action=3)
    assert env.action_space == spaces.Box(-1, 3, (2,))
    assert taken(env, [2.0, -1.0]) == [4, 1]


def test_entries_without_two_bounds_are_only_shifted():
    class Open(Steered):
        action_space = spaces.Box([-np.inf, 1, -np.inf], [np.inf, np.inf, 2])

    env = RescaleAction(Open(), [-np.inf, 0, -np.inf], [np.inf, np.inf, 0])
    assert taken(env, [7.0, 7.0, -7.0]) == [7, 8, -5]


@pytest.mark.parametrize(
    ("space", "as_action", "as_mask"),
    [
        (spaces.Discrete(3), lambda a: a, lambda m: m),
        (spaces.MultiDiscrete([3, 3]), lambda a: jnp.stack([a, 0]), lambda m: jnp.stack([m, m | True])),
        (spaces.MultiDiscrete([3, 2]), lambda a: jnp.stack([a, 0]), lambda m: (m, jnp.ones(2, bool))),
    ],
    ids=["discrete", "padded", "tuple"],
)
def test_an_action_stops_sticking_once_the_mask_forbids_it(space, as_action, as_mask):
    class Phases(Clock):
        """Allows action 0 on the first two steps, and the others always."""

        action_space = space
        observation_space = spaces.Dict(action_mask=spaces.Box(0, 1, (), bool))

        def transition(self, key, state, action):
            return super().transition(key, state, action.sum())

        def observe(self, state):
            return {"action_mask": as_mask(jnp.array([state.time < 2, True, True]))}

    env = StickyAction(Phases(), 1 - 1e-7)

    def step(state, choice):
        state, _ = env.step(key(), state, as_action(choice))
        return state, state.last_action.sum()

    taken = jax.jit(lambda: jax.lax.scan(step, env.reset(key())[0], np.int32([0, 1, 2, 1]))[1])()
    assert taken.tolist() == [0, 0, 2, 2]


def test_an_action_stops_repeating_once_the_mask_forbids_it():
    tour = jaxenv.make("TSP-v0")  # a city can be visited once
    repeated = RepeatAction(tour, 3)
    expected, actual = (jaxenv.evaluate(env, first_allowed, key(), 4) for env in (tour, repeated))
    assert actual.finished.all()
    assert repeated.max_episode_steps == tour.max_episode_steps
    assert_allclose(actual.returns, expected.returns, rtol=1e-6)
    assert_array_equal(actual.lengths, expected.lengths)


def first_allowed(key, obs):
    return obs["action_mask"].argmax(-1)
