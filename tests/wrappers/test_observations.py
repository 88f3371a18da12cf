"""Stacked, flat, one-hot, time-aware and transformed observations, and the previous action."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import jaxenv
from jaxenv import spaces, wrappers
from jaxenv.wrappers import (
    FlattenObservation,
    FrameStackObservation,
    OneHotObservation,
    PreviousActionObservation,
    TimeAwareObservation,
    TransformObservation,
)
from tests.support import Clock, assert_same, key, quick_jit
from tests.wrappers.twins import (
    LANES,
    Masked,
    Mixed,
    Paired,
    Shifted,
    Steered,
    assert_like_gymnasium,
    in_gymnasium,
    record,
)

ENDLESS = Clock(longest=10**9)
PADDING = np.float32([2, 3, 4, 5])


def first_two_negated(wrappers, env):
    space = spaces.Box(-np.inf, 0, (2,))
    space = space if isinstance(env, jaxenv.Env) else in_gymnasium(space)
    return wrappers.TransformObservation(env, lambda obs: -obs[:2], space)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("env", "wrap"),
    [
        pytest.param(Mixed(), lambda w, env: w.FrameStackObservation(env, 3), id="stack"),
        pytest.param(
            Shifted(),
            lambda w, env: w.FrameStackObservation(
                w.FrameStackObservation(env, 2, padding_type=PADDING), 4, padding_type="zero"
            ),
            id="stack with given and zero padding",
        ),
        pytest.param(Mixed(), lambda w, env: w.FlattenObservation(env), id="flatten"),
        pytest.param(
            Clock(), lambda w, env: w.TimeAwareObservation(first_two_negated(w, env)), id="transform and time"
        ),
        pytest.param(
            Clock(),
            lambda w, env: w.TimeAwareObservation(
                w.TimeAwareObservation(env, False, True), flatten=False, dict_time_key="clock"
            ),
            id="time in dicts",
        ),
        pytest.param(Paired(), lambda w, env: w.TimeAwareObservation(env, False), id="time in a tuple"),
    ],
)
def test_observations_are_gymnasiums(env, wrap):
    assert_like_gymnasium(env, wrap)


def test_a_partial_reset_and_reset_to_restart_the_stack_the_time_and_the_previous_action():
    def wrap(env):
        return PreviousActionObservation(
            TimeAwareObservation(FrameStackObservation(env, LANES), False), False
        )

    env, mask = jaxenv.make_vec(wrap(ENDLESS), LANES), np.array([True, False, False, True])

    @quick_jit
    def run():
        state, before = env.step(key(1), env.reset(key(0))[0], jnp.full(LANES, 2))
        again = env.reset_to(key(2), jaxenv.innermost_state(state))[1]
        return before.obs, env.reset_where(key(2), state, mask)[1].obs, again.obs

    before, partly, again = jax.device_get(run())
    assert before["obs"][..., 0].tolist() == [[0, 0, 0, 1]] * LANES
    assert_same(
        jax.tree.map(lambda leaf: leaf[~mask], partly), jax.tree.map(lambda leaf: leaf[~mask], before)
    )
    assert (partly["obs"][mask] == partly["obs"][mask, -1:]).all()
    assert (partly["obs"][mask, :, 2] != before["obs"][mask, :, 2]).all()
    assert partly["time"][:, 0].tolist() == partly["previous_action"][:, 2].tolist() == [0, 1, 1, 0]
    assert (again["obs"] == before["obs"][:, -1:]).all()
    assert not again["time"].any()
    assert not again["previous_action"].any()


def test_choices_become_one_hot_and_other_parts_stay():
    env = OneHotObservation(FrameStackObservation(Mixed(), 2))
    assert env.observation_space == spaces.Dict(
        clock=spaces.Tuple([spaces.Box(0, 1, (2, 7)), spaces.Box(0, 1, (2, 15))]),
        tag=spaces.Box(-1, 2, (2, 1, 2)),
    )
    states, steps, _ = record(jaxenv.make_vec(env, LANES))
    time, horizon = np.eye(7, dtype=np.float32)[states.time], np.eye(8, dtype=np.float32)[states.horizon]
    newest = jax.tree.map(lambda leaf: leaf[:, :, -1], steps.obs)
    assert_same(newest, {"clock": (time, np.concatenate([time, horizon], -1)), "tag": states.tag[:, :, None]})


def test_the_previous_action_is_one_hot_and_zeros_at_each_start():
    _, steps, actions = record(jaxenv.make_vec(PreviousActionObservation(Clock()), LANES))
    assert steps.done.sum(0).min() >= 3
    assert_array_equal(steps.final_obs[1:, :, 4:], np.eye(3)[actions])
    assert_array_equal(steps.obs[1:, :, 4:], np.eye(3)[actions] * ~steps.done[1:, :, None])
    assert not steps.obs[0, :, 4:].any()


def test_the_previous_action_is_clipped_into_a_space_that_holds_zero():
    env = PreviousActionObservation(Steered(), flatten=False).with_params(reach=3)
    assert env.observation_space["previous_action"] == spaces.Box([-3, 0], [3, 5])
    step = quick_jit(lambda: env.step(key(), env.reset(key())[0], [-9.0, 0.0])[1])()
    assert step.obs["previous_action"].tolist() == [-3, 1]


def test_random_policies_still_read_the_mask():
    env = FrameStackObservation(OneHotObservation(wrappers.PixelObservation(Masked(), render_only=False)), 2)
    env = FlattenObservation(PreviousActionObservation(TimeAwareObservation(env, flatten=False)))
    assert env.observation_space.shape == {
        "observation": (2 * (7 + 30) + 1 + 3,),
        "action_mask": (3,),
        "current_player": (),
    }
    steps = jaxenv.rollout(jaxenv.make_vec(env, 3), None, key(), 12).trajectory
    time = steps.info["episode_length"] - 1
    assert time.max() == 3
    assert_array_equal(steps.action, time % 3)
    assert_array_equal(steps.obs["current_player"], time % 2)


@pytest.mark.parametrize(("given", "limit"), [(None, 4), (41, 41)])
def test_the_observed_time_follows_the_limit_that_make_vec_applies(given, limit):
    env = TimeAwareObservation(TimeAwareObservation(ENDLESS), normalize_time=True)
    env = jaxenv.make_vec(env, 2, max_episode_steps=given)
    assert env.single_observation_space.high[-2:].tolist() == [limit, 1]
    steps = record(env, 3 * limit)[1]
    assert steps.final_obs[steps.truncated][:, -2:].tolist() == [[limit, 1]] * 6


def test_time_needs_a_limit_only_as_a_share_and_may_get_it_late():
    class Unlimited(Clock):
        max_episode_steps = None

    assert TimeAwareObservation(Unlimited(), False).observation_space["time"].high == 2**31 - 1
    env = TimeAwareObservation(Unlimited(), normalize_time=True)
    jax.eval_shape(jaxenv.make_vec(env, 2, max_episode_steps=5).reset, key())
    with pytest.raises(ValueError, match="needs a time limit for normalize_time"):
        jax.eval_shape(env.reset, key())


def test_derived_spaces_follow_with_params():
    class Subclass(TransformObservation):
        pass

    env = FlattenObservation(
        FrameStackObservation(Subclass(jaxenv.make("Pendulum-v1"), jnp.negative, None), 2)
    )
    changed = env.with_params(max_speed=3, stack_size=3)
    assert changed.observation_space == spaces.Box([-1, -1, -3] * 3, [1, 1, 3] * 3)


def test_a_transformed_observation_is_cast_to_its_space():
    with jax.enable_x64(True):
        env = TransformObservation(Clock(), lambda obs: obs * np.float64(2))
        assert jax.eval_shape(env.reset, key())[1].obs.dtype == np.float32
